"""The model for those who have no labels: points for signs of depression that writers state of themselves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from monitor.arrays import Bools, Floats, Ints, Parts, Words, as_rows, pack_texts
from monitor.compiled import compiled
from monitor.features.batches import Batch
from monitor.features.terms import extract_terms
from monitor.features.tokenizer import full_texts
from monitor.features.vocabulary import Vocabulary
from monitor.messages import WeightyTerm, Writing
from monitor.models.base import Accumulated, Model
from monitor.models.calibration import MOST_LOG_ODDS, STAGES, Calibration
from monitor.models.learner import Learner
from monitor.models.linear.count_table import VIEWS
from monitor.models.linear.learner import TallyLearner
from monitor.models.linear.model import LinearModel
from monitor.models.linear.tally import Tallier
from monitor.models.starter.common_words import COMMON_WORDS
from monitor.models.starter.phrases import SIGNS
from monitor.models.starter.signs import find_signs
from monitor.odds import log_odds, probability

POINTS_TO_ALERT = 3.75
"""The points at which the score is one half."""
MOST_MENTIONS = 2.0
"""A sign that is stated more often than this counts no more."""
SIGN_BYTES = 8 * len(SIGNS)

_SIGN_FADE, _WORD_FADE = 0.5 ** (1 / 30), 0.5 ** (1 / 60)
_MATURITY = 50.0


@dataclass(frozen=True)
class StarterModel(Model):
    """Evidence is a fading count of each sign, and then a tally of everyday words."""

    points: Floats
    """The log-odds that one fresh mention of each sign adds."""
    words: LinearModel
    """Constant until it has learned from verdicts."""

    kind = "starter"
    space = f"signs-1/{LinearModel.space}"

    @classmethod
    def untaught(cls) -> "StarterModel":
        vocabulary = _common_vocabulary()
        # The list's first words are its commonest, and would otherwise fill most of a tally's length.
        scales = np.minimum(0.4 + np.arange(len(vocabulary)) / 300, 1).astype(np.float32)
        scales[~vocabulary.has_content] = 0.3
        weights = np.zeros((len(vocabulary), VIEWS), np.float32)
        constant = np.tile([*np.zeros(VIEWS), -POINTS_TO_ALERT], (STAGES, 1))
        words = LinearModel(
            Tallier(vocabulary, scales, weights, np.zeros(VIEWS), _WORD_FADE),
            Calibration(constant, _MATURITY, -POINTS_TO_ALERT),
        )
        return cls(np.array([sign.points for sign in SIGNS]), words)

    def accumulate(self, evidence: Sequence[bytes], batch: Batch) -> Accumulated:
        by_words = self.words.accumulate([own[SIGN_BYTES:] for own in evidence], batch)
        stated = stated_signs(batch.writings)
        informative = by_words.informative | (stated > 0)
        counts = sign_counts(evidence)
        total, alone = follow_signs(counts, stated, informative, batch.bounds, self.points)
        risk = probability(np.clip(log_odds(by_words.risk) + total, -MOST_LOG_ODDS, MOST_LOG_ODDS))
        after = [
            signs.tobytes() + tally if tally or signs.any() else b""
            for signs, tally in zip(counts, by_words.evidence, strict=True)
        ]
        return Accumulated(after, risk, informative, by_words.weight + alone)

    def weightiest_terms(self, evidence: bytes, most: int) -> list[WeightyTerm]:
        """A sign goes by its name, and never by the writer's words."""
        shares = np.minimum(sign_counts([evidence])[0], MOST_MENTIONS) * self.points
        terms = [
            WeightyTerm(term=sign.name, weight=share)
            for sign, share in zip(SIGNS, shares.tolist(), strict=True)
            if share > 0.05
        ]
        terms += self.words.weightiest_terms(evidence[SIGN_BYTES:], most)
        return sorted(terms, key=lambda term: -term.weight)[:most]

    def learner(self) -> Learner:
        return TallyLearner(self, self.words, lambda words: replace(self, words=words), self.tally_of)

    def tally_of(self, evidence: bytes) -> bytes:
        return evidence[SIGN_BYTES:]

    def to_parts(self) -> Parts:
        # The phrases are here so that the version changes with them. They are never read back.
        phrases = pack_texts([phrase for sign in SIGNS for phrase in sign.phrases])
        return self.words.to_parts() | {"points": self.points, "phrases": phrases}

    @classmethod
    def from_parts(cls, parts: Parts) -> "StarterModel":
        return cls(parts["points"].astype(np.float64).reshape(len(SIGNS)), LinearModel.from_parts(parts))


def stated_signs(writings: Sequence[Writing]) -> Words:
    """For each writing, a bit for each sign."""
    return np.array([sum(1 << sign for sign in find_signs(text)) for text in full_texts(writings)], np.uint32)


def sign_counts(evidence: Sequence[bytes]) -> Floats:
    """A row for each user."""
    return as_rows([own[:SIGN_BYTES] for own in evidence], len(SIGNS), "<f8")


@compiled
def follow_signs(
    counts: Floats, stated: Words, informative: Bools, bounds: Ints, points: Floats
) -> tuple[Floats, Floats]:
    """Brings `counts` up to date. Returns the user's points after each writing, and the writing's own."""
    total, alone = np.zeros(len(stated)), np.zeros(len(stated))
    for user in range(len(counts)):
        for row in range(bounds[user], bounds[user + 1]):
            for sign in range(len(points)):
                if informative[row]:
                    mention = stated[row] >> sign & 1
                    counts[user, sign] = counts[user, sign] * _SIGN_FADE + mention
                    alone[row] += points[sign] * mention
                total[row] += points[sign] * min(counts[user, sign], MOST_MENTIONS)
    return total, alone


def _common_vocabulary() -> Vocabulary:
    terms = extract_terms([Writing(user="-", text=word) for word in COMMON_WORDS])
    last = (terms.bounds[1:] - 1).tolist()
    spellings, has_content = zip(*map(terms.describe, last), strict=True)
    return Vocabulary(terms.hashes[last], spellings, np.array(has_content))
