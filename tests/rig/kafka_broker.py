"""Run Apache Kafka on loopback, with no Docker. It needs Java 17 or newer, and Maven."""

import argparse
import base64
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from monitor.service.kafka.clients import construct
from tests.rig.links import Link
from tests.rig.servers import MissingProgramError, Server, exclusive, free_ports, together

KAFKA_VERSION = "4.4.0"
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
POM = f"""<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>broker</artifactId><version>1</version><packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""
ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    # After a crash, the broker cannot register again until its old session has run out.
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
}
THREE_NODES = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "replica.fetch.backoff.ms": 200,
}


def jars():
    """The folder of Kafka's jars, which Maven fetches on first use."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "erisk-monitor"
    folder = cache / f"kafka-{KAFKA_VERSION}"
    if not folder.is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with exclusive(cache / "lock"):
            # Another process may have fetched them while this one waited.
            if not folder.is_dir():
                _fetch_jars(folder)
    return folder


def _fetch_jars(folder):
    if not shutil.which("mvn"):
        raise MissingProgramError("Maven is needed to fetch Kafka. On Debian: apt install maven")
    print(f"Fetching Apache Kafka {KAFKA_VERSION} into {folder} ...", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=folder.parent) as work:
        Path(work, "pom.xml").write_text(POM)
        command = ["mvn", "--batch-mode", "--quiet", COPY_JARS, "-DoutputDirectory=jars"]
        done = subprocess.run(command, cwd=work, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"Maven could not fetch Kafka:\n{done.stdout}{done.stderr}")
        Path(work, "jars").rename(folder)


class KafkaBroker(Server):
    """`listeners` names further security protocols to listen with, such as SASL_SSL; see `ports`.

    A client that starts from `link.address` reaches the broker only through `link`. `address` is direct.
    """

    def __init__(self, folder, port=None, listeners=(), properties=None, heap="768m"):
        super().__init__(folder)
        if not shutil.which("java"):
            raise MissingProgramError("Kafka needs Java 17. On Debian: apt install default-jre-headless")
        self.java = [
            "java",
            f"-Xmx{heap}",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-cp",
            f"{jars()}/*",
        ]
        self.java.append("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
        names = ["PLAINTEXT", "CONTROLLER", "LINKED", *listeners]
        self.ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.ports["PLAINTEXT"] = port or self.ports["PLAINTEXT"]
        self.address = f"127.0.0.1:{self.ports['PLAINTEXT']}"
        self.cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self.link = Link(self.ports["LINKED"])
        advertised = self.ports | {"LINKED": self.link.port}
        self.properties = {
            **ONE_NODE,
            "listeners": _listeners(self.ports),
            "advertised.listeners": _listeners(advertised),
            "listener.security.protocol.map": ",".join(
                f"{name}:{name if name in listeners else 'PLAINTEXT'}" for name in names
            ),
            "controller.quorum.voters": f"1@127.0.0.1:{self.ports['CONTROLLER']}",
            "log.dirs": self.folder / "data",
            **(properties or {}),
        }

    def launch(self, log):
        settings = self.folder / "server.properties"
        settings.write_text("".join(f"{name}={value}\n" for name, value in self.properties.items()))
        options = {"stdout": log, "stderr": log, "umask": 0o077}
        if not (self.folder / "data" / "meta.properties").exists():
            storage = ["kafka.tools.StorageTool", "format", f"--cluster-id={self.cluster_id}", "-c", settings]
            subprocess.run([*self.java, *storage], **options)
        return subprocess.Popen([*self.java, "kafka.Kafka", settings], **options)

    def answers(self):
        # The port opens well before the broker can answer for its topics.
        try:
            admin = construct(KafkaAdminClient, bootstrap_servers=self.address, bootstrap_timeout_ms=500)
        except KafkaError:
            return False
        admin.close()
        return True

    def __exit__(self, *error):
        super().__exit__(*error)
        self.link.close()


def _listeners(ports):
    return ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items())


@contextmanager
def three_brokers(folder):
    """A running cluster, as a list. Each record is on all three, and acknowledged once it is on two."""
    with ExitStack() as stack:
        brokers = [
            stack.push(
                KafkaBroker(Path(folder, f"broker-{n}"), None, (), THREE_NODES | {"node.id": n}, "384m")
            )
            for n in (1, 2, 3)
        ]
        voters = ",".join(f"{b.properties['node.id']}@127.0.0.1:{b.ports['CONTROLLER']}" for b in brokers)
        for broker in brokers:
            broker.cluster_id, broker.properties["controller.quorum.voters"] = brokers[0].cluster_id, voters
        together(KafkaBroker.start, brokers)
        yield brokers


def main():
    parser = argparse.ArgumentParser(prog="scripts/kafka", description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--data", metavar="FOLDER", help="keep the topics here (default: until it stops)")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="kafka-") as scratch:
        try:
            broker = KafkaBroker(arguments.data or scratch, arguments.port)
            if broker.answers():
                sys.exit(f"error: a broker already listens on {broker.address}. Use it, or give --port.")
            broker.start()
        except (MissingProgramError, RuntimeError) as error:
            sys.exit(f"error: {error}")
        print(f"Kafka {KAFKA_VERSION} is ready on {broker.address}. Ctrl-C stops it.", flush=True)
        try:
            sys.exit(f"error: Kafka stopped with status {broker.process.wait()}.\n{broker.log.read_text()}")
        except KeyboardInterrupt:
            broker.stop()


if __name__ == "__main__":
    main()
