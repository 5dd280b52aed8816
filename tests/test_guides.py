"""Follows each guide, with the commands and files that stand on its page."""

import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import httpx
import pytest

from monitor import Monitor, MonitorError, checks, train
from monitor.corpora.corpus import Corpus
from monitor.corpora.read import read_corpus
from monitor.research.training import choose_recipe
from monitor.service.store.inspection import stored_alerts
from tests.desk.harness import PASSWORD, log_in
from tests.rig.local_mastodon import LocalMastodon
from tests.rig.service_process import wait_until
from tests.service.test_webhooks import Server
from tests.test_readme import ROOT, blocks

DEMO = ["monitor", "demo", "--keep", "demo"]
DISCLOSURE = "I was diagnosed with depression last week. I feel hopeless and worthless."


def commands(guide):
    return [shlex.split(line) for line in "".join(blocks(f"docs/guides/{guide}.md", "sh")).splitlines()]


@pytest.fixture(scope="module")
def demo(call_monitor, tmp_path_factory):
    """The folder that a small demo kept, and what it printed."""
    folder = tmp_path_factory.mktemp("guides")
    with patch.multiple("monitor.cli.demo", TRAINING_USERS=100, FEED_USERS=80):
        return folder / "demo", call_monitor(*DEMO[1:], cwd=folder).stdout


@pytest.fixture(scope="module")
def whole_demo(run_monitor, trained, tmp_path_factory):
    """As the guides make it. `trained` has compiled the loops for it."""
    run_monitor(*DEMO[1:], cwd=(folder := tmp_path_factory.mktemp("whole")))
    return folder / "demo"


@pytest.fixture
def beside_demo(whole_demo, tmp_path, monkeypatch):
    (tmp_path / "demo").symlink_to(whole_demo)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def follow(beside_demo, call_monitor, run_monitor):
    """Runs a guide that begins with the demo, and gives what the last command of each name printed."""

    def run(guide):
        first, *rest = commands(guide)
        assert first == DEMO and {command[0] for command in rest} == {"monitor"}
        return {
            name: (run_monitor if name == "serve" else call_monitor)(name, *arguments).stdout
            for _, name, *arguments in rest
        }

    return run


@contextmanager
def terminal(arguments, log, ready):
    """Keeps a command running, and then ends it with Ctrl-C. Gives the address that it logs after `ready`."""
    with (
        log.open("w") as file,
        subprocess.Popen([sys.executable, "-m", "monitor", *arguments], stderr=file) as process,
    ):
        try:
            wait_until(lambda: ready in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield re.search(rf"{ready} (\S+)", log.read_text())[1]
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()
    assert not re.search("sam@|Traceback", log.read_text())


@pytest.mark.servers
def test_watch_a_community(call_monitor, run_monitor, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "MONITOR_HTTP_PORT", "MONITOR_DESK_PORT":
        monkeypatch.setenv(name, "0")

    def queue():
        return call_monitor("alerts", "--status", "open").stdout

    with LocalMastodon() as mastodon, Server() as chat, ExitStack() as to_the_end, ExitStack() as service:
        threading.Thread(target=chat.serve_forever, daemon=True).start()
        to_the_end.callback(chat.shutdown)
        mastodon.post("bo", "The tomatoes are ripe at last.")
        local = {
            "social.example": mastodon.address,
            "hooks.slack.com": f"http://127.0.0.1:{chat.server_port}",
        }
        writers, printed = ["sam", "kim", "lee"], {}
        for command in commands("community"):
            match [re.sub(r"https://([^/]+)", lambda found: local[found[1]], word) for word in command]:
                case ["export", assignment]:
                    monkeypatch.setenv(*assignment.split("=", 1))
                case ["monitor", "collect", *arguments]:
                    quick = ["collect", *arguments, "--interval", "0.2", "--metrics-port", "0"]
                    to_the_end.enter_context(terminal(quick, tmp_path / "collect.log", "Metrics are at"))
                case ["monitor", "reviewers", *arguments]:
                    run_monitor("reviewers", *arguments, input=PASSWORD)
                case ["monitor", "serve", *arguments]:
                    service.close()
                    started = terminal(["serve", *arguments], tmp_path / "serve.log", "The desk is at")
                    desk = service.enter_context(started)
                    mastodon.post(writer := writers.pop(0), DISCLOSURE)
                    wait_until(lambda: f"{writer}@social.example" in queue())
                    with httpx.Client(base_url=desk, trust_env=False, timeout=60) as browser:
                        assert log_in(browser, "ana").status_code == 303
                        [case] = (each for each in browser.get("/api/cases").json() if writer in each["user"])
                        [cited] = browser.get(f"/api/cases/{case['id']}/writings").json()["cited"]
                        assert "".join(segment["text"] for segment in cited["text"]) == DISCLOSURE
                    if "MONITOR_SLACK_WEBHOOKS" in os.environ:
                        wait_until(lambda: any(case["id"] in each.text for each in chat.requests))  # noqa: B023
                case [program, name, *arguments]:
                    assert program == "monitor"
                    printed[name] = call_monitor(name, *arguments).stdout
                    assert name != "label" or "sam@" not in queue()
        assert "sam@" in printed["alerts"] and "bo@" not in printed["alerts"]
        assert "depression" in printed["explain"] and "fixed@0.5" in printed["replay"]
        assert {alert.user for alert in stored_alerts("monitor.db")} == {
            "kim@social.example",
            "lee@social.example",
        }
        assert not any(re.search("social.example|hopeless", each.text) for each in chat.requests)


@pytest.mark.servers
def test_evaluate_on_a_corpus(follow):
    printed = follow("evaluate")
    assert "Costliest errors" in Path("report.html").read_text()
    assert Path("by-k.csv").read_text().startswith("run,k,")
    [erde] = re.findall(r"^erde@50 +\S+ +([\d.]+)%", printed["replay"], re.MULTILINE)
    assert re.search(rf"^ss3\S* +&[^&]+& +{erde}\\%", printed["score"], re.MULTILINE)


@pytest.mark.servers
def test_bring_your_own_model(follow, write_corpus):
    page = (ROOT / "docs/guides/own-model.md").read_text()
    files = re.findall(r"as `(\w+\.py)`:\n\n```python\n(.*?)```", page, re.DOTALL)
    assert len(files) == page.count("```python")
    for name, code in files:
        Path(name).write_text(code)
    feed = read_corpus("demo/feed")
    writings = [
        replace(writing, score=len(writing.text) % 70 + 30 * feed.labels[user])
        for user, history in feed.histories().items()
        for writing in history[:4]
    ]
    write_corpus(scored := Corpus(writings, feed.labels), Path("scored"))

    printed = follow("own-model")
    assert "invented-1-" in printed["alerts"]
    assert "pronouns erde@50" in printed["compare"]
    assert train(scored, "strongest.py").model.pooling.rule == "max"
    checks.check_recipe(choose_recipe("pronouns.py"), scored)
    with pytest.raises(MonitorError, match=r"bayes\.model: it holds code.*--trust-code"):
        Monitor.load("bayes.model")
    assert Monitor.load("bayes.model", trust_code=True).observe(writings[0]).k == 1


def test_the_python_examples_run(demo, write_corpus, tmp_path, monkeypatch, capsys):
    for name in "train", "feed":
        whole = read_corpus(demo[0] / name)
        write_corpus(whole.subset(set(sorted(whole.labels)[:50])), tmp_path / "demo" / name)
    monkeypatch.chdir(tmp_path)
    research, watching = blocks("docs/python.md", "python")
    assert len(research.splitlines()) <= 10
    exec(research, {})
    assert "erde@50" in capsys.readouterr().out and r"F\_latency" in Path("results.tex").read_text()
    assert Path("erde-by-k.pdf").read_bytes().startswith(b"%PDF")
    exec(watching, {})
    assert capsys.readouterr().out.startswith("1 0.")


def test_the_demo_serves_replays_and_says_that_it_is_invented(call_monitor, demo, tmp_path):
    kept, printed = demo
    assert "invented" in printed.splitlines()[0]
    assert "invented" in (kept / "report.html").read_text()

    rows = dict(re.findall(r"^(budget@0.05|erde@5|erde@50|f-latency) +(\d.*)$", printed, re.MULTILINE))
    assert len(set(rows.values())) == 4

    decisions = tmp_path / "decisions.txt"
    call_monitor("replay", kept / "feed", "--model", kept / "demo.model", "--decisions", decisions)
    replayed = {user: int(k) for user, alerted, k in map(str.split, decisions.open()) if alerted == "1"}
    served = stored_alerts(kept / "monitor.db")
    assert {alert.user: alert.k for alert in served if alert.reason == "threshold"} == replayed
    assert f"alerted {len(replayed)} of them" in printed


def test_the_demo_leaves_a_used_folder_alone(call_monitor, tmp_path):
    (tmp_path / "monitor.db").write_text("mine")
    assert "not an empty folder" in call_monitor("demo", "--keep", tmp_path, ok=False).stderr
