"""Everyone who writes to a store gets their turn."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import event

from monitor.messages import Verdict, Writing
from monitor.model_file import ModelFile
from monitor.service.outage import OutageError
from monitor.service.store import alerts, sqlite, sqlite_turns, verdicts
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


def test_a_run_of_writes_leaves_a_gap_each_second(tmp_path, monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, sleep=lambda _: pauses.append(clock.now))
    monkeypatch.setattr(sqlite_turns, "time", clock)
    turns, pauses = sqlite_turns.Turns(tmp_path / "store.db"), []
    for gap in [0] * 7 + [1] * 7:
        with turns.in_line():
            clock.now += 0.5
        clock.now += gap
    assert pauses == [1.5, 3]


@pytest.mark.parametrize("beside_worker", [False, True])
def test_a_write_outwaits_a_scrub_but_no_other_lock(tmp_path, monkeypatch, beside_worker):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.02)
    monkeypatch.setattr(sqlite_turns, "GIVE_WAY_SECONDS", 0.01)
    path, tries, writes = tmp_path / "store.db", [], []

    def write():
        with desk.writing():
            return "written"

    def slowly(connection, _cursor, statement, *_):
        if statement == "VACUUM":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            writes.append(pool.submit(write))
            wait_until(lambda: writes[0].done() or tries.count("BEGIN IMMEDIATE") > 2)
            connection.exec_driver_sql("ROLLBACK")

    with open_store(path, as_worker=True) as worker, open_store(path) as other, open_store(path) as command:
        desk = worker if beside_worker else other
        event.listen(desk.database.engine, "before_cursor_execute", lambda *call: tries.append(call[2]))
        event.listen(command.database.engine, "before_cursor_execute", slowly)
        with ThreadPoolExecutor() as pool:
            command.database.scrub()
        assert writes[0].result() == "written"
        with command.writing(), pytest.raises(OutageError, match="locked"):
            write()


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
