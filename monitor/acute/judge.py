"""A logistic regression that scores the words around each cue. `monitor.training.acute` fits it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.acute.terms import FIRST_CUE, FIRST_INJURY, ROOM, classify, term_value, terms_at
from monitor.acute.words import END, Hashes, hash_words
from monitor.compiled import compiled

BUILT_IN = Path(__file__).with_name("judge.npz")
# In log-odds. Above the first, a writing is heard with no phrase. Below the second, a phrase is doubted.
LIKELY, UNLIKELY = 0.9, -3.0
# One word from each class of cues that is said of suicide and of self-harm alike.
_OF_EITHER_CONCERN = "myself last tonight anymore safe hospital"

BUCKET_BITS = 20
BUCKET_SHIFT = np.uint64(64 - BUCKET_BITS)
# Weights are whole numbers, and this many make one unit of log-odds.
SCALE = 64


@dataclass(frozen=True)
class Judge:
    classes: Hashes
    """A hash table of each word's class."""
    weights: NDArray[np.int8]
    """By the bucket of a term's hash."""
    bias: float

    @classmethod
    def load(cls) -> "Judge":
        with np.load(BUILT_IN) as stored:
            return cls(stored["classes"], stored["weights"], float(stored["bias"]))

    def save(self, path: Path) -> None:
        np.savez_compressed(path, classes=self.classes, weights=self.weights, bias=self.bias)

    @property
    def cues(self) -> Hashes:
        return self.classes[self.classes[:, 1] >= FIRST_CUE, 0]

    def likely(self, hashes: Hashes, texts: int) -> list[int]:
        """The positions of the texts that score above `LIKELY`."""
        return _above(LIKELY, hashes, texts, self.classes, self.weights, self.bias, self._neutral)

    def score(self, hashes: Hashes, texts: int) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Of each text: the log-odds at its most telling cue, and whether its concern is self-harm.

        The concern is that of the most telling cue that has one.
        """
        return _score(hashes, texts, self.classes, self.weights, self.bias, self._neutral)

    @cached_property
    def _neutral(self) -> Hashes:
        return classify(hash_words([_OF_EITHER_CONCERN]), self.classes)[1]


@compiled
def _score(
    hashes: Hashes, texts: int, table: Hashes, weights: NDArray[np.int8], bias: float, neutral: Hashes
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    words, classes = classify(hashes, table)
    scores, injuries = np.full(texts, -np.inf), np.zeros(texts, np.bool_)
    concern_scores = scores.copy()
    terms = np.empty(ROOM, np.uint64)
    text = -1
    for place in range(len(words)):
        text += int(words[place] == END)
        if classes[place] >= FIRST_CUE:
            total, count = 0, terms_at(words, classes, place, terms)
            for index in range(count):
                total += weights[terms[index] >> BUCKET_SHIFT]
            score = bias + total / SCALE * term_value(count)
            scores[text] = max(scores[text], score)
            if score > concern_scores[text] and classes[place] not in neutral:
                concern_scores[text], injuries[text] = score, classes[place] >= FIRST_INJURY
    return scores, injuries


@compiled
def _above(
    floor: float,
    hashes: Hashes,
    texts: int,
    table: Hashes,
    weights: NDArray[np.int8],
    bias: float,
    neutral: Hashes,
) -> list[int]:
    scores, _ = _score(hashes, texts, table, weights, bias, neutral)
    return [text for text in range(texts) if scores[text] > floor]
