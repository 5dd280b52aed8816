"""Scores that add up a fixed vector for each term written: bags of words, concept spaces and SS3."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from monitor.arrays import Bools, Flags, Floats, Indices, Ints, as_rows
from monitor.compiled import compiled
from monitor.features.vocabulary import UNKNOWN, Vocabulary
from monitor.models.composed.components import Numbers, require
from monitor.models.composed.features.tokenized import TokenizedBatch
from monitor.models.composed.features.units import Unit, terms_of
from monitor.models.composed.reader import (
    Reader,
    Reading,
    as_evidence,
    join_evidence,
    split_evidence,
)

# Where sums alone would do, evidence also notes which of this many terms were written, to name them later.
_TERMS_NOTED = 2048


class TermSums(Reader):
    unit: Unit
    vocabulary: Vocabulary
    """The terms that lean most towards risk come first."""
    leanings: Numbers
    """How strongly each term points to risk. It serves only to explain an alert."""
    table: Numbers
    """A row for each term."""
    once: bool = False
    """Whether a term counts only the first time that a user writes it."""
    mean: bool = False
    """Whether the sums are divided by the terms counted."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        require(self.table.ndim == 2 and self.table.shape[1], "the table has no columns")
        require(self.leanings.shape == self.table.shape[:1] == (len(self.vocabulary),), "rows are missing")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return ("",) * int(self.table.shape[1])

    def read(self, evidence: Sequence[bytes], batch: TokenizedBatch) -> Reading:
        return self.add(evidence, batch, restart=False)

    def add(self, evidence: Sequence[bytes], batch: TokenizedBatch, restart: bool) -> Reading:
        """With `restart`, each writing's row holds its own sums."""
        terms = terms_of(batch, self.unit)
        sums, seen = self.unpack(evidence)
        known = self.vocabulary.find(terms.hashes)
        has_content, once, mean = self.vocabulary.has_content, self.once, self.mean
        values, informative = _add(
            known, terms.bounds, batch.bounds, self.table, has_content, once, mean, restart, sums, seen
        )
        return Reading(join_evidence(as_evidence(sums), as_evidence(seen)), values, informative)

    def unpack(self, evidence: Sequence[bytes]) -> tuple[Floats, Flags]:
        """For each user, a row of sums that ends in the count of terms, and a bit for each term noted."""
        packed_sums, packed_seen = split_evidence(evidence, 2)
        noted = len(self.vocabulary) if self.once else min(len(self.vocabulary), _TERMS_NOTED)
        return as_rows(packed_sums, self.table.shape[1] + 1), as_rows(packed_seen, noted // 8 + 1, np.uint8)

    def term_weights(self, evidence: bytes) -> dict[str, float]:
        seen = np.frombuffer(split_evidence([evidence], 2)[1][0], np.uint8)
        terms = np.unpackbits(seen, bitorder="little").nonzero()[0]
        terms = terms[self.vocabulary.has_content[terms] & (self.leanings[terms] > 0)]
        return {self.vocabulary.spellings[term]: float(self.leanings[term]) for term in terms.tolist()}


@compiled
def _add(
    terms: Indices,
    term_bounds: Ints,
    bounds: Ints,
    table: Floats,
    has_content: Bools,
    once: bool,
    mean: bool,
    restart: bool,
    sums: Floats,
    seen: Flags,
) -> tuple[Floats, Bools]:
    """Updates `sums`, whose last column counts the terms, and `seen`, which has a bit for each."""
    width = table.shape[1]
    values, informative = np.empty((bounds[-1], width)), np.zeros(bounds[-1], np.bool_)
    for user in range(len(bounds) - 1):
        own, bits = sums[user], seen[user]
        for writing in range(bounds[user], bounds[user + 1]):
            if restart:
                own[:] = 0
            for at in range(term_bounds[writing], term_bounds[writing + 1]):
                term = terms[at]
                if term == UNKNOWN:
                    continue
                informative[writing] |= has_content[term]
                if term >> 3 < len(bits):
                    if once and bits[term >> 3] >> (term & 7) & 1:
                        continue
                    bits[term >> 3] |= 1 << (term & 7)
                for column in range(width):
                    own[column] += table[term, column]
                own[width] += 1
            divisor = max(own[width], 1.0) if mean else 1.0
            for column in range(width):
                values[writing, column] = own[column] / divisor
    return values, informative
