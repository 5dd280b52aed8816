"""Corrected paired tests, on runs whose skill is known."""

import numpy as np
import pytest

from monitor.evaluation import bootstrap
from monitor.evaluation.paired_tests import paired_tests
from monitor.evaluation.results import evaluate
from monitor.evaluation.runs import Run

LABELS = np.arange(120) < 40
TRUTH = {f"u{number}": bool(label) for number, label in enumerate(LABELS)}


def results_of(skills, seed=0):
    generator = np.random.default_rng(seed)
    runs = []
    for number, skill in enumerate(skills):
        delays = (skill * LABELS + generator.normal(size=len(LABELS)) > 1) * generator.integers(
            1, 60, len(LABELS)
        )
        runs.append(
            Run(str(number), "writing", dict(zip(TRUTH, delays, strict=True)), dict.fromkeys(TRUTH, 1))
        )
    return evaluate(TRUTH, runs)


def test_the_luckiest_of_equal_runs_seldom_passes_for_better(monkeypatch):
    monkeypatch.setattr(bootstrap, "MOST_RESAMPLES", 200)
    fooled = np.zeros(2)
    for seed in range(20):
        tests = paired_tests(results_of([1.5] * 10, seed))
        gaps = [own["ERDE@50"] for (run, _), own in tests.gaps.items() if run.isdigit()]
        fooled += np.min([(gap.p, gap.corrected_p) for gap in gaps], axis=0) < 0.05
    # At a true rate of 5%, 20 trials give over 4 less than once in 300 times.
    assert fooled[0] >= 10 and fooled[1] <= 4


def test_a_real_gap_is_found_among_thirty_runs():
    tests = paired_tests(results_of([*[0.5] * 29, 5]), "F1")
    assert (tests.family, {rival for _, rival in tests.gaps}) == (30 * 29 / 2 + 2 * 30, {"29"})
    assert all(own["F1"].corrected_p < 0.05 for own in tests.gaps.values())


def test_one_pair_needs_next_to_no_correction():
    results = results_of([1, 1.4])
    alone = bootstrap.paired(results.labels, *(row.delays for row in results.rows[:2]))["F1"]
    gap = paired_tests(results, pairs=[("0", "1")]).gaps["0", "1"]["F1"]
    assert gap[:4] == alone and 0.01 < alone.p <= gap.corrected_p == pytest.approx(alone.p, abs=0.03)


def test_three_users_who_agree_are_no_proof():
    truth = {f"u{number}": number < 3 for number in range(50)}
    run = Run("a", "writing", {"u0": 1, "u1": 1, "u2": 1}, {})
    assert paired_tests(evaluate(truth, [run])).gaps["alert no one", "a"]["F1"].corrected_p == 0.25


def test_equal_runs_do_not_differ():
    run = Run("a", "writing", {"u1": 3, "u99": 1}, {})
    tests = paired_tests(evaluate(TRUTH, [run, Run("b", "writing", run.delays, {})]))
    assert {(gap.difference, gap.corrected_p) for gap in tests.gaps["b", "a"].values()} == {(0, 1)}
