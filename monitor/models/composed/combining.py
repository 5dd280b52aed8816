"""Readers that are built from others: features side by side, a classifier on them, and a mean of scores."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from monitor.features.batches import Batch
from monitor.messages import Writing
from monitor.models.composed.components import Numbers, require
from monitor.models.composed.features.tokenized import TokenizedBatch
from monitor.models.composed.heads import Head, row_sums
from monitor.models.composed.reader import Reader, Reading, contrast, join_evidence, split_evidence
from monitor.odds import log_odds, probability


class Joined(Reader):
    """The members' columns, side by side."""

    members: tuple[Reader, ...] = Field(min_length=1)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for member in self.members for name in member.names)

    @property
    def cautions(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(line for member in self.members for line in member.cautions))

    def read(self, evidence: Sequence[bytes], batch: TokenizedBatch) -> Reading:
        sections = split_evidence(evidence, len(self.members))
        readings = [member.read(own, batch) for member, own in zip(self.members, sections, strict=True)]
        after, values, informative = zip(*readings, strict=True)
        return Reading(join_evidence(*after), np.hstack(values), np.logical_or.reduce(informative))

    def term_weights(self, evidence: bytes) -> dict[str, float]:
        weights: Counter[str] = Counter()
        for member, (own,) in zip(self.members, split_evidence([evidence], len(self.members)), strict=True):
            weights.update(member.term_weights(own))
        return dict(weights)


class Averaged(Joined):
    """One column: the log-odds of the mean of the members' probabilities."""

    @property
    def names(self) -> tuple[str, ...]:
        return ("",)

    def read(self, evidence: Sequence[bytes], batch: TokenizedBatch) -> Reading:
        reading = super().read(evidence, batch)
        mean = row_sums(probability(reading.values)) / reading.values.shape[1]
        return reading._replace(values=log_odds(np.clip(mean, 1e-9, 1 - 1e-9))[:, None])


class Classified(Reader):
    """One column: a classifier's log-odds on another reader's values."""

    features: Reader
    head: Head
    usual: Numbers
    """The features of a typical control."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        require(self.usual.shape == (self.head.width,) == (len(self.features.names),), "columns are missing")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return ("",)

    @property
    def cautions(self) -> tuple[str, ...]:
        return self.features.cautions + self.head.cautions

    @cached_property
    def _empty_writing(self) -> TokenizedBatch:
        return TokenizedBatch(Batch([Writing(user="anyone", text="")], np.array([0, 1])))

    def read(self, evidence: Sequence[bytes], batch: TokenizedBatch) -> Reading:
        reading = self.features.read(evidence, batch)
        return reading._replace(values=self.head.log_odds(reading.values)[:, None])

    def term_weights(self, evidence: bytes) -> dict[str, float]:
        """The features' own terms, and how far each named column lifts the score above a control's."""
        weights, names = self.features.term_weights(evidence), self.features.names
        named = [column for column, name in enumerate(names) if name]
        if named:
            rows = np.repeat(
                self.features.read([evidence], self._empty_writing).values, len(named) + 1, axis=0
            )
            excess = rows[0, named] - self.usual[named]
            rows[np.arange(len(named)), named] = self.usual[named]
            *without, score = self.head.log_odds(rows).tolist()
            for column, lower, above in zip(named, without, excess, strict=True):
                weights[contrast(names[column], above)] = score - lower
        return weights
