"""Idle users expire by the time in which the service watched for them, or by the calendar on request."""

import logging
import time

import pytest
from typer.testing import CliRunner

from monitor.cli.main import app
from monitor.messages import Verdict, Writing
from monitor.model_file import ModelFile
from monitor.service.store import erasure, verdicts
from monitor.service.store.inspection import explain_user, stored_alerts
from monitor.service.store.store import open_store
from monitor.service.store.watch_clock import DAY, WatchClock
from tests.service.harness import lines, save, serve_input, serving, serving_pipe, stored_states

pytestmark = pytest.mark.usefixtures("migrated")

CALM = Writing(user="calm", text="A good day in the garden.", time="1999-01-01T00:00:00Z")
ALERTED = Writing(user="alerted", text="I was diagnosed with depression.", time="2999-01-01T00:00:00Z")


class Cron:
    """Serves a growing file under a calendar that the test moves."""

    def __init__(self, url, path, monkeypatch):
        self.url, self.path, self.feed, self.day = url, path, [], 0
        self.model_file, real = ModelFile.starter(), time.time
        monkeypatch.setattr(time, "time", lambda: real() + self.day * DAY)

    def run(self, day, *writings, **settings):
        """Returns who is stored afterwards."""
        self.day = day
        self.feed += writings
        serve_input(self.model_file, save(self.path, self.feed), self.url, **settings)
        return set(stored_states(self.url, {writing.user for writing in self.feed}))

    def run_weekly(self, until):
        return [self.run(day) for day in range(self.day + 7, until + 1, 7)][-1]

    def command(self, *arguments):
        return CliRunner().invoke(app, [*arguments, "--store", self.url], catch_exceptions=False).stdout


@pytest.fixture
def cron(url, tmp_path, monkeypatch):
    return Cron(url, tmp_path / "feed.jsonl", monkeypatch)


@pytest.mark.parametrize(
    "days", [(0, 91, 91, 0), (-9000, 0, 0), (0, 400, 401)], ids=["ahead", "slow and put right", "a pause"]
)
def test_a_clock_jump_or_a_long_pause_erases_no_one(cron, days, caplog):
    cron.run(days[0], CALM, ALERTED)
    assert all(cron.run(day) == {"calm", "alerted"} for day in days[1:])
    assert "towards no one's expiry" in caplog.text


def test_idle_users_expire_but_not_with_an_alert_that_no_one_has_seen(cron, caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(erasure, "USERS_PER_TRANSACTION", 1)
    monkeypatch.setattr(erasure, "USERS_PER_SCAN", 2)
    reviewed, explained = (ALERTED.model_copy(update={"user": name}) for name in ("reviewed", "explained"))
    everyone = cron.run(0, CALM, ALERTED, reviewed, explained)
    with open_store(cron.url) as store:
        verdicts.give(store, Verdict(user="reviewed", verdict="risk"))
        explain_user(store, "explained")
    assert cron.run_weekly(until=84) == everyone
    assert cron.run(91, Writing(user="new", text="tea")) == {"alerted", "new"}
    assert [alert.user for alert in stored_alerts(cron.url)] == ["alerted"]
    assert "Expiry erased 3 users" in caplog.text and "Expiry kept 1 idle users" in caplog.text


def test_a_user_whose_writing_waits_in_the_file_does_not_expire(cron):
    cron.run(0, CALM, retention_days=80)
    cron.run_weekly(until=77)
    cron.run(84, CALM.model_copy(update={"id": "second"}))
    assert stored_states(cron.url, ["calm"])["calm"].k == 2


def test_a_user_who_writes_during_the_sweep_does_not_expire(cron, monkeypatch):
    monkeypatch.setattr(erasure, "USERS_PER_TRANSACTION", 1)
    both = [CALM, CALM.model_copy(update={"user": "new"})]
    cron.run(0, *both)
    cron.day = 2
    with open_store(cron.url) as store:
        sweep = erasure.expire(store, erasure.idle_by_calendar(1))
        assert next(sweep) == 1
        cron.run(2, *(own.model_copy(update={"id": "second"}) for own in both))
        assert list(sweep) == [0]
    assert sorted(own.k for own in stored_states(cron.url, ["calm", "new"]).values()) == [1, 2]


def test_a_user_who_was_stamped_by_a_fast_clock_still_expires(cron):
    cron.run(9000, CALM)
    cron.run(0)
    assert cron.run_weekly(until=91) == set()


def test_what_a_fast_clock_stamped_mutes_no_one_once_it_is_right(cron):
    cron.run(0, CALM, ALERTED)
    cron.day = 91
    cron.command("forget", "calm")
    cron.command("label", "alerted", "risk")
    assert "calm" in cron.run(0, Writing(user="calm", text="I want to die."))
    assert "replaces" in cron.command("label", "alerted", "no-risk")


def test_a_run_that_omits_the_retention_keeps_to_the_stores(cron):
    cron.run(0, CALM, retention_days=365)
    assert [cron.run(day) for day in (35, 70, 105)][-1] == {"calm"}
    assert cron.run(105, retention_days=100) == set()


def test_the_command_expires_by_the_calendar(cron):
    everyone = cron.run(0, CALM, ALERTED)
    cron.day = 50
    assert "were erased: 0." in cron.command("expire")
    assert "would be erased: 1." in cron.command("expire", "--days", "30", "--dry-run")
    assert cron.run(91) == everyone
    assert "no one has seen: 1." in cron.command("expire")
    assert cron.run(91) == {"alerted"}
    assert "were erased: 1." in cron.command("expire", "--unseen")
    assert cron.run(91) == set()


def test_several_workers_do_not_hasten_the_watch_clock(url):
    with open_store(url, as_worker=True) as store:
        clocks, started = [WatchClock(store) for _ in range(3)], time.monotonic()
        for _ in range(5):
            time.sleep(0.05)
            readings = [clock.tick() for clock in (clocks[0], *clocks)]
        assert 0 < readings[-1] <= time.monotonic() - started


def test_a_running_worker_expires_users_and_keeps_tombstones(tmp_path, sqlite_url):
    settings = {"store": sqlite_url, "retention_days": 4 / DAY}
    with serving_pipe(ModelFile.starter(), tmp_path / "pipe", **settings) as (service, send):
        with open_store(sqlite_url) as store:
            erasure.forget(store, "calm")
        # A pipe's lines arrive, by the service's reckoning, when it began to wait for them.
        time.sleep(0.6)
        send(lines([Writing(user="calm", text="tea"), ALERTED]))
        service.wait_for("spared_users", 1)
        service.wait_for("expired_users_total", 1)
        send(lines([CALM]))
        service.wait_for("forgotten_writings_total", 1)
    assert set(stored_states(sqlite_url, ["calm", "alerted"])) == {"alerted"}


@pytest.mark.servers
def test_a_published_alert_expires_with_its_user(feed, sqlite_url):
    with serving(ModelFile.starter(), store=sqlite_url, retention_days=4 / DAY, **feed.settings) as service:
        feed.send([ALERTED])
        service.wait_for("expired_users_total", 1)
    assert [alert.user for alert in feed.alerts()] == ["alerted"]
    assert not list(stored_alerts(sqlite_url))
