"""How many records to take into a batch."""

import math

FIRST_BATCH = 500
# Batches shrink until their scoring fits in this, so that a slow model holds no lock for long.
SCORING_SECONDS = 1.0
# Most of a slow commit is waiting, which takes as long for one record as for thousands.
COMMIT_SECONDS = 5.0
# But on SQLite a reviewer waits for the commit in hand.
SHARING_SECONDS = 0.15


class BatchSize:
    """
    >>> size = BatchSize(most=10_000)
    >>> size.fit(records=500, seconds=1.25, scoring=0.01)
    >>> size.enough
    2000
    >>> size.fit(records=2000, seconds=60, scoring=0.04)
    >>> size.enough
    500
    >>> size.fit(records=500, seconds=2.1, scoring=2.0)
    >>> size.enough
    250
    >>> size.fit(records=3000, seconds=0.5, scoring=0.03, others_wait=True)
    >>> size.enough
    900
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self.enough = min(FIRST_BATCH, most)

    def fit(self, records: int, seconds: float, scoring: float, others_wait: bool = False) -> None:
        """After a commit that took `seconds` in all."""
        longest = SHARING_SECONDS if others_wait else COMMIT_SECONDS
        if records >= self.enough or scoring > SCORING_SECONDS or seconds > longest:
            by_scoring = records * SCORING_SECONDS / max(scoring, 1e-6)
            by_commit = max(FIRST_BATCH, records * longest / max(seconds, 1e-6))
            self.enough = max(1, math.ceil(min(by_scoring, by_commit, 4 * self.enough, self._most)))
