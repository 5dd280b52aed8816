"""Every form of batch, read by our hook into the client and by kcat. Then batches too large, and damaged."""

import random
import struct
import tracemalloc
from contextlib import closing

import pytest
from kafka import KafkaProducer, TopicPartition, codec
from kafka.record import MemoryRecords
from kafka.record.legacy_records import LegacyRecordBatchBuilder

from monitor.records import BadRecord, to_record
from monitor.service.kafka import decoding
from monitor.service.kafka.batches import SLICE_BYTES, record_slices
from monitor.service.kafka.clients import Cluster
from monitor.service.kafka.headers import header_values
from monitor.service.kafka.publish import publish
from monitor.service.kafka.reader import Reader
from monitor.service.kafka.unpacking import MOST_UNPACKED_BYTES, unpack
from monitor.service.settings import Settings
from monitor.service.store import rejects
from monitor.service.store.store import open_store
from tests.rig.service_process import wait_until
from tests.service.harness import assert_store_equals_replay, serving

CODECS = ["gzip", "snappy", "lz4", "zstd"]
PACKERS = {
    "gzip": (1, lambda data: codec.gzip_encode(data, 1)),
    "snappy in blocks": (2, codec.snappy_encode),
    "bare snappy": (2, lambda data: codec.snappy_encode(data, xerial_compatible=False)),
    "lz4": (3, codec.lz4_encode),
    "zstd": (4, codec.zstd_encode),
}


def create(feed, topic, **configs):
    configs = {name.replace("_", "."): str(value) for name, value in configs.items()}
    feed.admin.create_topics({topic: {"num_partitions": 1, "configs": configs}}, wait_for_metadata=True)
    return topic


def segments(broker, topic):
    return sorted((broker.folder / "data" / f"{topic}-0").glob("*.log"))


def stored_batches(broker, topic):
    return [batch for path in segments(broker, topic) for batch in MemoryRecords(path.read_bytes())]


def polls(feed, topic, start=0, most=7):
    place = TopicPartition(topic, 0)
    cluster = Cluster(Settings(**feed.settings))
    with closing(Reader(cluster, max_partition_fetch_bytes=100_000, fetch_max_wait_ms=10)) as reader:
        reader.consumer.assign([place])
        reader.consumer.seek(place, start)
        end = reader.consumer.end_offsets([place])[place]
        while reader.consumer.position(place) < end:
            yield reader.poll(100, most).get(place, [])


def ours(feed, topic, start=0):
    return [record for polled in polls(feed, topic, start) for record in polled]


def kcats(feed, topic):
    """Each record's offset, timestamp and value. `%R` is the value's size in four bytes."""
    options = ["-C", "-t", topic, "-e", "-q", "-X", "isolation.level=read_committed"]
    output, records = feed.kcat(*options, "-X", "fetch.wait.max.ms=10", "-f", "%o %T %R%s"), []
    while output:
        offset, timestamp, output = output.split(b" ", 2)
        (size,) = struct.unpack_from(">i", output)
        records.append((int(offset), int(timestamp), None if size < 0 else output[4 : 4 + size]))
        output = output[4 + max(size, 0) :]
    return records


@pytest.mark.servers
@pytest.mark.parametrize("timestamps", ["CreateTime", "LogAppendTime"])
def test_every_form_of_batch_reads_as_it_does_in_kcat(broker, feed, timestamps):
    topic, rng = create(feed, feed.writings_topic, message_timestamp_type=timestamps), random.Random(0)

    def send_some(producer):
        for _ in range(10):
            key, value = (rng.randbytes(1) * rng.choice([0, 1, 63, 64, 9000]) for _ in range(2))
            key, value = rng.choice([(key, value), (None, value), (key, None)])
            headers = rng.sample([("name", b"%d" % rng.randrange(999)), ("nam", b"x"), ("eman", b"")], 2)
            producer.send(topic, value, key, headers, timestamp_ms=1_900_000_000 + rng.randrange(10**12))
        producer.flush()

    for name in None, *CODECS:
        for idempotent in True, False:
            with closing(feed.producer(compression_type=name, enable_idempotence=idempotent)) as producer:
                send_some(producer)
        options = ["-P", "-t", topic, "-K", ":", "-Z", "-H", "name=kcat", "-H", "null", "-z", name or "none"]
        feed.kcat(*options, sent=b"a:%s\n:no key\nno value:\n" % (b"word " * 500))
    producers = [feed.producer(transactional_id=f"{topic}{name}", compression_type=name) for name in CODECS]
    for producer in producers:
        producer.init_transactions()
    for turn in range(3):
        # Several transactions at once, so that committed and aborted batches interleave.
        for producer in producers:
            producer.begin_transaction()
            send_some(producer)
        for number, producer in enumerate(producers):
            producer.commit_transaction() if (turn + number) % 2 else producer.abort_transaction()
    for producer in producers:
        producer.close()
    wait_until(lambda: sum(batch.is_control_batch for batch in stored_batches(broker, topic)) == 12)

    assert {batch.compression_type for batch in stored_batches(broker, topic)} == set(range(5))
    theirs = kcats(feed, topic)
    assert len(theirs) == 5 * 23 + 6 * 10
    assert ours(feed, topic) == theirs
    assert ours(feed, topic, theirs[-15][0]) == theirs[-15:]
    headers = feed.kcat("-C", "-t", topic, "-e", "-q", "-f", "%h,").split(b",")
    named = [header.removeprefix(b"name=") for header in headers if header.startswith(b"name=")]
    found = header_values(Cluster(Settings(**feed.settings)), "name", {TopicPartition(topic, 0): 0})
    assert list(found) == named


@pytest.mark.servers
def test_what_the_cleaner_leaves_reads_as_it_does_in_kcat(broker, feed):
    settings = {"segment_ms": 100, "delete_retention_ms": 100, "min_cleanable_dirty_ratio": 0.01}
    topic = create(feed, feed.writings_topic, cleanup_policy="compact", **settings)
    once, again = (feed.producer(transactional_id=f"{topic}-{n}") for n in range(2))

    def transact(producer, keys, commit=True):
        producer.begin_transaction()
        for key in keys:
            producer.send(topic, b"value of " + key, key)
        producer.flush()
        producer.commit_transaction() if commit else producer.abort_transaction()

    def cleaned():
        transact(again, [b"a"], commit=False)
        transact(again, [b"a", b"b"])
        try:
            batches = stored_batches(broker, topic)
        except FileNotFoundError:
            return False
        return any(batch.is_control_batch and not batch.records_count for batch in batches)

    for producer in once, again:
        producer.init_transactions()
    transact(once, [b"a", b"stays", b"b", b"stays too", b"a"])
    # The cleaner keeps a marker's batch only if it is all that is left of its producer's epoch.
    once.begin_transaction()
    once.send(topic, b"fenced", b"a").get()
    with closing(feed.producer(transactional_id=f"{topic}-0")) as successor:
        successor.init_transactions()
    wait_until(cleaned, what="an empty control batch")
    for producer in once, again:
        producer.close()

    def agree():
        """The cleaner may still be at work, so kcat reads before and after."""
        before, found, after = kcats(feed, topic), ours(feed, topic), kcats(feed, topic)
        assert found == before or before != after
        return before == after and found

    assert [offset for offset, _, _ in wait_until(agree)[:2]] == [1, 3]
    assert not list(header_values(Cluster(Settings(**feed.settings)), "name", {TopicPartition(topic, 0): 0}))


@pytest.mark.parametrize(("magic", "number"), [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (1, 3)])
@pytest.mark.parametrize("appended", [False, True])
def test_the_formats_before_kafka_0_11_read_as_they_do_in_the_client(magic, number, appended):
    builder = LegacyRecordBatchBuilder(magic, number, 1 << 20)
    for offset, value in enumerate([b"one", None, b"three"]):
        builder.append(offset, 1000 + offset, b"key", value)
    raw = bytearray(builder.build())
    if number:
        struct.pack_into(">q", raw, 0, 42 if magic else 2)
    if magic and appended:
        struct.pack_into(">bq", raw, 17, number | 0x08, 5000)
    theirs = [(old.offset, old.timestamp or -1, old.value) for batch in MemoryRecords(raw) for old in batch]
    found = [part for batch in MemoryRecords(raw) for part in record_slices(batch, batch._buffer, b"")]
    assert [record for part in found for record in part.records] == theirs


@pytest.mark.parametrize("name", PACKERS)
def test_unpacking_stops_at_the_limit(name):
    number, pack = PACKERS[name]
    assert len(unpack(number, pack(bytes(MOST_UNPACKED_BYTES)))) == MOST_UNPACKED_BYTES
    packed = pack(bytes(3 * MOST_UNPACKED_BYTES))
    tracemalloc.start()
    try:
        with pytest.raises(BadRecord) as refusal:
            unpack(number, packed)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * MOST_UNPACKED_BYTES
    finally:
        tracemalloc.stop()
    assert refusal.value.reason == "batch_too_large"


@pytest.mark.parametrize("name", PACKERS)
def test_bytes_of_no_codec_are_a_bad_batch(name):
    with pytest.raises(BadRecord) as refusal:
        unpack(PACKERS[name][0], b"\x10these are of no codec")
    assert refusal.value.reason == "bad_batch"


def test_an_lz4_frame_that_is_cut_off_is_a_bad_batch():
    with pytest.raises(BadRecord):
        unpack(3, codec.lz4_encode(b"word " * 100)[:-8])


def send_as_one_batch(feed, topic, values, name="zstd"):
    sizes = {"batch_size": 1 << 30, "max_request_size": 1 << 30}
    options = {"bootstrap_servers": feed.address, "compression_type": name, "linger_ms": 60_000}
    with closing(KafkaProducer(**options, **sizes)) as producer:
        sent = [producer.send(topic, value, partition=0) for value in values]
        producer.flush()
        return sent[-1].get().offset


@pytest.mark.servers
def test_a_poll_takes_a_bounded_part_of_what_a_fetch_unpacks_to(feed):
    topic, value = create(feed, feed.writings_topic), b"word " * 100_000
    for _ in range(2):
        send_as_one_batch(feed, topic, [value] * 60)
    counts = [[record[2] for record in polled].count(value) for polled in polls(feed, topic, most=10_000)]
    assert sum(counts) == 120
    assert max(counts) * len(value) < decoding.POLL_BYTES + 2 * SLICE_BYTES


def rejected(url):
    with open_store(url) as store:
        return sorted((each.source.split(":")[0], each.offset, each.reason) for each in rejects.listed(store))


@pytest.mark.servers
def test_an_oversized_batch_is_one_reject_and_its_neighbours_count(
    trained, feed, engine, alerted, sqlite_url, caplog
):
    half, large = len(alerted) // 2, [bytes(500_000)] * 140
    for topic in feed.writings_topic, feed.verdicts_topic, feed.alerts_topic:
        create(feed, topic, max_message_bytes=10 << 20)
    feed.send(alerted[:half])
    lasts = [send_as_one_batch(feed, feed.writings_topic, large, name) for name in CODECS]
    feed.send(alerted[half:])
    send_as_one_batch(feed, feed.verdicts_topic, large)
    send_as_one_batch(feed, feed.verdicts_topic, [b"no verdict", bytes(1 << 20)])
    send_as_one_batch(feed, feed.alerts_topic, large)
    with serving(trained, store=sqlite_url, **feed.settings) as service:
        service.wait_for("writings_total", len(alerted))
        service.wait_for("rejects_total", 7)
        service.wait_for("alerts_relayed_total", 1)
    assert rejected(sqlite_url) == [
        *(("kafka", last, "batch_too_large") for last in lasts),
        ("verdicts", 139, "batch_too_large"),
        ("verdicts", 140, "not_json"),
        ("verdicts", 141, "too_large"),
    ]
    assert f"Offsets {half} to {lasts[0]} of {feed.writings_topic}, partition 0, are rejected" in caplog.text
    assert_store_equals_replay(sqlite_url, engine, alerted)


def flip_a_bit(broker, topic, batch, at):
    """In the broker's own file, which it sends on as it is."""
    at += sum(each.size_in_bytes for each in stored_batches(broker, topic)[:batch])
    with segments(broker, topic)[0].open("r+b") as file:
        file.seek(at)
        byte = file.read(1)[0]
        file.seek(at)
        file.write(bytes([byte ^ 0x40]))


@pytest.mark.servers
def test_a_damaged_batch_is_one_reject_and_its_neighbours_count(
    broker, trained, feed, engine, without_ids, sqlite_url
):
    topic = create(feed, feed.writings_topic)
    for start in range(0, 80, 10):
        send_as_one_batch(feed, topic, map(to_record, without_ids[start : start + 10]), None)
    # A record, the last offset, the count of records, and a record at the partition's end.
    for batch, at in (1, 90), (3, 25), (5, 57), (7, 90):
        flip_a_bit(broker, topic, batch, at)
    with serving(trained, store=sqlite_url, **feed.settings) as service:
        service.wait_for("rejects_total", 4)
        feed.send(without_ids[80:90])
        service.wait_for("writings_total", 50)
    assert rejected(sqlite_url) == [("kafka", last, "bad_batch") for last in (19, 39, 59, 79)]
    kept = [writing for index, writing in enumerate(without_ids[:90]) if index // 10 % 2 == 0]
    assert_store_equals_replay(sqlite_url, engine, kept)


@pytest.mark.servers
def test_damage_that_differs_from_fetch_to_fetch_rejects_nothing(broker, feed, monkeypatch):
    topic = create(feed, feed.writings_topic)
    send_as_one_batch(feed, topic, [b"word " * 20], None)
    # Each failed checksum is followed by another flip, and the last flips undo the first.
    flips, is_damaged = [80, 81, 82, 80, 81, 82], decoding._Fetched._is_damaged_on_disk

    def change_the_damage(self, batch):
        flip_a_bit(broker, topic, 0, flips.pop())
        return is_damaged(self, batch)

    flip_a_bit(broker, topic, 0, flips.pop())
    monkeypatch.setattr(decoding._Fetched, "_is_damaged_on_disk", change_the_damage)
    assert [value for _, _, value in ours(feed, topic)] == [b"word " * 20]
    assert not flips


@pytest.mark.servers
def test_the_compression_setting_packs_writings_and_alerts(broker, trained, feed, alerted, sqlite_url):
    settings = feed.settings | {"partitions": 1, "compression": "gzip"}
    publish(alerted, Settings(**settings))
    with serving(trained, store=sqlite_url, **settings) as service:
        service.wait_for("alerts_relayed_total", 1)
    for topic in feed.writings_topic, feed.alerts_topic:
        assert stored_batches(broker, topic)[0].compression_type == 1
