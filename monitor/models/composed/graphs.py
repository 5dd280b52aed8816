"""A history as a graph of neighbouring words, compared with a prototype graph for each class."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from pydantic import model_validator

from monitor.arrays import Bools, Floats, Indices, Ints, as_rows
from monitor.compiled import compiled
from monitor.features.vocabulary import UNKNOWN, Vocabulary
from monitor.models.composed.components import Numbers, require
from monitor.models.composed.features.tokenized import TokenizedBatch
from monitor.models.composed.features.units import terms_of
from monitor.models.composed.reader import (
    Reader,
    Reading,
    as_evidence,
    join_evidence,
    split_evidence,
)

_SUMS = 5


class GraphSimilarities(Reader):
    """An edge is a pair of neighbouring words, and its weight is how often the user wrote it.

    Three columns for the controls' prototype, then three for that of the users at risk: shared edges over the
    smaller graph's edges, and the sum of min/max weight ratios over the larger and over the smaller graph's.
    """

    edges: Vocabulary
    prototypes: Numbers
    """Each edge's weight in the two prototypes, and 0 where one lacks it."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        require(self.prototypes.shape == (len(self.edges), 2), "a prototype lacks edges")
        require((self.prototypes >= 0).all(), "a weight is negative")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return ("",) * 6

    @property
    def cautions(self) -> tuple[str, ...]:
        return (
            "A user's state grows with their history: 8 bytes for each known pair of words that they have "
            f"written, up to {len(self.edges) * 8 / 1000:,.0f} kB.",
        )

    def read(self, evidence: Sequence[bytes], batch: TokenizedBatch) -> Reading:
        pairs = terms_of(batch, "pairs")
        known = self.edges.find(pairs.hashes)
        packed_sums, graphs = split_evidence(evidence, 2)
        sums = as_rows(packed_sums, _SUMS)
        so_far, informative = np.empty((len(batch.writings), _SUMS)), np.zeros(len(batch.writings), np.bool_)
        weights = np.zeros(len(self.edges), np.int32)
        for user, (start, end) in enumerate(pairwise(batch.bounds)):
            edges, counts = _unpack(graphs[user])
            weights[edges] = counts
            term_bounds, own = pairs.bounds[start : end + 1], slice(start, end)
            _grow(known, term_bounds, self.prototypes, weights, sums[user], so_far[own], informative[own])
            edges = (weights > 0).nonzero()[0]
            graphs[user] = np.array([edges, weights[edges]], np.int32).tobytes()
            weights[edges] = 0

        columns = []
        for side, size in enumerate(np.count_nonzero(self.prototypes, axis=0)):
            smaller, larger = (np.maximum(pick(so_far[:, 4], size), 1) for pick in (np.minimum, np.maximum))
            shared, ratios = so_far[:, side], so_far[:, 2 + side]
            columns += [shared / smaller, ratios / larger, ratios / smaller]
        return Reading(join_evidence(as_evidence(sums), graphs), np.column_stack(columns), informative)

    def term_weights(self, evidence: bytes) -> dict[str, float]:
        edges, _ = _unpack(split_evidence([evidence], 2)[1][0])
        only_at_risk = edges[self.prototypes[edges, 0] == 0]
        return {self.edges.spellings[edge]: float(self.prototypes[edge, 1]) for edge in only_at_risk}


def _unpack(graph: bytes) -> Indices:
    """A row of edges and a row of their weights."""
    return np.frombuffer(graph, np.int32).reshape(2, -1)


@compiled
def _grow(
    edges: Indices,
    bounds: Ints,
    prototypes: Floats,
    weights: Indices,
    sums: Floats,
    so_far: Floats,
    informative: Bools,
) -> None:
    """One user's writings. `sums` are the edges shared with each prototype, their ratios, and all edges."""
    for writing in range(len(bounds) - 1):
        for at in range(bounds[writing], bounds[writing + 1]):
            edge = edges[at]
            if edge == UNKNOWN:
                continue
            informative[writing] = True
            old = weights[edge]
            weights[edge] = old + 1
            sums[4] += old == 0
            for side in range(2):
                theirs = prototypes[edge, side]
                if theirs > 0:
                    sums[side] += old == 0
                    before = min(old, theirs) / max(old, theirs)
                    sums[2 + side] += min(old + 1, theirs) / max(old + 1, theirs) - before
        for column in range(_SUMS):
            so_far[writing, column] = sums[column]
