"""A rule's early decision of "no risk", which only the chunk protocol has."""

import json

import pytest

from monitor import Monitor
from monitor.evaluation.replay import replay
from monitor.training.composed import BagOfTerms, ComposedRecipe, TwoThresholds
from monitor.training.train import train
from tests.recipes.inputs import corpus_of

AT_RISK = [["day"] * 5 + ["sun"] + ["sad sad sad"] * 14, ["sad"] * 2 + ["sun sun"] * 18]
CONTROLS = [["day"] * 20, [""] * 6 + ["sun"] * 14]
CORPUS = corpus_of(AT_RISK, CONTROLS)


@pytest.fixture(scope="module")
def model_file():
    recipe = ComposedRecipe((BagOfTerms(),), TwoThresholds(p=0.7, no_risk=0.3))
    return train(corpus_of([["sad day"]] * 8, [["sun day"]] * 8), recipe)


def test_chunk_files_hold_the_decision_and_it_is_final(model_file, call_monitor, write_corpus, tmp_path):
    model_file.save(tmp_path / "m")
    write_corpus(CORPUS, tmp_path / "test")
    arguments = (
        "replay test --model m --policy paper --protocol chunk --submission ORG --decisions run.txt --json"
    )
    replayed = json.loads(call_monitor(*arguments.split(), cwd=tmp_path).stdout)["runs"]["paper"]
    chunks = [(tmp_path / "ORG" / f"ORG_{chunk}.txt").read_text().split()[1::2] for chunk in range(1, 11)]
    by_user = ["".join(codes) for codes in zip(*chunks, strict=True)]
    assert by_user == ["0022222222", "1111111111", "0000000002", "0002222222"]
    for path in ("ORG/ORG_global.txt", "run.txt"):
        assert (tmp_path / path).read_text() == "u000 0 6\nu001 1 2\nu002 0 20\nu003 0 8\n"
    scored = call_monitor("score", "ORG", "--truth", "test/risk_golden_truth.txt", "--json", cwd=tmp_path)
    assert json.loads(scored.stdout)["ERDE@50"] == replayed["ERDE@50"] and replayed["recall"] == 0.5


@pytest.mark.parametrize("rule", ["consecutive@2", "delay@10", "delay@10+consecutive@2"])
def test_a_rule_that_waits_holds_back_no_decision_of_no_risk(model_file, rule):
    (run,) = replay(model_file, CORPUS, [f"paper+{rule}"], "chunk")
    chunks = run.trajectories.decision_rows(run.thresholds) % 10 + 1
    assert not run.delays["u000"] and chunks[[0, 3]].tolist() == [3, 4]


def test_consecutive_counts_the_times_that_the_papers_rule_fired(model_file):
    corpus = corpus_of([["day", "day", "sad", "sun sun", "sad sad sad", "sad", "sad", "sad"]], [])
    policies = ["paper", "paper+consecutive@2", "paper+consecutive@3"]
    assert [run.delays["u000"] for run in replay(model_file, corpus, policies)] == [3, 6, 7]
    assert model_file.engine(policies[2]).step({}, corpus.writings).raised()[0][1].k == 7
    monitor = Monitor(model_file, policies[2])
    assert next(own.k for own in map(monitor.observe, corpus.writings) if own.alert) == 7


def test_writing_by_writing_the_rule_keeps_watching(model_file):
    (run,) = replay(model_file, CORPUS, ["paper"])
    served = model_file.engine("paper").step({}, CORPUS.writings).alerts.values()
    assert run.delays["u000"] == 7 == min(alert.k for alert in served if alert.user == "u000")


def test_no_evidence_clears_no_one():
    recipe = ComposedRecipe((BagOfTerms(),), TwoThresholds(p=0.7, no_risk=0.6))
    model_file = train(corpus_of([["sad day"]] * 8, [["sun day"]] * 8), recipe)
    (run,) = replay(model_file, corpus_of([[""] * 4 + ["sad"] * 6], []), ["paper"], "chunk")
    assert run.delays == {"u000": 5}
