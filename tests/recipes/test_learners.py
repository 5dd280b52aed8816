"""Scoring reads arrays. These hold them equal to river's own predictions."""

from collections import Counter

import numpy as np
import pytest
from pytest import approx
from river import naive_bayes, neighbors

from monitor.odds import probability
from monitor.training.composed import (
    BagOfTerms,
    Classifier,
    Concepts,
    Logistic,
    Margin,
    NaiveBayes,
    Neighbours,
    RandomForest,
    Tree,
)
from monitor.training.composed.learners import scales
from tests.recipes.inputs import sample_of, values

_random = np.random.default_rng(0)
LABELS = _random.random(300) < 0.3
ROWS = _random.normal(size=(300, 4)) * [1, 10, 0.01, 0] + LABELS[:, None] * [1.5, 10, 0, 0] + 3
UNSEEN = _random.normal(size=(60, 4)) * [2, 20, 0.01, 0] + 3


def rivers(learner, rows):
    return np.array([learner.predict_proba_one(dict(enumerate(row)))[True] for row in rows.tolist()])


@pytest.mark.parametrize("learner", [NaiveBayes(), Logistic(), Margin(), Tree()], ids=repr)
def test_a_head_predicts_as_its_learner_does(learner):
    head = learner.fit(ROWS, LABELS, np.random.default_rng(1))
    taught = learner.learn(ROWS, LABELS, np.random.default_rng(1))
    seen = (UNSEEN - ROWS.mean(axis=0)) * scales(ROWS) if isinstance(learner, Logistic) else UNSEEN
    expected = rivers(taught, seen)
    assert expected.min() < 0.2 and expected.max() > 0.8
    assert probability(head.log_odds(UNSEEN)) == approx(expected, abs=1.01e-4)


def test_the_forest_counts_the_votes_of_rivers_trees():
    head = RandomForest().fit(ROWS, LABELS, np.random.default_rng(1))
    trees = RandomForest().learn(ROWS, LABELS, np.random.default_rng(1))
    expected = np.mean([rivers(tree, UNSEEN) > 0.5 for tree in trees], axis=0)
    assert expected.min() < 0.2 and expected.max() > 0.8
    assert probability(head.log_odds(UNSEEN)) == approx(expected, abs=1.01e-4)


def test_the_neighbours_vote_as_rivers_do():
    learner = neighbors.KNNClassifier(7, neighbors.LazySearch(window_size=len(ROWS)), weighted=False)
    for row, label in zip((ROWS * scales(ROWS)).tolist(), LABELS.tolist(), strict=True):
        learner.learn_one(dict(enumerate(row)), label)
    head = Neighbours(k=7).fit(ROWS, LABELS, np.random.default_rng(1))
    assert probability(head.log_odds(UNSEEN)) == approx(rivers(learner, UNSEEN * scales(ROWS)), abs=1.01e-4)


def test_the_tree_finds_a_conjunction_of_words():
    rows = (np.random.default_rng(2).random((300, 10)) < 0.5).astype(float)
    labels = (rows[:, 3] > 0) & (rows[:, 7] == 0) & (rows[:, 1] > 0)
    for seed in range(4):
        head = Tree().fit(rows, labels, np.random.default_rng(seed))
        assert ((head.log_odds(rows) > 0) == labels).all()
        assert sorted(head.tested[head.tested >= 0]) == [1, 3, 7]


@pytest.mark.parametrize("boolean", [False, True])
def test_a_bag_scores_as_naive_bayes_taught_one_history_at_a_time(boolean):
    at_risk, controls = ["sad sad day", "sad night night"] * 5, ["day sun sun", "day sad sun"] * 5

    def bag(text):
        return Counter(set(text.split()) if boolean else text.split())

    learner = naive_bayes.MultinomialNB()
    for text in at_risk + controls:
        learner.learn_one(bag(text), text in at_risk)
    reader = BagOfTerms(boolean=boolean).fit(sample_of([[t] for t in at_risk], [[t] for t in controls]))
    expected = learner.predict_proba_one(bag("sad sun sad day"))[True]
    assert probability(values(reader, "sad sun", "sad day")[-1, 0]) == approx(expected)


def test_users_with_no_known_word_do_not_move_a_classifier():
    at_risk = [["day " * 30 + "sad " * (3 + n % 3) + "fun"] for n in range(10)]
    controls = [["day " * 30 + "fun " * (3 + n % 3) + "sad"] for n in range(10)]
    part, wordless = Classifier((Concepts(),), NaiveBayes()), [[""], ["😀"], ["今日は"]]
    plain, padded = (part.fit(sample_of(at_risk + more, controls + more[:1])) for more in ([], wordless))
    for text in at_risk[0] + controls[0]:
        assert values(padded, text) == approx(values(plain, text))


def test_a_class_with_no_known_word_is_still_learned():
    reader = Classifier((Concepts(),), Logistic()).fit(sample_of([["so sad"]] * 5, [[""]] * 5))
    assert values(reader, "so sad") > values(reader, "")
