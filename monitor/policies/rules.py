"""A policy from a function of one's own, and two rules that make any policy wait."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.errors import MonitorError
from monitor.policies.base import Policy, Scores
from monitor.policies.recent import window_of

# As thresholds: a risk is strictly between the two.
NOW, NOT_YET = 0.0, 1.0
NEVER = 2.0
"""Under the chunk protocol this threshold is the lab's decision 2, "no risk", which is final."""


@dataclass(frozen=True)
class Rule:
    """Alerts when `decide(k, risks)` is true. The answer must depend on nothing else.

    `risks` are the user's risks after their latest `window` informative writings, oldest first. There are
    fewer until the user has written that many.

    >>> from monitor import Monitor
    >>> rising = Rule("rising", lambda k, risks: risks[-1] > risks[0] + 0.2, window=3)
    >>> monitor = Monitor.load("starter", rising)
    >>> monitor.observe({"user": "u1", "text": "We went for a walk."}).alert
    >>> monitor.observe({"user": "u1", "text": "I was diagnosed with depression."}).alert.policy
    'rising'
    """

    name: str
    decide: Callable[[int, list[float]], bool]
    window: int = 10

    def __post_init__(self) -> None:
        if self.window < 1:
            raise MonitorError(f"Policy {self.name} reads no risk. Give it a window of 1 or more.")

    def thresholds(self, scores: Scores) -> Floats:
        assert scores.recent is not None
        thresholds = np.full(len(scores.k), NOT_YET)
        for row in scores.informative.nonzero()[0].tolist():
            risks = [risk for risk in scores.recent[row].tolist() if risk == risk]
            if risks and self.decide(int(scores.k[row]), risks):
                thresholds[row] = NOW
        return thresholds


@dataclass(frozen=True)
class MinimumDelay:
    """`POLICY+delay@K`: alerts as the policy does, but never before a user's `k`-th writing."""

    policy: Policy
    k: int

    @property
    def name(self) -> str:
        return f"{self.policy.name}+delay@{self.k}"

    @property
    def window(self) -> int:
        return window_of(self.policy)

    def thresholds(self, scores: Scores) -> Floats:
        return _held_back(self.policy.thresholds(scores), scores.k < self.k)


@dataclass(frozen=True)
class Consecutive:
    """`POLICY+consecutive@N`: alerts once the policy, at this k, accepts each of the last `n` risks."""

    policy: Policy
    n: int

    @property
    def name(self) -> str:
        return f"{self.policy.name}+consecutive@{self.n}"

    @property
    def window(self) -> int:
        return max(window_of(self.policy), 1) + self.n - 1

    def thresholds(self, scores: Scores) -> Floats:
        assert scores.recent is not None
        width, accepted = window_of(self.policy), np.ones(len(scores.k), np.bool_)
        # Oldest first, so that the loop ends with the present risk's threshold.
        for end in range(self.window - self.n + 1, self.window + 1):
            risk, recent = scores.recent[:, end - 1], scores.recent[:, end - width : end]
            thresholds = _held_back(
                self.policy.thresholds(scores._replace(risk=risk, recent=recent)), ~accepted
            )
            accepted = risk >= thresholds
        return thresholds


def _held_back(thresholds: Floats, waits: Bools) -> Floats:
    """Only an alert waits. A decision of "no risk" stands."""
    return np.where(waits & (thresholds != NEVER), NOT_YET, thresholds)
