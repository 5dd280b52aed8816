"""`--policy paper`: the rules by which published systems decide to alert.

They read a model's own scores, and not the calibrated risk.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from monitor.arrays import Bools, Floats, Ints
from monitor.models.composed.components import Component
from monitor.odds import probability
from monitor.policies.base import CHUNKS, Scores
from monitor.policies.rules import NEVER, NOT_YET, NOW

# A probability of exactly 0.9 must still reach 0.9 after its trip through log-odds.
_ROUNDING = 1e-9
# p = 1, to three decimals.
_CERTAIN = 0.9995


class Rule(Component):
    columns: ClassVar[int] = 1
    """How many scores the rule reads."""
    from_chunk: int = Field(default=1, ge=0, le=CHUNKS)
    """A rule that was made for chunks waits for a chunk's worth of a live feed. With 0 it does not."""

    @abstractmethod
    def fires(self, scores: Floats, chunk: Ints) -> Bools:
        """`scores` has a row for each moment, of log-odds unless the rule says otherwise."""

    def clears(self, scores: Floats) -> Bools:
        """Where the rule decides "no risk" at a chunk's end, without waiting for the last chunk."""
        return np.zeros(len(scores), np.bool_)


class Threshold(Rule):
    """Alert once the classifier's p reaches `p`, or at the last chunk `last`.

    >>> Threshold(p=0.9, last=0.5).fires(np.array([[1.0], [3.0], [1.0]]), np.array([1, 1, 10])).tolist()
    [False, True, True]
    """

    p: float = Field(ge=0, le=1)
    last: float = Field(default=1, ge=0, le=1)

    def fires(self, scores: Floats, chunk: Ints) -> Bools:
        needed = np.where(chunk == CHUNKS, min(self.p, self.last), self.p)
        return probability(scores[:, 0]) >= needed - _ROUNDING


class TwoThresholds(Threshold):
    """As `Threshold`, and under the chunk protocol it decides "no risk" once p is below `no_risk`.

    >>> TwoThresholds(p=0.7, no_risk=0.1).clears(np.array([[-3.0], [-2.0]])).tolist()
    [True, False]
    """

    no_risk: float = Field(ge=0, le=1)

    def clears(self, scores: Floats) -> Bools:
        return probability(scores[:, 0]) < self.no_risk


class LastChunk(Rule):
    """Wait for the last chunk, and alert if the classifier then says positive."""

    def fires(self, scores: Floats, chunk: Ints) -> Bools:
        return np.asarray((chunk == CHUNKS) & (scores[:, 0] > 0))


class Leads(Rule):
    """Alert as soon as the positive class leads."""

    from_chunk: int = Field(default=0, ge=0, le=CHUNKS)

    def fires(self, scores: Floats, chunk: Ints) -> Bools:
        return scores[:, 0] > 0


class UnslaRules(Rule):
    """The rule for each chunk of UNSL's submission, UNSLA. `monitor recipes unsla` lists them.

    Its scores are TVT with naive Bayes, TVT with a forest, bag of words, the tree, and a last one that is
    positive once the user has written the whole white list.
    """

    columns: ClassVar[int] = 5

    def fires(self, scores: Floats, chunk: Ints) -> Bools:
        votes = probability(scores[:, :4]) + _ROUNDING
        bayes, forest, bag, _ = votes.T
        says_positive = scores > 0
        tree, white_list = says_positive[:, 3], says_positive[:, 4]
        by_chunk = [
            (chunk == 1, (bayes >= _CERTAIN) & (forest >= _CERTAIN) & white_list),
            (chunk == 2, says_positive[:, 0] & says_positive[:, 1] & tree),
            (chunk == 4, (bag >= 0.7) & (bayes >= 0.7) | tree),
            ((chunk == 5) | (chunk == 6), (bag >= 0.8) & (bayes >= 0.8) | tree),
        ]
        two_are_sure = (votes >= 0.9).sum(axis=1) >= 2
        chunks, rules = zip(*by_chunk, strict=True)
        return np.asarray(np.select(chunks, rules, two_are_sure))


RULES = (Threshold, TwoThresholds, LastChunk, Leads, UnslaRules)


def live_chunk(k: Ints, horizon: int) -> Ints:
    """A live feed has no chunks, so take the last that a history of `horizon` writings would have completed.

    >>> live_chunk(np.array([9, 10, 19, 20, 99, 100, 5000]), horizon=100).tolist()
    [0, 1, 1, 2, 9, 10, 10]
    """
    return np.minimum(k * CHUNKS // horizon, CHUNKS)


@dataclass(frozen=True)
class PaperPolicy:
    """A rule as a threshold on the risk: 0 where it fires, and elsewhere 1, which no risk reaches.

    Only the chunk protocol has a decision of "no risk". On a live feed, a rule never stops watching a user.
    """

    rule: Rule
    horizon: int
    name: str = "paper"
    reads_signals = True

    def thresholds(self, scores: Scores) -> Floats:
        if scores.signals is None:
            return np.ones(len(scores.k))
        chunk = live_chunk(scores.k, self.horizon) if scores.chunk is None else scores.chunk
        applies = chunk >= self.rule.from_chunk
        fires = self.rule.fires(scores.signals, chunk) & applies
        if scores.chunk is None:
            return np.where(fires, NOW, NOT_YET)
        clears = self.rule.clears(scores.signals) & applies & scores.informative
        return np.select([fires, clears], [NOW, NEVER], NOT_YET)
