"""The corpus, the models and the servers that every measurement shares. Linux only."""

import os
import pickle
import secrets
import tempfile
import time
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks.speed.rivals import river_pipeline
from monitor.corpora.invented import invent_corpus
from monitor.corpora.read import read_corpus
from monitor.service.kafka.publish import publish
from monitor.service.settings import Settings
from monitor.training.train import train
from tests.rig.kafka_broker import KafkaBroker
from tests.rig.postgres_server import PostgresServer
from tests.rig.service_process import ServiceProcess


def cpu_seconds(pid):
    """Of a process and its children, living or dead."""
    try:
        ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
        children = [
            child for own in Path(f"/proc/{pid}/task").glob("*/children") for child in own.read_text().split()
        ]
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


def follow(service, size):
    """Yield the count of writings every half second, until it reaches the size."""
    counted = 0
    while counted < size:
        time.sleep(0.5)
        yield (counted := service.metric("monitor_writings_total"))


class Rig:
    """Each part is made when it is first asked for, and lasts as long as the exit stack."""

    def __init__(self, stack, corpus=None, model=None):
        self._stack = stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.corpus = read_corpus(corpus) if corpus else invent_corpus(600, seed=1)
        self.model = model or self.folder / "model"
        if not model:
            train(self.corpus).save(self.model)

    @cached_property
    def broker(self):
        return self._stack.enter_context(KafkaBroker(self.folder / "kafka"))

    @cached_property
    def postgres(self):
        return self._stack.enter_context(PostgresServer())

    @cached_property
    def pipeline(self):
        return river_pipeline(self.corpus.writings[::5], self.corpus.labels)

    @cached_property
    def pipeline_file(self):
        path = self.folder / "pipeline"
        path.write_bytes(pickle.dumps(self.pipeline))
        return path

    def topic(self, writings=()):
        name = secrets.token_hex(4)
        self.send(writings, name)
        return name

    def send(self, writings, topic, rate=None):
        publish(writings, Settings(kafka=self.broker.address, writings_topic=topic), rate)

    def producer(self, topic):
        """librdkafka sends, since kafka-python would need a core of its own at these rates."""
        from confluent_kafka import Producer

        options = {"compression.type": "lz4", "queue.buffering.max.messages": 0}
        producer = Producer(options | {"bootstrap.servers": self.broker.address})
        producer.list_topics(topic)
        return producer

    def reading(self, service, store):
        """Writings counted, and the CPU seconds of the workers, the database and the broker."""
        database = cpu_seconds(self.postgres.process.pid) if store == "PostgreSQL" else 0
        cpu = [cpu_seconds(service.process.pid), database, cpu_seconds(self.broker.process.pid)]
        return np.array([service.metric("monitor_writings_total"), *cpu])

    @contextmanager
    def serving(self, store, topic, **settings):
        """The service on a new store. Its alerts go to the topic `self.alerts_topic`."""
        self.alerts_topic = name = secrets.token_hex(4)
        self.url = self.folder / f"{name}.db" if store == "SQLite" else self.postgres.new_database()
        places = {"kafka": self.broker.address, "writings_topic": topic, "alerts_topic": name}
        settings = {"model": self.model, "store": self.url} | places | settings
        with ServiceProcess(self.folder / "log", **settings) as service:
            yield service.wait_until_ready()
            service.terminate()
