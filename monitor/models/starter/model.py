"""The model for those who have no labels: a score trained on open posts, plus points for stated signs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from monitor.arrays import Floats, Indices, Ints, Parts, pack_texts
from monitor.features.batches import Batch, blocks
from monitor.features.characters import TABLE, code_points
from monitor.features.tokenizer import full_texts
from monitor.features.vocabulary import known_terms
from monitor.messages import WeightyTerm, Writing
from monitor.models import archive
from monitor.models.base import Accumulated, Model
from monitor.models.learner import Learner
from monitor.models.linear.learner import TallyLearner
from monitor.models.linear.model import LinearModel
from monitor.models.linear.tally import Tallies
from monitor.models.starter.evidence import (
    MOST_MENTIONS,
    concern_points,
    leading_concern,
    pack,
    rows_of,
    subject_points,
    tally_of,
)
from monitor.models.starter.phrases import (
    CONCERNS,
    CRISIS_LANGUAGE,
    FIRST_SIGNS,
    SELF_HARM,
    SIGNS,
    SUICIDE,
    Sign,
)
from monitor.models.starter.risk import follow
from monitor.models.starter.scorer import SUBJECT, Scorer
from monitor.models.starter.signs import MATCHER, find_signs

WEIGHTS = Path(__file__).with_name("weights.zip")
"""Written by `python -m monitor.training.starter`."""

_SUBJECT_NAME = "talk of suicide, self-harm or eating disorders"
# In naming the concern, a stated sign of these counts double: a reviewer must hear of them first.
_URGENT = (SUICIDE, SELF_HARM)
_LEAST_POINTS_FOR_CONCERN = 1.0
_LEAST_CITED = 0.05
# Below this, the points for the subject come from words that only tend to go with it.
_LEAST_CITED_SUBJECT = 0.8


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
        terms, bounds, mentions = self._read(batch.writings)
        taught = self.words.add(list(map(tally_of, evidence)), terms, bounds, batch.bounds)
        results = taught.risk, taught.informative, taught.weight
        unscored = np.empty((len(mentions), 0)), bounds[1:]
        scores, lengths = self.scorer.scores(terms, bounds) if self.scorer else unscored
        rows = rows_of(evidence)
        changed = follow(rows, batch.bounds, self.points, mentions, scores, lengths, *results).tolist()
        after = [
            pack(row, tally) if is_changed else before
            for before, is_changed, row, tally in zip(evidence, changed, rows, taught.evidence, strict=True)
        ]
        return Accumulated(after, *results)

    def concern(self, evidence: bytes) -> str | None:
        (row,) = rows_of([evidence])
        points = [concern_points(row, concern) if self.scorer else 0 for concern in range(SUBJECT)]
        for sign, stated in self._stated_points(row):
            if sign is CRISIS_LANGUAGE:
                # Deep depression earns it too, so it goes to the concern that the words point to.
                points[leading_concern(row)] += stated
            else:
                points[CONCERNS.index(sign.concern)] += stated * (2 if sign.concern in _URGENT else 1)
        return CONCERNS[points.index(most)] if (most := max(points)) >= _LEAST_POINTS_FOR_CONCERN else None

    def weightiest_terms(self, evidence: bytes, most: int) -> list[WeightyTerm]:
        """A sign goes by its name, and never by the writer's words."""
        (row,), tally = rows_of([evidence]), tally_of(evidence)
        weights = Counter(self._trained_terms(row, tally, most))
        weights.update({sign.name: stated for sign, stated in self._stated_points(row)})
        if (talk := subject_points(row)) > _LEAST_CITED_SUBJECT:
            weights.update({_SUBJECT_NAME: talk})
        weights = Counter({term: weight for term, weight in weights.items() if weight > _LEAST_CITED})
        weights.update({own.term: own.weight for own in self.words.weightiest_terms(tally, most)})
        return [WeightyTerm(term=term, weight=weight) for term, weight in weights.most_common()[:most]]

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

    def _read(self, writings: Sequence[Writing]) -> tuple[Indices, Ints, Floats]:
        """The writings' terms and their bounds, and each writing's mentions of each sign."""
        vocabulary, first_edition = self.words.tallier.vocabulary, self.scorer is None
        bounds, mentions = np.zeros(len(writings) + 1, np.int64), np.zeros((len(writings), len(self.points)))
        terms, start = [np.empty(0, np.int32)], 0
        for block in blocks(writings):
            texts = full_texts(block)
            characters = code_points(texts)
            own, own_bounds = known_terms(*characters, TABLE, vocabulary.lookup, vocabulary.hashes)
            terms.append(own)
            bounds[start : start + len(own_bounds)] = bounds[start] + own_bounds
            for at in MATCHER.candidates(*characters):
                for sign, mention in find_signs(texts[at], first_edition).items():
                    mentions[start + at, sign] = mention
            start += len(block)
        return np.concatenate(terms), bounds, mentions

    def _stated_points(self, row: Floats) -> list[tuple[Sign, float]]:
        """Of the signs that the user has stated."""
        stated = row[: len(self.points)].nonzero()[0].tolist()
        return [(SIGNS[at], min(row.item(at), MOST_MENTIONS) * self.points.item(at)) for at in stated]

    def _trained_terms(self, row: Floats, tally: bytes, most: int) -> dict[str, float]:
        """Shares the trained points among the tallied terms that raise the leading concern's score."""
        if not (self.scorer and tally):
            return {}
        concern, tallier = leading_concern(row), self.words.tallier
        terms, values = tallier.features(Tallies.unpack([tally]), 0)
        raising = np.maximum(values * self.scorer.weights[terms, concern], 0)
        shares = raising * concern_points(row, concern) / (raising.sum() or 1)
        return dict(self.words.weightiest(terms, shares, most))
