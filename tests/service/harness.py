"""Runs the real service on a thread, which saves each test the seconds that a new process takes."""

import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

from kafka import KafkaAdminClient, KafkaProducer

from monitor.messages import Alert
from monitor.records import to_record
from monitor.service.run import run_worker
from monitor.service.settings import Settings
from monitor.service.store import users
from monitor.service.store.inspection import count_users, stored_alerts
from monitor.service.store.store import open_store
from tests.requirements import unavailable
from tests.rig.service_process import read_topic, total, wait_until

SASL_PASSWORD = "canary-sasl-password"


class Feed:
    """A set of topics on the real broker."""

    def __init__(self, broker, name):
        self.address = broker.address
        self.writings_topic, self.alerts_topic = f"writings-{name}", f"alerts-{name}"
        self.verdicts_topic = f"verdicts-{name}"
        self.settings = {
            "kafka": self.address,
            "writings_topic": self.writings_topic,
            "alerts_topic": self.alerts_topic,
            "verdicts_topic": self.verdicts_topic,
            "partitions": 3,
        }
        self.admin = KafkaAdminClient(bootstrap_servers=self.address)

    def create(self, partitions=3):
        self.admin.create_topics(
            {self.writings_topic: {"num_partitions": partitions}}, wait_for_metadata=True
        )

    def producer(self, **options):
        return KafkaProducer(bootstrap_servers=self.address, linger_ms=5, **options)

    def send(self, writings, partition=None, **options):
        """Raw records go as they are. With a partition, writings have no key."""
        producer = self.producer(**options)
        for each in writings:
            if each is None or isinstance(each, bytes):
                key, value = b"key", each
            else:
                key, value = each.user.encode() if partition is None else None, to_record(each)
            producer.send(self.writings_topic, value, key, partition=partition)
        producer.close(30)

    def kcat(self, *options, sent=b""):
        if not shutil.which("kcat"):
            unavailable("kcat is not installed")
        return subprocess.check_output(["kcat", "-b", self.address, *options], input=sent, timeout=60)

    def litter(self, topic, header, partition=0):
        """Three records of another program's: text, a null value, and bytes that are no text."""
        options = ["-P", "-t", topic, "-p", str(partition), "-K", ":", "-Z", "-H", header]
        self.kcat(*options, sent=b"a:hello\nb:\n\xff:\xff\x00\n")

    def alerts(self, isolation="read_committed"):
        records = read_topic(self.address, self.alerts_topic, isolation)
        return comparable(Alert.model_validate_json(record.value) for record in records)

    def close(self):
        self.admin.close()


class Service:
    def __init__(self, pool, model_file, settings):
        self.stop, self.status = threading.Event(), None
        self.outcome = pool.submit(run_worker, Settings(**settings), model_file, self.stop, self._show)

    def _show(self, status):
        self.status = status
        return nullcontext()

    def metric(self, name, **labels):
        return total(self.status().metrics, f"monitor_{name}", **labels)

    def wait_until(self, condition, what=None):
        if wait_until(lambda: self.outcome.done() or condition(), what=what) and self.outcome.done():
            self.outcome.result()

    def wait_for(self, name, value, **labels):
        self.wait_until(lambda: self.metric(name, **labels) == value, f"{name} to be {value}")


@contextmanager
def serving(model_file, **settings):
    """A worker that is ready. Leaving stops it, as SIGTERM would."""
    with ThreadPoolExecutor(1) as pool:
        service = Service(pool, model_file, settings)
        try:
            service.wait_until(lambda: service.status and not service.status().problems, "the service")
            yield service
        finally:
            service.stop.set()
        service.outcome.result()


def serve_input(model_file, path, url, **settings):
    settings = Settings(input=str(path), store=url, **settings)
    return run_worker(settings, model_file, threading.Event(), lambda _: nullcontext())


@contextmanager
def serving_pipe(model_file, path, **settings):
    """A worker on a named pipe, and a function that sends it bytes."""
    os.mkfifo(path)
    # Opened for reading too, so that neither end waits for the other.
    with path.open("r+b", buffering=0) as pipe, serving(model_file, input=str(path), **settings) as service:
        yield service, pipe.write


def lines(writings):
    return b"".join(to_record(writing) + b"\n" for writing in writings)


def save(path, writings):
    path.write_bytes(lines(writings))
    return path


def comparable(alerts):
    """In one order, and without the ids, which belong to a deployment."""
    blank = (alert.model_copy(update={"id": ""}) for alert in alerts)
    return sorted(blank, key=lambda alert: (alert.user, alert.episode, alert.k, alert.reason))


def replayed_alerts(engine, writings):
    alerts = comparable(alert for _, alert in engine.step({}, writings).raised())
    assert alerts
    return alerts


def stored_states(url, names):
    with open_store(url) as store, store.reading() as transaction:
        keys = {store.key(name): name for name in names}
        return {keys[key]: state for key, state in users.load(transaction, list(keys))[0].items()}


def assert_store_equals_replay(url, engine, writings):
    step = engine.step({}, writings)
    assert stored_states(url, step.states) == step.states
    assert comparable(stored_alerts(url)) == comparable(alert for _, alert in step.raised())
    with open_store(url) as store:
        assert count_users(store, 0)[0] == len(step.states)
