"""Decision trees that ask whether a user has written a term."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from monitor.arrays import Flags, Floats, Indices, Ints
from monitor.compiled import compiled
from monitor.features.vocabulary import UNKNOWN
from monitor.models.composed.components import require
from monitor.models.composed.features.tokenized import TokenizedBatch
from monitor.models.composed.features.units import terms_of
from monitor.models.composed.heads import LEAF, Trees, share_to_log_odds
from monitor.models.composed.reader import Reader, Reading
from monitor.models.composed.term_sums import TermSums


class TreesOnTerms(Reader):
    """One column of log-odds. `Classified` would do the same, but with thousands of columns a writing."""

    terms: TermSums
    """Notes which terms a user has written. Its sums are not used."""
    trees: Trees

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        require(self.terms.once and self.trees.width == len(self.terms.vocabulary), "a term is missing")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return ("",)

    def read(self, evidence: Sequence[bytes], batch: TokenizedBatch) -> Reading:
        terms, trees = terms_of(batch, self.terms.unit), self.trees
        known = self.terms.vocabulary.find(terms.hashes)
        _, written = self.terms.unpack(evidence)
        nodes = trees.roots, trees.tested, trees.values, trees.above
        shares = _follow(known, terms.bounds, batch.bounds, written, *nodes)
        return self.terms.read(evidence, batch)._replace(values=share_to_log_odds(shares)[:, None])

    def term_weights(self, evidence: bytes) -> dict[str, float]:
        return self.terms.term_weights(evidence)


@compiled
def _follow(
    terms: Indices,
    term_bounds: Ints,
    bounds: Ints,
    written: Flags,
    roots: Ints,
    tested: Ints,
    values: Floats,
    above: Ints,
) -> Floats:
    """`written` has a bit for each user and term. A walk reads only the bits that it meets."""
    shares = np.zeros(bounds[-1])
    for user in range(len(bounds) - 1):
        bits = written[user]
        for writing in range(bounds[user], bounds[user + 1]):
            for term in terms[term_bounds[writing] : term_bounds[writing + 1]]:
                if term != UNKNOWN:
                    bits[term >> 3] |= 1 << (term & 7)
            for node in roots:
                while tested[node] != LEAF:
                    has_term = bits[tested[node] >> 3] >> (tested[node] & 7) & 1
                    node = above[node] if has_term else node + 1
                shares[writing] += values[node]
    return shares / len(roots)
