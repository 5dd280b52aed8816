import logging
from types import SimpleNamespace

import pytest

from monitor.corpora.corpus import Corpus
from tests.rig.local_lab import TOKEN


@pytest.fixture(scope="session")
def short(invented_test):
    """Histories of 3 to 12 writings."""
    histories = list(invented_test.histories().values())[:40]
    writings = [own for at, history in enumerate(histories) for own in history[: 12 - at % 10]]
    return Corpus(writings, {own.user: invented_test.labels[own.user] for own in writings})


@pytest.fixture
def pauses(monkeypatch):
    """The client's pauses, which take no time."""
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=lambda: 1 + sum(taken))
    for module in ("patience", "posting"):
        monkeypatch.setattr(f"monitor.lab.{module}.time", clock)
    return taken


@pytest.fixture
def enter(call_monitor, model_path, pauses, tmp_path, monkeypatch, caplog):
    """Runs `monitor lab` in this process, and checks that the token shows nowhere."""
    monkeypatch.setenv("MONITOR_LAB_TOKEN", TOKEN)
    monkeypatch.setattr("monitor.service.startup.start_logging", lambda: None)
    caplog.set_level(logging.DEBUG)

    def run(lab, policies, *more, model=model_path, **how):
        runs = [f"--run={model}:{policy}" for policy in policies]
        with lab.serving() as url:
            done = call_monitor("lab", url, *runs, *more, cwd=tmp_path, **how)
        assert "s3cret" not in done.stdout + done.stderr + caplog.text
        assert not any(b"s3cret" in path.read_bytes() for path in tmp_path.glob("lab.*"))
        return done

    return run
