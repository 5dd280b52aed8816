"""A recipe from any river or scikit-learn classifier."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from pydantic.dataclasses import dataclass

from monitor.arrays import Ints
from monitor.errors import MonitorError
from monitor.features.tokenizer import full_texts
from monitor.models import pickled
from monitor.models.per_writing.estimator import EstimatorModel, is_river, predict, score_texts
from monitor.progress import Progress
from monitor.training.examples import FOLDS, Examples, Fitted
from monitor.training.per_writing.recipe import STRICT, PerWritingRecipe, with_words

_TRIAL_TEXTS = 50


@dataclass(frozen=True, config=STRICT)
class EstimatorRecipe(PerWritingRecipe):
    """Trains a classifier on single writings, each with its user's label, in one shuffled pass.

    The estimator is cloned, and never changed. One that takes no text is given TF-IDF features.

    >>> from river import feature_extraction, naive_bayes
    >>> recipe = EstimatorRecipe(feature_extraction.TFIDF() | naive_bayes.MultinomialNB(), rule="max")
    """

    estimator: Any

    def __call__(self, examples: Examples, seed: int, progress: Progress) -> Fitted:
        texts, labels = full_texts(examples.writings), examples.per_writing(examples.labels) == 1
        usable = with_words(texts)

        def fit(template: Any, rows: Ints) -> Any:
            order = np.random.default_rng(seed).permutation(rows[usable[rows]])
            return _fit(template, [texts[row] for row in order], labels[order].tolist())

        progress("Training", 0, FOLDS + 1)
        estimator = fit(self.estimator, np.arange(len(texts)))
        if is_river(estimator) and hasattr(estimator, "steps") and _grows_by_predicting(estimator):
            estimator = fit(_on_known_features(estimator), np.arange(len(texts)))
        in_batches = _batching_changes_nothing(estimator, [texts[row] for row in usable.nonzero()[0]])
        scores = np.empty(len(texts))
        for done, (others, held) in enumerate(examples.splits(seed), 1):
            progress("Training", done, FOLDS + 1)
            rows, without_them = examples.rows(held), fit(estimator, examples.rows(others))
            scores[rows] = score_texts(without_them, [texts[row] for row in rows], in_batches)
        model = partial(EstimatorModel, estimator=estimator, in_batches=in_batches)
        return self.calibrated(examples, scores, model)


def _fit(template: Any, texts: Sequence[str], labels: Sequence[bool]) -> Any:
    """Neither library declares what input an estimator takes, so each form is tried in turn."""
    errors = []
    for estimator in _reading_text(template):
        try:
            if is_river(estimator):
                _learn_each(estimator, texts, labels)
            else:
                estimator.fit(texts, labels)
            predict(estimator, ["a plain text"])
        except Exception as error:
            errors.append(f"{type(error).__name__}: {' '.join(str(error).split())[:120].rstrip('.')}")
        else:
            return estimator
    raise MonitorError(
        f"The recipe's estimator cannot classify texts ({errors[0]}) or their TF-IDF features ({errors[1]}). "
        "Give a classifier, or a pipeline from a text to a classifier."
    )


def _reading_text(template: Any) -> Iterator[Any]:
    """Fresh copies that take a string: as it is, behind TF-IDF, and for river behind `{"text": ...}`."""
    if is_river(template):
        from river.compose import FuncTransformer
        from river.feature_extraction import TFIDF

        from monitor.models.per_writing.river_steps import as_record

        yield template.clone()
        yield TFIDF() | template.clone()
        yield FuncTransformer(as_record) | template.clone()  # type: ignore[arg-type]
    else:
        from sklearn.base import clone
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.pipeline import make_pipeline

        yield clone(template, safe=False)
        yield make_pipeline(TfidfVectorizer(), clone(template, safe=False))


def _learn_each(estimator: Any, texts: Sequence[str], labels: Sequence[bool]) -> None:
    """Leaves out the odd text on which the estimator raises, as scoring does."""
    failed = 0
    for text, label in zip(texts, labels, strict=True):
        try:
            estimator.learn_one(text, label)
        except Exception:
            failed += 1
            if failed > len(texts) / 10:
                raise


def _grows_by_predicting(pipeline: Any) -> bool:
    before = len(pickled.dumps(pipeline))
    score_texts(pipeline, ["qzxv wvkq jxzq"], in_batches=False)
    return len(pickled.dumps(pipeline)) > before


def _on_known_features(pipeline: Any) -> Any:
    from river.compose import Pipeline

    from monitor.models.per_writing.river_steps import KnownFeatures

    first, *rest = pipeline.steps.values()
    return Pipeline(first, *(step for later in rest for step in (KnownFeatures(), later)))


def _batching_changes_nothing(estimator: Any, texts: Sequence[str]) -> bool:
    """Products of dense matrices round differently with the number of rows. river takes one text anyway."""
    trial = texts[:: len(texts) // _TRIAL_TEXTS + 1]
    return is_river(estimator) or np.array_equal(
        score_texts(estimator, trial, True), score_texts(estimator, trial, False), equal_nan=True
    )
