"""A broker that keeps its connections open, and answers only some requests or none."""

import asyncio
import math
import threading
import time
from types import SimpleNamespace

import pytest

from monitor.service.kafka.clients import Cluster, discard, within
from monitor.service.settings import Settings
from tests.rig.kafka_broker import KafkaBroker
from tests.rig.links import Link
from tests.service.harness import assert_store_equals_replay, replayed_alerts, serving

pytestmark = pytest.mark.servers

PRODUCE, FETCH, JOIN_GROUP = 0, 1, 11


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    for name, seconds in {
        "kafka.reader.SILENCE_SECONDS": 2,
        "kafka.relay.SILENCE_SECONDS": 2,
        "kafka.relay.REQUEST_SECONDS": 2,
        "kafka.topics.REQUEST_SECONDS": 2,
        "kafka.topics.TRY_SECONDS": 2,
        "sources.topic_session.REQUEST_SECONDS": 1,
    }.items():
        monkeypatch.setattr(f"monitor.service.{name}", seconds)


@pytest.fixture
def unanswered(broker, monkeypatch):
    """Kinds of request. A connection over the broker's link is stranded when it sends one."""
    kinds, take = set(), broker.link._take

    def sieve(connection, reader, on_the_way, is_request):
        async def read(size):
            data = await reader.read(size)
            if is_request and int.from_bytes(data[:4]) <= len(data) and int.from_bytes(data[4:6]) in kinds:
                connection.flowing = asyncio.Event()
            return data

        return take(connection, SimpleNamespace(read=read), on_the_way, is_request)

    monkeypatch.setattr(broker.link, "_take", sieve)
    yield kinds
    broker.link.cut()
    broker.link.heal()


@pytest.fixture
def serve(broker, trained, feed, sqlite_url):
    settings = feed.settings | {"store": sqlite_url, "connect_timeout": 2, "session_timeout": 2}
    return lambda kafka=broker.link.address: serving(trained, **settings | {"kafka": kafka})


def wait_for_outage(service, caplog, *complaints):
    service.wait_until(lambda: all(complaint in caplog.text for complaint in complaints), complaints)
    assert "waiting for kafka" in service.status().problems
    assert service.status().alive


@pytest.fixture
def check_recovery(feed, engine, alerted, sqlite_url):
    def check(service):
        service.wait_for("alerts_relayed_total", len(replayed_alerts(engine, alerted)))
        service.wait_for("writings_total", len(alerted))
        service.wait_for("lag_records", 0)
        service.wait_until(lambda: not service.status().problems)
        assert_store_equals_replay(sqlite_url, engine, alerted)

    return check


def test_unanswered_fetches_are_one_outage_with_no_lag_of_0(
    serve, unanswered, feed, alerted, caplog, check_recovery
):
    caplog.set_level("INFO", "monitor")
    with serve() as service:
        service.wait_for("lag_records", 0)
        unanswered.add(FETCH)
        complaints = (f"no broker answers for {name}" for name in (feed.writings_topic, feed.verdicts_topic))
        wait_for_outage(service, caplog, *complaints)
        # A new session is under way, which has yet to hear anything.
        service.wait_until(lambda: caplog.text.count("Reading 3 partitions") > 1)
        assert math.isnan(service.metric("lag_records"))
        feed.send(alerted)
        service.wait_for("lag_records", len(alerted))
        assert "working again" not in caplog.text
        unanswered.clear()
        check_recovery(service)


def test_a_relay_whose_sends_are_unanswered_starts_again(
    serve, unanswered, feed, alerted, caplog, check_recovery
):
    with serve() as service:
        service.wait_for("relay_active", 1)
        unanswered.add(PRODUCE)
        feed.send(alerted)
        wait_for_outage(service, caplog, "The relay is waiting")
        unanswered.clear()
        check_recovery(service)


def test_a_silent_broker_among_those_named_is_passed_over_once(broker, feed):
    with Link(broker.ports["PLAINTEXT"]) as silent:
        silent.silence()
        cluster = Cluster(Settings(kafka=f"{silent.address},{broker.address}", connect_timeout=1))
        for _ in range(3):
            discard(cluster.admin())
        assert silent.round_trips == 1


def test_a_commit_waits_for_a_coordinator_that_refuses_connections(broker, feed):
    feed.create()
    producer = Cluster(Settings(kafka=broker.link.address)).producer(transactional_id=feed.writings_topic)
    try:
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(feed.writings_topic, b"record").get(30)
        broker.link.cut()
        time.sleep(0.2)
        threading.Timer(0.5, broker.link.heal).start()
        within(30, producer.commit_transaction)
    finally:
        discard(producer)


def test_a_group_that_cannot_be_joined_is_an_outage(serve, unanswered, feed, alerted, caplog, check_recovery):
    unanswered.add(JOIN_GROUP)
    with serve() as service:
        wait_for_outage(service, caplog, "no broker coordinates the consumer group. Check the brokers")
        assert math.isnan(service.metric("lag_records"))
        unanswered.clear()
        feed.send(alerted)
        check_recovery(service)


def test_a_lone_broker_with_kafkas_defaults_is_told_what_to_change(serve, tmp_path, caplog):
    names = "offsets.topic.replication.factor", "transaction.state.log.replication.factor"
    defaults = dict.fromkeys(names, 3) | {"transaction.state.log.min.isr": 2}
    with KafkaBroker(tmp_path / "kafka", properties=defaults) as lone, serve(lone.address) as service:
        cause = "Its settings ask for more brokers than the 1 that it has. Start the others, or set "
        cause += ", ".join(f"{name}=1" for name in defaults)
        wait_for_outage(service, caplog, f"transactions. {cause}", f"the consumer group. {cause}")
    assert "no broker answers" not in caplog.text
