"""On SQLite, other processes get their turn to write while the worker is busy."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from monitor.service.store import sqlite_turns
from monitor.service.store.store import open_store
from tests.rig.service_process import wait_until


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
    with open_store(path, as_worker=True) as worker, sqlite_turns.Turns(path).in_line(), worker.writing():
        assert has_a_line(path)
