"""Partitions that are added, and partitions that lose their leader."""

import pytest
from kafka import KafkaAdminClient, TopicPartition
from kafka.cluster import ClusterMetadata
from kafka.errors import LeaderNotAvailableError

from monitor.service.kafka.topics import Topics
from tests.service.harness import serving

pytestmark = pytest.mark.servers


@pytest.mark.parametrize("while_stopped", [True, False])
def test_a_restarted_sole_worker_reads_a_partition_that_was_added(
    trained, feed, without_ids, sqlite_url, while_stopped
):
    settings = feed.settings | {"store": sqlite_url, "session_timeout": 120}
    with serving(trained, **settings) as service:
        service.wait_for("assigned_partitions", 3)
    if while_stopped:
        feed.admin.create_partitions({feed.writings_topic: 4})
    with serving(trained, **settings) as service:
        if not while_stopped:
            service.wait_for("assigned_partitions", 3)
            feed.admin.create_partitions({feed.writings_topic: 4})
        service.wait_for("assigned_partitions", 4)
        feed.send(without_ids[:10], partition=3)
        service.wait_for("writings_total", 10)


@pytest.fixture
def leaderless(monkeypatch):
    """Partitions for which clients find no leader. A lone broker cannot lose one and get it back."""
    places = set()
    leader, offsets = ClusterMetadata.leader_for_partition, KafkaAdminClient.list_partition_offsets

    def list_offsets(admin, asked, **options):
        if places & asked.keys():
            raise LeaderNotAvailableError
        return offsets(admin, asked, **options)

    monkeypatch.setattr(
        ClusterMetadata, "leader_for_partition", lambda own, at: -1 if at in places else leader(own, at)
    )
    monkeypatch.setattr(KafkaAdminClient, "list_partition_offsets", list_offsets)
    return places


def test_a_partition_with_no_leader_is_one_outage_while_the_others_count(
    trained, feed, without_ids, sqlite_url, leaderless, monkeypatch, caplog
):
    caplog.set_level("INFO", "monitor")
    monkeypatch.setattr("monitor.service.kafka.reader.SILENCE_SECONDS", 2)
    with serving(trained, store=sqlite_url, **feed.settings) as service:

        def check_counted_while_down(count):
            feed.send(without_ids[count - 1 : count], partition=0)
            service.wait_for("writings_total", count)
            assert "waiting for kafka" in service.status().problems
            assert service.metric("dependency_up", dependency="kafka") == 0

        service.wait_for("lag_records", 0)
        leaderless.add(TopicPartition(feed.writings_topic, 2))
        service.wait_until(lambda: f"no broker answers for {feed.writings_topic}, partition 2" in caplog.text)
        for count in 1, 2, 3:
            check_counted_while_down(count)
        assert caplog.text.count("Reading 3 partitions") == 1

        # A new session has not heard from the partition either.
        find = Topics.find
        monkeypatch.setattr(
            Topics, "find", lambda own, name: None if name == feed.writings_topic else find(own, name)
        )
        service.wait_for("assigned_partitions", 0)
        monkeypatch.setattr(Topics, "find", find)
        check_counted_while_down(4)
        assert "working again" not in caplog.text

        leaderless.clear()
        feed.send(without_ids[4:5], partition=2)
        service.wait_for("writings_total", 5)
        service.wait_until(lambda: not service.status().problems)
        assert service.metric("outages_total", dependency="kafka") == 1
