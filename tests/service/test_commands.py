"""The commands as people run them, with `serve` in a process of its own."""

import json
import os
import re
import signal
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from monitor.messages import Alert, Writing
from monitor.records import to_record
from monitor.service.store.store import open_store
from tests.rig.servers import free_ports
from tests.rig.service_process import ServiceProcess, wait_until
from tests.service.harness import (
    assert_store_equals_replay,
    comparable,
    lines,
    replayed_alerts,
    save,
    serve_input,
    serving,
)


@pytest.mark.servers
def test_publish_and_serve_give_exactly_replays_alerts(
    run_monitor, call_monitor, write_corpus, invented_test, model_path, feed, sqlite_url, tmp_path
):
    corpus = write_corpus(invented_test, tmp_path / "corpus")
    call_monitor(
        "replay", corpus, "--model", model_path, "--policy", "budget@0.05", "--decisions", tmp_path / "run"
    )
    decisions = [line.split() for line in (tmp_path / "run").read_text().splitlines()]
    replayed = sorted((user, int(k)) for user, alert, k in decisions if alert == "1")

    run_monitor("publish", corpus, "--kafka", feed.address, "--writings-topic", feed.writings_topic)
    with ServiceProcess(tmp_path / "log", model=model_path, store=sqlite_url, **feed.settings) as service:
        service.wait_until_ready()
        wait_until(lambda: service.metric("monitor_writings_total") == len(invented_test.writings))
        assert service.terminate() == 0
    assert sorted((alert.user, alert.k) for alert in feed.alerts() if alert.reason == "threshold") == replayed
    assert 0 < len(replayed) < len(decisions)


def test_serve_on_stdin_then_alerts_explain_and_rejects(
    run_monitor, call_monitor, trained, model_path, writings, tmp_path, monkeypatch
):
    config = tmp_path / "monitor.toml"
    config.write_text(f"model = '{model_path}'\npolicy = 'erde@50'\n")
    feed = (lines(writings) + b"junk\n").decode()
    served = run_monitor("serve", "--config", config, "--input", "-", input=feed, cwd=tmp_path)
    assert f"Created a new store at {tmp_path}/monitor.db." in served.stderr
    mistyped = run_monitor("forget", writings[0].user, env={"MONITOR_STOER": "x.db"}, cwd=tmp_path, ok=False)
    assert "MONITOR_STORE" in mistyped.stderr
    expected = list(trained.engine("erde@50").step({}, writings).alerts.values())

    listed = call_monitor("alerts", "--json", cwd=tmp_path).stdout.splitlines()
    assert comparable(map(Alert.model_validate_json, listed)) == comparable(expected)
    monkeypatch.setenv("MONITOR_STORE", f"sqlite:///{tmp_path}/monitor.db")
    shown = call_monitor("explain", expected[0].user).stdout
    assert f"Alerted at k = {expected[0].k}:" in shown
    assert re.search(r"^term +weight\n\S+", shown, re.MULTILINE)
    reject = json.loads(call_monitor("rejects", "--json").stdout)
    assert (reject["offset"], reject["reason"]) == (len(writings) + 1, "not_json")
    assert "nothing is stored" in call_monitor("explain", "nobody", ok=False).stderr


def test_a_user_id_cannot_drive_the_terminal(call_monitor, trained, alerted, sqlite_url, tmp_path):
    user = "a\x1b[2J\x9b[bold]b"
    serve_input(
        trained, save(tmp_path / "in", [w.model_copy(update={"user": user}) for w in alerted]), sqlite_url
    )
    table, as_json = (
        call_monitor("alerts", "--store", sqlite_url, *more).stdout for more in ([], ["--json"])
    )
    assert r"a\x1b[2J\x9b[bold]b" in table
    assert json.loads(as_json)["user"] == user
    assert not {"\x1b", "\x9b"} & set(table + as_json)


def test_a_start_that_cannot_work_gives_one_line(
    run_monitor, call_monitor, model_path, sqlite_url, tmp_path, monkeypatch, caplog
):
    (tmp_path / "damaged").write_bytes(model_path.read_bytes()[:-100])
    nowhere = f"127.0.0.1:{free_ports(1)[0]}"
    monkeypatch.setenv("MONITOR_MODEL", str(model_path))
    monkeypatch.setenv("MONITOR_CONNECT_TIMEOUT", "0.5")
    # In a process of its own, where kafka-python's log would show.
    done = run_monitor("serve", "--kafka", nowhere, "--http-port", 0, cwd=tmp_path, ok=False)
    (line,) = (line for line in done.stderr.splitlines() if "Created a new store" not in line)
    assert f"Kafka at {nowhere}: no broker answers" in line

    monkeypatch.setattr("monitor.service.serve.stop_on_signals", threading.Event)
    monkeypatch.setattr("monitor.service.serve.start_logging", lambda: None)
    caplog.set_level("INFO", "monitor")
    with socket.create_server(("127.0.0.1", 0)) as taken, open_store(sqlite_url, as_worker=True):
        for arguments, complaint in (
            (["--input", "-", "--http-port", taken.getsockname()[1]], "Address already in use"),
            (["--input", "-", "--model", "damaged"], "damaged"),
            (["--input", "-", "--store", sqlite_url], "another worker is using this store"),
            (["--input", "missing.jsonl"], "missing.jsonl: No such file"),
            (["--input", "-", "--base-rate", 2], "--base-rate: it should be less than 1"),
            (["--input", "-", "--kafka", nowhere], "either --kafka"),
            (["--kafka", nowhere, "--workers", 2], "only one worker"),
        ):
            caplog.clear()
            (line,) = call_monitor("serve", *arguments, cwd=tmp_path, ok=False).stderr.splitlines()
            assert complaint in line and not caplog.text


@pytest.mark.servers
def test_no_text_or_id_shows_where_it_should_not(
    call_monitor, model_path, alerted, feed, url, postgres, tmp_path
):
    history = [w.model_copy(update={"user": "canaryuser", "text": f"{w.text} canarytext"}) for w in alerted]
    calm = Writing(user="canarycalm", text="canarytext", title="canarytitle")
    bad = [
        to_record(calm)[:-1],
        b'{"text": "canarytext"}',
        b'{"user": "canarycalm", "text": ["canarytext"]}',
        b'{"user": "canarycalm", "text": "canarytext", "id": ["canaryid"]}',
    ]
    with ServiceProcess(tmp_path / "log", model=model_path, store=url, **feed.settings) as service:
        service.wait_until_ready()
        feed.send([*history, calm, *bad])
        wait_until(lambda: service.metric("monitor_rejects_total") == len(bad))
        wait_until(lambda: service.metric("monitor_writings_total") == len(history) + 1)
        shown = "".join(service.get(path).text for path in ("/metrics", "/healthz", "/readyz"))
        assert service.terminate() == 0
    shown += service.log.read_text() + call_monitor("rejects", "--store", url).stdout
    assert "bad_id" in shown
    assert "canary" not in shown
    assert postgres.password not in shown

    if url.startswith("sqlite"):
        stored = b"".join(path.read_bytes() for path in tmp_path.glob("store.db*"))
    else:
        dump = [postgres.programs / "pg_dump", url]
        escaped = os.environ | {"PGOPTIONS": "-c bytea_output=escape"}
        stored = subprocess.run(dump, env=escaped, check=True, capture_output=True).stdout
    # Only an alert names its user.
    assert set(re.findall(rb"canary[a-z]{4}", stored)) == {b"canaryuser"}
    assert not any(writing.text.encode() in stored for writing in alerted if len(writing.text) > 40)


@pytest.mark.servers
def test_sigterm_in_an_outage_is_clean_and_the_alert_follows_later(
    broker, trained, model_path, engine, alerted, feed, postgres_url, tmp_path
):
    with ServiceProcess(tmp_path / "log", model=model_path, store=postgres_url, **feed.settings) as service:
        service.wait_until_ready()
        wait_until(lambda: service.metric("monitor_relay_active"))
        with broker.frozen():
            serve_input(trained, save(tmp_path / "in", alerted), postgres_url)
            wait_until(lambda: service.metric("monitor_outbox_oldest_age_seconds"))
            assert service.metric("monitor_outbox_backlog_alerts") == 1
            assert service.terminate() == 0
    assert "Traceback" not in service.log.read_text()
    with serving(trained, store=postgres_url, **feed.settings) as successor:
        successor.wait_for("alerts_relayed_total", 1)
    assert feed.alerts() == replayed_alerts(engine, alerted)


@pytest.mark.servers
def test_several_workers_behind_one_port(model_path, engine, without_ids, feed, postgres_url, tmp_path):
    settings = {"model": model_path, "store": postgres_url, "workers": 2, "session_timeout": 3}

    def children():
        pids = Path(f"/proc/{service.process.pid}/task/{service.process.pid}/children").read_text().split()
        return [int(pid) for pid in pids if "spawn_main" in Path(f"/proc/{pid}/cmdline").read_text()]

    def both_read():
        return all(service.metric("monitor_assigned_partitions", worker=worker) for worker in "01")

    with ServiceProcess(tmp_path / "log", **settings, **feed.settings) as service:
        service.wait_until_ready()
        os.kill(children()[0], signal.SIGKILL)
        wait_until(lambda: "Starting another" in service.log.read_text())
        service.wait_until_ready()
        wait_until(both_read)
        feed.send(without_ids)
        wait_until(lambda: service.metric("monitor_writings_total") == len(without_ids))
        wait_until(
            lambda: service.metric("monitor_alerts_relayed_total") == service.metric("monitor_alerts_total")
        )
        assert service.metric("monitor_relay_active") == 1
        workers = children()
        assert service.terminate() == 0
    assert len(workers) == 2
    assert not any(Path(f"/proc/{pid}").exists() for pid in workers)
    assert "Traceback" not in service.log.read_text()
    assert_store_equals_replay(postgres_url, engine, without_ids)
    assert feed.alerts() == replayed_alerts(engine, without_ids)


def partitions_by_worker(services):
    samples = (sample for service in services for family in service.metrics() for sample in family.samples)
    return [sample.value for sample in samples if sample.name == "monitor_assigned_partitions"]


@pytest.mark.servers
def test_sigterm_ends_a_service_whose_database_is_frozen(model_path, feed, postgres, postgres_url, tmp_path):
    def signal_sessions(number):
        pid = postgres.process.pid
        for session in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            with suppress(ProcessLookupError):
                os.kill(int(session), number)

    settings = {"model": model_path, "store": postgres_url, **feed.settings}
    with (
        ServiceProcess(tmp_path / "one", **settings) as one,
        ServiceProcess(tmp_path / "two", workers=2, **settings) as two,
        psycopg.connect(postgres_url) as holder,
    ):
        services = [one.wait_until_ready(), two.wait_until_ready()]
        # A worker with no call under way can find no open session, fail to make one, and so stop cleanly.
        wait_until(lambda: partitions_by_worker(services) == [1, 1, 1])
        holder.execute("LOCK monitor_users IN EXCLUSIVE MODE")
        for partition in range(3):
            feed.send([Writing(user=f"u{partition}", text="a")], partition)
        waiting = "SELECT count(*) FROM pg_locks WHERE relation = 'monitor_users'::regclass AND NOT granted"
        wait_until(lambda: holder.execute(f"{waiting} AND mode = 'RowShareLock'").fetchone()[0] >= 3)
        with postgres.frozen():
            signal_sessions(signal.SIGSTOP)
            try:
                deadline = time.monotonic() + 45
                for service in services:
                    service.process.terminate()
                assert [service.process.wait(deadline - time.monotonic()) for service in services] == [1, 1]
            finally:
                signal_sessions(signal.SIGCONT)
    assert all("Check that the store answers" in service.log.read_text() for service in services)
