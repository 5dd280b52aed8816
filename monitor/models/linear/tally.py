"""The default model's evidence on a user, called a tally: fading counts of the terms that they wrote.

A tally holds terms and not scores, so a retrained model can still read it. It is stored as a run of
(key, count) entries. The first entry is no term: it counts the informative writings.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats, Indices, Ints, Singles, Words
from monitor.compiled import compiled
from monitor.features.vocabulary import UNKNOWN, Vocabulary, find_keys
from monitor.models.linear.count_table import (
    CELLS,
    VIEWS,
    as_bits,
    count,
    feature,
    from_bits,
    load,
    new_table,
    read,
    store,
)

ENTRY_SIZE = 8
MOST_ENTRIES = 1 + CELLS
# A reading is the views' scores, then the faded count of informative writings.
WRITINGS = VIEWS

Tables = tuple[Ints, Words, Bools, Singles, Singles, Floats, float]
"""A `Tallier` as compiled code takes it."""


class Tallies(NamedTuple):
    """Several users' tallies end to end: the i-th owns entries `bounds[i]:bounds[i + 1]`."""

    entries: Words
    """Each entry's key, then the bits of its count."""
    bounds: Ints

    @classmethod
    def unpack(cls, evidence: Sequence[bytes]) -> "Tallies":
        bounds = np.array([0, *accumulate(map(len, evidence))]) // ENTRY_SIZE
        return cls(np.frombuffer(b"".join(evidence), "<u4"), bounds)

    @classmethod
    def empty(cls, users: int) -> "Tallies":
        return cls.unpack([b""] * users)

    @property
    def keys(self) -> Words:
        return self.entries[::2]

    @property
    def counts(self) -> Singles:
        return self.entries[1::2].view("<f4")

    def pack(self) -> list[bytes]:
        data = self.entries.tobytes()
        return [data[start:end] for start, end in pairwise((self.bounds * ENTRY_SIZE).tolist())]


class Tallied(NamedTuple):
    """The tallies after some writings, and a row for each of those writings."""

    tallies: Tallies
    readings: Floats
    """Each view's score of the tally after the writing, and then the count of informative writings."""
    alone: Floats
    """The views' scores for each writing by itself."""
    informative: Bools


class Tallier(NamedTuple):
    """Adds writings to tallies, and scores the result with several logistic regressions, the views."""

    vocabulary: Vocabulary
    scales: Singles
    """How much each term matters, whichever way it points. A term of scale zero is as good as unknown."""
    weights: Singles
    """A row for each term, and a column for each view."""
    intercepts: Floats
    fade: float
    """The share of every count that outlasts one more informative writing."""

    @property
    def tables(self) -> Tables:
        words, fade = self.vocabulary, self.fade
        return words.lookup, words.keys, words.has_content, self.scales, self.weights, self.intercepts, fade

    def add(self, tallies: Tallies, terms: Indices, term_bounds: Ints, starts: Ints, ends: Ints) -> Tallied:
        """Add writings `starts[i]:ends[i]` to the i-th tally."""
        entries, bounds, readings, alone, informative = add_terms(
            *tallies, terms, term_bounds, starts, ends, self.tables
        )
        return Tallied(Tallies(entries, bounds), readings, alone, informative)

    def features(self, tallies: Tallies, user: int) -> tuple[Indices, Floats]:
        """One user's tally as the regressions see it: terms, by vocabulary index, and their values."""
        terms, values = _features(*tallies, user, self.vocabulary.lookup, self.scales)
        values /= math.sqrt(values.dot(values)) or 1
        return terms, values


@compiled
def _features(
    entries: Words, bounds: Ints, user: int, lookup: Ints, scales: Singles
) -> tuple[Indices, Floats]:
    own = entries[2 * bounds[user] + 2 : 2 * bounds[user + 1]]
    terms = find_keys(lookup, own[::2])
    values, known = np.empty(len(terms)), 0
    for at in range(len(terms)):
        if terms[at] != UNKNOWN:
            terms[known], values[known] = terms[at], feature(from_bits(own[2 * at + 1]), scales[terms[at]])
            known += 1
    return terms[:known], values[:known]


@compiled
def _score_alone(
    terms: Indices, has_content: Bools, scales: Singles, weights: Singles
) -> tuple[bool, tuple[float, float, float]]:
    """Whether a writing has a known word, and each view's product with it. Repeats count in full."""
    first = second = third = square = 0.0
    informative = False
    for term in terms:
        if term >= 0 and scales[term] > 0:
            informative |= has_content[term]
            first += scales[term] * weights[term, 0]
            second += scales[term] * weights[term, 1]
            third += scales[term] * weights[term, 2]
            square += scales[term] * scales[term]
    length = np.sqrt(square) if square > 0 else 1.0
    return informative, (first / length, second / length, third / length)


@compiled
def add_terms(
    old: Words, old_bounds: Ints, terms: Indices, term_bounds: Ints, starts: Ints, ends: Ints, tables: Tables
) -> tuple[Words, Ints, Floats, Floats, Bools]:
    """`Tallier.add` for compiled callers."""
    lookup, term_keys, has_content, scales, weights, intercepts, fade = tables
    room = rows = 0
    for user in range(len(starts)):
        added = term_bounds[ends[user]] - term_bounds[starts[user]]
        room += min(MOST_ENTRIES, 1 + old_bounds[user + 1] - old_bounds[user] + added)
        rows += ends[user] - starts[user]
    new, new_bounds = np.empty(2 * (room + 1), np.uint32), np.zeros(len(old_bounds), np.int64)
    readings, alone = np.empty((rows, VIEWS + 1)), np.zeros((rows, VIEWS))
    informative = np.zeros(rows, np.bool_)

    keys, counts, table = new_table()
    products = 0.0, 0.0, 0.0
    done = stored = 0
    for user in range(len(starts)):
        tally = old[2 * old_bounds[user] : 2 * old_bounds[user + 1]]
        writings = from_bits(tally[1] if len(tally) else 0)
        load(keys, counts, table, tally[2:], find_keys(lookup, tally[2::2]), scales, weights)
        for writing in range(starts[user], ends[user]):
            own = terms[term_bounds[writing] : term_bounds[writing + 1]]
            informative[done], scores = _score_alone(own, has_content, scales, weights)
            if informative[done]:
                for view in range(VIEWS):
                    alone[done, view] = scores[view] + intercepts[view]
                writings = writings * np.float32(fade) + np.float32(1)
                count(keys, counts, table, own, term_keys, scales, weights, np.float32(fade))
            if informative[done] or writing == starts[user]:
                products = read(counts, table)
            for view in range(VIEWS):
                readings[done, view] = products[view] + intercepts[view]
            readings[done, WRITINGS] = writings
            done += 1
        if writings > 0:
            new[2 * stored], new[2 * stored + 1] = 0, as_bits(writings)
            stored += 1 + store(keys, counts, new[2 * (stored + 1) :])
        new_bounds[user + 1] = stored
    return new[: 2 * stored], new_bounds, readings, alone, informative
