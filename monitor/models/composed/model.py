"""A reader's scores, a calibration of them, and a stopping rule."""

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
from monitor.models.composed import heads, pieces
from monitor.models.composed.combining import Averaged, Classified, Joined
from monitor.models.composed.features.page import PAGE_WRITINGS, Page
from monitor.models.composed.graphs import GraphSimilarities
from monitor.models.composed.pieces import Numbers, Piece, require
from monitor.models.composed.post_labels import LabelSequence
from monitor.models.composed.rates import CategoryRates, Ratios
from monitor.models.composed.reader import (
    Reader,
    Reading,
    as_evidence,
    join_evidence,
    split_evidence,
)
from monitor.models.composed.stopping_rules import RULES, PaperPolicy, Rule
from monitor.models.composed.term_sums import TermSums
from monitor.models.linear.count_table import VIEWS
from monitor.models.linear.tally import WRITINGS
from monitor.odds import probability
from monitor.policies.base import DecisionProtocol, Policy

# A file only chooses among these.
_PIECES = (
    *(TermSums, CategoryRates, Ratios, LabelSequence, GraphSimilarities, Joined, Averaged, Classified),
    *(heads.Linear, heads.Gaussians, heads.Trees, heads.Vote, heads.Nearest),
    *RULES,
)


class ComposedModel(Piece, Model):
    kind: ClassVar[str] = "composed"

    reader: Reader
    voters: int = Field(gt=0)
    """How many of the reader's columns, from the first, are scores that the risk follows."""
    rule: Rule
    horizon: int = Field(gt=0, lt=2**32)
    """The median length of training's histories, by which a live feed's k is mapped to a chunk."""
    calibration: Numbers
    maturity: float = Field(gt=1)
    prior: float = Field(gt=-25, lt=25)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        require(max(self.voters, self.rule.columns) <= len(self.reader.names), "scores are missing")
        require(self.calibration.shape == (STAGES, VIEWS + 1), "the calibration has the wrong shape")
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
        standing = as_rows(packed, 2)
        firsts, lasts, sizes = batch.bounds[:-1], batch.bounds[1:] - 1, np.diff(batch.bounds)
        counts = running_counts(informative, batch.bounds) + np.repeat(standing[:, 0], sizes)
        calibration = Calibration(self.calibration, self.maturity, self.prior)
        log_odds = calibration.log_odds(as_readings(signals[:, : self.voters], counts))

        lift = log_odds - self.prior
        before = np.roll(lift, 1)
        before[firsts] = standing[:, 1]
        after = join_evidence(inner, as_evidence(np.column_stack([counts[lasts], lift[lasts]])))
        return Accumulated(after, probability(log_odds), informative, (lift - before) * informative, signals)

    def _read(self, evidence: list[bytes], batch: Batch) -> Reading:
        """A page at a time, since a page takes many times the memory of its text."""
        pages = list(batches(batch.writings, PAGE_WRITINGS))
        if len(pages) <= 1:
            return self.reader.read(evidence, Page(batch))
        evidence, values, informative = list(evidence), [], []
        end = 0
        for writings in pages:
            start, end = end, end + len(writings)
            first, last = batch.bounds.searchsorted(start, "right") - 1, batch.bounds.searchsorted(end)
            bounds = batch.bounds[first : last + 1].clip(start, end) - start
            reading = self.reader.read(evidence[first:last], Page(Batch(writings, bounds)))
            evidence[first:last] = reading.evidence
            values.append(reading.values)
            informative.append(reading.informative)
        return Reading(evidence, np.concatenate(values), np.concatenate(informative))

    def weightiest_terms(self, evidence: bytes, most: int) -> list[WeightyTerm]:
        cues = self.reader.cues(split_evidence([evidence], 2)[0][0]) if evidence else {}
        ranked = sorted(cues.items(), key=lambda cue: -cue[1])[:most]
        return [WeightyTerm(term=term, weight=weight) for term, weight in ranked if weight > 0]

    def paper_policy(self, protocol: DecisionProtocol) -> Policy:
        return PaperPolicy(self.rule, self.horizon)

    def to_parts(self) -> Parts:
        return pieces.to_parts(self)

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        model = pieces.from_parts(parts, (cls, *_PIECES))
        if not isinstance(model, cls):
            raise TypeError("the outline is not that of a model")
        return model


def running_counts(flags: Bools, bounds: Ints) -> Ints:
    """How many flags are set among each user's rows so far."""
    total = np.concatenate([[0], flags.cumsum()])
    return np.asarray(total[1:] - np.repeat(total[bounds[:-1]], np.diff(bounds)))


def as_readings(scores: Floats, informative_writings: Floats | Ints) -> Floats:
    """The scores as the calibration takes them: their mean, in every view.

    Naive Bayes' log-odds run into the thousands, so each score is first put on a log scale.
    """
    readings = np.empty((len(scores), VIEWS + 1))
    readings[:] = heads.row_sums(np.arcsinh(np.ascontiguousarray(scores)))[:, None] / scores.shape[1]
    readings[:, WRITINGS] = informative_writings
    return readings
