"""The threshold of `capacity@N`. Each new case raises it by a step, and each day lowers it by N steps.

So over any stretch of time, the cases miss their aim only by as many steps as the threshold has moved.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from math import isnan, log

from monitor.capacity.clock import TICK_WRITINGS, FeedClock
from monitor.policies.capacity import CapacityPolicy

GAIN = 0.7
"""A day's worth of cases raises the threshold by this share of its distance from the typical risk."""
FEWEST_STEPS = 5
"""A day's worth is at least so many cases, or a single case would move the threshold too far."""
SLACK_CASES = 2
"""Past a bound only so many cases are remembered, so a burst leaves no debt and a lull no credit."""
COLD_GAIN, COLD_CASES = 5.0, 10
"""At a cold start the steps are larger. They shrink as 1 / n, as in Robbins and Monro's method."""
HEADROOM = log(20)
"""The threshold never rises further than this above its usual level, in log-odds."""
USUAL_DAYS = 3.0
HIGHEST = 20.0
"""A model's most certain risks lie above these log-odds, and always open a case."""
DISTANCE_WRITINGS = 500
OVERSHOOT_CASES, OVERSHOOT_WEIGHT = 30, 2
LEAST_DISTANCE = 1e-3
LEAST_MOVE = 0.01
"""The threshold in force stays until it is off by this share of the distance. Most batches then have one."""

Row = tuple[Hashable, float, float, float]
"""What the controller needs of one writing:

- a number for its user, or None for a user who has a case already;
- the highest threshold at which it would open a case, in log-odds, or NaN if there is none;
- its own time in Unix seconds, or NaN;
- the time at which it arrived.
"""


@dataclass(slots=True)
class Controller:
    """All that `capacity@N` remembers. It comes out the same however the feed is cut into batches.

    >>> policy = CapacityPolicy("capacity@10", cases_a_day=10, start=0.0, floor=-9.0)
    >>> rows = [(user, user * 0.618 % 1 * 8 - 4, user * 432.0, 0.0) for user in range(6000)]  # 30 days
    >>> thresholds = Controller.cold(policy).follow(policy, rows)
    >>> round(sum(row[1] >= threshold for row, threshold in zip(rows, thresholds)) / 30)
    10
    """

    threshold: float
    """In force for the next writing. Like the next three numbers, it is in log-odds."""
    level: float
    """Where the steps have led. The threshold follows it, within bounds."""
    usual: float
    """The level over the last few days."""
    distance: float = 1.0
    """The mean distance of recent risks from the usual level. It fits the steps to any model's scale."""
    overshoot: float = 0.0
    """How far recent cases lay above the threshold. It sizes the steps if most risks are alike."""
    writings: int = 0
    informative: int = 0
    cases: float = 0.0
    aim: float = 0.0
    """The cases that should have opened so far."""
    clock: FeedClock = field(default_factory=FeedClock)

    @classmethod
    def cold(cls, policy: CapacityPolicy) -> "Controller":
        return cls(policy.start, policy.start, policy.start)

    def follow(
        self, policy: CapacityPolicy, rows: Iterable[Row], share: float = 1.0, decided: bool = False
    ) -> list[float]:
        """Count these writings, in the feed's order, and return the threshold that each of them met.

        They are a `share` of the feed. If they are `decided` already, the rows with a user opened a case.
        """
        opened: set[Hashable] = {None}
        thresholds, clock = [], self.clock
        for user, log_odds, time, arrival in rows:
            thresholds.append(self.threshold)
            if not isnan(log_odds):
                self.informative += 1
                gap = min(abs(log_odds - self.usual), HIGHEST)
                self.distance += (gap - self.distance) / min(self.informative + 1, DISTANCE_WRITINGS)
                if (decided or log_odds >= self.threshold) and user not in opened:
                    opened.add(user)
                    above = min(max(log_odds - self.threshold, 0.0), HEADROOM)
                    self.overshoot += (above - self.overshoot) / OVERSHOOT_CASES
                    self._move(policy, 1 / share, 0.0, share)
            if not isnan(time):
                clock.times.append(time)
            self.writings += 1
            if not self.writings % TICK_WRITINGS:
                self._move(policy, 0.0, clock.tick(arrival), share)
        return thresholds

    def _move(self, policy: CapacityPolicy, cases: float, days: float, share: float) -> None:
        aim = days * policy.cases_a_day
        self.cases, self.aim = self.cases + cases, self.aim + aim
        experience, distance = (
            max(self.cases, self.aim),
            max(self.distance, OVERSHOOT_WEIGHT * self.overshoot, LEAST_DISTANCE),
        )
        days_worth = max(policy.cases_a_day, FEWEST_STEPS, 1 / share)
        step = distance * max(GAIN / days_worth, COLD_GAIN / (COLD_CASES / share + experience))
        level = self.level + step * (cases - aim)
        # Until the feed's own level is found, there is no usual one to stay near.
        if experience <= 2 * days_worth:
            self.usual = level
        lowest = policy.floor
        # Some models' risks all lie within `HEADROOM`, so that it alone would protect no one.
        highest = min(max(self.usual, lowest) + min(distance, HEADROOM), HIGHEST)
        slack = SLACK_CASES * step / share
        self.level = min(max(level, lowest - slack), highest + slack)
        bounded = min(max(level, lowest), highest)
        self.usual += (bounded - self.usual) * days / (days + USUAL_DAYS)
        if abs(bounded - self.threshold) > LEAST_MOVE * distance:
            self.threshold = bounded
