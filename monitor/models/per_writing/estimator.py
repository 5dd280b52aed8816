"""A river or scikit-learn classifier of texts, as a model."""

from collections.abc import Hashable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from monitor.arrays import Floats
from monitor.features.tokenizer import full_text, full_texts
from monitor.messages import Writing
from monitor.models.learner import Learner
from monitor.models.per_writing.model import (
    MOST_SCORE,
    PerWritingModel,
    as_scores,
    says_something,
    warn_unscored,
)


@dataclass(frozen=True)
class EstimatorModel(PerWritingModel):
    estimator: Any
    """Fitted. It takes a writing's title and text as one string, and its classes are False and True."""
    in_batches: bool = False
    """Whether it may be given many texts at once, since training found that this changes no score."""

    @property
    def space(self) -> str:
        """Scores of different classifiers are on different scales, and must not be pooled together."""
        steps = getattr(self.estimator, "named_steps", None) or getattr(self.estimator, "steps", None)
        return f"pooled-1/{'|'.join(steps) if isinstance(steps, Mapping) else type(self.estimator).__name__}"

    @property
    def cautions(self) -> tuple[str, ...]:
        return (
            "The file holds code, so it opens only with --trust-code. It also holds all that the estimator "
            "kept of the training texts, such as rare words and names. Guard it as you guard the corpus.",
        )

    def scores(self, writings: Sequence[Writing]) -> Floats:
        return score_texts(self.estimator, full_texts(writings), self.in_batches)

    def learner(self) -> Learner | None:
        return RiverLearner(self) if is_river(self.estimator) else None


class RiverLearner(Learner):
    """Goes on calling `learn_one`, on a copy of the estimator."""

    def __init__(self, base: EstimatorModel) -> None:
        self._base = base

    def learn_one(self, user: Hashable, features: Writing, at_risk: bool) -> None:
        if says_something(text := full_text(features)):
            self._model.estimator.learn_one(text, at_risk)

    def model(self, reference: Sequence[bytes] | None = None) -> EstimatorModel:
        return self._model

    @cached_property
    def _model(self) -> EstimatorModel:
        return replace(self._base, estimator=deepcopy(self._base.estimator))


def is_river(estimator: Any) -> bool:
    return hasattr(estimator, "learn_one")


def score_texts(estimator: Any, texts: Sequence[str], in_batches: bool) -> Floats:
    """NaN for a text with no words, and for one on which the estimator raises."""
    rows = [row for row, text in enumerate(texts) if says_something(text)]
    scores = np.full(len(texts), np.nan)
    if rows:
        scores[rows] = _guarded(estimator, [texts[row] for row in rows], in_batches)
    return scores


def predict(estimator: Any, texts: Sequence[str]) -> Floats:
    """Log-odds, or the nearest thing to them that the estimator offers."""
    if is_river(estimator):
        return as_scores(np.array([_probability(estimator, text) for text in texts], float))
    if hasattr(estimator, "predict_proba"):
        return as_scores(np.asarray(estimator.predict_proba(texts), float)[:, 1])
    return np.asarray(estimator.decision_function(texts), float).clip(-MOST_SCORE, MOST_SCORE)


def _probability(estimator: Any, text: str) -> float:
    try:
        return float(estimator.predict_proba_one(text).get(True, 0))
    except NotImplementedError:
        return float(estimator.predict_one(text))


def _guarded(estimator: Any, texts: Sequence[str], in_batches: bool) -> Floats:
    """An error must not reach the service, which would meet the same writing again after every restart."""
    if in_batches or len(texts) == 1:
        try:
            return predict(estimator, texts)
        except Exception as error:
            if len(texts) == 1:
                # The error's message may quote the text.
                warn_unscored(f"The estimator raised {type(error).__name__} on a writing")
                return np.array([np.nan])
    halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
    return np.concatenate([_guarded(estimator, half, in_batches) for half in halves])
