"""Keeps stores that use one cluster out of each other's way."""

from contextlib import closing

from kafka import TopicPartition

from monitor.errors import MonitorError
from monitor.service.kafka.clients import Cluster
from monitor.service.kafka.headers import header_values
from monitor.service.kafka.topics import Topic, Topics
from monitor.service.settings import Settings
from monitor.service.store import progress
from monitor.service.store.store import Store

STORE_HEADER = "monitor-store"
NEWEST_OFFSETS = 10_000


def group_id(settings: Settings, store: Store) -> str:
    """A copy of a store has its id. In its group, the copy would take half of the feed away from it."""
    # A snapshot of a whole server has even its place, and differs only in where its alerts go.
    copy = store.key(f"{store.database.place()}\0{settings.alerts_topic}").hex()[:12]
    return f"{settings.group}-{store.id}-{copy}"


def transactional_id(settings: Settings, store: Store) -> str:
    """A restored store fences the relay of its original, and a copy with another alerts topic does not."""
    return f"{settings.group}-relay-{store.id}-{settings.alerts_topic}"


def cursor_source(topic: Topic) -> str:
    return f"{progress.RELAY_CURSOR}{topic.name}:{topic.id}"


def check_alerts_topic(settings: Settings, cluster: Cluster, store: Store) -> None:
    """Refuse a store that is new to a topic with another store's alerts, which it would all raise again."""
    if settings.share_alerts_topic:
        return
    with cluster.plain_errors(), closing(Topics(cluster)) as topics:
        topic = topics.find(settings.alerts_topic)
        if topic is None or progress.known_positions(store, cursor_source(topic)):
            return
        starts = {
            TopicPartition(topic.name, partition): max(first, end - NEWEST_OFFSETS)
            for partition, (first, end) in topics.extents(topic.name, range(topic.partitions)).items()
            if first < end
        }
        if any(owner != store.id.encode() for owner in header_values(cluster, STORE_HEADER, starts)):
            raise MonitorError(
                f"{store.name}: the topic {topic.name} has another store's alerts. This one would publish "
                "them again, forgotten users' too. Give the old store as --store, give another "
                "--alerts-topic, or set MONITOR_SHARE_ALERTS_TOPIC=true."
            )
