"""The store's own clock, which runs only while a worker keeps up with the feed.

A user is idle only for the time in which the service would have seen them write. The calendar cannot say
that: it also runs through outages and pauses, and it can jump.
"""

import logging
import time
from datetime import UTC, datetime

from sqlalchemy import select, update

from monitor.service.store.schema import identity
from monitor.service.store.store import Store

log = logging.getLogger(__name__)

DAY = 86_400
LONGEST_GAP = 0.1
"""The share of the retention period up to which a gap counts as watched, as between runs from cron."""
_MOST_SKEW_SECONDS = 3600
_LAST_MOMENT = datetime(9999, 1, 1, tzinfo=UTC).timestamp()
IDLE_READ_SECONDS = 2
"""However short the period, a running worker may take this long to find that the feed has nothing new."""


def plausible(moment: float | None) -> float:
    """A stored moment, or 0 if a fast clock wrote it, which would mute all that comes before it."""
    return moment if moment and moment < time.time() + _MOST_SKEW_SECONDS else 0


def as_time(moment: float) -> datetime:
    """A stored moment to the second, however wrong the clock that wrote it."""
    return datetime.fromtimestamp(int(max(0, min(moment, _LAST_MOMENT))), UTC)


class WatchClock:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._last: tuple[float, float] | None = None
        """The clock's reading at the last tick, and this process's monotonic time then."""

    def tick(self) -> float:
        """Call when all that the feed holds has been counted. Returns the reading, in seconds."""
        query = select(identity.c.watched, identity.c.watched_at, identity.c.retention_days)
        with self._store.writing() as transaction:
            reading, ticked_at, retention_days = transaction.execute(query.with_for_update()).one()
            now, moment = time.time(), time.monotonic()
            longest = LONGEST_GAP * retention_days * DAY
            if self._last is None:
                gap = 0.0 if ticked_at is None else now - ticked_at
            else:
                # If the reading has moved, another worker is keeping the time.
                gap = moment - self._last[1] if reading == self._last[0] else 0.0
                longest = max(longest, IDLE_READ_SECONDS)
            if 0 <= gap <= longest:
                reading += gap
            elif abs(gap) >= _MOST_SKEW_SECONDS:
                log.warning(
                    "The clock has moved by %.1f days since the feed was last watched. That time counts "
                    "towards no one's expiry. `monitor expire` goes by the calendar.",
                    gap / DAY,
                )
            transaction.execute(update(identity).values(watched=reading, watched_at=now))
        self._last = reading, moment
        return float(reading)
