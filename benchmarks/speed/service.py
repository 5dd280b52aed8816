"""The service on a real broker."""

import secrets
import subprocess
import sys
import time
from itertools import islice

import numpy as np
import orjson

from benchmarks.speed.feeds import EVENTS_A_POST, jetstream, own_mix, spread
from benchmarks.speed.figures import Figure
from benchmarks.speed.rig import cpu_seconds, follow
from monitor.records import to_record
from tests.rig.service_process import wait_until

WRITINGS, QUIET_USERS = 300_000, 100_000
POSTS = 100_000
PACED_SECONDS = 10
STEADY_RATE, WARMING_SECONDS = 1000, 7


def catch_up(rig, store, topic, size=WRITINGS, **settings):
    """CPU seconds for each writing, the database's included, and writings a second."""
    with rig.serving(store, topic, **settings) as service:
        before, started = rig.reading(service, store), time.monotonic()
        *_, _ = follow(service, size)
        counted, worker, database, _ = rig.reading(service, store) - before
        return (worker + database) / counted, counted / (time.monotonic() - started)


def start_rival(*arguments):
    command = [sys.executable, "-m", "benchmarks.speed.rivals", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def quix(rig, topic, feed="backlog"):
    return "quix", rig.pipeline_file, rig.broker.address, topic, secrets.token_hex(4), feed


def rival(*arguments, processes=1, size=WRITINGS):
    """CPU seconds for each writing."""
    running = [start_rival(*arguments) for _ in range(processes)]
    counted, cpu = np.array([own.communicate()[0].split() for own in running], float).sum(axis=0)
    if counted < size:
        raise SystemExit(f"{arguments[0]} stopped after {counted:,.0f} of {size:,} writings.")
    return cpu / size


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
            theirs = rival(*quix(rig, topic), processes=workers)
            figures += [
                Figure(
                    f"serve, {store}, {name}",
                    "Quix Streams",
                    catch_up(rig, store, topic, workers=workers)[0],
                    theirs,
                )
                for store in stores
            ]
        ceiling = rival("bare_consumer", rig.broker.address, mixed, WRITINGS)
        yield [figures[0], figures[0]._replace(peer="bare kafka-python", theirs=ceiling), *figures[1:]]


def bluesky(rig):
    topic = rig.topic()
    producer = rig.producer(topic)
    for key, event in islice(jetstream(rig.corpus.writings, QUIET_USERS), POSTS * EVENTS_A_POST):
        producer.produce(topic, event, key)
    producer.flush()
    while True:
        theirs = rival(*quix(rig, topic, "events"), size=POSTS)
        ours, _ = catch_up(rig, "SQLite", topic, POSTS, model="starter")
        yield [Figure("serve, starter, Jetstream's events, for each post", "Quix Streams", ours, theirs)]


def steady(rig):
    feed = islice(spread(rig.corpus.writings, QUIET_USERS), STEADY_RATE * (WARMING_SECONDS + PACED_SECONDS))
    records, work = [(own.user, to_record(own)) for own in feed], f"serve, a steady {STEADY_RATE:,} a second"
    while True:
        topic = rig.topic()
        with start_rival(*quix(rig, topic, "steady")) as process:
            theirs = steady_cost(rig, topic, records, [process.pid])
            if int(process.communicate()[0].split()[0]) < len(records):
                raise SystemExit("Quix Streams stopped early.")
        figures = []
        for store in ("SQLite", "PostgreSQL"):
            topic, database = rig.topic(), [rig.postgres.process.pid] * (store == "PostgreSQL")
            with rig.serving(store, topic) as service:
                ours = steady_cost(rig, topic, records, [service.process.pid, *database])
                *_, _ = follow(service, len(records))
            figures.append(Figure(f"{work}, {store}", "Quix Streams", ours, theirs))
        yield figures


def steady_cost(rig, topic, records, pids):
    """CPU seconds for each writing, once those processes have warmed up."""
    producer, warming, readings = rig.producer(topic), STEADY_RATE * WARMING_SECONDS, []
    for part in (records[:warming], records[warming:]):
        for _ in send_at(STEADY_RATE, producer, topic, part):
            time.sleep(0.005)
        readings.append(sum(map(cpu_seconds, pids)))
    producer.flush()
    return (readings[1] - readings[0]) / (len(records) - warming)


def send_at(rate, producer, topic, records):
    """Each step sends the records that are due."""
    sent, started = 0, time.monotonic()
    while sent < len(records):
        due = round((time.monotonic() - started) * rate)
        for user, record in records[sent:due]:
            producer.produce(topic, record, user)
        sent = due
        producer.poll(0)
        yield True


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
    """Seconds from when each alert's writing was due until a `read_committed` reader had the alert."""
    from confluent_kafka import Consumer, TopicPartition

    topic, cluster = rig.topic(), {"bootstrap.servers": rig.broker.address}
    with rig.serving("SQLite", topic) as service:
        wait_until(
            lambda: service.metric("monitor_assigned_partitions") and service.metric("monitor_relay_active")
        )
        reader = Consumer(cluster | {"group.id": topic, "fetch.wait.max.ms": 10})
        reader.assign([TopicPartition(rig.alerts_topic, 0, 0)])
        producer = rig.producer(topic)
        sending = send_at(rate, producer, topic, records)
        delays, started = [], time.monotonic()
        while (
            next(sending, False)
            or service.metric("monitor_writings_total") < len(records)
            or len(delays) < service.metric("monitor_alerts_total")
        ):
            for message in reader.consume(1000, 0.005):
                delays.append(
                    time.monotonic() - started - int(orjson.loads(message.value())["writing_id"]) / rate
                )
        producer.flush()
        reader.close()
    return delays
