"""What an earlier relay may have left behind, made with its own transactional id."""

import logging
import time

import pytest
from kafka.errors import KafkaError

from monitor.service.kafka.ownership import transactional_id
from monitor.service.kafka.relay import ID_HEADER
from monitor.service.settings import Settings
from monitor.service.store import alerts
from monitor.service.store.inspection import stored_alerts
from monitor.service.store.leases import Lease
from monitor.service.store.store import open_store
from tests.rig.service_process import read_topic, wait_until
from tests.service.harness import comparable, replayed_alerts, save, serve_input, serving

pytestmark = pytest.mark.servers


@pytest.fixture
def waiting(trained, writings, sqlite_url, tmp_path):
    """Alerts in the outbox."""
    serve_input(trained, save(tmp_path / "in.jsonl", writings), sqlite_url)
    return list(stored_alerts(sqlite_url))


@pytest.fixture
def earlier_relay(feed, waiting, sqlite_url):
    """It has sent the first half of the outbox, and neither committed nor told the store."""
    feed.admin.create_topics({feed.alerts_topic: {"num_partitions": 2}}, wait_for_metadata=True)
    with open_store(sqlite_url) as store:
        producer = feed.producer(transactional_id=transactional_id(Settings(**feed.settings), store))
    producer.init_transactions()
    producer.begin_transaction()
    for alert in waiting[: len(waiting) // 2]:
        producer.send(feed.alerts_topic, *record_of(alert))
    producer.flush()
    yield producer
    producer.close(5)


def record_of(alert):
    return alert.model_dump_json().encode(), alert.user.encode(), [(ID_HEADER, alert.id.encode())]


def relay(trained, feed, url):
    with serving(trained, store=url, **feed.settings) as service, open_store(url) as store:
        service.wait_until(lambda: not alerts.backlog(store)[0])
        return service.metric("alerts_relayed_total")


def test_alerts_that_were_published_but_not_marked_are_not_sent_again(
    trained, feed, waiting, earlier_relay, sqlite_url
):
    earlier_relay.commit_transaction()
    assert relay(trained, feed, sqlite_url) == len(waiting) - len(waiting) // 2 < len(waiting)
    assert feed.alerts() == comparable(waiting)


@pytest.mark.parametrize("header", [b"alert-id", b"caf\xe9=1"])
def test_foreign_records_neither_stall_the_relay_nor_hide_what_was_published(
    trained, feed, waiting, earlier_relay, sqlite_url, header
):
    for partition in range(2):
        feed.litter(feed.alerts_topic, header, partition)
    earlier_relay.send(feed.alerts_topic, b"{}", headers=[(ID_HEADER, b"\xff")])
    earlier_relay.send(feed.alerts_topic, *record_of(waiting[-1]))
    earlier_relay.commit_transaction()
    assert relay(trained, feed, sqlite_url) == len(waiting) - len(waiting) // 2 - 1
    # The independent reader of the other tests cannot read these headers either.
    headers = feed.kcat("-C", "-t", feed.alerts_topic, "-e", "-f", "%h\n")
    assert [headers.count(alert.id.encode()) for alert in waiting] == [1] * len(waiting)


def test_a_relay_that_wakes_in_mid_transaction_is_fenced(trained, feed, waiting, earlier_relay, sqlite_url):
    assert relay(trained, feed, sqlite_url) == len(waiting)
    with pytest.raises(KafkaError):
        earlier_relay.commit_transaction()
    assert feed.alerts() == comparable(waiting)
    assert len(feed.alerts("read_uncommitted")) > len(waiting)


def test_an_alerts_topic_that_was_deleted_is_made_again(
    trained, feed, engine, alerted, sqlite_url, monkeypatch
):
    monkeypatch.setattr("monitor.service.kafka.relay.REQUEST_SECONDS", 4)
    later = [writing.model_copy(update={"user": "later"}) for writing in alerted]
    with serving(trained, store=sqlite_url, **feed.settings) as service:
        feed.send(alerted)
        service.wait_for("alerts_relayed_total", 1)
        feed.admin.delete_topics([feed.alerts_topic])
        wait_until(lambda: feed.alerts_topic not in feed.admin.list_topics())
        feed.send(later)
        service.wait_for("alerts_relayed_total", 2)
    assert feed.alerts() == comparable(engine.step({}, later).alerts.values())
    assert [record.key for record in read_topic(feed.address, feed.alerts_topic)] == [b"later"]


def test_a_stopping_worker_relays_what_the_leases_holder_left(
    trained, feed, engine, alerted, postgres_url, caplog
):
    caplog.set_level(logging.INFO, "monitor")
    with open_store(postgres_url, as_worker=True) as store:
        holder = Lease(store, "relay", 600)
        assert holder.held()
        with serving(trained, store=postgres_url, **feed.settings) as service:
            feed.send(alerted)
            service.wait_for("alerts_total", 1)
            service.stop.set()
            time.sleep(1)
            holder.release()
    assert feed.alerts() == replayed_alerts(engine, alerted)
    assert "Alerts left in the outbox, for the next relay: 0." in caplog.text
