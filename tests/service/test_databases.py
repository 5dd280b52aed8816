"""Databases as operators have them: in other encodings, and on several hosts."""

import psycopg
import pytest
from sqlalchemy import select, text

from monitor.errors import MonitorError
from monitor.service.store import audits, schema
from monitor.service.store.postgres import Postgres
from monitor.service.store.store import open_store
from tests.rig.postgres_server import PostgresServer
from tests.rig.service_process import wait_until
from tests.service.harness import assert_store_equals_replay, lines, save, serve_input, serving_pipe


def enrol(store, user):
    with store.writing() as transaction:
        audits.enrol(transaction, {user: store.key(user)})
        return transaction.execute(select(schema.audits.c.name)).scalars().all()


@pytest.mark.servers
def test_an_sql_ascii_database_works_in_full(postgres, trained, engine, alerted, tmp_path):
    url = postgres.new_database("SQL_ASCII")
    writings = [writing.model_copy(update={"user": "zoë-雪"}) for writing in alerted]
    serve_input(trained, save(tmp_path / "in", writings), url)
    assert_store_equals_replay(url, engine, writings)
    with open_store(url) as store:
        assert enrol(store, "zoë-雪") == ["zoë-雪"]


@pytest.mark.servers
def test_a_latin1_database_takes_no_new_store_and_keeps_an_old_one(postgres, monkeypatch):
    url = postgres.new_database("LATIN1")
    with pytest.raises(MonitorError, match=r"LATIN1.*--encoding UTF8"), open_store(url, as_worker=True):
        pass
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(Postgres, "admit_worker", lambda _: None)
        with open_store(url, as_worker=True):
            pass
    with open_store(url, as_worker=True) as store:
        assert enrol(store, "zoë") == ["zoë"]
        with pytest.raises(MonitorError, match=r"cannot hold a user's id.*--encoding UTF8"):
            enrol(store, "雪")


@pytest.mark.servers
def test_a_service_follows_a_failover_to_the_second_host(trained, engine, without_ids, tmp_path):
    def has_caught_up():
        with primary.connect() as first, standby.connect() as second:
            written = first.execute("SELECT pg_current_wal_flush_lsn()").fetchone()
            return second.execute("SELECT pg_last_wal_replay_lsn() >= %s", written).fetchone()[0]

    with PostgresServer() as primary:
        single = primary.new_database()
        with primary.standby() as standby:
            hosts = f":{standby.port},127.0.0.1:{primary.port}/"
            url = single.replace(f":{primary.port}/", hosts) + "?target_session_attrs=read-write"
            with serving_pipe(trained, tmp_path / "pipe", store=url) as (service, send):
                send(lines(without_ids[:100]))
                service.wait_for("writings_total", 100)
                wait_until(has_caught_up)
                primary.stop(crash=True)
                send(lines(without_ids[100:200]))
                service.wait_until(lambda: service.status().problems == ["waiting for store"])
                with standby.connect() as connection:
                    connection.execute("SELECT pg_promote()")
                service.wait_for("writings_total", 200)
            assert_store_equals_replay(url, engine, without_ids[:200])


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("monitor:hunter2@127.0.0.1:1,127.0.0.1:1/store", "on 127.0.0.1,127.0.0.1: connection failed"),
        ("monitor:hunter2@[::1]:1,127.0.0.1:1/store", "on ::1,127.0.0.1: connection failed"),
        ("127.0.0.1:1,127.0.0.1:1/store?password=hunter2", "connection failed"),
        ("monitor:hunter2@127.0.0.1:1/store?target_session_attrs=typo", "target_session_attrs"),
        ("monitor:hunter2@127.0.0.1:1/store?typo=1", "typo"),
        ("monitor:hunter2@/store?host=127.0.0.1&port=x", "give a file's path"),
        ("monitor:hunter2,x/store", "give a file's path"),
        ("monitor:x@hunter2,y@127.0.0.1:1,127.0.0.1:1/store", "give a file's path"),
        ("monitor:x@hunter2/y?z@127.0.0.1:1/store", "give a file's path"),
        ("127.0.0.1:1/store?password=x@hunter2", "give a file's path"),
        ("monitor@127.0.0.1:1/store&password=hunter2", "give a file's path"),
        ("monitor@127.0.0.1:1/store?sslmode=require?password=hunter2", "give a file's path"),
    ],
)
def test_a_url_that_fails_is_one_line_without_its_password(location, cause, monkeypatch):
    # A slip that got through would be looked up as a host's name.
    if "give" in cause:
        monkeypatch.delattr(psycopg.Connection, "connect")
    with pytest.raises(MonitorError, match=cause) as refusal, open_store(f"postgresql://{location}"):
        pass
    assert "hunter2" not in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_sqlite_asks_for_a_full_sync(sqlite_url):
    with open_store(sqlite_url, as_worker=True) as store, store.reading() as transaction:
        assert transaction.execute(text("PRAGMA fullfsync")).scalar() == 1
