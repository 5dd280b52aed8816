"""The model that every recipe from a paper trains: a tree of readers, a calibration and a stopping rule."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from monitor.arrays import Bools, Floats, Ints, Parts, as_rows
from monitor.features.batches import Batch, batches
from monitor.features.terms import FEATURE_SPACE
from monitor.messages import WeightyTerm
from monitor.models import archive
from monitor.models.base import Accumulated, Model
from monitor.models.calibration import STAGES, Calibration
from monitor.models.composed import components, heads
from monitor.models.composed.combining import Averaged, Classified, Joined
from monitor.models.composed.components import Component, Numbers, require
from monitor.models.composed.features.tokenized import BLOCK_WRITINGS, TokenizedBatch
from monitor.models.composed.graphs import GraphSimilarities
from monitor.models.composed.paragraphs import MeanParagraphVector
from monitor.models.composed.post_labels import LabelSequence
from monitor.models.composed.rates import CategoryRates, Ratios
from monitor.models.composed.reader import (
    Reader,
    Reading,
    as_evidence,
    join_evidence,
    split_evidence,
)
from monitor.models.composed.recurrent import HiddenState
from monitor.models.composed.stopping_rules import RULES, PaperPolicy, Rule
from monitor.models.composed.term_sums import TermSums
from monitor.models.composed.term_trees import TreesOnTerms
from monitor.odds import probability
from monitor.policies.base import DecisionProtocol, Policy

# A model file's calibration has this many slopes for each stage. All apply to the same mean score.
_SLOPES = 3
# The only classes that a model file can name.
_COMPONENTS = (
    *(TermSums, CategoryRates, Ratios, LabelSequence, GraphSimilarities, Joined, Averaged, Classified),
    *(HiddenState, MeanParagraphVector, TreesOnTerms),
    *(heads.Linear, heads.Gaussians, heads.Trees, heads.Vote, heads.Nearest),
    *RULES,
)


class ComposedModel(Component, Model):
    """A reader gives scores after each writing. Their calibrated mean is the risk."""

    kind: ClassVar[str] = "composed"

    reader: Reader
    voters: int = Field(gt=0)
    """How many of the reader's columns, from the first, are scores that the risk follows."""
    rule: Rule
    """The paper's stopping rule, which is `--policy paper`."""
    horizon: int = Field(gt=0, lt=2**32)
    """The median length of training's histories, by which a live feed's k is mapped to a chunk."""
    calibration: Numbers
    maturity: float = Field(gt=1)
    prior: float = Field(gt=-25, lt=25)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        require(max(self.voters, self.rule.columns) <= len(self.reader.names), "scores are missing")
        require(self.calibration.shape == (STAGES, _SLOPES + 1), "the calibration has the wrong shape")
        return self

    @cached_property
    def space(self) -> str:
        """Evidence holds sums of this model's own tables, so no other model can read it."""
        return f"{FEATURE_SPACE}/composed-{archive.fingerprint(b'', self.to_parts())}"

    @property
    def cautions(self) -> tuple[str, ...]:
        return self.reader.cautions

    def accumulate(self, evidence: Sequence[bytes], batch: Batch) -> Accumulated:
        inner, packed = split_evidence(evidence, 2)
        inner, signals, informative = self._read(inner, batch)
        # For each user, the informative writings so far and how far the log-odds stand from the prior.
        previous = as_rows(packed, 2)
        firsts, lasts, sizes = batch.bounds[:-1], batch.bounds[1:] - 1, np.diff(batch.bounds)
        counts = running_counts(informative, batch.bounds) + np.repeat(previous[:, 0], sizes)
        calibration = Calibration(self.calibration, self.maturity, self.prior)
        log_odds = calibration.log_odds(as_readings(signals[:, : self.voters], counts))

        above_prior = log_odds - self.prior
        before = np.roll(above_prior, 1)
        before[firsts] = previous[:, 1]
        after = join_evidence(inner, as_evidence(np.column_stack([counts[lasts], above_prior[lasts]])))
        return Accumulated(
            after, probability(log_odds), informative, (above_prior - before) * informative, signals
        )

    def _read(self, evidence: list[bytes], batch: Batch) -> Reading:
        """A block of writings at a time, since tokens and features take many times the memory of the text."""
        blocks = list(batches(batch.writings, BLOCK_WRITINGS))
        if len(blocks) <= 1:
            return self.reader.read(evidence, TokenizedBatch(batch))
        evidence, values, informative = list(evidence), [], []
        end = 0
        for writings in blocks:
            start, end = end, end + len(writings)
            first, last = batch.bounds.searchsorted(start, "right") - 1, batch.bounds.searchsorted(end)
            bounds = batch.bounds[first : last + 1].clip(start, end) - start
            reading = self.reader.read(evidence[first:last], TokenizedBatch(Batch(writings, bounds)))
            evidence[first:last] = reading.evidence
            values.append(reading.values)
            informative.append(reading.informative)
        return Reading(evidence, np.concatenate(values), np.concatenate(informative))

    def weightiest_terms(self, evidence: bytes, most: int) -> list[WeightyTerm]:
        weights = self.reader.term_weights(split_evidence([evidence], 2)[0][0]) if evidence else {}
        ranked = sorted(weights.items(), key=lambda entry: -entry[1])[:most]
        return [WeightyTerm(term=term, weight=weight) for term, weight in ranked if weight > 0]

    def paper_policy(self, protocol: DecisionProtocol) -> Policy:
        return PaperPolicy(self.rule, self.horizon)

    def to_parts(self) -> Parts:
        return components.to_parts(self)

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        model = components.from_parts(parts, (cls, *_COMPONENTS))
        if not isinstance(model, cls):
            raise TypeError("the outline is not that of a model")
        return model


def running_counts(flags: Bools, bounds: Ints) -> Ints:
    """How many flags are set among each user's rows so far."""
    total = np.concatenate([[0], flags.cumsum()])
    return np.asarray(total[1:] - np.repeat(total[bounds[:-1]], np.diff(bounds)))


def as_readings(scores: Floats, informative_writings: Floats | Ints) -> Floats:
    """The calibration's input: the mean of the scores, then the count of informative writings.

    Naive Bayes' log-odds run into the thousands, so each score is first put on a log scale.
    """
    mean = heads.row_sums(np.arcsinh(np.ascontiguousarray(scores))) / scores.shape[1]
    return np.column_stack([*[mean] * _SLOPES, informative_writings])
