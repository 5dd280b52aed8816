"""Three workers on real brokers and a real PostgreSQL, and the things that go wrong with them."""

import signal
import subprocess
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import httpx
import psycopg
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from monitor.service.kafka.clients import construct
from tests.rig.links import Link
from tests.rig.servers import together
from tests.rig.service_process import ServiceProcess, wait_until

WORKERS = 3
SESSION_SECONDS = 3
RECOVERY_SECONDS = 240


def patiently(condition, what):
    """Wait for it. The rig's own clients can fail too, while servers recover on a busy machine."""
    failures = []

    def attempt():
        try:
            return condition()
        except (KafkaError, TimeoutError, httpx.TransportError, psycopg.OperationalError) as error:
            failures.append(error)
            time.sleep(0.3)

    try:
        return wait_until(attempt, RECOVERY_SECONDS, what)
    except TimeoutError as error:
        raise error from (failures[-1] if failures else None)


class Deployment:
    """The workers reach every server through a link. The rig itself reaches them directly."""

    def __init__(self, brokers, postgres, folder, random, **settings):
        self.brokers, self.postgres, self.random = brokers, postgres, random
        self.address = ",".join(broker.address for broker in brokers)
        self.url = postgres.new_database()
        self.links = {"store": [Link(postgres.port)], "kafka": [broker.link for broker in brokers]}
        self._folder = folder
        self.settings = settings | {
            "kafka": ",".join(link.address for link in self.links["kafka"]),
            "store": self.url.replace(f":{postgres.port}/", f":{self.links['store'][0].port}/"),
            "session_timeout": SESSION_SECONDS,
        }
        self.started, self.failed_starts = [], 0
        self._await_replicas()
        self.workers = [self._start_worker() for _ in range(WORKERS)]

    def connect(self):
        return psycopg.connect(self.url, autocommit=True)

    def admin(self):
        options = {"bootstrap_timeout_ms": 5000, "request_timeout_ms": 10_000}
        return closing(construct(KafkaAdminClient, bootstrap_servers=self.address, **options))

    def _start_worker(self):
        self.started.append(ServiceProcess(self._folder / f"worker-{len(self.started)}.log", **self.settings))
        return self.started[-1]

    def replace(self, worker):
        self.workers[self.workers.index(worker)] = self._start_worker()

    def settle(self, ends):
        """Wait until all is well and counted up to these offsets, so that no fault mends the one before."""
        self._await_replicas()
        for place in range(WORKERS):
            what = f"the worker of {self.workers[place].log} to be ready, with partitions"
            patiently(lambda place=place: self._is_at_work(self.workers[place]), what)
        offsets = "SELECT part, next_offset FROM monitor_progress WHERE source LIKE 'kafka:%'"
        outbox = "SELECT FROM monitor_alerts WHERE relayed_at IS NULL"
        with self.connect() as connection:

            def counted():
                stored = dict(connection.execute(offsets))
                return all(stored.get(part, 0) >= end for part, end in ends.items())

            patiently(counted, "the last offsets")
            patiently(lambda: not connection.execute(outbox).rowcount, "an empty outbox")

    def _is_at_work(self, worker):
        """A worker that ends of its own accord fails the run, unless it met an outage as it started."""
        if worker.process.poll() is None:
            return worker.ready() and worker.metric("monitor_assigned_partitions")
        log = worker.log.read_text()
        if "Serving model" in log or not ("error: Kafka at" in log or "error: PostgreSQL" in log):
            raise RuntimeError(f"The worker of {worker.log} has ended:\n{log}")
        self.failed_starts += 1
        self.replace(worker)
        return False

    def _partitions(self):
        """Those of Kafka's own topics too, whose leaders coordinate groups and transactions."""
        with self.admin() as admin:
            if len(admin.describe_cluster()["brokers"]) < len(self.brokers):
                raise TimeoutError("A broker has yet to join.")
            return [partition for topic in admin.describe_topics() for partition in topic["partitions"]]

    def _await_replicas(self):
        def in_sync():
            for broker in self.brokers:
                if broker.process.poll() is not None:
                    raise RuntimeError(
                        f"A broker has ended with {broker.process.returncode}. See {broker.log}."
                    )
            return all(len(each["isr_nodes"]) == len(each["replica_nodes"]) for each in self._partitions())

        # With one broker there is nothing to wait for, and the tests' broker has their topics too.
        if len(self.brokers) > 1:
            patiently(in_sync, "every replica to be in sync")

    def leader(self):
        """The broker that leads some partition."""
        by_id = {broker.properties["node.id"]: broker for broker in self.brokers}
        return patiently(lambda: by_id.get(self.random.choice(self._partitions())["leader_id"]), "a leader")

    def anyone(self):
        return self.random.choice(self.workers)

    def relay(self):
        def active():
            return next((worker for worker in self.workers if worker.metric("monitor_relay_active")), None)

        return patiently(active, "a relay")

    @contextmanager
    def stalled_at(self, lock):
        """Hold a lock until a worker waits for it, so that a fault lands at a chosen point of its work."""
        waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
        with self.connect() as connection, connection.transaction():
            connection.execute("SET LOCAL lock_timeout = '10s'")
            # The fault strikes all the same if the lock cannot be had, or if no one comes.
            with suppress(psycopg.OperationalError), connection.transaction():
                connection.execute(lock)
                with suppress(TimeoutError):
                    wait_until(lambda: connection.execute(waiting).fetchone()[0], seconds=2)
                time.sleep(0.3)
            yield

    def close(self):
        for worker in self.started:
            worker.__exit__()
        self.links["store"][0].close()


# A worker stops here with its offsets locked and its states written.
MID_COMMIT = "LOCK TABLE monitor_seen_ids, monitor_rejects IN SHARE MODE"
# The relay stops here after Kafka has committed and before the store has.
RELAY_UNMARKED = "SELECT FROM monitor_progress WHERE source LIKE 'alerts:%' FOR UPDATE"


def kill_worker(deployment):
    _kill(deployment, deployment.anyone())


def kill_worker_mid_commit(deployment):
    with deployment.stalled_at(MID_COMMIT):
        _kill(deployment, deployment.anyone())


def kill_relay(deployment):
    _kill(deployment, deployment.relay())


def kill_relay_between_its_commits(deployment):
    relay = deployment.relay()
    with deployment.stalled_at(RELAY_UNMARKED):
        _kill(deployment, relay)


def freeze_worker(deployment):
    worker = deployment.anyone()
    worker.process.send_signal(signal.SIGSTOP)
    _wake_late(deployment, worker)


def freeze_worker_holding_locks(deployment):
    _freeze_at(deployment, deployment.anyone(), MID_COMMIT)


def freeze_relay_between_its_commits(deployment):
    _freeze_at(deployment, deployment.relay(), RELAY_UNMARKED)


def leave_and_join(deployment):
    worker = deployment.anyone()
    if worker.terminate():
        raise RuntimeError(f"A worker did not stop cleanly:\n{worker.log.read_text()}")
    deployment.replace(worker)


def restart_leader(deployment):
    _restart(deployment, [deployment.leader()], crash=False)


def crash_leader(deployment):
    _restart(deployment, [deployment.leader()], crash=True)


def crash_all_brokers(deployment):
    _restart(deployment, deployment.brokers, crash=True)


def restart_database(deployment):
    _restart(deployment, [deployment.postgres], crash=False)


def crash_database(deployment):
    _restart(deployment, [deployment.postgres], crash=True)


def fill_database_disk(deployment):
    postgres = deployment.postgres
    with postgres.connect() as connection:
        backends = [pid for (pid,) in connection.execute("SELECT pid FROM pg_stat_activity")]
    _fill_disk(deployment, [postgres], "store", [postgres.process.pid, *backends], postgres.run_as)


def fill_brokers_disks(deployment):
    brokers = deployment.brokers
    _fill_disk(deployment, brokers, "kafka", [broker.process.pid for broker in brokers], {})


def freeze_leader(deployment):
    """For so long that the others take its partitions over. It wakes believing that it leads them."""
    with deployment.leader().frozen():
        time.sleep(deployment.random.uniform(6, 8))


def freeze_all_brokers(deployment):
    with ExitStack() as stack:
        for broker in deployment.brokers:
            stack.enter_context(broker.frozen())
        _await_report(deployment, "kafka")


def cut_database_link(deployment):
    with _broken(deployment.links["store"], Link.cut):
        _await_report(deployment, "store")


def cut_broker_links(deployment):
    with _broken(deployment.links["kafka"], Link.cut):
        time.sleep(deployment.random.uniform(0.5, 1.5 * SESSION_SECONDS))


def cut_leader_link(deployment):
    """The other brokers still reach it, so it goes on leading."""
    with _broken([deployment.leader().link], Link.cut):
        time.sleep(deployment.random.uniform(0.5, 1.5 * SESSION_SECONDS))


def slow_database_link(deployment):
    _slow(deployment, "store")


def slow_broker_links(deployment):
    _slow(deployment, "kafka")


def silence_database_link(deployment):
    """What was sent meanwhile arrives in the end, even from a client that has given up."""
    with _broken(deployment.links["store"], Link.silence):
        _await_report(deployment, "store")


def silence_broker_links(deployment):
    with _broken(deployment.links["kafka"], Link.silence):
        _await_report(deployment, "kafka")


def strand_database_connections_mid_commit(deployment):
    with deployment.stalled_at(MID_COMMIT):
        deployment.links["store"][0].strand()


def strand_broker_connections(deployment):
    for link in deployment.links["kafka"]:
        link.strand()


def lose_database_for_long(deployment):
    """For so long that the workers, which cannot poll, are put out of their group."""
    deployment.postgres.stop()
    time.sleep(7 * SESSION_SECONDS)
    deployment.postgres.start()


def add_partition(deployment):
    topic = deployment.settings["writings_topic"]

    def added():
        with deployment.admin() as admin:
            (description,) = admin.describe_topics([topic])
            admin.create_partitions({topic: len(description["partitions"]) + 1})
        return True

    patiently(added, "a new partition")


@contextmanager
def _broken(links, fault):
    try:
        for link in links:
            fault(link)
        yield
    finally:
        for link in links:
            link.heal()


def _slow(deployment, dependency):
    seconds = deployment.random.uniform(0.1, 0.4)
    with _broken(deployment.links[dependency], lambda link: link.slow(seconds)):
        time.sleep(3)


def _fill_disk(deployment, servers, dependency, pids, run_as):
    """The kernel refuses the server's every write, by a file size limit of 0. Then an operator steps in."""
    for pid in pids:
        subprocess.run(["prlimit", f"--pid={pid}", "--fsize=0:"], capture_output=True, **run_as)
    _await_report(deployment, dependency)
    _restart(deployment, servers, crash=True)


def _await_report(deployment, dependency):
    def reported():
        return not all(w.metric("monitor_dependency_up", dependency=dependency) for w in deployment.workers)

    patiently(reported, f"a worker to report that {dependency} is away")


def _kill(deployment, worker):
    worker.kill()
    deployment.replace(worker)


def _freeze_at(deployment, worker, lock):
    with deployment.stalled_at(lock):
        worker.process.send_signal(signal.SIGSTOP)
    _wake_late(deployment, worker)


def _wake_late(deployment, worker):
    # Time for the group to drop it, and then for the others to break its locks and do its work.
    time.sleep(SESSION_SECONDS * deployment.random.uniform(2.5, 3.2))
    worker.process.send_signal(signal.SIGCONT)


def _restart(deployment, servers, crash):
    together(lambda server: server.stop(crash), servers)
    time.sleep(deployment.random.uniform(0, 1.5))
    together(lambda server: server.start(), servers)


FAULTS = {
    freeze_worker_holding_locks: 2,
    kill_relay_between_its_commits: 3,
    crash_leader: 2,
    fill_database_disk: 3,
    kill_worker_mid_commit: 3,
    cut_database_link: 4,
    leave_and_join: 2,
    add_partition: 1,
    restart_database: 3,
    freeze_relay_between_its_commits: 2,
    kill_worker: 2,
    crash_database: 4,
    restart_leader: 1,
    kill_relay: 2,
    freeze_worker: 1,
    slow_database_link: 4,
    slow_broker_links: 4,
    cut_broker_links: 3,
    cut_leader_link: 3,
    silence_database_link: 1,
    silence_broker_links: 1,
    strand_database_connections_mid_commit: 2,
    strand_broker_connections: 1,
    freeze_leader: 1,
    crash_all_brokers: 1,
    freeze_all_brokers: 1,
    fill_brokers_disks: 1,
    lose_database_for_long: 1,
}
"""How often each comes in a round: the slow ones least. A short run takes the first few."""

ROUND = [fault for turn in range(max(FAULTS.values())) for fault, times in FAULTS.items() if turn < times]
