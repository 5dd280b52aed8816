"""Quarters of invented traffic, as users, times and log-odds. No text is involved."""

from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.capacity import partitions
from monitor.capacity.controller import Controller
from monitor.policies.capacity import CapacityPolicy

DAY, WEEKS = 86_400, 13
DAYS = 7 * WEEKS
START = 1_704_067_200  # A Monday at midnight.


class Feed(NamedTuple):
    users: Ints
    times: Floats
    log_odds: Floats


@dataclass(frozen=True)
class Shape:
    writings_a_day: int = 1500
    """In the first week. The volume grows evenly, by the factor `growth`."""
    growth: float = 2.0
    history: float = 15.0
    """A user's mean count of writings. A few write far more."""
    stay_days: float = 30.0
    weekend: float = 1.0
    """A weekend day's volume over a weekday's."""
    burst: float = 1.0
    """The same for day 38."""
    outage_days: int = 0
    """From day 38 on."""
    shift: float = 0.0
    """What every score gains from day 45 on, in standard deviations."""
    scale: float = 1.5
    centre: float = -2.0
    skewed: bool = False
    whole_days: bool = False
    """Whether times have no hours."""

    def feed(self, seed: int) -> Feed:
        random = np.random.default_rng(seed)
        times = self._times(random)
        # Each writing goes to a user who is around at its time, and busy users get more of them.
        count = int(len(times) / self.history)
        busy = np.cumsum(random.lognormal(0, 1, count))
        place = (
            np.arange(len(times)) / len(times) + random.uniform(-0.5, 0.5, len(times)) * self.stay_days / DAYS
        )
        users = busy.searchsorted(place % 1 * busy[-1])
        draw = (lambda size: random.exponential(1, size) - 1) if self.skewed else random.standard_normal
        scores = 0.8 * draw(count)[users] + 0.6 * draw(len(times)) + self.shift * (times >= 45)
        days = np.floor(times) if self.whole_days else times
        return Feed(users, START + days * DAY, self.centre + self.scale * scores)

    def _times(self, random: np.random.Generator) -> Floats:
        hours = np.arange(DAYS * 24)
        day = hours // 24
        rate = (
            self.writings_a_day
            / 24
            * (1 + (self.growth - 1) * day / DAYS)
            * (1 - 0.7 * np.cos(hours * np.pi / 12))
        )
        rate *= np.where(day % 7 >= 5, self.weekend, 1) * np.where(day == 38, self.burst, 1)
        rate *= (day < 38) | (day >= 38 + self.outage_days)
        hour = hours.repeat(random.poisson(rate))
        return np.sort(hour + random.random(len(hour))) / 24


def weekly_errors(times: Floats, cases_a_day: float) -> Floats:
    """By what share the cases that opened at these times miss their aim, in each week."""
    cases = np.bincount(((times - START) // (7 * DAY)).astype(int), minlength=WEEKS)
    return np.asarray(cases / (7 * cases_a_day) - 1)


def opened(feed: Feed, cases_a_day: float, count: int = 1) -> Ints:
    """The rows that open a case under `capacity@N`, from a cold start.

    With several partitions the feed is a backlog at its worst: each is read to its end before the next.
    """
    policy = CapacityPolicy("", cases_a_day, start=0.0, floor=-12.0)
    partition_of, thresholds = feed.users % count, np.empty(len(feed.users))
    controllers: dict[int, Controller] = {}
    for number in range(count):
        rows = (partition_of == number).nonzero()[0]
        topic = {
            own: partitions.Partition((partition_of == own).sum(), waiting=own >= number)
            for own in range(count)
        }
        batch = zip(*(own[rows].tolist() for own in (feed.users, feed.log_odds, feed.times)), repeat(0.0))
        thresholds[rows] = partitions.follow(controllers, policy, topic, {number: batch})
    due = (feed.log_odds >= thresholds).nonzero()[0]
    return due[np.unique(feed.users[due], return_index=True)[1]]
