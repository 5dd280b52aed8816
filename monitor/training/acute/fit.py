"""Fitting the judge. A passage has the label, and it is learned which of its cues bears it out."""

import tomllib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from monitor.acute.judge import BUCKET_BITS, BUCKET_SHIFT, SCALE, Judge
from monitor.acute.terms import FILLER, FIRST_CUE, FIRST_INJURY, ROOM, classify, term_value, terms_at
from monitor.acute.words import END, Hashes, hash_table, hash_words
from monitor.training.acute.passages import Passage

# A term is learned from real posts only if this many use it.
FEWEST_POSTS = 20
_INJURIES = ("cut", "harm", "blade")
_INVERSE_PENALTY = 0.05
# Against 1 for a real passage, whose label is far less sure.
_WRITTEN_CRISIS_WEIGHT, _LOOK_ALIKE_WEIGHT = 25, 18
_ROUNDS = 3
# Most harmless cues teach nothing, so the fit starts with a sample and adds those that score above _HARD.
_FIRST_ONE_IN, _HARD = 8, -4
# Unsure passages teach that sadness is no statement, but not those that score as high as this.
_TOO_LIKELY = 0.5


def _class_table() -> Hashes:
    listed = tomllib.loads(Path(__file__).with_name("word_classes.toml").read_text(encoding="utf-8"))
    classes: dict[int, int] = {}
    for group, first in (("cues", FIRST_CUE), ("others", FILLER + 1)):
        for place, (name, words) in enumerate(listed[group].items()):
            number = FILLER if name == "filler" else place + (FIRST_INJURY if name in _INJURIES else first)
            for word in words.split():
                classes.setdefault(int(hash_words([word])[-2]), number)
    return hash_table(np.fromiter(classes, np.uint64), np.fromiter(classes.values(), np.uint32))


class Cues:
    """A row of terms for each cue in the passages."""

    def __init__(self, passages: list[Passage]) -> None:
        texts, *columns = zip(*passages, strict=True)
        self._table = _class_table()
        words, classes = classify(hash_words(texts), self._table)
        places = np.flatnonzero(classes >= FIRST_CUE)
        self._passage = np.searchsorted(np.flatnonzero(words == END), places) - 1
        self._crisis, self._voice, post, self._unsure = (
            np.array(column)[self._passage] for column in columns
        )
        room = np.empty(ROOM, np.uint64)
        rows = [room[: terms_at(words, classes, place, room)].copy() for place in places.tolist()]
        sizes = list(map(len, rows))
        row = np.repeat(np.arange(len(rows), dtype=np.int32), sizes)
        terms, term = np.unique(np.concatenate(rows), return_inverse=True)
        # The first row stands for all model-written posts.
        uses = csr_array((np.ones(len(term), np.bool_), (post[row] + 1, term)))
        common = np.bincount(uses[1:].indices, minlength=len(terms)) >= FEWEST_POSTS
        kept = common[term] | (self._voice != "")[row]
        row, buckets = row[kept], (terms >> BUCKET_SHIFT).astype(np.int32)[term[kept]]
        self._buckets = np.flatnonzero(np.bincount(buckets))
        values = np.array(list(map(term_value, sizes)))[row]
        self._terms = csr_array((values, (row, buckets)), (len(rows), 1 << BUCKET_BITS))[:, self._buckets]

    def fit(self, without: Sequence[str] = ()) -> Judge:
        """`without` names voices to leave out."""
        crisis, written, usable = self._crisis, self._voice != "", ~np.isin(self._voice, without)
        weight = np.where(written, np.where(crisis, _WRITTEN_CRISIS_WEIGHT, _LOOK_ALIKE_WEIGHT), 1)
        chosen = crisis | written | ((self._passage % _FIRST_ONE_IN == 0) & ~self._unsure)
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(
            C=_INVERSE_PENALTY,
            solver="liblinear",
            dual=True,
            tol=0.1,
            intercept_scaling=5,
            random_state=0,
            max_iter=300,
        )
        for _ in range(_ROUNDS):
            rows = np.flatnonzero(chosen & usable)
            scores = model.fit(self._terms[rows], crisis[rows], weight[rows]).decision_function(self._terms)
            chosen = np.where(crisis, scores == self._best(scores), chosen | (scores > _HARD))
            chosen &= ~self._unsure | (self._best(scores) < _TOO_LIKELY)
        weights = np.zeros(1 << BUCKET_BITS, np.int8)
        weights[self._buckets] = np.rint(model.coef_[0] * SCALE).clip(-127, 127)
        return Judge(self._table, weights, float(model.intercept_[0]))

    def _best(self, scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each cue, the highest score in its passage."""
        best = np.full(self._passage[-1] + 1, -np.inf)
        np.maximum.at(best, self._passage, scores)
        return best[self._passage]
