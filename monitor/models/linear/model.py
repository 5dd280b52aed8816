"""The default model: a calibrated linear score over each user's tally of terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from monitor.arrays import Floats, Hashes, Indices, Ints, Parts, Words
from monitor.compiled import compiled
from monitor.features.batches import Batch
from monitor.features.characters import TABLE, code_points_of
from monitor.features.terms import FEATURE_SPACE
from monitor.features.tokenizer import full_text
from monitor.features.vocabulary import Vocabulary, known_terms
from monitor.messages import WeightyTerm, Writing
from monitor.models.base import Accumulated, AccumulatedOne, Model
from monitor.models.calibration import Calibration, risks_and_weights
from monitor.models.learner import Learner
from monitor.models.linear.count_table import ROWS, VIEWS, WAYS
from monitor.models.linear.learner import TallyLearner
from monitor.models.linear.tally import Tallier, Tallies, add_terms


@dataclass(frozen=True)
class LinearModel(Model):
    """`tallier` keeps each user's term counts and scores them. `calibration` turns the scores into a risk."""

    tallier: Tallier
    calibration: Calibration

    kind = "linear"
    space = f"{FEATURE_SPACE}/tally-{ROWS}x{WAYS}"

    def accumulate(self, evidence: Sequence[bytes], batch: Batch) -> Accumulated:
        return self.add(evidence, *self.tallier.vocabulary.encode(batch.writings), batch.bounds)

    def add(self, evidence: Sequence[bytes], terms: Indices, term_bounds: Ints, bounds: Ints) -> Accumulated:
        """`accumulate` for writings that the vocabulary has encoded already."""
        tallied = self.tallier.add(Tallies.unpack(evidence), terms, term_bounds, bounds[:-1], bounds[1:])
        risks, weights = self.calibration.risks_and_weights(tallied.readings, tallied.alone)
        return Accumulated(tallied.tallies.pack(), risks, tallied.informative, weights)

    def accumulate_one(self, evidence: bytes, writing: Writing) -> AccumulatedOne:
        codes = code_points_of(full_text(writing))
        entries, risk, informative, weight = _accumulate_one(evidence, codes, TABLE, *self._tables)
        return entries.tobytes(), risk, informative, weight, None

    @cached_property
    def _tables(self) -> tuple[Any, ...]:
        """The model's arrays in one flat tuple, since numba takes twice as long to accept nested ones."""
        return self.tallier.vocabulary.hashes, *self.calibration, *self.tallier.tables

    def weightiest_terms(self, evidence: bytes, most: int) -> list[WeightyTerm]:
        """Style and punctuation count in the score, but tell a reviewer nothing, so none is named."""
        vocabulary = self.tallier.vocabulary
        if not (evidence and self._has_weights):
            return []
        tallies = Tallies.unpack([evidence])
        terms, values = self.tallier.features(tallies, 0)
        weights = (self.tallier.weights[terms] * self.calibration.slopes(float(tallies.counts[0]))).sum(
            axis=1
        )
        shares = values * weights * vocabulary.has_content[terms]
        return [WeightyTerm(term=term, weight=share) for term, share in self.weightiest(terms, shares, most)]

    def weightiest(self, terms: Indices, shares: Floats, most: int) -> list[tuple[str, float]]:
        """The spellings of the terms with the largest positive shares, and those shares."""
        first, spellings = (-shares).argsort(kind="stable")[:most], self.tallier.vocabulary.spellings
        pairs = zip(terms[first].tolist(), shares[first].tolist(), strict=True)
        return [(spellings[term], share) for term, share in pairs if share > 0]

    @cached_property
    def _has_weights(self) -> bool:
        """The starter's part of this kind has none until it has learned."""
        return bool(self.tallier.weights.any())

    def learner(self) -> Learner:
        return TallyLearner(self, self)

    def to_parts(self) -> Parts:
        tallier = self.tallier
        return tallier.vocabulary.to_parts() | {
            "scales": tallier.scales,
            "weights": tallier.weights,
            "intercepts": tallier.intercepts,
            "fade": np.array(tallier.fade),
            **self.calibration.to_parts(),
        }

    @classmethod
    def from_parts(cls, parts: Parts) -> "LinearModel":
        vocabulary = Vocabulary.from_parts(parts)
        # Compiled loops check no bounds: `reshape` refuses an array of the wrong size.
        scales = parts["scales"].astype(np.float32).reshape(len(vocabulary))
        weights = parts["weights"].astype(np.float32, order="C").reshape(len(vocabulary), VIEWS)
        intercepts = parts["intercepts"].astype(np.float64).reshape(VIEWS)
        if not 0 < (fade := float(parts["fade"])) < 1:
            raise ValueError("the fading is out of range")
        return cls(
            Tallier(vocabulary, scales, weights, intercepts, fade), Calibration.from_parts(parts, VIEWS)
        )


@compiled
def _accumulate_one(
    evidence: bytes,
    codes: Words,
    table: Words,
    hashes: Hashes,
    coefficients: Floats,
    maturity: float,
    prior: float,
    *tables: Any,
) -> tuple[Words, float, bool, float]:
    """The steps of `accumulate` in one call. Returning to Python between them would double their cost."""
    lookup = tables[0]
    terms, bounds = known_terms(codes, np.array([0, len(codes)]), table, lookup, hashes)
    old, one = np.frombuffer(evidence, np.uint32), np.arange(2)
    entries, _, readings, alone, informative = add_terms(
        old, one * (len(old) // 2), terms, bounds, one[:1], one[1:], tables
    )
    risks, weights = risks_and_weights(readings, alone, coefficients, maturity, prior)
    return entries, risks[0], informative[0], weights[0]
