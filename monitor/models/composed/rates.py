"""Ratios of a history's totals: the use of word lists, and statistics of writing and posting."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from monitor.arrays import Floats, Ints, as_rows
from monitor.compiled import compiled
from monitor.models.composed.components import require
from monitor.models.composed.features import statistics
from monitor.models.composed.features.lexicon import Lexicon
from monitor.models.composed.features.tokenized import TokenizedBatch
from monitor.models.composed.reader import Reader, Reading, as_evidence

Entries = tuple[tuple[str, tuple[str, ...]], ...]


class CategoryRates(Reader):
    """Each category's share of the words so far. Its square root is taken, which evens out the noise."""

    categories: Entries = Field(min_length=1)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.categories)

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        require(len(set(self.names)) == len(self.names), "two categories share a name")
        return self

    @cached_property
    def _lexicon(self) -> Lexicon:
        return _shared_lexicon(self.categories)

    def read(self, evidence: Sequence[bytes], batch: TokenizedBatch) -> Reading:
        counts = batch.cached(self._lexicon)
        totals = as_rows(evidence, len(self.categories) + 1)
        so_far = running_totals(
            np.column_stack([counts, batch.per_writing(batch.is_word)]), batch.bounds, 0, totals
        )
        rates = so_far[:, :-1] / np.maximum(so_far[:, -1:], 1)
        return Reading(as_evidence(totals), np.sqrt(rates), np.asarray(counts.any(axis=1)))


class Ratios(Reader):
    """Statistics, as log(1 + ratio). They move with any text, so by themselves they are no evidence."""

    ratios: tuple[str, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _are_known(self) -> Self:
        require(set(self.ratios) <= statistics.RATIOS.keys(), f"the ratios are {list(statistics.RATIOS)}")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return self.ratios

    def read(self, evidence: Sequence[bytes], batch: TokenizedBatch) -> Reading:
        measures = batch.cached(statistics.measure)
        totals = as_rows(evidence, measures.shape[1])
        so_far = running_totals(measures, batch.bounds, statistics.EXTREMES, totals)
        values = np.log1p(statistics.ratios(so_far, self.ratios))
        return Reading(as_evidence(totals), values, np.zeros(len(values), np.bool_))


@lru_cache(8)
def _shared_lexicon(categories: Entries) -> Lexicon:
    """A batch caches its counts by lexicon, so every fold's reader is given the same one."""
    return Lexicon(dict(categories))


@compiled
def running_totals(rows: Floats, bounds: Ints, extremes: int, totals: Floats) -> Floats:
    """Each user's running sums, and in the last `extremes` columns maxima. Updates `totals`."""
    so_far = np.empty(rows.shape)
    for user in range(len(bounds) - 1):
        for row in range(bounds[user], bounds[user + 1]):
            for column in range(rows.shape[1]):
                old, new = totals[user, column], rows[row, column]
                total = old + new if column < rows.shape[1] - extremes else max(old, new)
                totals[user, column] = so_far[row, column] = total
    return so_far
