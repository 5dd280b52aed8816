"""The worker on the real broker."""

import json
import shutil
import subprocess
import threading
import time

import pytest
from kafka import TopicPartition
from sqlalchemy import text

from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.records import to_record
from monitor.service.kafka.ownership import group_id
from monitor.service.kafka.publish import publish
from monitor.service.settings import Settings
from monitor.service.store import rejects
from monitor.service.store.store import open_store
from tests.platforms import samples
from tests.requirements import unavailable
from tests.rig.service_process import read_topic, wait_until
from tests.service.harness import (
    assert_store_equals_replay,
    lines,
    replayed_alerts,
    serving,
    stored_states,
)

pytestmark = pytest.mark.servers


@pytest.fixture
def serve(trained, feed, sqlite_url):
    return lambda **settings: serving(trained, **{"store": sqlite_url} | feed.settings | settings)


def test_a_restart_goes_on_from_the_store_and_not_from_kafkas_offsets(serve, feed, engine, without_ids, url):
    half = len(without_ids) // 2
    with serve(store=url, group=feed.writings_topic) as service:
        feed.send(without_ids[:half])
        service.wait_for("writings_total", half)

        with open_store(url) as store:
            group = group_id(Settings(group=feed.writings_topic, **feed.settings), store)

        def offsets_for_lag_tools():
            (offsets,) = feed.admin.list_group_offsets(group).values()
            return sum(each.offset for each in offsets.values())

        wait_until(lambda: offsets_for_lag_tools() == half)
    feed.send(without_ids[half:])
    with serve(store=url, group=f"{feed.writings_topic}-new") as service:
        service.wait_for("writings_total", len(without_ids) - half)
    assert_store_equals_replay(url, engine, without_ids)
    assert feed.alerts() == replayed_alerts(engine, without_ids)


def test_a_user_on_several_partitions_loses_nothing_and_is_alerted_once(serve, feed, engine, alerted):
    history = [writing.model_copy(update={"id": None}) for writing in alerted]
    with serve(partitions=2) as service:
        for partition in 0, 1, 2:
            if partition == 2:
                feed.admin.create_partitions({feed.writings_topic: 3})
                service.wait_for("assigned_partitions", 3)
            feed.send(history, partition)
            service.wait_for("writings_total", (partition + 1) * len(history))
    assert feed.alerts() == replayed_alerts(engine, history * 3)
    assert len(feed.alerts()) == 1


def test_librdkafka_puts_users_elsewhere_and_they_lose_nothing(serve, feed, engine, writings, sqlite_url):
    if not shutil.which("kcat"):
        unavailable("kcat is not installed")
    half = len(writings) // 2
    with serve() as service:
        publish(writings[:half], Settings(**feed.settings))
        service.wait_for("writings_total", half)
        keyed = b"".join(writing.user.encode() + b"\t" + lines([writing]) for writing in writings[half:])
        kcat = ["kcat", "-P", "-b", feed.address, "-t", feed.writings_topic, "-K", "\t", "-z", "zstd"]
        subprocess.run(kcat, input=keyed, check=True)
        service.wait_for("writings_total", len(writings))
    places = {(record.key, record.partition) for record in read_topic(feed.address, feed.writings_topic)}
    assert len(places) > len({key for key, _ in places})
    assert_store_equals_replay(sqlite_url, engine, writings)


def test_bad_and_null_records_and_every_codec(serve, feed, engine, writings, sqlite_url):
    with serve() as service:
        for index, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
            some = writings[50 * index : 50 * (index + 1)]
            feed.send([None, *some[:25], b"", b"\xff", *some[25:], None], 0, compression_type=codec)
        service.wait_for("rejects_total", 16)
        service.wait_for("writings_total", 200)
        assert service.metric("rejects_total", reason="no_value") == 8
    assert_store_equals_replay(sqlite_url, engine, writings[:200])


def test_records_that_a_mistyped_mapping_rejected_count_once_it_is_corrected(
    serve, feed, engine, without_ids, sqlite_url, caplog
):
    with serve() as service:
        feed.send(without_ids[:100])
        service.wait_for("writings_total", 100)
    with serve(fields={"user": "usr"}) as service:
        for start in 100, 400:
            feed.send(without_ids[start : start + 300])
            service.wait_for("rejects_total", start + 200)
    assert "Check --field" in caplog.text
    with serve(fields={"user": "user"}) as service:
        service.wait_for("writings_total", 600)
    assert_store_equals_replay(sqlite_url, engine, without_ids[:700])
    with open_store(sqlite_url) as store:
        assert rejects.listed(store) == []


def test_a_header_that_is_not_utf8_stops_nothing(serve, feed, engine, writings, sqlite_url):
    if not shutil.which("kcat"):
        unavailable("kcat is not installed")
    with serve() as service:
        kcat = ["kcat", "-P", "-b", feed.address, "-t", feed.writings_topic, "-p", "0", "-H", b"caf\xe9=1"]
        subprocess.run(kcat, input=lines(writings[:20]), check=True)
        service.wait_for("writings_total", 20)
    assert_store_equals_replay(sqlite_url, engine, writings[:20])


def test_aborted_records_do_not_count_and_markers_are_no_lag(serve, feed, engine, without_ids, sqlite_url):
    with serve() as service:
        producer = feed.producer(transactional_id=feed.writings_topic)
        producer.init_transactions()
        for start, commit in (0, True), (100, False), (100, True), (200, False):
            producer.begin_transaction()
            for writing in without_ids[start : start + 100]:
                producer.send(feed.writings_topic, to_record(writing), partition=0)
            producer.flush()
            producer.commit_transaction() if commit else producer.abort_transaction()
        producer.close()
        with open_store(sqlite_url) as store:

            def stored_offset():
                with store.reading() as transaction:
                    query = "SELECT sum(next_offset) FROM monitor_progress WHERE source LIKE 'kafka:%'"
                    return transaction.execute(text(query)).scalar()

            wait_until(lambda: stored_offset() == 4 * 101)
        service.wait_for("lag_records", 0)
    assert_store_equals_replay(sqlite_url, engine, without_ids[:200])


@pytest.mark.parametrize("while_running", [True, False])
def test_a_topic_made_again_is_read_from_its_start(
    serve, feed, engine, without_ids, sqlite_url, while_running
):
    def remake():
        feed.admin.delete_topics([feed.writings_topic])
        wait_until(lambda: feed.writings_topic not in feed.admin.list_topics())
        feed.create(partitions=1)
        feed.send(without_ids[100:400])

    with serve(partitions=1) as service:
        feed.send(without_ids[:100])
        service.wait_for("writings_total", 100)
        if while_running:
            remake()
            service.wait_for("writings_total", 400)
    if not while_running:
        remake()
        with serve() as service:
            service.wait_for("writings_total", 300)
    assert_store_equals_replay(sqlite_url, engine, without_ids[:400])


def test_offsets_that_retention_removed_are_reported(serve, feed, engine, without_ids, sqlite_url, caplog):
    place = TopicPartition(feed.writings_topic, 0)
    feed.create(partitions=1)
    feed.send(without_ids[:100])
    feed.admin.delete_records({place: 30})
    with serve() as service:
        service.wait_for("writings_total", 70)
        assert service.metric("lost_offsets_total") == 0
    feed.send(without_ids[100:300])
    feed.admin.delete_records({place: 150})
    with serve() as service:
        service.wait_for("writings_total", 150)
        assert service.metric("lost_offsets_total") == 50
    assert "Offsets 100 to 149" in caplog.text
    assert_store_equals_replay(sqlite_url, engine, without_ids[30:100] + without_ids[150:300])


def test_an_offset_beyond_the_logs_end_is_reported_and_moved_back(
    serve, feed, engine, without_ids, sqlite_url
):
    with serve(partitions=1) as service:
        feed.send(without_ids[:100])
        service.wait_for("writings_total", 100)
    with open_store(sqlite_url) as store, store.writing() as transaction:
        transaction.execute(text("UPDATE monitor_progress SET next_offset = 140 WHERE source LIKE 'kafka:%'"))
    with serve() as service:
        service.wait_for("lost_offsets_total", 40)
        feed.send(without_ids[100:120])
        service.wait_for("writings_total", 20)
    assert_store_equals_replay(sqlite_url, engine, without_ids[:120])


def test_a_store_that_lost_its_last_commits_is_filled_in_again(serve, feed, engine, without_ids, sqlite_url):
    with serve(partitions=1) as service:
        feed.send(without_ids[:100])
        service.wait_for("writings_total", 100)
        with open_store(sqlite_url) as store, store.writing() as transaction:
            for table in "users", "seen_ids", "alerts":
                transaction.execute(text(f"DELETE FROM monitor_{table}"))
            transaction.execute(text("UPDATE monitor_progress SET next_offset = 0"))
        feed.send(without_ids[100:150])
        service.wait_for("writings_total", 250)
    assert_store_equals_replay(sqlite_url, engine, without_ids[:150])


def test_workers_join_and_leave_under_load(serve, feed, engine, without_ids, postgres_url):
    sent = []

    def keep_sending():
        producer = feed.producer()
        while not enough.is_set():
            sent.append(without_ids[len(sent) % len(without_ids)])
            producer.send(feed.writings_topic, to_record(sent[-1]), sent[-1].user.encode())
            time.sleep(0.002)
        producer.close()

    enough, sender = threading.Event(), threading.Thread(target=keep_sending)
    # A long interval makes sure that a rebalance finds records that were read and not yet stored.
    with serve(store=postgres_url, commit_interval=2) as first:
        sender.start()
        try:
            first.wait_until(lambda: first.metric("writings_total"))
            with serve(store=postgres_url) as second:
                second.wait_until(lambda: second.metric("writings_total"))
                assert 0 < second.metric("assigned_partitions") < 3
            first.wait_for("assigned_partitions", 3)
            first.wait_until(lambda: len(sent) >= len(without_ids))
        finally:
            enough.set()
            sender.join()
        first.wait_for("writings_total", len(sent) - second.metric("writings_total"))
    assert_store_equals_replay(postgres_url, engine, sent)
    assert feed.alerts() == replayed_alerts(engine, sent)


def test_services_with_two_stores_each_read_the_whole_feed(serve, feed, writings, sqlite_url):
    with serve() as first, serve(store=f"{sqlite_url}2", alerts_topic=f"{feed.alerts_topic}2") as second:
        feed.send(writings[:300])
        first.wait_for("writings_total", 300)
        second.wait_for("writings_total", 300)
    users = {writing.user for writing in writings}
    assert stored_states(sqlite_url, users) == stored_states(f"{sqlite_url}2", users)


def test_a_broker_outage_is_reported_and_waited_out(serve, broker, feed, engine, without_ids):
    threads = threading.active_count()
    with serve(connect_timeout=1) as service:
        feed.send(without_ids[:500])
        service.wait_for("writings_total", 500)
        broker.stop(crash=True)
        try:
            service.wait_for("dependency_up", 0, dependency="kafka")
            assert service.status().alive
            assert service.status().problems == ["waiting for kafka"]
        finally:
            broker.start()
        feed.send(without_ids[500:])
        service.wait_for("writings_total", len(without_ids))
        service.wait_for("alerts_relayed_total", service.metric("alerts_total"))
        service.wait_for("dependency_up", 1, dependency="kafka")
    assert feed.alerts() == replayed_alerts(engine, without_ids)
    wait_until(lambda: threading.active_count() <= threads, 30, "the discarded clients' threads to end")


def test_publish_keeps_to_its_rate(feed, writings):
    assert publish(writings[:40], Settings(**feed.settings), rate=50) == 40
    times = [record.timestamp for record in read_topic(feed.address, feed.writings_topic)]
    assert len(times) == 40
    assert max(times) - min(times) > 600


def test_a_topic_mixes_published_exports_with_raw_and_framed_records(
    call_monitor, feed, sqlite_url, tmp_path
):
    words = "I was diagnosed with depression last week"
    export = tmp_path / "result.json"
    export.write_text(json.dumps(samples.GROUP | {"messages": [samples.EXPORTED | {"text": words}]}))
    topic = ["--kafka", feed.address, "--writings-topic", feed.writings_topic]
    call_monitor("publish", export, "--platform", "telegram", *topic)
    like = samples.v2("commit", samples.commit(collection="app.bsky.feed.like", record=samples.LIKE))
    feed.send([json.dumps(like).encode(), b"\0\0\0\0\7" + to_record(Writing(user="77", text=words))])
    with serving(ModelFile.starter(), store=sqlite_url, **feed.settings) as service:
        service.wait_for("alerts_relayed_total", 2)
        service.wait_for("ignored_records_total", 1)
    alerts = {alert.user: alert for alert in feed.alerts()}
    assert alerts.keys() == {"77", "telegram:77"}
    assert samples.TELEGRAM_POST.url in alerts["telegram:77"].model_dump_json()
