"""The measures against their definitions, written out one user at a time."""

import math
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.errors import MonitorError
from monitor.evaluation import bootstrap
from monitor.evaluation.chunks import at_chunk_ends, cut, official_k
from monitor.evaluation.measures import erde, measure
from monitor.evaluation.ranking import measure_ranking, rankings
from monitor.evaluation.results import evaluate
from monitor.evaluation.runs import Run
from monitor.evaluation.trajectories import Trajectories
from monitor.policies.base import Scores

USERS = st.lists(st.tuples(st.booleans(), st.just(0) | st.integers(1, 700)), min_size=1, max_size=30)


def by_definition(users):
    positives = sum(label for label, _ in users)
    hits = [k for label, k in users if label and k]
    alerts = sum(k > 0 for _, k in users)
    precision, recall = len(hits) / max(alerts, 1), len(hits) / max(positives, 1)
    f1 = 2 * precision * recall / (precision + recall) if hits else 0
    speed = (
        1 - statistics.median(2 / (1 + math.exp(-0.0078 * (k - 1))) - 1 for k in hits) if hits else math.nan
    )
    fixed_costs = positives - len(hits) + (alerts - len(hits)) * positives / len(users)
    return {
        **{
            f"ERDE@{o}": (fixed_costs + sum(1 / (1 + math.exp(o - k)) for k in hits)) / len(users)
            for o in (5, 50)
        },
        "precision": precision,
        "recall": recall,
        "F1": f1,
        "latency": statistics.median(hits) if hits else math.nan,
        "speed": speed,
        "F_latency": f1 * speed if hits else 0,
    }


@given(USERS)
def test_measures_follow_their_definitions_alone_and_in_a_stack(users):
    labels, delays = map(np.array, zip(*users, strict=True))
    expected = pytest.approx(by_definition(users), abs=1e-12, nan_ok=True)
    assert {name: float(value) for name, value in measure(labels, delays).items()} == expected
    assert {
        name: value[1] for name, value in measure(labels, np.stack([delays * 0, delays])).items()
    } == expected


def test_the_trivial_runs_on_2017s_label_counts():
    truth = {str(user): user < 52 for user in range(401)}
    _, everyone, no_one = evaluate(truth, [Run("run", "writing", {}, dict.fromkeys(truth, 1))]).rows
    assert round(everyone.figures["ERDE@5"], 4) == 0.1152
    assert round(no_one.figures["ERDE@5"], 4) == 0.1297


@pytest.mark.filterwarnings("error")
def test_extreme_k_and_o_do_not_overflow():
    assert erde(np.array([True]), np.array([10**12]), 5) == 1
    assert erde(np.array([True]), np.array([1]), 10**9) == 0


def test_protocols_are_never_mixed_in_a_table():
    with pytest.raises(MonitorError, match="different protocols"):
        evaluate({"a": True}, [Run("x", "writing", {}, {}), Run("y", "chunk", {}, {})])


def test_ranking_measures_worked_by_hand():
    truth = {"a": False, "b": True, "c": False, "d": True, "unranked": True}
    ndcg = (1 + 1 / 2) / (1 + 1 + 1 / math.log2(3))
    figures = measure_ranking(["stranger", *"abcd"], truth)
    assert figures == pytest.approx({"P@10": 0.2, "NDCG@10": ndcg, "NDCG@100": ndcg})


def test_equal_risks_gain_nothing_from_a_file_that_lists_one_class_first():
    users, ones = [f"u{number}" for number in range(200)], np.ones(200, np.int64)
    flat = Trajectories("writing", users, np.arange(201), Scores(ones, ones / 2, ones > 0), ones)
    assert rankings(flat, {user: number < 20 for number, user in enumerate(users)})[1]["P@10"] <= 0.4


@given(st.integers(1, 5000))
def test_a_cut_releases_every_writing_once_and_is_charged_for_what_was_seen(count):
    ends = cut(np.array([count]))
    assert ends[0, 0] >= 1
    assert ends[0, -1] == count
    assert (np.diff(ends) >= 0).all()
    assert (official_k(ends) == ends).all()


def test_a_chunk_may_alert_once_any_writing_has_been_informative():
    scores = Scores(
        np.array([1, 1, 2, 3]), np.array([0.9, 0.1, 0.2, 0.3]), np.array([True, True, False, False])
    )
    ends = np.array([[1] * 10, [0, 2, 2, 3, 3, 3, 3, 3, 3, 3]])
    k, risk, informative, chunk = (
        column[10:14].tolist() for column in at_chunk_ends(scores, np.array([0, 1, 4]), ends)[:4]
    )
    assert (k, risk, chunk) == ([0, 2, 2, 3], [0, 0.2, 0.2, 0.3], [1, 2, 3, 4])
    assert informative == [False, True, True, True]


def test_the_interval_of_recall_is_the_binomial_one():
    labels = np.arange(1000) < 400
    low, high = bootstrap.intervals(labels, (np.arange(1000) < 200).astype(int))["recall"]
    half = 1.96 * math.sqrt(0.25 / 400)
    assert (low, high) == pytest.approx((0.5 - half, 0.5 + half), abs=0.006)


def test_the_interval_of_erde_follows_from_that_of_recall_when_alerts_are_prompt_and_true():
    users = np.arange(1000)
    bounds = bootstrap.intervals(users % 5 == 0, (users % 10 == 0).astype(int))
    assert bounds["ERDE@50"] == pytest.approx([0.2 * (1 - recall) for recall in reversed(bounds["recall"])])


def test_a_run_that_treats_each_class_alike_has_intervals_of_no_width():
    labels = np.arange(100) % 4 == 0
    delays = np.where(labels, 7, 2)
    for name, bounds in bootstrap.intervals(labels, delays).items():
        assert bounds == pytest.approx((float(measure(labels, delays)[name]),) * 2)
    assert bootstrap.paired(labels, delays, 0 * delays)["recall"] == (1, 1, 1, 2 / 2001)


def test_pairing_finds_a_small_steady_gain_that_the_intervals_hide():
    users = np.arange(1000)
    labels, better, worse = users < 400, (users < 212).astype(int), (users < 200).astype(int)
    assert (
        bootstrap.intervals(labels, better)["recall"].low < bootstrap.intervals(labels, worse)["recall"].high
    )
    gain = bootstrap.paired(labels, better, worse)["recall"]
    assert gain.difference == pytest.approx(0.03)
    assert 0 < gain.low < 0.03 < gain.high
    assert gain.p < 0.01
    assert bootstrap.paired(labels, worse, worse)["recall"] == (0, 0, 0, 1)
