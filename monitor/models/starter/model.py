"""The model for those who have no labels: a score trained on open posts, plus points for stated signs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from monitor.arrays import Floats, Parts, pack_texts
from monitor.features.batches import Batch
from monitor.features.tokenizer import full_texts
from monitor.messages import WeightyTerm, Writing
from monitor.models import archive
from monitor.models.base import Accumulated, Model
from monitor.models.calibration import MOST_LOG_ODDS
from monitor.models.learner import Learner
from monitor.models.linear.learner import TallyLearner
from monitor.models.linear.model import LinearModel
from monitor.models.linear.tally import Tallies
from monitor.models.starter.evidence import (
    ALERTING_MEAN,
    MOST_MENTIONS,
    POINTS_TO_ALERT,
    follow,
    pack,
    points_by_concern,
    rows_of,
    tally_of,
)
from monitor.models.starter.phrases import CONCERNS, CRISIS_LANGUAGE, FIRST_SIGNS, SELF_HARM, SIGNS, SUICIDE
from monitor.models.starter.scorer import Scorer
from monitor.models.starter.signs import find_signs
from monitor.odds import log_odds, probability

WEIGHTS = Path(__file__).with_name("weights.zip")
"""Written by `python -m monitor.training.starter`."""

_BEARS_OUT = 1.25
# Between these scores a writing goes from no mention of CRISIS_LANGUAGE to a whole one.
_CRISIS, _CRISIS_SCORES = SIGNS.index(CRISIS_LANGUAGE), (3.5, 5.0)
# In naming the concern, a stated sign of these counts double: a reviewer must hear of them first.
_URGENT = (SUICIDE, SELF_HARM)
_LEAST_POINTS_FOR_CONCERN = 1.0
_LEAST_CITED = 0.05


@dataclass(frozen=True)
class StarterModel(Model):
    """Its log-odds are the sum of its three parts'. See docs/starter.md."""

    points: Floats
    """The log-odds that one fresh mention of each sign adds."""
    words: LinearModel
    """Constant until it has learned from verdicts. `scorer` shares its vocabulary."""
    scorer: Scorer | None
    """None in a model file from before the starter was trained, which has only `FIRST_SIGNS`."""

    kind = "starter"
    space = f"signs-1/{LinearModel.space}"
    tally_of = staticmethod(tally_of)

    @classmethod
    def shipped(cls) -> "StarterModel":
        _, parts = archive.unpack(WEIGHTS.read_bytes())
        return cls.from_parts(parts | {"points": np.array([sign.points for sign in SIGNS])})

    def accumulate(self, evidence: Sequence[bytes], batch: Batch) -> Accumulated:
        terms, bounds = self.words.tallier.vocabulary.encode(batch.writings)
        by_words = self.words.add(list(map(tally_of, evidence)), terms, bounds, batch.bounds)
        scores = self.scorer.scores(terms, bounds) if self.scorer else np.empty((len(batch.writings), 0))
        mentions = self._mentions(batch.writings, scores)
        informative = by_words.informative | mentions.any(axis=1)

        rows = rows_of(evidence)
        points, by_signs = follow(rows, mentions, scores, informative, batch.bounds, self.points)
        total = log_odds(by_words.risk) + points
        if self.scorer:
            # Whatever verdicts have taught, a plain disclosure alerts.
            total = np.where(
                by_signs >= POINTS_TO_ALERT, np.maximum(total, by_signs - POINTS_TO_ALERT), total
            )
        risk = probability(np.clip(total, -MOST_LOG_ODDS, MOST_LOG_ODDS))
        changed = np.diff(np.append(0, informative.cumsum())[batch.bounds]).tolist()
        after = [
            pack(row, tally) if is_changed else before
            for before, is_changed, row, tally in zip(evidence, changed, rows, by_words.evidence, strict=True)
        ]
        stated = (mentions * self.points).sum(axis=1)
        excess = scores.max(axis=1, initial=ALERTING_MEAN) - ALERTING_MEAN
        return Accumulated(after, risk, informative, by_words.weight + stated + excess)

    def concern(self, evidence: bytes) -> str | None:
        (row,) = rows_of([evidence])
        points = points_by_concern(row) * bool(self.scorer)
        for sign, stated in zip(SIGNS, self._stated_points(row), strict=False):
            points[CONCERNS.index(sign.concern)] += stated * (2 if sign.concern in _URGENT else 1)
        return CONCERNS[points.argmax()] if points.max() >= _LEAST_POINTS_FOR_CONCERN else None

    def weightiest_terms(self, evidence: bytes, most: int) -> list[WeightyTerm]:
        """A sign goes by its name, and never by the writer's words."""
        (row,), tally = rows_of([evidence]), tally_of(evidence)
        weights = Counter(self._trained_terms(row, tally, most))
        weights.update(dict(zip((sign.name for sign in SIGNS), self._stated_points(row), strict=False)))
        weights = Counter({term: weight for term, weight in weights.items() if weight > _LEAST_CITED})
        weights.update({own.term: own.weight for own in self.words.weightiest_terms(tally, most)})
        return [WeightyTerm(term=term, weight=weight) for term, weight in weights.most_common(most)]

    def learner(self) -> Learner:
        return TallyLearner(self, self.words, lambda words: replace(self, words=words), self.tally_of)

    def to_parts(self) -> Parts:
        # The phrases are here so that the version changes with them. They are never read back.
        phrases = pack_texts([phrase for sign in SIGNS[: len(self.points)] for phrase in sign.phrases])
        trained = self.scorer.to_parts() if self.scorer else {}
        return self.words.to_parts() | trained | {"points": self.points, "phrases": phrases}

    @classmethod
    def from_parts(cls, parts: Parts) -> "StarterModel":
        words = LinearModel.from_parts(parts)
        scorer = Scorer.from_parts(parts, len(words.tallier.vocabulary)) if "roles" in parts else None
        points = parts["points"].astype(np.float64).reshape(len(SIGNS if scorer else FIRST_SIGNS))
        return cls(points, words, scorer)

    def _mentions(self, writings: Sequence[Writing], scores: Floats) -> Floats:
        """A row for each writing, and a column for each sign."""
        mentions, first_edition = np.zeros((len(writings), len(self.points))), self.scorer is None
        for at, text in enumerate(full_texts(writings)):
            for sign, mention in find_signs(text, first_edition).items():
                # What may be a figure of speech counts for more as the writing's own score bears it out.
                doubt = 1 - np.clip(scores[at].max(initial=0) / _BEARS_OUT, 0, 1)
                mentions[at, sign] = 1 - (1 - mention) * doubt
        if self.scorer:
            mentions[:, _CRISIS] = np.interp(scores[:, CONCERNS.index(SUICIDE)], _CRISIS_SCORES, (0, 1))
        return mentions

    def _stated_points(self, row: Floats) -> list[float]:
        return list((np.minimum(row[: len(self.points)], MOST_MENTIONS) * self.points).tolist())

    def _trained_terms(self, row: Floats, tally: bytes, most: int) -> dict[str, float]:
        """Shares the trained points among the tallied terms that raise the leading concern's score."""
        if not (self.scorer and tally):
            return {}
        points, tallier = points_by_concern(row), self.words.tallier
        terms, values = tallier.features(Tallies.unpack([tally]), 0)
        raising = np.maximum(values * self.scorer.weights[terms, points.argmax()], 0)
        shares = raising * points.max() / (raising.sum() or 1)
        weightiest = np.argsort(-shares, kind="stable")[:most]
        return {tallier.vocabulary.spellings[terms[at]]: shares[at] for at in weightiest}
