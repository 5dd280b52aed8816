from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby

import numpy as np
import pytest
from sqlalchemy import select, update

from benchmarks.simulated_feeds import DAY, START, Shape, weekly_errors
from monitor import Monitor
from monitor.capacity.steering import Steering
from monitor.corpora.corpus import Corpus
from monitor.errors import MonitorError
from monitor.evaluation.replay import replay
from monitor.evaluation.tracing import trace
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.service.store import schema
from monitor.service.store.inspection import stored_alerts
from monitor.service.store.store import open_store
from monitor.training.traffic import calibrated
from tests.service.harness import save, serve_input, serving

pytestmark = pytest.mark.usefixtures("migrated")

POLICY, WEEKS = "capacity@10", 4


@pytest.fixture(scope="module")
def month(invented_train):
    feed, texts = Shape(200, growth=4, history=3, stay_days=5).feed(60), invented_train.writings
    chosen = np.random.default_rng(0).integers(len(texts), size=len(feed.users))
    return [
        Writing(user=f"canary-{user}", text=texts[text].text, time=datetime.fromtimestamp(time, UTC))
        for user, time, text in zip(feed.users.tolist(), feed.times.tolist(), chosen.tolist(), strict=True)
        if time < START + WEEKS * 7 * DAY
    ]


def cases(alerts):
    return {alert.user: alert.k for alert in alerts if alert and alert.reason == "threshold"}


def replayed(model_file, writings, policy=POLICY):
    (run,) = replay(model_file, Corpus(writings), [policy])
    return {user: k for user, k in run.delays.items() if k}


def assert_on_target(alerts, first_week=0):
    times = np.array([alert.writing_time.timestamp() for alert in alerts if alert.reason == "threshold"])
    assert abs(weekly_errors(times, 10)[first_week:WEEKS]).max() <= 0.2


def test_a_whole_file_is_on_target_and_decided_as_replay_does(trained, month, url, tmp_path):
    serve_input(trained, save(tmp_path / "month.jsonl", month), url, policy=POLICY)
    assert_on_target(stored_alerts(url))
    assert cases(stored_alerts(url)) == replayed(trained, month)
    with open_store(url) as store, store.reading() as transaction:
        state = transaction.execute(select(schema.capacity.c.state)).scalar_one()
    assert len(state) < 1000
    assert b"canary" not in state


def test_a_file_a_day_goes_on_across_restarts(trained, month, sqlite_url, tmp_path):
    days = [list(own) for _, own in groupby(month, lambda writing: writing.time.date())][:4]
    for number, day in enumerate(days):
        serve_input(trained, save(tmp_path / f"{number}.jsonl", day), sqlite_url, policy=POLICY)
    assert cases(stored_alerts(sqlite_url)) == replayed(trained, month[: sum(map(len, days))])


@pytest.mark.parametrize("order", ["by user", "newest first"])
def test_a_file_out_of_time_order_is_refused_with_nothing_counted(
    trained, month, sqlite_url, tmp_path, order
):
    writings = sorted(month, key=lambda own: own.user[::-1]) if order == "by user" else month[::-1]
    with pytest.raises(MonitorError, match="Sort it by time"):
        serve_input(trained, save(tmp_path / "month.jsonl", writings), sqlite_url, policy=POLICY)
    in_order = save(tmp_path / "month.jsonl", month[:300])
    assert serve_input(trained, in_order, sqlite_url, policy=POLICY).writings == 300


def test_another_n_goes_on_from_the_threshold_and_still_hears_very_high_risks(month, sqlite_url, tmp_path):
    starter, text = (
        ModelFile.load("starter"),
        "I was diagnosed with depression. I feel hopeless and worthless.",
    )
    serve_input(starter, save(tmp_path / "1.jsonl", month[:2000]), sqlite_url, policy=POLICY)
    crisis = [replace(month[2000], user=f"new-{at}", text=text) for at in range(200)]
    serve_input(starter, save(tmp_path / "2.jsonl", crisis), sqlite_url, policy="capacity@12")
    assert cases(stored_alerts(sqlite_url)).keys() >= {own.user for own in crisis}


def test_a_damaged_state_starts_afresh(trained, month, sqlite_url, tmp_path, caplog):
    serve_input(trained, save(tmp_path / "1.jsonl", month[:10]), sqlite_url, policy=POLICY)
    with open_store(sqlite_url) as store, store.writing() as transaction:
        transaction.execute(update(schema.capacity).values(state=b"{"))
    assert serve_input(trained, save(tmp_path / "2.jsonl", month[10:300]), sqlite_url, policy=POLICY).alerts
    assert "damaged" in caplog.text


@pytest.mark.parametrize("policy", [POLICY, f"{POLICY}+delay@2", f"{POLICY}+consecutive@2"])
def test_python_decides_as_replay_does_however_it_is_batched(trained, month, policy):
    monitor = Monitor(trained, policy)
    found = [*map(monitor.observe, month[:200]), *monitor.observe_many(month[200:])]
    alerts = [own.alert for own in found if own.alert]
    assert len(cases(alerts)) == pytest.approx(70 * WEEKS, rel=0.1)
    assert cases(alerts) == replayed(trained, month, policy)


def test_a_saved_monitor_goes_on_from_its_threshold(trained, month, tmp_path):
    monitor = Monitor(trained, POLICY)
    monitor.observe_many(month[:1000])
    monitor.save(tmp_path / "saved")
    assert Monitor.load(tmp_path / "saved").observe_many(month[1000:2000]) == monitor.observe_many(
        month[1000:2000]
    )


def test_a_learned_version_goes_on_from_the_threshold_and_a_calibrated_model_learns(trained, month):
    monitor = Monitor(calibrated(trained, trace(trained.model, Corpus(month)), 0.05), POLICY)
    found = monitor.observe_many(month[:2000])
    for writing, own in zip(month[:200], found, strict=False):
        monitor.learn_one(writing, own.risk > 0.3)
    later = monitor.observe_many(month[2000:])
    assert later[0].threshold == pytest.approx(found[-1].threshold, abs=0.1)
    assert len({own.alert.model for own in found + later if own.alert}) == 2
    # These lessons raise high risks twentyfold in the second week, which takes a few days to follow.
    assert_on_target((own.alert for own in later if own.alert), first_week=2)


def test_a_repeat_and_a_deletion_spend_nothing(trained):
    monitor, writing = Monitor(trained, POLICY), {"user": "u", "id": "1", "text": "Baked bread."}
    first, repeat, deletion = map(
        monitor.observe, [writing, writing, writing | {"action": "delete", "text": None}]
    )
    assert repeat.duplicate
    assert first.threshold == repeat.threshold == deletion.threshold


def test_a_step_that_lost_a_race_counts_as_it_was_decided(trained, month):
    engine = trained.engine(POLICY)
    mine, theirs = Steering(engine.policy), Steering(engine.policy)
    steps = [
        own.step(engine.step, {}, part, [0.0] * 500)
        for own, part in ((theirs, month[:500]), (mine, month[500:1000]))
    ]
    mine.rebase(theirs.controllers)
    assert mine.controllers[0].cases == sum(len(cases(step.alerts.values())) for step in steps)


def test_no_acute_alert_is_held_back_and_no_case_opens_without_a_sign():
    monitor = Monitor.load("starter", "capacity@1")
    crisis = monitor.observe_many(
        {"user": user, "text": "I am going to kill myself tonight."} for user in range(50)
    )
    assert all(own.acute for own in crisis)

    monitor = Monitor.load("starter", "capacity@50")
    calm = (
        {"user": at, "text": "The bus to the stadium leaves at noon.", "time": START + at * 900}
        for at in range(2000)
    )
    assert not any(own.alert for own in monitor.observe_many(calm))


def test_replay_says_where_it_has_no_days_to_go_by(trained, month):
    undated = Corpus([replace(own, time=None) for own in month[:100]])
    assert "all at once" in replay(trained, undated, [POLICY])[0].cautions[-1]
    with pytest.raises(MonitorError, match="follows one feed through time"):
        replay(trained, undated, [POLICY], "chunk")


@pytest.mark.servers
def test_two_workers_share_the_capacity_over_a_backlog(trained, month, feed, postgres_url):
    feed.create()
    settings = feed.settings | {"store": postgres_url, "policy": POLICY}
    with serving(trained, **settings) as first, serving(trained, **settings) as second:
        first.wait_until(lambda: all(0 < own.metric("assigned_partitions") < 3 for own in (first, second)))
        feed.send(month)
        first.wait_until(
            lambda: first.metric("writings_total") + second.metric("writings_total") == len(month)
        )
        assert 0 < first.metric("capacity_threshold") < 1
    assert_on_target(stored_alerts(postgres_url))
