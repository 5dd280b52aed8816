"""Everyone who writes to a store gets their turn."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from monitor.messages import Verdict, Writing
from monitor.model_file import ModelFile
from monitor.service.store import alerts, sqlite_turns, verdicts
from monitor.service.store.store import open_store
from tests.review.conftest import LOW
from tests.rig.service_process import wait_until
from tests.service.harness import save, serve_input


def has_a_line(path):
    with closing(sqlite3.connect(f"{path}.turn", timeout=0)) as probe:
        try:
            probe.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            return True
    return False


def test_one_who_waits_writes_before_the_workers_next_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_turns, "GIVE_WAY_SECONDS", 60)
    path, order = tmp_path / "odd ?#% name.db", []

    def write(store, name):
        with store.writing():
            order.append(name)

    with open_store(path, as_worker=True) as worker, open_store(path) as desk, ThreadPoolExecutor() as pool:
        with worker.writing():
            pool.submit(write, desk, "desk")
            wait_until(lambda: has_a_line(path))
        write(worker, "worker")
    assert order == ["desk", "worker"]


def test_one_who_never_leaves_the_line_does_not_stop_the_worker(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_turns, "GIVE_WAY_SECONDS", 0.01)
    path = tmp_path / "store.db"
    with open_store(path, as_worker=True) as worker, sqlite_turns.Turns(path).in_line():
        assert not worker.database.keeps_others_waiting()
        with worker.writing():
            assert has_a_line(path)
        assert worker.database.keeps_others_waiting()


@pytest.mark.servers
def test_the_relay_holds_no_alert_while_it_waits_for_a_run_of_verdicts(postgres_url, tmp_path):
    feed = save(tmp_path / "in.jsonl", [Writing(user=user, text=LOW) for user in "abc"])
    serve_input(ModelFile.starter(), feed, postgres_url)
    with open_store(postgres_url) as store, ThreadPoolExecutor() as pool:
        last = []
        with store.writing() as transaction:
            verdicts.apply(store, transaction, Verdict(user="b", verdict="risk"))
            relay = pool.submit(alerts.mark_relayed, store, [1, 2, 3], last.append)
            wait_until(lambda: alerts.backlog(store)[0] == 1)
            verdicts.apply(store, transaction, Verdict(user="a", verdict="risk"))
            assert not last
        relay.result()
        assert (alerts.backlog(store)[0], len(last)) == (0, 1)
