"""Several stores on one cluster."""

import shutil
import subprocess

import pytest

from monitor.errors import MonitorError
from monitor.service.kafka.ownership import group_id
from monitor.service.settings import Settings
from monitor.service.store.store import open_store
from tests.service.harness import replayed_alerts, serving

pytestmark = pytest.mark.servers


@pytest.fixture
def copy(url, postgres):
    with open_store(url, as_worker=True):
        pass
    if url.startswith("sqlite"):
        path = url.removeprefix("sqlite:///")
        return shutil.copy(path, f"{path}.copy")
    copied = postgres.new_database()
    dump = subprocess.check_output([postgres.programs / "pg_dump", "--no-owner", url])
    subprocess.run([postgres.programs / "psql", copied], input=dump, check=True, capture_output=True)
    return copied


def test_a_copy_of_a_store_takes_nothing_from_its_original(trained, feed, engine, writings, url, copy):
    with open_store(url) as original, open_store(url) as again, open_store(copy) as copied:
        assert original.id == copied.id
        assert group_id(Settings(), original) == group_id(Settings(), again) != group_id(Settings(), copied)
    expected, elsewhere = replayed_alerts(engine, writings), {"alerts_topic": f"{feed.alerts_topic}2"}
    with (
        serving(trained, store=url, **feed.settings) as production,
        serving(trained, store=copy, **feed.settings | elsewhere) as staging,
    ):
        feed.send(writings)
        for service in production, staging:
            service.wait_for("alerts_relayed_total", len(expected))
            assert service.metric("assigned_partitions") == 3
    assert feed.alerts() == expected


def test_a_new_store_does_not_publish_an_old_ones_alerts_again(trained, feed, alerted, sqlite_url):
    new = {"store": f"{sqlite_url}2", **feed.settings}
    with serving(trained, store=sqlite_url, **feed.settings) as service:
        feed.send(alerted)
        service.wait_for("alerts_relayed_total", 1)
    for _ in range(2):
        with pytest.raises(MonitorError, match="another store's alerts"), serving(trained, **new):
            pass
    assert len(feed.alerts()) == 1
    with serving(trained, share_alerts_topic=True, **new) as service:
        service.wait_for("alerts_relayed_total", 1)
    with serving(trained, store=sqlite_url, **feed.settings) as service:
        service.wait_for("relay_active", 1)


@pytest.mark.parametrize("header", [b"origin=elsewhere", b"caf\xe9=1"])
def test_foreign_records_stop_no_new_store_and_hide_no_old_one(trained, feed, alerted, sqlite_url, header):
    feed.admin.create_topics({feed.alerts_topic: {"num_partitions": 1}}, wait_for_metadata=True)
    feed.litter(feed.alerts_topic, header)
    with serving(trained, store=sqlite_url, **feed.settings) as service:
        service.wait_for("relay_active", 1)
        feed.send(alerted)
        service.wait_for("alerts_relayed_total", 1)
    new = {"store": f"{sqlite_url}2", **feed.settings}
    with pytest.raises(MonitorError, match="another store's alerts"), serving(trained, **new):
        pass
