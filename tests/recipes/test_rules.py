import numpy as np
import pytest

from monitor import Monitor
from monitor.corpora.corpus import Corpus
from monitor.evaluation.folds import cross_validate
from monitor.evaluation.replay import replay
from monitor.model_file import ModelFile
from monitor.models.composed.stopping_rules import LastChunk, Leads, PaperPolicy, Threshold, UnslaRules
from monitor.odds import log_odds
from monitor.policies.base import Scores
from monitor.policies.costs import Costs
from monitor.training.train import train
from tests.recipes.inputs import corpus_of

SURE = 0.9999
STRUGGLE = "Lately I feel empty most days. I feel like a burden. Honestly I can't sleep at night 😞"


def unsla(chunk, bayes=0.1, forest=0.1, bag=0.1, tree=0.1, white_list=False):
    scores = np.array([[*log_odds(np.array([bayes, forest, bag, tree])), white_list - 0.5]])
    return UnslaRules().fires(scores, np.array([chunk]))[0]


def test_unsla_chunk_1_needs_both_tvt_models_certain_and_the_white_list():
    assert unsla(1, SURE, SURE, white_list=True)
    assert not unsla(1, SURE, SURE, SURE, SURE, white_list=False)
    assert not unsla(1, 0.999, SURE, SURE, SURE, white_list=True)
    assert not unsla(1, SURE, 0.999, SURE, SURE, white_list=True)


def test_unsla_chunk_2_needs_both_tvt_models_and_the_tree():
    assert unsla(2, 0.51, 0.51, tree=0.51)
    for doubter in ("bayes", "forest", "tree"):
        assert not unsla(2, **dict.fromkeys(("bayes", "forest", "bag", "tree"), SURE) | {doubter: 0.5})


@pytest.mark.parametrize("chunk", [3, 7, 8, 9, 10])
def test_unsla_chunks_3_and_7_to_10_need_any_two_at_nine_tenths(chunk):
    voters = ("bayes", "forest", "bag", "tree")
    for first in voters:
        assert not unsla(chunk, **dict.fromkeys(voters, 0.89) | {first: SURE}, white_list=True)
        for second in set(voters) - {first}:
            assert unsla(chunk, **{first: 0.9, second: 0.9})


@pytest.mark.parametrize("chunk, p", [(4, 0.7), (5, 0.8), (6, 0.8)])
def test_unsla_chunks_4_to_6_need_the_bag_with_tvt_or_the_tree(chunk, p):
    assert unsla(chunk, bayes=p, bag=p)
    assert unsla(chunk, tree=0.51)
    assert not unsla(chunk, bayes=p - 0.01, forest=SURE, bag=SURE, tree=0.5)
    assert not unsla(chunk, bayes=SURE, forest=SURE, bag=p - 0.01, tree=0.5)


def test_a_live_feed_reaches_the_last_chunk_at_the_horizon():
    k = np.array([1, 39, 40, 900])
    scores = Scores(k, np.full(4, 0.5), np.ones(4, bool), None, np.ones((4, 1)))
    assert PaperPolicy(LastChunk(), 40).thresholds(scores).tolist() == [1, 1, 0, 0]
    in_chunks = scores._replace(chunk=np.array([10, 9, 9, 1]))
    assert PaperPolicy(LastChunk(), 40).thresholds(in_chunks).tolist() == [0, 1, 1, 1]


def test_on_a_live_feed_a_rule_for_chunks_waits_for_the_first_and_ss3s_does_not():
    scores = Scores(np.array([1, 3, 4, 12]), np.full(4, 0.5), np.ones(4, bool), None, np.full((4, 5), 20.0))
    for rule in (Threshold(p=0.7), UnslaRules()):
        assert PaperPolicy(rule, 40).thresholds(scores).tolist() == [1, 1, 0, 0]
    for rule in (Leads(), Threshold(p=0.7, from_chunk=0)):
        assert PaperPolicy(rule, 40).thresholds(scores).tolist() == [0, 0, 0, 0]


def test_waiting_for_the_last_chunk_decides_though_that_chunk_is_empty(model_of):
    corpus = corpus_of([[STRUGGLE] * 25, [STRUGGLE] * 3, [STRUGGLE] * 9 + [""], [""] * 10], [])
    (run,) = replay(model_of("chepe"), corpus, ["paper"], "chunk")
    assert list(run.delays.values()) == [25, 3, 10, 0]


def test_a_first_chunk_without_writings_shows_no_one_elses_scores(model_of):
    corpus = corpus_of([[STRUGGLE] * 10, [STRUGGLE] * 10], [])
    corpus = Corpus(corpus.writings, corpus.labels, chunk_ends={"u001": [0, *range(2, 11)]})
    (run,) = replay(model_of("ss3"), corpus, ["paper"], "chunk")
    assert run.trajectories.scores.signals[10, 0] == 0 and run.delays == {"u000": 1, "u001": 2}


def test_a_base_rate_does_not_move_a_papers_rule(model_of, invented_test):
    model_file = model_of("tvt-nb")
    rare = ModelFile.from_bytes(model_file.to_bytes(), Costs(base_rate=0.001))
    assert (
        replay(rare, invented_test, ["paper"])[0].delays
        == replay(model_file, invented_test, ["paper"])[0].delays
    )


def test_a_papers_rule_cross_validates(small_train):
    (run,) = cross_validate(lambda part: train(part, "ss3"), small_train, 2, ["paper"], "chunk")
    assert len(run.trajectories.scores.signals) == 10 * len(small_train.labels) and any(run.delays.values())


def test_a_repeated_writing_is_assessed_without_an_alert(model_of):
    monitor = Monitor(model_of("ss3"), "paper")
    first, again = (monitor.observe({"user": "u", "id": "1", "text": STRUGGLE}) for _ in range(2))
    assert first.alert and again.duplicate and not again.alert
