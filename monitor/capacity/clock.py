"""How much time a feed has covered: by its writings' own times where they agree, and else by the clock."""

from dataclasses import dataclass, field
from statistics import median_low

DAY = 86_400
TICK_WRITINGS = 15
"""The clock is read once in so many writings. It goes by their median time, so a wild date moves nothing."""
STALL_SECONDS = 5
"""Once the writings' own times have stood still for this long, their arrival tells the time."""
LATE_SECONDS = 2 * DAY
LATE_TICKS = 70
"""After so many late ticks in a row, in order among themselves, it is the clock that is wrong."""
PACE_DAYS = 2.0
"""The pace of the feed is a mean over about this long."""
MOST_OWED_DAYS = 2.0


@dataclass(slots=True)
class FeedClock:
    """Pays out the time that has passed, evenly over the writings.

    So a quiet night does not lower the threshold, and a feed that has dates but no hours is no sawtooth.

    >>> clock, days = FeedClock(), 0.0
    >>> for hour in range(240):
    ...     clock.times += [hour * 3600.0] * 14 + [4e9]
    ...     days += clock.tick(arrival=0.0)
    >>> round(days)
    10
    """

    times: list[float] = field(default_factory=list)
    """Of the dated writings since the median was last taken."""
    reading: float | None = None
    moved_at: float | None = None
    """The arrival at which the reading last moved."""
    latest_median: float = 0.0
    late_ticks: int = 0
    owed: float = 0.0
    """The days that have passed, and are not paid out yet."""
    recent_days: float = 0.0
    recent_ticks: float = 0.0

    @property
    def feed_is_late(self) -> bool:
        return self.reading is not None and self.latest_median < self.reading - LATE_SECONDS

    def tick(self, arrival: float) -> float:
        """The days that the latest `TICK_WRITINGS` writings stand for. The last of them arrived then."""
        pace = self.recent_days / self.recent_ticks if self.recent_days else 0.0
        # An outage counts as one day at most, or its unused cases would all open when it ends.
        longest = max(1.0, 3 * pace)
        passed = self._advance(arrival, longest * DAY) / DAY
        fading = PACE_DAYS / (PACE_DAYS + passed)
        self.recent_days = (self.recent_days + passed) * fading
        self.recent_ticks = (self.recent_ticks + 1) * fading
        self.owed = min(self.owed + passed, MOST_OWED_DAYS * longest)
        paid = min(self.owed, self.recent_days / self.recent_ticks * (1 + self.owed))
        self.owed -= paid
        return paid

    def _advance(self, arrival: float, longest: float) -> float:
        passed = self._by_own_times()
        if passed or self.moved_at is None or arrival < self.moved_at:
            self.moved_at = arrival
        elif arrival - self.moved_at >= STALL_SECONDS:
            passed, self.moved_at = min(arrival - self.moved_at, longest), arrival
            # Or the same hours would count again when the writings' times move on.
            self.reading = self.reading and self.reading + passed
        return min(passed, longest)

    def _by_own_times(self) -> float:
        if len(self.times) < TICK_WRITINGS:
            return 0.0
        time, self.times = median_low(self.times), []
        before = time if self.reading is None else self.reading
        in_order = time >= self.latest_median - DAY
        self.late_ticks = self.late_ticks + 1 if in_order and time < before - LATE_SECONDS else 0
        self.latest_median = time
        self.reading = time if self.late_ticks >= LATE_TICKS else max(time, before)
        return max(time - before, 0.0)
