"""The service on a real broker."""

import secrets
import subprocess
import sys
import time
from itertools import islice

import numpy as np
import orjson

from benchmarks.speed.figures import Figure
from benchmarks.speed.rig import follow, own_mix, spread
from monitor.records import to_record
from tests.rig.service_process import wait_until

WRITINGS, QUIET_USERS = 300_000, 100_000
PACED_SECONDS = 10


def catch_up(rig, store, topic, workers=1):
    """CPU seconds for each writing, the database's included, and writings a second."""
    with rig.serving(store, topic, workers=workers) as service:
        before, started = rig.reading(service, store), time.monotonic()
        *_, _ = follow(service, WRITINGS)
        counted, worker, database, _ = rig.reading(service, store) - before
        return (worker + database) / counted, counted / (time.monotonic() - started)


def rival(*arguments, processes=1):
    """CPU seconds for each writing."""
    command = [sys.executable, "-m", "benchmarks.speed.rivals", *map(str, arguments)]
    running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(processes)]
    counted, cpu = np.array([own.communicate()[0].split() for own in running], float).sum(axis=0)
    if counted < WRITINGS:
        raise SystemExit(f"{arguments[0]} stopped after {counted:,.0f} of {WRITINGS:,} writings.")
    return cpu / WRITINGS


def serve(rig):
    writings = rig.corpus.writings
    mixed = rig.topic(islice(own_mix(writings), WRITINGS))
    quiet = rig.topic(islice(spread(writings, QUIET_USERS), WRITINGS))
    cells = [
        ("the corpus's users", mixed, 1, ("SQLite", "PostgreSQL")),
        (f"{QUIET_USERS:,} quiet users", quiet, 1, ("SQLite", "PostgreSQL")),
        ("the corpus's users, two workers", mixed, 2, ("PostgreSQL",)),
    ]
    while True:
        figures = []
        for name, topic, workers, stores in cells:
            theirs = rival(
                "quix", rig.pipeline_file, rig.broker.address, topic, secrets.token_hex(4), processes=workers
            )
            figures += [
                Figure(
                    f"serve, {store}, {name}", "Quix Streams", catch_up(rig, store, topic, workers)[0], theirs
                )
                for store in stores
            ]
        ceiling = rival("bare_consumer", rig.broker.address, mixed, WRITINGS)
        yield [figures[0], figures[0]._replace(peer="bare kafka-python", theirs=ceiling), *figures[1:]]


def latency(rig):
    rate = catch_up(rig, "SQLite", rig.topic(islice(own_mix(rig.corpus.writings), WRITINGS)))[1] / 2
    feed = islice(own_mix(rig.corpus.writings), round(rate * PACED_SECONDS))
    # The id tells which writing raised an alert.
    records = [(own.user, to_record(own.model_copy(update={"id": str(at)}))) for at, own in enumerate(feed)]
    while True:
        delays = paced(rig, records, rate)
        print(f"{len(delays)} alerts at {rate:,.0f} writings a second", file=sys.stderr)
        yield [
            Figure(f"writing to alert at half load, p{p}", None, np.percentile(delays, p)) for p in (50, 99)
        ]


def paced(rig, records, rate):
    """Seconds from when each alert's writing was due until a `read_committed` reader had the alert.

    librdkafka sends and reads, since kafka-python would need a core of its own at this rate.
    """
    from confluent_kafka import Consumer, Producer, TopicPartition

    topic, cluster = rig.topic(), {"bootstrap.servers": rig.broker.address}
    with rig.serving("SQLite", topic) as service:
        wait_until(
            lambda: service.metric("monitor_assigned_partitions") and service.metric("monitor_relay_active")
        )
        producer = Producer(
            cluster | {"compression.type": "lz4", "queue.buffering.max.messages": len(records)}
        )
        reader = Consumer(cluster | {"group.id": topic, "fetch.wait.max.ms": 10})
        reader.assign([TopicPartition(rig.alerts_topic, 0, 0)])
        producer.list_topics(topic)
        delays, sent, started = [], 0, time.monotonic()
        while (
            sent < len(records)
            or service.metric("monitor_writings_total") < len(records)
            or len(delays) < service.metric("monitor_alerts_total")
        ):
            due = round((time.monotonic() - started) * rate)
            for user, record in records[sent:due]:
                producer.produce(topic, record, user)
            sent = due
            producer.poll(0)
            for message in reader.consume(1000, 0.005):
                delays.append(
                    time.monotonic() - started - int(orjson.loads(message.value())["writing_id"]) / rate
                )
        reader.close()
    return delays
