"""A distant database, and a record that takes long to score."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

import pytest

from monitor.engine import Engine
from monitor.messages import Writing
from monitor.service.store.store import open_store
from tests.rig.links import Link
from tests.rig.service_process import total, wait_until
from tests.service.harness import assert_store_equals_replay, stored_states
from tests.service.test_faults import Batches, new_worker

pytestmark = pytest.mark.servers


class Backlog(Batches):
    """Hands out as many records as the worker asks for."""

    def __init__(self, store, writings):
        self._store, self._writings, self._read = store, writings, 0
        self._whole = Batches(store, 0, writings, range(len(writings))).read(0)[0]

    def read(self, enough):
        start, self._read = self._read, min(self._read + enough, len(self._writings))
        _, end, *columns = self._whole[:5]
        part = [column[start : self._read] for column in columns]
        return [type(self._whole)(start, end._replace(offset=self._read), *part)] if part[0] else None


def test_batches_stay_large_and_commits_short_when_the_store_is_far(
    postgres, postgres_url, trained, engine, without_ids
):
    feed = (without_ids * 5)[:10_000]
    with Link(postgres.port) as link:
        url = postgres_url.replace(f":{postgres.port}/", f":{link.port}/")
        with open_store(url, as_worker=True) as store:
            worker, source = new_worker(store, trained, most=10_000), Backlog(store, feed)
            engine.step({}, feed[:100])
            link.slow(0.3)
            before = link.round_trips
            worker.run(source)
            round_trips = link.round_trips - before
    commits = total(worker.metrics.registry.collect(), "monitor_commit_duration_seconds_count")
    assert commits <= 10
    assert round_trips <= commits * 5
    assert_store_equals_replay(postgres_url, engine, feed)


def test_a_slow_batch_gets_through_while_another_worker_keeps_changing_its_user(
    postgres_url, trained, monkeypatch
):
    step, slow = Engine.step, [Writing(user="shared", text="slow")] * 8
    quick, done = [Writing(user="shared", text="quick")] * 300, threading.Event()

    def slow_step(self, states, writings, *given):
        time.sleep(0.1 * writings.count(slow[0]))
        return step(self, states, writings, *given)

    def keep_writing(store):
        worker = new_worker(store, trained)
        for at in takewhile(lambda _: not done.wait(0.05), range(len(quick))):
            worker.run(Batches(store, 1, quick, range(at, at + 1)))
        return worker.totals.writings

    monkeypatch.setattr(Engine, "step", slow_step)
    monkeypatch.setattr("monitor.service.worker.SCORING_SECONDS", 0.15)
    with open_store(postgres_url, as_worker=True, patience=0.3) as store, ThreadPoolExecutor(1) as pool:
        other = pool.submit(keep_writing, store)
        wait_until(lambda: stored_states(postgres_url, ["shared"]))
        new_worker(store, trained).run(Batches(store, 0, slow, range(8)))
        done.set()
        assert other.result() < len(quick)
    assert stored_states(postgres_url, ["shared"])["shared"].k == 8 + other.result()


def test_two_workers_get_past_a_record_that_outlasts_their_patience(
    postgres_url, trained, engine, alerted, monkeypatch
):
    step, scorings, alerted = Engine.step, [], alerted[:1]

    def slow_step(self, states, writings, *given):
        scorings.append(len(writings))
        if len(scorings) > 6:
            raise AssertionError("The workers keep ending each other's sessions.")
        time.sleep(2)
        return step(self, states, writings, *given)

    def work(_):
        with open_store(postgres_url, as_worker=True, patience=0.3) as store:
            new_worker(store, trained).run(Batches(store, 0, alerted, range(len(alerted))))

    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setattr(Engine, "step", slow_step)
        list(pool.map(work, range(2)))
    assert scorings.count(1) == 2
    assert stored_states(postgres_url, [alerted[0].user]) == engine.step({}, alerted).states
