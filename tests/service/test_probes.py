"""The probes, when a part of the service stops making progress."""

import threading

import pytest
from sqlalchemy import text

from monitor.service import health, supervisor
from monitor.service.pulse import own_pulse
from monitor.service.settings import Settings
from monitor.service.store import postgres_session
from monitor.service.store.store import open_store
from monitor.service.trainer import Trainer
from monitor.service.upkeep import Upkeep
from tests.service.harness import serving_pipe


@pytest.mark.parametrize(
    ("part", "method", "limit"),
    [(Upkeep, "_measure_outbox", "STUCK_SECONDS"), (Trainer, "_look", "LONGEST_LEARNING_SECONDS")],
)
def test_a_helper_that_is_stuck_fails_the_probes(
    part, method, limit, trained, sqlite_url, tmp_path, monkeypatch
):
    entered, freed = threading.Event(), threading.Event()
    with serving_pipe(trained, tmp_path / "pipe", store=sqlite_url) as (service, _):
        monkeypatch.setattr(part, method, lambda *_: entered.set() or freed.wait(120))
        assert entered.wait(60)
        if part is Upkeep:
            monkeypatch.setattr(health, "HELD_UP_SECONDS", 0.8)
            service.wait_until(lambda: service.status().problems == ["the upkeep is held up"])
        assert service.status().alive
        monkeypatch.setattr(health, limit, 1)
        service.wait_until(lambda: not service.status().alive)
        freed.set()
        service.wait_until(lambda: not service.status().problems)


def test_a_worker_that_never_reports_fails_the_probes(trained, sqlite_url, monkeypatch):
    settings = Settings(input="-", store=sqlite_url)
    parent = supervisor.Supervisor(settings, trained)
    parent._children.append(supervisor._Child(0, settings, b"", replacement=False))
    parent._stop_children()
    assert parent.status().alive
    monkeypatch.setattr(supervisor, "STUCK_SECONDS", 1e-9)
    assert not parent.status().alive


def test_a_long_query_is_progress(url, monkeypatch):
    monkeypatch.setattr(postgres_session, "SILENT_SECONDS", 0.1)
    rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4000000)"
    pulse, beats, done = own_pulse(), set(), threading.Event()

    def watch():
        while not done.wait(0.01):
            beats.add(pulse.at)

    with open_store(url, as_worker=True) as store, store.reading() as transaction:
        threading.Thread(target=watch, daemon=True).start()
        transaction.execute(text(f"{rows} SELECT count(*) FROM n")).all()
        done.set()
    assert len(beats) > 3
