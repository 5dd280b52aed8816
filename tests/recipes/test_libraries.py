"""Scoring reads arrays. These hold it equal to the libraries of the extra `papers`, which only train."""

import sys

import numpy as np
import pytest
from pytest import approx

from monitor.errors import MonitorError
from monitor.model_file import ModelFile
from monitor.models.composed import paragraphs
from monitor.odds import probability
from monitor.training.composed import (
    BatchLogistic,
    BatchMargin,
    LatentSemantics,
    ParagraphVectors,
    Recurrent,
    WordForest,
    WordLists,
    word_lists,
)
from monitor.training.composed.learners import scales
from monitor.training.composed.recurrent import Weights, forward
from monitor.training.train import train
from tests.recipes.inputs import corpus_of, sample_of, tiny, values

NEEDS = {
    "bow-rf": "sklearn",
    "fhdo-lsa": "sklearn",
    "fhdo-pv": "gensim",
    "fhdo-lstm": "sklearn",
    "uarizona-gru": "jax",
    "uarizona-ensemble": "sklearn",
}
LISTS = WordLists(word_lists("depression") | word_lists("concepts"))
SAD, GLAD = (
    ["sad", "tired", "alone", "night", "empty", "day"],
    ["sun", "walk", "garden", "day", "night", "meds"],
)
HISTORY = ["sad day sad", "sun walk unheard night", "tired alone empty", "garden meds"]


@pytest.fixture(scope="module")
def sample():
    random = np.random.default_rng(0)

    def users(words):
        return [[" ".join(random.choice(words, 3)) for _ in range(4)] for _ in range(20)]

    return sample_of(users(SAD * 4 + GLAD), users(GLAD * 4 + SAD))


def counts_so_far(vocabulary):
    return np.cumsum(
        [[text.split().count(word) for word in vocabulary.spellings] for text in HISTORY], axis=0
    )


@pytest.mark.parametrize("learner", [BatchLogistic(), BatchMargin()], ids=repr)
def test_a_linear_head_scores_as_scikit_learn_does(learner):
    random = np.random.default_rng(0)
    labels = random.random(100) < 0.3
    rows = random.normal(size=(100, 3)) * [1, 10, 0] + labels[:, None] * [2, 10, 0] + 3
    standardised = (rows - rows.mean(axis=0)) * scales(rows)
    expected = learner.estimator().fit(standardised, labels).decision_function(standardised)
    assert learner.fit(rows, labels, random).log_odds(rows) == approx(expected)


def test_the_forest_on_words_predicts_as_scikit_learns_does(sample):
    part = WordForest(trees=10, prefixes=(3,))
    expected = part.learn(sample).predict_proba(counts_so_far(sample.documents("words").vocabulary) > 0)[:, 1]
    assert len(set(expected)) == len(HISTORY)
    assert probability(values(part.fit(sample), *HISTORY)[:, 0]) == approx(expected)


def test_latent_semantics_projects_scikit_learns_tf_idf(sample):
    part = LatentSemantics(dimensions=3)
    weighting, components = part.learn(sample)
    counts = counts_so_far(sample.documents("words").widest(100).vocabulary)
    expected = weighting.set_params(norm=None).transform(counts) @ components.T / counts.sum(axis=1)[:, None]
    assert values(part.fit(sample), *HISTORY) == approx(expected, abs=1e-6)


def test_paragraph_vectors_are_inferred_as_gensim_infers_them_from_zero(sample, monkeypatch):
    part = ParagraphVectors(dimensions=8, epochs=20)
    learned, reader = part.learn(sample), part.fit(sample)
    monkeypatch.setattr(
        "gensim.models.doc2vec.pseudorandom_weak_vector", lambda size, **_: np.zeros(size, "f")
    )
    keys = dict(zip(reader.vocabulary.spellings, learned.wv.index_to_key, strict=True))
    schedule = part.rate, part.rate / part.passes, part.passes
    inferred = [
        learned.infer_vector([keys.get(word, word) for word in text.split()], *schedule) for text in HISTORY
    ]
    expected = np.cumsum(inferred, axis=0) / np.arange(1, len(HISTORY) + 1)[:, None]
    assert values(reader, *HISTORY) == approx(expected, abs=0.05 * np.abs(expected).max())
    # The gap is all from gensim's table of the sigmoid, which has 1,000 entries from -6 to 6.
    monkeypatch.setattr(paragraphs, "_infer", paragraphs._infer.py_func)
    monkeypatch.setattr(paragraphs, "sigmoid", lambda x: probability(int((x + 6) * 83) * 0.012 - 6))
    assert values(reader, *HISTORY) == approx(expected, abs=1e-5)


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_a_network_serves_as_it_ran_in_training(cell, sample):
    import jax

    seen = []

    class Untrained(Recurrent):
        def learn(self, histories, random):
            shapes = self._initial(histories.inputs.shape[1], random)
            seen.extend([histories, Weights(*(random.normal(size=own.shape) for own in shapes))])
            return seen[1]

    reader = Untrained((LISTS,), cell, units=3).fit(sample)
    (inputs, _, bounds), weights = seen
    served = np.concatenate([reader.read([b""] * len(users), own).values for users, own in sample.batches()])
    goes_on = ~np.isin(np.arange(len(inputs)), bounds)
    run = jax.jit(forward, static_argnums=0)
    _, expected = run(cell, weights, np.ones((2, 1, 3)), inputs[:, None], goes_on[:, None])
    assert served.std() > 0.1 and served == approx(np.asarray(expected), abs=1e-4)


def test_a_network_learns_the_order_of_writings_and_a_wordless_one_changes_nothing():
    worse, better = ["therapy", "hopeless", "hello"], ["hopeless", "therapy", "hello"]
    reader = Recurrent((LISTS,), "gru", units=4, updates=200).fit(sample_of([worse] * 10, [better] * 10))
    assert values(reader, *worse)[-1] > 1 and values(reader, *better)[-1] < -1
    assert values(reader, "therapy", "", "12", "hopeless", "hello")[-1] == values(reader, *worse)[-1]


@pytest.mark.parametrize("recipe", NEEDS)
def test_only_training_needs_the_extra(recipe, model_of, invented_test, monkeypatch):
    saved = model_of(recipe).to_bytes()
    libraries = {"gensim", "jax", "optax", "sklearn"}
    for name in libraries | {name for name in sys.modules if name.partition(".")[0] in libraries}:
        monkeypatch.setitem(sys.modules, name, None)
    assert ModelFile.from_bytes(saved).engine("fixed@0").step({}, invented_test.writings[:50]).alerts
    with pytest.raises(MonitorError, match=rf"needs {NEEDS[recipe]}\. Install erisk-monitor\[papers\]"):
        train(corpus_of([["so sad today"]] * 5, [["so glad today"]] * 5), tiny(recipe))
