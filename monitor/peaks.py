"""How far a user's risk has passed the threshold. Rejected users' peaks show how far that must rise."""

import math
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

    def higher(self, peak: Peak | None, risk: float, threshold: float) -> Peak | None:
        """
        >>> Baseline("new", lift=1.0).higher(Peak("old", 9.0), risk=0.5, threshold=0.5)
        Peak(baseline='new', height=1.0)
        """
        if not 0 < threshold <= risk < 1:
            return peak
        above = math.log(risk / (1 - risk) * (1 - threshold) / threshold)
        return Peak(self.name, max(self.lift + above / self.spread, self.height(peak)))

    def height(self, peak: Peak | None) -> float:
        return peak.height if peak and peak.baseline == self.name else 0.0
