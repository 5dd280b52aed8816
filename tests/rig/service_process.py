"""`monitor serve` in a process of its own, and the topics around it, as an operator sees them."""

import os
import re
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import httpx
from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families


def wait_until(condition, seconds=90, what=None):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what or condition}.")
        time.sleep(0.05)
    return value


def total(families, name, **labels):
    """The sum of the samples with this name and these labels."""
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


class ServiceProcess:
    """Settings go in as MONITOR_* variables. Its metrics are on a port that the system picks."""

    def __init__(self, log, stdin=subprocess.DEVNULL, **settings):
        self.log = Path(log)
        variables = {f"MONITOR_{name.upper()}": str(value) for name, value in settings.items()}
        with self.log.open("wb") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "monitor", "serve"],
                env=os.environ | {"MONITOR_HTTP_PORT": "0"} | variables,
                stdin=stdin,
                stdout=output,
                stderr=output,
            )
        self._http = httpx.Client(trust_env=False, timeout=10)

    @property
    def address(self):
        found = re.search(r"http://(\S+)/metrics", self.log.read_text())
        return found and found[1]

    def get(self, path):
        return self._http.get(f"http://{self.address}{path}")

    def ready(self):
        try:
            return bool(self.address) and self.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False

    def wait_until_ready(self):
        wait_until(lambda: self.ready() or self.process.poll() is not None, what=f"the service of {self.log}")
        if self.process.poll() is not None:
            raise RuntimeError(f"The service has ended:\n{self.log.read_text()}")
        return self

    def metrics(self):
        return list(text_string_to_metric_families(self.get("/metrics").text))

    def metric(self, name, **labels):
        return total(self.metrics(), name, **labels)

    def terminate(self):
        """Send SIGTERM, and return the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()
        self._http.close()


def read_topic(address, topic, isolation="read_committed"):
    """Every record on a topic, read with none of the service's own code."""
    deadline = time.monotonic() + 300
    with closing(KafkaAdminClient(bootstrap_servers=address)) as admin:
        (description,) = admin.describe_topics([topic])
    places = [TopicPartition(topic, number) for number in range(len(description["partitions"]))]
    records = []
    options = {"isolation_level": isolation, "auto_offset_reset": "earliest", "fetch_max_wait_ms": 20}
    with KafkaConsumer(bootstrap_servers=address, **options) as consumer:
        consumer.assign(places)
        ends = consumer.end_offsets(places)
        while any(consumer.position(place) < ends[place] for place in places):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{topic} cannot be read to its end.")
            for some in consumer.poll(50, max_records=10_000).values():
                records += some
    return records
