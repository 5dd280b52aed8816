"""The client's habits that the service is built around. If one fails, its workaround may be able to go."""

import threading
import time

import pytest
from kafka import KafkaAdminClient, KafkaConsumer
from kafka.errors import KafkaError

from monitor.service.kafka.clients import Cluster, construct, discard, within
from monitor.service.settings import Settings
from tests.rig.servers import free_ports
from tests.rig.service_process import wait_until

pytestmark = pytest.mark.servers


def test_a_join_that_completes_between_two_polls_is_thrown_away(feed):
    feed.create()
    with KafkaConsumer(
        feed.writings_topic, bootstrap_servers=feed.address, group_id=feed.alerts_topic
    ) as consumer:
        for _ in range(6):
            consumer.poll(0)
            time.sleep(0.25)
        assert not consumer.assignment()
        wait_until(lambda: consumer.poll(1000) or consumer.assignment())


def test_a_commit_blocks_while_the_broker_is_silent_and_we_do_not(broker, feed):
    feed.create()
    producer = Cluster(Settings(**feed.settings)).producer(transactional_id=feed.writings_topic)
    producer.init_transactions()
    producer.begin_transaction()
    producer.send(feed.writings_topic, b"record").get(30)
    producer.config["max_block_ms"] = 100
    with broker.frozen():
        with pytest.raises(TimeoutError):
            within(1, producer.commit_transaction)
        discard(producer)
        wait_until(lambda: not producer._sender.is_alive(), 10)


def test_a_client_that_cannot_connect_leaves_no_thread():
    before = set(threading.enumerate())
    for kind in KafkaAdminClient, KafkaConsumer:
        with pytest.raises(KafkaError):
            construct(kind, bootstrap_servers=f"127.0.0.1:{free_ports(1)[0]}", bootstrap_timeout_ms=200)
    assert set(threading.enumerate()) <= before
