"""`capacity@N` as the engine sees it. What moves its threshold is in `monitor.capacity`."""

from dataclasses import dataclass

from monitor.arrays import Floats
from monitor.errors import MonitorError
from monitor.odds import log_odds
from monitor.policies.base import Policy, Scores

LEAST_SIGN = 0.1
"""A user shows a sign of risk once their writings have raised their log-odds by this much."""


@dataclass(frozen=True)
class CapacityPolicy:
    name: str
    cases_a_day: float
    start: float
    """The threshold before anything is known of the feed, in log-odds."""
    floor: float
    """The lowest threshold, in log-odds. A risk under it shows no sign of risk."""

    @classmethod
    def for_model(cls, name: str, cases_a_day: float, start: float, blank_risk: float) -> "CapacityPolicy":
        """`blank_risk` is the model's risk for a user who has written nothing."""
        return cls(name, cases_a_day, start, min(start, float(log_odds(blank_risk)) + LEAST_SIGN))

    def thresholds(self, scores: Scores) -> Floats:
        if scores.given_threshold is None:
            raise MonitorError(
                f"Policy {self.name} follows one feed through time, so it works in `serve`, `Monitor` and a "
                "`replay` by writing. Here use budget@A, which `monitor calibrate` can set."
            )
        return scores.given_threshold


def capacity_of(policy: Policy | None) -> CapacityPolicy | None:
    """The policy itself, or the one that its rules wrap, if that is `capacity@N`."""
    if policy is None or isinstance(policy, CapacityPolicy):
        return policy
    return capacity_of(getattr(policy, "policy", None))
