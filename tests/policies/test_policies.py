import numpy as np
import pytest

from monitor.checks.invariants import run
from monitor.errors import MonitorError
from monitor.model_file import ModelFile
from monitor.odds import log_odds
from monitor.policies.base import Scores
from monitor.policies.budget import BudgetFit
from monitor.policies.costs import Costs
from monitor.policies.curve import Curve
from monitor.policies.erde import SURVIVAL_AT, ErdePolicy, Walk

NAMES = ["budget@0.05", "budget@0.5", "erde@1", "erde@5", "erde@50", "erde@700", "f-latency", "fixed@0.7"]


def at(k, chunk=None):
    k = np.array(k)
    return Scores(k, np.full(len(k), 0.5), np.ones(len(k), bool), chunk and np.array(chunk))


def erde(variance, deadline=50, cost_ratio=0.25, survival=1.0):
    walk = Walk(variance=variance, halfway=10, survival=(survival ** (SURVIVAL_AT - 1)).tolist())
    return ErdePolicy("erde", deadline, cost_ratio, walk)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("protocol", ["writing", "chunk"])
def test_a_threshold_is_a_risk_that_depends_on_its_own_row_alone(trained, name, protocol):
    k, chunks = [1, 2, 7, 49, 300, 10**9], [1, 9, 3, 7, 10, 2]
    rows = (
        [at(k, chunks), *map(at, np.c_[k], np.c_[chunks].tolist())]
        if protocol == "chunk"
        else [at(k), *map(at, np.c_[k])]
    )
    policy = trained.policy(name, protocol)
    together, *alone = map(policy.thresholds, rows)
    assert policy.name == name
    assert together.tolist() == np.concatenate(alone).tolist()
    assert ((together >= 0) & (together <= 1)).all()


@pytest.mark.parametrize(
    "name",
    [
        "",
        "budget",
        "budget@5",
        "budget@0",
        "erde@0",
        "erde@2.5",
        "erde@1e9",
        "fixed@nan",
        "f-latency@1",
        "x@1",
    ],
)
def test_a_bad_name_is_refused(trained, name):
    with pytest.raises(MonitorError, match="olicy"):
        trained.policy(name)


def test_with_nothing_to_wait_for_erde_alerts_at_break_even():
    k = np.array([1, 30, 48, 50, 53])
    break_even = np.log(0.25) + np.logaddexp(0, k - 50)
    assert log_odds(erde(variance=0).thresholds(at(k))) == pytest.approx(break_even, abs=0.06)


def test_erde_waits_more_where_more_is_to_come():
    first = [policy.thresholds(at([1]))[0] for policy in (erde(0), erde(2, survival=0.5), erde(2), erde(8))]
    assert first == sorted(set(first))


def test_erde_stops_waiting_as_the_deadline_nears_and_gives_up_after_it():
    early, near, past = erde(2).thresholds(at([1, 45, 100]))
    assert early > 0.5 > near
    assert past == 1


def test_erde_under_chunks_does_not_wait_for_a_chunk_that_comes_too_late():
    short_chunks, long_chunks = erde(2).thresholds(at([4, 40], [1, 1]))
    assert long_chunks == pytest.approx(0.2, abs=0.01)
    assert short_chunks > 0.5


def test_a_budget_holds_on_average_over_training_sets():
    peaks = np.sort(np.random.default_rng(0).random((4000, 39)))[:, ::-1]
    levels = [BudgetFit(margins=Curve(0.0), peaks=own.tolist()).curve(0.05).level for own in peaks]
    assert 1 - np.mean(levels) == pytest.approx(0.05, abs=0.002)


def test_too_few_controls_for_a_budget_is_said(trained):
    assert not any("controls" in line for line in trained.cautions("budget@0.05"))
    assert "needs 999 training controls, and this model had 120" in trained.cautions("budget@0.001")[-1]


def test_the_default_threshold_falls_with_delay_and_stays_reachable(trained):
    thresholds = trained.policy().thresholds(at([1, 10, 100, 10**9]))
    assert (np.diff(thresholds) <= 0).all()
    assert thresholds[0] < 0.99


def alerted(model_path, corpus, policy, **costs):
    alerts = run(ModelFile.load(model_path, Costs(**costs)).engine(policy), corpus.writings)[1]
    return {user: alert.k for user, alert in alerts.items()}


def test_a_base_rate_moves_the_odds_by_bayes_rule_and_leaves_a_budget_alone(
    trained, model_path, invented_test
):
    rare = ModelFile.load(model_path, Costs(base_rate=0.01))
    usual, moved = (own.engine().step({}, invented_test.writings).scores.risk for own in (trained, rare))
    assert log_odds(moved) - log_odds(usual) == pytest.approx(np.log((1 / 99) / (1 / 3)))
    assert alerted(model_path, invented_test, None, base_rate=0.01) == alerted(
        model_path, invented_test, None
    )


@pytest.mark.parametrize(
    ("policy", "careful", "eager"),
    [
        ("erde@50", {"false_alert_cost": 5}, {"miss_cost": 50}),
        (
            "erde@50",
            {"base_rate": 0.01, "false_alert_cost": 0.25},
            {"base_rate": 0.9, "false_alert_cost": 0.25},
        ),
        ("f-latency", {"base_rate": 0.01}, {"base_rate": 0.8}),
    ],
)
def test_costs_and_base_rate_move_the_alerts(model_path, invented_test, policy, careful, eager):
    few, usual, many = (
        len(alerted(model_path, invented_test, policy, **costs)) for costs in (careful, {}, eager)
    )
    assert few < usual < many
