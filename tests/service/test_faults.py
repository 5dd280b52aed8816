"""Workers that race, freeze or die. tests/rig/fault_run.py does the same at length."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from monitor.records import RecordParser, to_record
from monitor.service.batch_size import BatchSize
from monitor.service.following import Following
from monitor.service.health import Health
from monitor.service.metrics import Metrics
from monitor.service.outage import OutageError
from monitor.service.settings import Settings
from monitor.service.sources.base import RecordRange
from monitor.service.store import models, progress
from monitor.service.store.store import open_store
from monitor.service.store.users import Users
from monitor.service.worker import REJECT_REASONS, Worker
from tests.rig import fault_run
from tests.service.harness import assert_store_equals_replay, stored_states


class Batches:
    """A source that hands a worker the given offsets of one partition, whatever the store says of them."""

    caught_up = False

    def __init__(self, store, partition, writings, *ranges):
        position = progress.positions(store, "test", {partition: 0})[partition]
        self._batches = (
            [
                RecordRange(
                    at.start,
                    position._replace(offset=at.stop),
                    at,
                    [to_record(writings[n]) for n in at],
                    [1.0] * len(at),
                )
            ]
            for at in ranges
        )

    def read(self, enough):
        return next(self._batches, None)


def new_worker(store, model_file, most=100):
    engine, metrics, stop = model_file.engine(None), Metrics(REJECT_REASONS), threading.Event()
    number = models.register(store, model_file, False)
    users, following = (
        Users(store, number, engine.model.space, 1 << 20),
        Following(model_file, number, Settings(), store, metrics),
    )
    return Worker(
        following,
        RecordParser(),
        store,
        users,
        metrics,
        Health(metrics, ["store"], stop),
        stop,
        threading.Event(),
        BatchSize(most),
        False,
        "",
    )


def test_offsets_that_another_worker_counted_are_dropped(url, trained, engine, without_ids):
    with open_store(url, as_worker=True) as store:
        sleeper, successor = new_worker(store, trained), new_worker(store, trained)
        sleeper.run(Batches(store, 0, without_ids, range(100)))
        successor.run(Batches(store, 0, without_ids, range(100, 300)))
        sleeper.run(Batches(store, 0, without_ids, range(100, 200), range(200, 400)))
    assert (sleeper.totals.writings, successor.totals.writings) == (200, 200)
    assert_store_equals_replay(url, engine, without_ids[:400])


@pytest.mark.servers
def test_workers_racing_for_the_same_users_lose_nothing(postgres_url, trained, engine, alerted):
    (alert,) = engine.step({}, alerted).alerts.values()
    # One text throughout, so that every order of commits must end in the same states.
    writing = alerted[alert.k - 1].model_copy(update={"id": None})
    feed = [writing.model_copy(update={"user": f"u{n // 4 % 90}"}) for n in range(1080)]

    def work(partition):
        with open_store(postgres_url, as_worker=True) as store:
            worker = new_worker(store, trained)
            together.wait(60)
            worker.run(Batches(store, partition, feed, *(range(n, n + 30) for n in range(0, len(feed), 30))))

    together = threading.Barrier(3)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert_store_equals_replay(postgres_url, engine, feed * 3)


@pytest.mark.servers
def test_a_frozen_workers_locks_are_broken_and_its_commit_fails(postgres_url, trained, engine, without_ids):
    with open_store(postgres_url, as_worker=True, patience=0.5) as store:
        frozen, successor = new_worker(store, trained), new_worker(store, trained)
        with pytest.raises(OutageError), store.writing() as transaction:
            locked = frozen.users.lock(transaction, [without_ids[0].user, "only-in-the-lost-commit"])
            step = engine.step({}, [without_ids[0].model_copy(update={"user": user}) for user in locked.keys])
            frozen.users.save(transaction, locked, step, time.time(), 0)
            successor.run(Batches(store, 0, without_ids, range(200)))
    assert stored_states(postgres_url, ["only-in-the-lost-commit"]) == {}
    assert_store_equals_replay(postgres_url, engine, without_ids[:200])


@pytest.mark.servers
@pytest.mark.timeout(600)
def test_a_short_fault_run(broker, postgres, trained, tmp_path):
    findings = fault_run.run([broker], postgres, trained, tmp_path, writings=21_000, faults=7, seed=1)
    assert findings.writings >= 21_000
    assert findings.alerts > findings.kinds["acute"] > 0
    assert all(findings.kinds[action] for action in ("edit", "delete", "delete-account"))
    assert not any(findings.wrong.values()), str(findings)
