"""Conformance checks for a model or a recipe of your own. A check that fails raises AssertionError.

>>> from river import feature_extraction, linear_model
>>> check_recipe(feature_extraction.TFIDF() | linear_model.LogisticRegression())
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from monitor.arguments import require
from monitor.checks.models import CHECKS
from monitor.corpora.corpus import Corpus
from monitor.corpora.invented import invent_corpus
from monitor.evaluation.separation import separation
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.progress import silent
from monitor.training.examples import Examples
from monitor.training.recipes import as_recipe
from monitor.training.train import train

__all__ = ["CHECKS", "check_folds_do_not_leak", "check_model", "check_recipe"]

_FEED_WRITINGS = 300
_MOST_CHANCE = 0.0005


def check_model(
    model_file: ModelFile, feed: Sequence[Writing] | None = None, policy: str | None = None
) -> None:
    """Run all of `CHECKS` on a trained model. The default feed is invented English text."""
    require(model_file, ModelFile, "model_file", "a model from monitor.train")
    feed = feed or invent_corpus(users=20, seed=1).writings[:_FEED_WRITINGS]
    for check in CHECKS:
        check(model_file, feed, policy)


def check_recipe(recipe: Any, corpus: Corpus | None = None) -> None:
    """Check anything that `train` takes, and the model that it makes. The default corpus is invented."""
    corpus = corpus or invent_corpus(users=40, seed=0)
    check_model(train(corpus, recipe), corpus.writings[:_FEED_WRITINGS])
    check_folds_do_not_leak(recipe, corpus)


def check_folds_do_not_leak(recipe: Any, corpus: Corpus) -> None:
    """With the labels shuffled there is nothing to learn, and only a leak could tell the classes apart."""
    labels = np.random.default_rng(0).permutation(list(corpus.labels.values())).tolist()
    examples = Examples.of(Corpus(corpus.writings, dict(zip(corpus.labels, labels, strict=True))))
    risk = as_recipe(recipe).fit(examples, 0, silent).risk[examples.bounds[1:] - 1]
    assert separation(risk, examples.labels).p > _MOST_CHANCE, (
        "A training user's risk comes from a model that saw their label, so the policies would be misled."
    )
