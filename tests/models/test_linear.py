import random

import numpy as np
import pytest

from monitor.features.terms import extract_terms
from monitor.features.vocabulary import UNKNOWN
from monitor.messages import Writing
from monitor.models.linear.count_table import VIEWS
from monitor.models.linear.tally import Tallies
from monitor.odds import probability
from monitor.training.linear.views import View
from tests.wide import wide_text


def tally(tallier, texts):
    terms = extract_terms([Writing(user="u", text=text) for text in texts])
    known = tallier.vocabulary.find(terms.hashes)
    return tallier.add(Tallies.empty(1), known, terms.bounds, np.array([0]), np.array([len(texts)]))


@pytest.mark.parametrize("writings", [1, 10, 200])
def test_the_array_score_is_rivers_own_prediction(wide_model, writings):
    chance, tallier = random.Random(0), wide_model.trained.tallier
    emphases = np.random.default_rng(0).integers(0, 3, (VIEWS, len(tallier.vocabulary))).astype(float)
    views = [View(2.0, emphasis) for emphasis in emphases]
    for label in [True, False] * 30:
        tallies = tally(tallier, [wide_text(chance, label) for _ in range(10)]).tallies
        for view in views:
            view.learner.learn_one(view.features(*tallier.features(tallies, 0)), label)
    weights = np.column_stack([view.weights for view in views])
    tallier = tallier._replace(
        weights=weights, intercepts=np.array([view.learner.intercept for view in views])
    )

    tallied = tally(tallier, [wide_text(chance, True) for _ in range(writings)])
    features = tallier.features(tallied.tallies, 0)
    expected = [view.learner.predict_proba_one(view.features(*features))[True] for view in views]
    assert probability(tallied.readings[-1, :VIEWS]) == pytest.approx(expected, abs=1e-6)


def test_counts_fade_by_half_over_the_half_life(trained):
    tallier = trained.trained.tallier
    tallies = tally(tallier, ["burden", *["sourdough"] * 10, *["zzqx"] * 50]).tallies
    key = tallier.vocabulary.keys[tallier.vocabulary.spellings.index("burden")]
    assert tallies.counts[tallies.keys == key] == pytest.approx([0.5], rel=1e-4)


def test_a_term_that_shares_only_a_key_with_a_known_one_is_unknown(trained):
    vocabulary = trained.trained.tallier.vocabulary
    assert vocabulary.find(vocabulary.hashes).tolist() == list(range(len(vocabulary)))
    assert set(vocabulary.find(vocabulary.hashes ^ np.uint64(1 << 40)).tolist()) == {UNKNOWN}
