"""The trained part of the starter: a writing's log-odds for each concern, from its words and word pairs."""

from typing import NamedTuple

import numpy as np

from monitor.arrays import Flags, Floats, Indices, Ints, Parts, Singles
from monitor.compiled import compiled
from monitor.models.starter.phrases import CONCERNS

# What a term is to the words around it. A term that is UNREAD has no weight, and adds nothing to the length.
UNREAD, PAIR, WORD, SELF, OTHER, DENIAL, PAST, STOP, LAUGHTER = range(9)

_OTHERS_SHARE, _DENIED_SHARE, _JOKE_SHARE = 0.5, 0.4, 0.5
_DENIAL_WORDS, _PAST_WORDS = 3, 8
# The sum of weights is divided by this power of the length, so that a long text counts for more, but slowly.
_LENGTH_POWER = 0.45
# Added to each length, so that no text of two words can score high.
_PADDING = 16
SUBJECT = len(CONCERNS)
"""The column after the concerns'. It scores talk of suicide, self-harm or eating disorders, about anyone."""


class Scorer(NamedTuple):
    """Its arrays have a row for each term of the starter's vocabulary."""

    roles: Flags
    weights: Singles
    """A column for each of `CONCERNS`, and then `SUBJECT`, which earlier model files lack."""
    intercepts: Floats

    def scores(self, terms: Indices, bounds: Ints) -> tuple[Floats, Ints]:
        """A row of scores for each writing, and how many different terms were read in each."""
        return _scores(terms, bounds, *self)

    def to_parts(self) -> Parts:
        return {
            "roles": self.roles,
            "concern_weights": self.weights.astype(np.float16),
            "concern_intercepts": self.intercepts,
        }

    @classmethod
    def from_parts(cls, parts: Parts, terms: int) -> "Scorer":
        # Compiled loops check no bounds: `reshape` refuses an array of the wrong size.
        columns = SUBJECT + (parts["concern_intercepts"].size > SUBJECT)
        return cls(
            parts["roles"].astype(np.uint8).reshape(terms),
            parts["concern_weights"].astype(np.float32, order="C").reshape(terms, columns),
            parts["concern_intercepts"].astype(np.float64).reshape(columns),
        )


@compiled
def features(terms: Indices, bounds: Ints, roles: Flags) -> tuple[Singles, Indices, Ints]:
    """The values, terms and bounds of a sparse row for each writing.

    A term counts once however often it is written. It counts less where the sentence is about someone else,
    just after a denial, after "years ago" or "used to", and in a sentence that ends in laughter.
    """
    values, distinct = np.empty(len(terms), np.float32), np.empty(len(terms), np.int32)
    shares, row_bounds = np.zeros(len(roles), np.float32), np.zeros(len(bounds), np.int64)
    end = 0
    for writing in range(len(bounds) - 1):
        start, sentence, of_others, denied = end, end, False, 0
        for term in terms[bounds[writing] : bounds[writing + 1]]:
            role = roles[term]
            if role == UNREAD:
                continue
            if role == LAUGHTER:
                for at in range(sentence, end):
                    shares[distinct[at]] *= _JOKE_SHARE
            if role in (STOP, LAUGHTER):
                sentence, of_others, denied = end, False, 0
                continue
            of_others = role == OTHER or (of_others and role != SELF)
            denied -= role != PAIR
            distinct[end] = term
            end += shares[term] == 0
            share = _DENIED_SHARE if denied > 0 else _OTHERS_SHARE if of_others else 1.0
            shares[term] = max(shares[term], share)
            if role in (DENIAL, PAST):
                denied = max(denied, 1 + (_DENIAL_WORDS if role == DENIAL else _PAST_WORDS))
        scale = (end - start + _PADDING) ** -_LENGTH_POWER
        for at in range(start, end):
            values[at], shares[distinct[at]] = shares[distinct[at]] * scale, 0
        row_bounds[writing + 1] = end
    return values[:end], distinct[:end], row_bounds


@compiled
def _scores(
    terms: Indices, bounds: Ints, roles: Flags, weights: Singles, intercepts: Floats
) -> tuple[Floats, Ints]:
    values, distinct, row_bounds = features(terms, bounds, roles)
    scores = np.empty((len(bounds) - 1, len(intercepts)))
    for writing in range(len(scores)):
        for column in range(len(intercepts)):
            total = intercepts[column]
            for at in range(np.uint64(row_bounds[writing]), np.uint64(row_bounds[writing + 1])):
                total += values[at] * weights[np.uint32(distinct[at]), column]
            scores[writing, column] = total
    return scores, row_bounds[1:] - row_bounds[:-1]
