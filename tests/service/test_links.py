"""The store behind a link that is slow, cut or silent."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from sqlalchemy import delete, select, text

from monitor.service import health
from monitor.service.outage import OutageError
from monitor.service.store import postgres as postgres_store
from monitor.service.store import postgres_session, progress, schema
from monitor.service.store.database import ConflictError
from monitor.service.store.store import open_store
from tests.rig.links import Link
from tests.rig.service_process import wait_until
from tests.service.harness import assert_store_equals_replay, lines, serving_pipe

pytestmark = pytest.mark.servers

LEASE = ("role", "holder", "expires_at")


@pytest.fixture(autouse=True)
def short_deadlines(monkeypatch):
    monkeypatch.setattr(postgres_session, "SILENT_SECONDS", 0.6)
    monkeypatch.setattr(postgres_store, "LISTEN_AGAIN_SECONDS", 0.5)
    monkeypatch.setitem(postgres_store.CONNECTION_DEFAULTS, "connect_timeout", "2")


@pytest.fixture
def link(postgres):
    with Link(postgres.port) as made:
        yield made


@pytest.fixture
def linked_url(postgres, postgres_url, link):
    return postgres_url.replace(f":{postgres.port}/", f":{link.port}/")


@pytest.fixture
def store(linked_url):
    with open_store(linked_url, as_worker=True, patience=1) as opened:
        yield opened


def roles(store):
    with store.reading() as transaction:
        return sorted(transaction.execute(select(schema.leases.c.role)).scalars())


def add(transaction, role):
    transaction.insert(schema.leases, LEASE, [(role, "holder", 0.0)])


@pytest.mark.parametrize(("then_commit", "round_trips"), [(False, 3), (True, 2)])
def test_pipelined_writes_share_one_round_trip(store, link, then_commit, round_trips):
    places = progress.positions(store, "test", {0: 0, 1: 0}).values()
    link.slow(0.3)
    before = link.round_trips
    with store.writing() as transaction:
        progress.lock(transaction, [place.id for place in places])
        with transaction.pipelined(then_commit):
            add(transaction, "a")
            transaction.upsert(schema.leases, LEASE, [("b", "holder", 0.0)])
            transaction.execute(delete(schema.leases).where(schema.leases.c.role == "a"))
            progress.move(transaction, [place._replace(offset=7) for place in places])
            transaction.announce_alerts()
    assert link.round_trips - before == round_trips
    link.heal()
    assert roles(store) == ["b"]
    assert [place.offset for place in progress.known_positions(store, "test").values()] == [7, 7]


@pytest.mark.parametrize("then_commit", [False, True])
def test_a_pipeline_that_fails_commits_nothing(url, then_commit):
    with open_store(url, as_worker=True) as store:
        with pytest.raises(ConflictError), store.writing() as writing, writing.pipelined(then_commit):
            for role in "abac":
                add(writing, role)
        with pytest.raises(KeyError), store.writing() as writing, writing.pipelined(then_commit):
            add(writing, "d")
            assert writing.execute(select(schema.leases.c.role)).scalar_one() == "d"
            raise KeyError
        assert roles(store) == []


def test_a_cut_link_is_an_outage_that_passes(store, link):
    link.cut()
    for _ in ("reset", "refused"):
        with pytest.raises(OutageError):
            roles(store)
    link.heal()
    assert roles(store) == []


@pytest.mark.parametrize("call", ["query", "pipeline", "commit", "rollback"])
def test_a_stranded_call_is_an_outage_and_leaves_no_lock(store, link, postgres_url, call):
    with pytest.raises(OutageError, match="no answer for"), store.writing() as transaction:
        add(transaction, "a")
        link.strand()
        if call == "query":
            transaction.fetch(schema.users, "revision", [b"key"])
        elif call == "pipeline":
            with transaction.pipelined(then_commit=True):
                add(transaction, "b")
        elif call == "rollback":
            raise KeyError
    with psycopg.connect(postgres_url, options="-c lock_timeout=20s") as other:
        other.execute("LOCK monitor_leases")
    assert roles(store) == []


def test_locks_that_a_silence_left_behind_are_broken(store, link):
    with pytest.raises(OutageError, match="no answer for"), store.writing() as transaction:
        add(transaction, "a")
        link.strand()
        link.silence()
    link.heal()
    with pytest.raises(ConflictError), store.writing() as transaction:
        add(transaction, "a")
    with store.writing() as transaction:
        add(transaction, "a")
    assert roles(store) == ["a"]


def test_a_stranded_listener_finds_out_and_listens_again(store, link):
    def listen():
        return store.database.wait_for_alerts(0.05)

    listen()
    link.strand()
    with pytest.raises(OutageError, match="no answer for"):
        wait_until(lambda: listen() and False, seconds=30)
    assert listen()


def test_a_statement_that_works_for_long_is_not_cut(store, monkeypatch):
    with store.reading() as transaction:
        assert transaction.execute(text("SELECT 1 FROM pg_sleep(2)")).scalar() == 1
    monkeypatch.setattr(postgres_session, "LONGEST_SECONDS", 1)
    with pytest.raises(OutageError, match="no answer for"), store.reading() as transaction:
        transaction.execute(text("SELECT pg_sleep(60)"))


@pytest.fixture
def switching_url(postgres, postgres_url):
    """Of a login that has no rights until it switches to the database's owner."""
    owner = postgres_url.rpartition("/")[2]
    with postgres.connect() as admin:
        admin.execute(
            f"CREATE ROLE app_{owner} LOGIN NOINHERIT PASSWORD '{postgres.password}' IN ROLE {owner}"
        )
        admin.execute(f"ALTER ROLE app_{owner} SET role {owner}")
    return postgres.url(owner, f"app_{owner}")


def test_a_login_that_switches_role_waits_for_long_work_and_ends_frozen_sessions(switching_url):
    switched = text("SELECT current_user <> session_user")
    with open_store(switching_url, as_worker=True, patience=0.5) as store:
        with store.reading() as transaction:
            transaction.execute(text("SELECT pg_sleep(1.5)"))
        with pytest.raises(OutageError), store.writing() as frozen:
            add(frozen, "a")
            with pytest.raises(ConflictError), store.writing() as transaction:
                add(transaction, "a")
        with pytest.raises(OutageError), store.writing() as frozen:
            frozen.exclude_other_setups()
            with store.writing() as transaction:
                transaction.exclude_other_setups()
                assert transaction.execute(switched).scalar()


@pytest.mark.parametrize("limited", ["ROLE", "DATABASE"])
def test_a_full_server_is_waited_for_up_to_the_longest_time(postgres, postgres_url, limited, monkeypatch):
    with open_store(postgres_url, as_worker=True) as store, postgres.connect() as admin:
        admin.execute(f"ALTER {limited} {postgres_url.rpartition('/')[2]} CONNECTION LIMIT 1")
        with store.reading() as transaction:
            transaction.execute(text("SELECT pg_sleep(1.5)"))
        monkeypatch.setattr(postgres_session, "LONGEST_SECONDS", 1)
        with pytest.raises(OutageError, match="no answer for"), store.reading() as transaction:
            transaction.execute(text("SELECT pg_sleep(10)"))


def test_a_large_transfer_on_a_slow_link_is_not_cut(store, link):
    holder = "x" * 1_000_000
    link.slow(0.02, bytes_per_second=500_000)
    with store.writing() as transaction:
        transaction.insert(schema.leases, LEASE, [("a", holder, 0.0)])
        assert transaction.execute(select(schema.leases.c.holder)).scalar() == holder


def test_a_long_migration_is_waited_for_and_a_frozen_one_is_not(store):
    def set_up():
        with store.writing() as transaction:
            transaction.exclude_other_setups()

    with ThreadPoolExecutor(1) as pool, pytest.raises(OutageError), store.writing() as migration:
        migration.exclude_other_setups()
        waiter = pool.submit(set_up)
        migration.execute(text("SELECT pg_sleep(2)"))
        assert not waiter.done()
        waiter.result(60)


def test_a_command_gives_up_on_a_silent_database(store, link, linked_url, run_monitor):
    link.silence()
    (line,) = run_monitor(
        "alerts", "--store", f"{linked_url}?connect_timeout=2", ok=False
    ).stderr.splitlines()
    assert "timeout" in line


def test_a_service_reports_silence_while_idle_and_goes_on(
    link, linked_url, trained, engine, alerted, tmp_path
):
    with serving_pipe(trained, tmp_path / "pipe", store=linked_url) as (service, send):
        link.silence()
        service.wait_until(lambda: service.status().problems == ["waiting for store"])
        assert service.status().alive
        link.strand()
        link.heal()
        send(lines(alerted))
        service.wait_for("writings_total", len(alerted))
        service.wait_until(lambda: not service.status().problems)
    assert_store_equals_replay(linked_url, engine, alerted)


def test_a_commit_that_waits_is_not_ready_but_alive(postgres_url, trained, alerted, tmp_path, monkeypatch):
    monkeypatch.setattr(health, "HELD_UP_SECONDS", 1.5)
    with (
        serving_pipe(trained, tmp_path / "pipe", store=postgres_url, session_timeout=100) as (service, send),
        psycopg.connect(postgres_url) as holder,
    ):
        holder.execute("LOCK monitor_progress IN EXCLUSIVE MODE")
        send(lines(alerted))
        service.wait_until(lambda: service.status().problems == ["waiting for store"])
        assert service.metric("dependency_up", dependency="store") == 0
        assert service.status().alive
