"""Policies of one's own, and the rules that make a policy wait."""

from random import Random

import pytest

from monitor import Monitor, MonitorError
from monitor.checks.invariants import assert_batching_changes_nothing
from monitor.evaluation.replay import replay
from monitor.policies.rules import Consecutive, MinimumDelay, Rule
from monitor.service.run import serve_file
from monitor.service.store.inspection import stored_alerts
from tests.service.harness import save

HIGH = Rule("high", lambda k, risks: risks[-1] >= 0.5, window=1)
RISING = Rule("rising", lambda k, risks: len(risks) == 3 and risks[0] < risks[1] < risks[2] > 0.5, window=3)


@pytest.fixture(scope="module")
def corpus(invented_test):
    return invented_test.subset(set(list(invented_test.labels)[:25]))


def first_alert(rows, in_a_row, earliest):
    streak = 0
    for k, risk, informative in rows:
        if informative:
            streak = streak + 1 if risk >= 0.5 else 0
            if streak >= in_a_row and k >= earliest:
                return k
    return 0


@pytest.mark.parametrize(
    ("policy", "in_a_row", "earliest"),
    [
        ("fixed@0.5+delay@20", 1, 20),
        ("fixed@0.5+consecutive@4", 4, 1),
        ("FIXED@5e-1 + Consecutive@3 + delay@15", 3, 15),
        (Consecutive(MinimumDelay(HIGH, 15), 3), 3, 15),
    ],
)
def test_the_rules_wait_as_long_as_they_say(trained, corpus, policy, in_a_row, earliest):
    plain, run = replay(trained, corpus, ["fixed@0.5", policy])
    paths = run.trajectories
    rows = list(zip(*paths.scores[:3], strict=True))
    for user, start, end in zip(paths.users, paths.bounds, paths.bounds[1:], strict=False):
        assert run.delays[user] == first_alert(rows[start:end], in_a_row, earliest)
    assert any(run.delays.values()) and run.delays != plain.delays


@pytest.mark.parametrize("policy", [RISING, "budget@0.3+consecutive@2+delay@3"])
def test_replay_the_service_and_any_batching_agree(trained, corpus, policy, tmp_path):
    expected = {user: k for user, k in replay(trained, corpus, [policy])[0].delays.items() if k}
    for end in (len(corpus.writings) // 9, None):
        serve_file(
            trained, save(tmp_path / "feed.jsonl", corpus.writings[:end]), tmp_path / "store.db", policy
        )
    served = {own.user: own.k for own in stored_alerts(tmp_path / "store.db") if own.reason == "threshold"}
    assert served == expected != {}
    assert_batching_changes_nothing(
        trained.engine(policy), corpus.writings[:500], range(0, 500, 37), Random(0)
    )


def test_risks_are_stored_only_under_a_policy_that_reads_them(trained, corpus):
    states, writing = {}, corpus.writings[0].model_copy(update={"id": None})
    for policy, size in ((RISING, 24), (HIGH, 8), ("fixed@0.5+delay@3", 0)):
        states = trained.engine(policy).step(states, [writing]).states
        assert len(states[writing.user].recent_risks) == size


@pytest.mark.parametrize(
    "policy",
    [
        "delay@3",
        "fixed@0.5+",
        "fixed@0.5+delay@0",
        "fixed@0.5+delay@1.5",
        "fixed@1+consecutive@101",
        max,
        Consecutive(RISING, 99),
    ],
)
def test_a_policy_that_cannot_work_is_refused(model_path, policy):
    with pytest.raises(MonitorError):
        Monitor.load(model_path, policy)
