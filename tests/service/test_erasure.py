"""`forget`, and what expiry shares with it."""

import re
import subprocess
import threading
import time
from datetime import UTC, datetime

import pytest
from sqlalchemy import func, select

from monitor.messages import Verdict, Writing
from monitor.service.outage import OutageError
from monitor.service.store import deliveries, erasure, models, progress, schema, verdicts
from monitor.service.store.database import ConflictError
from monitor.service.store.inspection import explain_user, stored_alerts
from monitor.service.store.store import open_store
from monitor.service.store.users import Users
from tests.service.harness import (
    assert_store_equals_replay,
    lines,
    save,
    serve_input,
    serving,
    serving_pipe,
    stored_states,
)

pytestmark = pytest.mark.usefixtures("migrated")

USER = "canary-7f3a9c"


@pytest.fixture
def history(alerted):
    """Long enough to fill blocks of seen ids. The writings' ids hold the user's, as real ones can."""
    change = {"user": USER, "time": None}
    repeated = (alerted * 200)[:200]
    return [each.model_copy(update=change | {"id": f"{USER}/{n}"}) for n, each in enumerate(repeated)]


def forget(url, user=USER):
    with open_store(url) as store:
        return erasure.forget(store, user)


def rows_on(url, user):
    with open_store(url) as store, store.reading() as transaction:
        return {
            table.name: transaction.execute(
                select(func.count()).where(table.c.user_key == store.key(user))
            ).scalar()
            for table in erasure.PERSONAL_TABLES
        }


def test_every_table_with_rows_on_a_user_is_erased_from():
    keyed = {table for table in schema.metadata.tables.values() if "user_key" in table.c}
    assert keyed == {schema.users, *erasure.PERSONAL_TABLES}


def test_forgetting_removes_one_user_and_no_other(url, trained, engine, writings, history, tmp_path):
    with open_store(url, as_worker=True) as store:
        deliveries.register(store, {"pager": True})
    serve_input(trained, save(tmp_path / "in.jsonl", history + writings), url, audit_share=1)
    with open_store(url) as store:
        verdicts.give(store, Verdict(user=USER, verdict="risk"))
    assert all(rows_on(url, USER).values())
    assert forget(url) == erasure.Erased(known=True, alerts=1, published=0)
    assert not any(rows_on(url, USER).values())
    assert_store_equals_replay(url, engine, writings)
    assert not forget(url).known


def test_no_byte_of_the_id_stays_in_sqlites_files(trained, writings, history, tmp_path, run_monitor):
    folder, pipe = tmp_path / "store", tmp_path / "pipe"
    folder.mkdir()
    url = str(folder / "store.db")

    def holding_the_id():
        # From another process, since closing a file here would drop SQLite's locks on it.
        return subprocess.run(["grep", "-rq", USER, folder]).returncode == 0

    mixed = [each for pair in zip(writings, history, strict=False) for each in pair]
    serve_input(trained, save(tmp_path / f"{USER}.jsonl", mixed[:200]), url, batch_size=1)
    with serving_pipe(trained, pipe, store=url) as (service, send):
        send(lines(mixed[200:]))
        service.wait_for("writings_total", len(mixed) - 200)
        assert holding_the_id()
        done = run_monitor("forget", USER, "--store", url)
        assert not holding_the_id()
        send(lines(writings[200:210]))
        service.wait_for("writings_total", len(mixed) - 190)
    assert not holding_the_id()
    assert re.search(r"Erased the user from /\S+\.db\. Alerts erased: 1", done.stdout)
    assert "Out of reach" in done.stderr
    assert USER not in done.stdout + done.stderr


def test_forgetting_loads_no_model_code(trained, history, tmp_path, sqlite_url, run_monitor):
    serve_input(trained, save(tmp_path / "history.jsonl", history), sqlite_url)
    done = run_monitor("forget", USER, "--store", sqlite_url, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +(\S+)$", done.stderr, re.MULTILINE))
    assert "Erased the user" in done.stdout
    assert "sqlalchemy" in imported
    assert not imported & {"numba", "monitor.model_file"}


def test_an_edited_file_brings_no_one_back(url, trained, history, tmp_path):
    undated = [each.model_copy(update={"id": None}) for each in history]
    serve_input(trained, save(tmp_path / "in.jsonl", undated), url)
    forget(url)
    assert serve_input(trained, save(tmp_path / "in.jsonl", undated[1:]), url).writings == 0
    assert not list(stored_alerts(url))


def test_files_and_dates_from_before_bring_no_one_back(url, trained, history, tmp_path):
    serve_input(trained, save(tmp_path / "first.jsonl", history[:100]), url)
    unread = save(tmp_path / "second.jsonl", history[100:])
    forget(url)
    dated = [each.model_copy(update={"time": datetime(2020, 1, 1, tzinfo=UTC)}) for each in history]
    assert serve_input(trained, unread, url).forgotten == 100
    assert serve_input(trained, save(tmp_path / "export.jsonl", dated), url).forgotten == 200
    assert stored_states(url, [USER]) == {}


@pytest.mark.servers
def test_old_offsets_bring_no_one_back_and_new_writings_start_afresh(url, trained, engine, feed, history):
    with serving(trained, store=url, **feed.settings) as service:
        feed.send(history[:100], partition=0)
        service.wait_for("alerts_relayed_total", 1)
    feed.send(history[100:], partition=1)
    assert forget(url).published == 1
    with serving(trained, store=url, **feed.settings) as service:
        service.wait_for("forgotten_writings_total", 100)
        assert stored_states(url, [USER]) == {}
        feed.send(history[:3], partition=0)
        service.wait_for("writings_total", 3)
        forget(url)
        time.sleep(0.01)
        feed.send(history[:2], partition=2)
        service.wait_for("writings_total", 5)
    assert_store_equals_replay(url, engine, history[:2])


@pytest.mark.servers
@pytest.mark.parametrize("worker_writes_first", [True, False])
def test_forgetting_wins_a_race_with_a_worker_adding_the_user(
    postgres_url, trained, engine, history, worker_writes_first
):
    with open_store(postgres_url, as_worker=True) as store:
        users = Users(store, models.register(store, trained, False), engine.model.space, 0)
        rival = threading.Thread(target=forget, args=[postgres_url])
        conflicted = False
        try:
            with store.writing() as transaction:
                locked = users.lock(transaction, [USER])
                if not worker_writes_first:
                    forget(postgres_url)
                users.save(transaction, locked, engine.step({}, history), time.time(), 0)
                rival.start()
                rival.join(0.5)
            rival.join()
        except ConflictError:
            conflicted = True
    assert conflicted != worker_writes_first
    assert stored_states(postgres_url, [USER]) == {}
    assert not any(rows_on(postgres_url, USER).values())


@pytest.mark.servers
def test_forgetting_outlasts_a_frozen_worker(postgres_url, trained, engine, history, tmp_path):
    serve_input(trained, save(tmp_path / "in.jsonl", history), postgres_url)
    with (
        open_store(postgres_url, patience=0.5) as store,
        pytest.raises(OutageError),
        store.writing() as frozen,
    ):
        Users(store, 1, engine.model.space, 0).lock(frozen, [USER])
        assert erasure.forget(store, USER).known
    assert stored_states(postgres_url, [USER]) == {}


def test_expiry_spares_an_alert_that_has_yet_to_be_published(url, trained, history, tmp_path):
    serve_input(trained, save(tmp_path / "in.jsonl", [*history, Writing(user="calm", text="")]), url)
    with open_store(url) as store:
        explain_user(store, USER)
        progress.positions(store, f"{progress.RELAY_CURSOR}topic", {0: 0})
        assert sum(erasure.expire(store, erasure.idle_by_calendar(0), ~erasure.has_unseen_alert(store))) == 1
    assert list(stored_states(url, [USER, "calm"])) == [USER]


def test_forgetting_erases_no_user_whose_id_only_looks_alike(sqlite_url, trained, tmp_path, call_monitor):
    serve_input(
        trained, save(tmp_path / "in", [Writing(user=name, text="") for name in ("u", "u\x1c")]), sqlite_url
    )
    call_monitor("forget", " u\x1c ", "--store", sqlite_url)
    assert list(stored_states(sqlite_url, ["u", "u\x1c"])) == ["u"]
