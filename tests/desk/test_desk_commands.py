"""`monitor reviewers`, `monitor tokens`, `monitor desk` and `serve --desk`."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from monitor.cli import password_input
from monitor.service.store.store import open_store
from tests.desk.harness import PASSWORD, desk_app, log_in, stranger
from tests.rig.service_process import wait_until

ACUTE = {"user": "someone-at-risk", "text": "I am going to kill myself tonight."}


@pytest.fixture
def stdin():
    """Puts a pipe in place of standard input, and gives the end that writes to it."""
    reading, writing = os.pipe()
    before = os.dup(0)
    os.dup2(reading, 0)
    with os.fdopen(writing, "wb", buffering=0) as sender:
        yield sender
    os.dup2(before, 0)
    os.close(before)
    os.close(reading)


def can_log_in(url, name, password):
    with open_store(url) as store:
        return log_in(stranger(desk_app(store)), name, password).status_code == 303


def test_a_reviewer_s_life_on_a_store_that_was_not_there(call_monitor, url, stdin):
    def reviewers(*arguments, ok=True):
        return call_monitor("reviewers", *arguments, "--store", url, ok=ok)

    assert "no store here" in reviewers("list", ok=False).stderr
    stdin.write(b"short\n")
    assert "12 to" in reviewers("add", "Ana", ok=False).stderr
    stdin.write(f"\ufeff{PASSWORD}\r\n".encode())
    stdin.close()
    assert reviewers("add", "Ana").stdout == ""
    assert can_log_in(url, "ana", PASSWORD)
    assert "taken" in reviewers("add", "ANA", ok=False).stderr
    made = reviewers("password", "ana").stdout.strip()
    assert (can_log_in(url, "ana", made), can_log_in(url, "ana", PASSWORD)) == (True, False)
    reviewers("admin", "ana")
    assert re.search(r"Ana +admin", reviewers("list").stdout)
    reviewers("admin", "ana", "--undo")
    assert re.search(r"Ana +reviewer", reviewers("list").stdout)
    reviewers("remove", "ana")
    assert "no such name" in reviewers("remove", "ana", ok=False).stderr


def test_standard_input_that_stays_silent_is_not_waited_for(call_monitor, sqlite_url, stdin, monkeypatch):
    monkeypatch.setattr(password_input, "STDIN_SECONDS", 0.01)
    made = call_monitor("reviewers", "add", "ana", "--store", sqlite_url).stdout.strip()
    assert can_log_in(sqlite_url, "ana", made)


@pytest.mark.parametrize("name", [" ", "token:x", "token\uff1ax", "a\nb", "a" * 59, "\udcff"])
def test_a_name_that_could_mislead_is_refused_before_a_store_is_made(call_monitor, tmp_path, name):
    for kind in ("reviewers", "tokens"):
        assert "NAME" in call_monitor(kind, "add", name, ok=False, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_secrets_are_printed_alone_and_stored_only_as_hashes(call_monitor, sqlite_url, tmp_path, stdin):
    stdin.close()
    (token,), (password,) = (
        call_monitor(kind, "add", "ana", "--store", sqlite_url).stdout.splitlines()
        for kind in ("tokens", "reviewers")
    )
    kept = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert (b"$argon2id$" in kept, token.encode() in kept, password.encode() in kept) == (True, False, False)
    with open_store(sqlite_url) as store:
        tool = stranger(desk_app(store), headers={"Authorization": f"bearer {token}"})
        assert tool.get("/api/cases").json() == []
        assert "ana" in call_monitor("tokens", "list", "--store", sqlite_url).stdout
        call_monitor("tokens", "remove", "ana", "--store", sqlite_url)
        assert tool.get("/api/cases").status_code == 401


@contextmanager
def started(log, *arguments):
    """A command that runs a desk, with that desk's URL."""
    with log.open("w") as written:
        process = subprocess.Popen([sys.executable, "-m", "monitor", *map(str, arguments)], stderr=written)
    try:
        wait_until(lambda: process.poll() is not None or "The desk is at" in log.read_text())
        assert process.poll() is None, log.read_text()
        yield process, re.search(r"The desk is at (http://127.0.0.1:\d+)/", log.read_text())[1]
    finally:
        process.kill()
        process.wait()


def client_of(address, url, call_monitor):
    token = call_monitor("tokens", "add", "tool", "--store", url).stdout.strip()
    return httpx.Client(
        base_url=address, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=60
    )


def is_closed(address):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", httpx.URL(address).port)) != 0


@pytest.mark.skipif(sys.platform != "linux", reason="It finds the desk's process in /proc.")
def test_the_desk_outlasts_the_file_and_a_crash_but_not_the_service(
    call_monitor, model_path, sqlite_url, tmp_path
):
    feed, log = tmp_path / "feed.jsonl", tmp_path / "log"
    feed.write_text(json.dumps(ACUTE) + "\n")
    serve = [
        "serve",
        "--model",
        model_path,
        "--input",
        feed,
        "--store",
        sqlite_url,
        "--desk",
        "--desk-port",
        0,
    ]
    with started(log, *serve) as (service, address), client_of(address, sqlite_url, call_monitor) as tool:
        wait_until(lambda: "The input has ended" in log.read_text())
        children = " ".join(own.read_text() for own in Path(f"/proc/{service.pid}/task").glob("*/children"))
        (desk,) = (
            own for own in children.split() if "spawn_main" in Path(f"/proc/{own}/cmdline").read_text()
        )
        os.kill(int(desk), signal.SIGKILL)
        (case,) = tool.get("/api/cases").json()
        assert ACUTE["user"] == case["user"]
        assert "kill myself" in tool.get(f"/api/cases/{case['id']}/writings").text
    wait_until(lambda: is_closed(address))
    assert "monitor reviewers add NAME" in log.read_text()
    assert not re.search(f"{ACUTE['user']}|myself|{case['id']}|Traceback", log.read_text())


def test_the_desk_alone_refuses_a_port_in_use_and_stops_cleanly(
    call_monitor, run_monitor, sqlite_url, tmp_path
):
    call_monitor("tokens", "add", "first", "--store", sqlite_url)
    with started(tmp_path / "log", "desk", "--store", sqlite_url, "--port", 0) as (desk, address):
        assert httpx.get(f"{address}/api/cases", trust_env=False).status_code == 401
        second = run_monitor("desk", "--store", sqlite_url, "--port", httpx.URL(address).port, ok=False)
        assert "Change --port" in second.stderr
        desk.terminate()
        assert desk.wait(30) == 0


@pytest.mark.servers
def test_several_workers_on_kafka_share_one_desk(call_monitor, model_path, postgres_url, feed, tmp_path):
    config = tmp_path / "monitor.toml"
    settings = feed.settings | {
        "store": postgres_url,
        "workers": 2,
        "http_port": 0,
        "desk": True,
        "desk_port": 0,
    }
    config.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items()))
    feed.create()
    feed.send([json.dumps(ACUTE).encode()])
    with (
        started(tmp_path / "log", "serve", "--model", model_path, "--config", config) as (service, address),
        client_of(address, postgres_url, call_monitor) as tool,
    ):
        wait_until(lambda: tool.get("/api/cases").json())
        (case,) = tool.get("/api/cases").json()
        assert "kill myself" in tool.get(f"/api/cases/{case['id']}/writings").text
        service.terminate()
        assert (service.wait(60), is_closed(address)) == (0, True)
