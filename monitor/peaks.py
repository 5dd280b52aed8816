"""How far a user's risk has passed the threshold. Rejected users' peaks show how far that must rise."""

import math
from collections.abc import Iterable
from typing import NamedTuple


class Peak(NamedTuple):
    baseline: str
    height: float
    """In log-odds."""


class Baseline(NamedTuple):
    """The thresholds that peaks are measured from: those of a model file, before any verdict moved them."""

    name: str
    """Of that file and its budget. A peak under another name says nothing about these thresholds."""
    lift: float = 0.0
    spread: float = 1.0
    """How verdicts have moved them: see `LearningSummary`."""

    @classmethod
    def of(cls, version: str, budget: float | None, lift: float = 0.0, spread: float = 1.0) -> "Baseline":
        return cls(f"{version}@{budget}", lift, spread)

    def higher(self, peak: Peak | None, met: Iterable[tuple[float, float]]) -> Peak | None:
        """The peak after some risks, each given with its threshold.

        >>> Baseline("new", lift=1.0).higher(Peak("old", 9.0), [(0.4, 0.5), (0.5, 0.5)])
        Peak(baseline='new', height=1.0)
        """
        ratios = [risk / (1 - risk) * (1 - bar) / bar for risk, bar in met if 0 < bar <= risk < 1]
        if not ratios:
            return peak
        return Peak(self.name, max(self.lift + math.log(max(ratios)) / self.spread, self.height(peak)))

    def height(self, peak: Peak | None) -> float:
        return peak.height if peak and peak.baseline == self.name else 0.0
