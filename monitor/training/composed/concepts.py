"""Concise Semantic Analysis (CSA) and Temporal Variation of Terms (TVT). papers/unsl.py has the sources."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from monitor.arrays import Floats
from monitor.models.composed.reader import Reader
from monitor.training.composed.samples import Sample


@dataclass(frozen=True)
class Concepts:
    """A history as the mean of its words' vectors, which say how typical a word is of each concept.

    A concept is a set of training documents. CSA has two: the controls' histories and the histories at risk.
    TVT adds `f` more: the first chunk of the histories at risk, their first two chunks, and so on.
    """

    f: int = 0

    def fit(self, sample: Sample) -> Reader:
        whole, at_risk = sample.documents("words"), sample.labels
        early = [sample.documents("words", chunks).counts[at_risk] for chunks in range(1, self.f + 1)]
        table = concept_table([whole.counts[~at_risk], whole.counts[at_risk], *early])
        return whole.reader(table, table[:, 1:].mean(axis=1) - table[:, 0], mean=True)


def concept_table(concepts: Sequence[csr_array]) -> Floats:
    """A row for each term and a column for each concept, from each concept's documents as counts of terms."""
    columns = []
    for documents in concepts:
        lengths = np.repeat(documents.sum(axis=1), np.diff(documents.indptr))
        weights = np.bincount(documents.indices, np.log2(1 + documents.data / lengths), documents.shape[1])
        columns.append(weights / (weights.sum() or 1))
    table = np.column_stack(columns)
    totals = table.sum(axis=1, keepdims=True)
    return np.asarray(table / np.where(totals > 0, totals, 1))
