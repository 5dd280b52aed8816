"""One suite for both databases."""

import os
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import text

from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.service.store import models, rejects, schema, seen_ids
from monitor.service.store.inspection import explain_user, stored_alerts
from monitor.service.store.leases import Lease
from monitor.service.store.migrate import MIGRATIONS
from monitor.service.store.state_cache import StateCache
from monitor.service.store.store import open_store
from monitor.service.store.users import Users
from tests.rig.service_process import wait_until
from tests.service.harness import assert_store_equals_replay, comparable, save, serve_input


def test_migrations_build_the_tables_that_the_code_uses(url):
    assert ScriptDirectory(str(MIGRATIONS)).get_current_head() == schema.REVISION
    with open_store(url, as_worker=True) as store, store.reading() as transaction:
        options = {"version_table": schema.VERSION_TABLE}
        context = MigrationContext.configure(transaction.connection, opts=options)
        assert compare_metadata(context, schema.metadata) == []


def test_a_store_from_a_newer_release_is_refused(url):
    with open_store(url, as_worker=True) as store, store.writing() as transaction:
        transaction.execute(text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(MonitorError, match="newer release"), open_store(url, as_worker=True):
        pass


def test_reading_a_missing_store_creates_none(url, tmp_path):
    with pytest.raises(MonitorError, match="no store here"), open_store(url):
        pass
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "settings", [{}, {"cache_mb": 0, "batch_size": 1}, {"cache_mb": 0.05, "batch_size": 7}]
)
def test_the_store_holds_what_a_replay_gives(url, trained, engine, writings, tmp_path, settings):
    totals = serve_input(trained, save(tmp_path / "in.jsonl", writings), url, **settings)
    assert totals.writings == len(writings)
    assert totals.alerts > 0
    assert_store_equals_replay(url, engine, writings)


def test_seen_ids_survive_any_cut_into_commits(url, trained, engine):
    with open_store(url, as_worker=True) as store:
        users = Users(store, models.register(store, trained, False), engine.model.space, cache_bytes=0)

        @given(st.lists(st.sampled_from([1, 2, 63, 64, 65, 500, 1100]), min_size=1, max_size=4))
        def check(sizes):
            user, expected = os.urandom(8).hex(), {}
            for commit, size in enumerate(sizes):
                batch = [Writing(user=user, text="", id=f"{commit}-{number}") for number in range(size)]
                expected = engine.step(expected, batch).states
                with store.writing() as transaction:
                    locked = users.lock(transaction, [user])
                    users.save(transaction, locked, engine.step(locked.states, batch), 0, 0)
                    assert users.lock(transaction, [user]).states == expected

        check()


@pytest.mark.parametrize(("most_ids", "counted_again"), [(seen_ids.MOST_IDS, 0), (1024, 3968)])
def test_a_history_sent_again_counts_once(url, trained, tmp_path, monkeypatch, most_ids, counted_again):
    monkeypatch.setattr(seen_ids, "MOST_IDS", most_ids)
    history = [Writing(user="u", text="tea", id=str(number)) for number in range(5000)]
    serve_input(trained, save(tmp_path / "first.jsonl", history), url)
    # The lines differ, so that only the ids can tell.
    linked = [writing.model_copy(update={"url": "https://a.example"}) for writing in history]
    totals = serve_input(trained, save(tmp_path / "again.jsonl", linked), url)
    assert (totals.writings, totals.duplicates) == (counted_again, 5000 - counted_again)


def test_an_alerts_id_belongs_to_its_deployment_and_survives_a_restore(trained, alerted, tmp_path):
    def first_id(name, model_file=trained, **settings):
        serve_input(
            model_file, save(tmp_path / "in", alerted), str(tmp_path / name), policy="fixed@0", **settings
        )
        return next(stored_alerts(tmp_path / name)).id

    with open_store(tmp_path / "backup", as_worker=True):
        pass
    for name in "original", "restored", "staging", "trial":
        shutil.copy(tmp_path / "backup", tmp_path / name)
    assert first_id("original") == first_id("restored")
    others = [first_id("new"), first_id("staging", alerts_topic="s"), first_id("trial", ModelFile.starter())]
    assert len({first_id("original"), *others}) == 4


def test_odd_user_ids_stay_apart_and_intact(url, trained, engine, alerted, tmp_path):
    names = ["Ann", "ann", "'; DROP TABLE monitor_users; --", "%s", "😀" * 256, "é", "e\u0301"]
    feed = [writing.model_copy(update={"user": name}) for writing in alerted for name in names]
    assert serve_input(trained, save(tmp_path / "in.jsonl", feed), url).alerts == len(names)
    assert_store_equals_replay(url, engine, feed)


def test_explaining_needs_only_the_store(url, trained, engine, alerted, tmp_path):
    alert, *_ = engine.step({}, alerted).alerts.values()
    serve_input(trained, save(tmp_path / "in.jsonl", alerted[: alert.k]), url)
    with open_store(url) as store:
        found = explain_user(store, alert.user)
    assert (found.k, found.risk, found.model) == (alert.k, alert.risk, trained.version)
    assert (found.evidence, comparable(found.alerts)) == (alert.evidence, comparable([alert]))


def test_a_flood_of_rejects_is_bounded(url, trained, writings, tmp_path, monkeypatch):
    monkeypatch.setattr(rejects, "MOST_KEPT", 50)
    path = save(tmp_path / "in.jsonl", writings[:1])
    path.write_bytes(path.read_bytes() + b"junk\n" * 200)
    assert serve_input(trained, path, url).rejects == {"not_json": 200}
    with open_store(url) as store:
        assert [reject.offset for reject in rejects.listed(store)] == list(range(152, 202))


def test_the_cache_drops_the_least_recently_written():
    cache, ids = StateCache(most_bytes=35_000), bytes(10_000)
    for key in b"a", b"b", b"c", b"a", b"d":
        cache.keep(key, 1, ids)
    assert [cache.older_ids(key, 1) for key in (b"a", b"b", b"c", b"d")] == [ids, None, ids, ids]
    assert cache.older_ids(b"a", revision=2) is None
    assert 30_000 < cache.bytes <= 35_000


@pytest.mark.parametrize("touched", [False, True])
def test_only_the_owner_can_read_an_sqlite_store(sqlite_url, tmp_path, touched):
    before = os.umask(0)
    try:
        if touched:
            (tmp_path / "store.db").touch()
        with open_store(sqlite_url, as_worker=True):
            modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}
    finally:
        os.umask(before)
    assert modes == dict.fromkeys(
        ["store.db", "store.db-wal", "store.db-shm", "store.db.lock", "store.db.turn"], 0o600
    )


def test_a_second_worker_on_one_sqlite_file_is_refused(sqlite_url, tmp_path):
    (tmp_path / "link.db").symlink_to(tmp_path / "store.db")
    with (
        open_store(sqlite_url, as_worker=True),
        pytest.raises(MonitorError, match=r"another worker.*PostgreSQL"),
        open_store(tmp_path / "link.db", as_worker=True),
    ):
        pass
    with open_store(sqlite_url, as_worker=True):
        pass


def test_a_file_that_is_no_store_is_left_as_it_was(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database\n" * 100)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE things (name)")
    for name, as_worker in ("notes.txt", True), ("other.db", False):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(MonitorError, match=name), open_store(tmp_path / name, as_worker=as_worker):
            pass
        assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    "location",
    [
        "postgresql://monitor:hunter2@127.0.0.1:1/store",
        "postgresql://monitor@127.0.0.1:1/store?password=hunter2",
        "postgresql://monitor:x@hunter2@127.0.0.1:1/store",
        "postgresql://monitor:hunter2/store",
        "postgresql:/monitor:hunter2@127.0.0.1/store",
        "host=127.0.0.1 password=hunter2",
        "mysql://monitor:hunter2@127.0.0.1/store",
        "sqlite://",
    ],
)
def test_an_unusable_location_is_refused_without_its_password(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(MonitorError) as refusal, open_store(location, as_worker=True):
        pass
    assert "hunter2" not in str(refusal.value)
    assert "\n" not in str(refusal.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.servers
def test_workers_that_start_together_share_one_store(postgres_url, trained):
    def start(_):
        with open_store(postgres_url, as_worker=True) as store:
            return store.id, models.register(store, trained, False)

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(start, range(4)))) == 1


@pytest.mark.servers
def test_a_lease_passes_on_when_its_holder_falls_silent(postgres_url):
    with open_store(postgres_url, as_worker=True) as store:
        first, second, third = Lease(store, "role", 60), Lease(store, "role", 0.2), Lease(store, "role", 0.2)
        assert first.held()
        assert not second.held()
        first.release()
        wait_until(second.held, seconds=30)
        wait_until(third.held, seconds=30)
