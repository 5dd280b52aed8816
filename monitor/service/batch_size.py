"""How many records to take into a batch."""

import math
from collections import deque

FIRST_BATCH = 500
# Batches shrink until their work fits in this, so that a slow model holds no lock for long.
BATCH_SECONDS = 1.0
# No commit waits for the store more often.
MOST_ROUND_TRIPS = 8


class BatchSize:
    """Waiting for a distant store is no work: it takes as long for one record as for thousands.

    >>> size = BatchSize(most=10_000)
    >>> size.fit(records=500, seconds=1.3, scoring=0.01, round_trip=0.2)
    >>> size.enough
    2000
    >>> size.fit(records=2000, seconds=9.3, scoring=8.0, round_trip=0.2)
    >>> size.enough
    250
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self.enough = min(FIRST_BATCH, most)
        # A single one may include a wait for a lock.
        self._round_trips: deque[float] = deque(maxlen=4)

    def fit(self, records: int, seconds: float, scoring: float, round_trip: float) -> None:
        self._round_trips.append(round_trip)
        work = max(seconds - MOST_ROUND_TRIPS * min(self._round_trips), scoring, 1e-6)
        if records >= self.enough or work > BATCH_SECONDS:
            self.enough = max(1, min(math.ceil(records * BATCH_SECONDS / work), 4 * self.enough, self._most))
