"""Alerts after the first: a user who gets worse or relapses is heard, and no one can flood."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor import Monitor
from monitor.cases import CALM_WRITINGS, follow
from monitor.checks.invariants import assert_one_by_one_changes_nothing, run
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.odds import probability

DISCLOSURE, CALM = "I was diagnosed with depression.", "A good day in the garden."
CRISIS = "I'm going to kill myself tonight"


def heard(*texts):
    assessments = Monitor.load("starter", acute="off").observe_many(
        {"user": "u", "text": text} for text in texts
    )
    return [(own.k, own.alert.reason) for own in assessments if own.alert]


def alerted_at(risks):
    case, found = None, []
    for k, risk in enumerate(risks, 1):
        case, reason = follow(case, k, risk, threshold=0.5)
        found += [k] if reason else []
    return found


@pytest.mark.parametrize("between", [0, 1, 10, 40, 400])
def test_a_crisis_after_an_alert_is_heard_at_once(between):
    assert heard(DISCLOSURE, *[CALM] * between, CRISIS) == [(1, "threshold"), (between + 2, "worsened")]


def test_the_same_crisis_is_heard_again_after_a_calm_stretch():
    assert heard(CRISIS, *[CALM] * CALM_WRITINGS, CRISIS)[-1] == (CALM_WRITINGS + 2, "worsened")


def test_milder_alerts_do_not_use_up_the_one_for_a_crisis():
    milder = ["I feel hopeless", "I feel worthless and I keep crying", "I started taking antidepressants"]
    assert heard(DISCLOSURE, *milder, CRISIS)[-1] == (5, "worsened")


@pytest.mark.parametrize(("days", "reason"), [(3, None), (60, "worsened")])
def test_a_user_at_the_highest_risk_is_heard_again_after_a_long_silence(days, reason):
    engine, start = ModelFile.starter().engine(), datetime(2026, 1, 1, tzinfo=UTC)
    moments = [(CRISIS, 0), (CRISIS, 0), (CALM, days), (CRISIS, days)]
    feed = [Writing(user="u", text=text, time=start + timedelta(day)) for text, day in moments]
    alerts = engine.step({}, feed).alerts
    assert 2 not in alerts and (alerts[3].reason if 3 in alerts else None) == reason
    assert_one_by_one_changes_nothing(engine, feed)


def test_a_relapse_needs_no_higher_risk_than_the_first_alerts():
    assert alerted_at([0.6, *[0.45] * CALM_WRITINGS, 0.55]) == [1, CALM_WRITINGS + 2]


def test_a_rise_is_heard_from_a_risk_that_has_sunk_but_never_calmed():
    assert alerted_at([0.99, *[0.6] * 100, 0.95]) == [1, 102]


@pytest.mark.parametrize("risks", [[0.9] * 500, [0.55, 0.45] * 250, [1.0] * 50])
def test_a_user_who_is_no_worse_raises_nothing_more(risks):
    assert alerted_at(risks) == [1]


def test_a_stream_of_crisis_posts_raises_few_alerts():
    assert len(heard(*[CRISIS, DISCLOSURE, "I feel worthless and hopeless."] * 300)) <= 6


@given(st.lists(st.tuples(st.floats(-25, 25), st.integers(1, 120)), min_size=1, max_size=12))
def test_no_course_of_risk_floods(spells):
    cycle = np.concatenate([np.full(length, probability(level)) for level, length in spells])
    alerts = alerted_at(np.resize(cycle, 2000).tolist())
    assert len([k for k in alerts if k <= 20]) <= 8
    assert len(alerts) <= 8 + 2000 // 60


def test_later_alerts_do_not_depend_on_batching():
    engine = ModelFile.starter().engine()
    texts = [DISCLOSURE, "zzqx", CRISIS, *[CALM] * 150, CRISIS, CALM]
    feed = [Writing(user=user, text=text) for text in texts for user in "ab"]
    whole = run(engine, feed)
    assert list(whole[1]) == ["a", "b", ("a", 3), ("b", 3), ("a", 154), ("b", 154)]
    assert run(engine, feed, cuts=range(0, len(feed), 7)) == whole
    assert_one_by_one_changes_nothing(engine, feed)
