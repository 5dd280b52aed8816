"""Putting each user's writings in time order."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from operator import attrgetter

from monitor.corpora.entries import counted
from monitor.messages import Writing


class TimeOrder:
    """Finds the users whose dated writings are out of order."""

    def __init__(self) -> None:
        self.unordered: set[str] = set()
        self._latest: dict[str, datetime] = {}

    def check(self, writings: Iterable[Writing]) -> None:
        latest = self._latest
        for writing in writings:
            if (time := writing.time) is not None:
                user = writing.user
                if time < latest.get(user, time):
                    self.unordered.add(user)
                latest[user] = time

    def notes(self) -> list[str]:
        count = len(self.unordered)
        return [f"Put the writings of {counted(count, 'user')} in time order."] if count else []

    def restored(self, writings: Iterable[Writing], again: Iterable[Writing]) -> Iterable[Writing]:
        """Each dated writing of those users gives its place to that user's next. All others keep theirs.

        `again` is the same writings, and is gone through only if any are out of order.
        """
        if not self.unordered:
            return writings
        histories = self._sorted_histories(again)
        return (next(histories[own.user]) if own.time and own.user in histories else own for own in writings)

    def _sorted_histories(self, writings: Iterable[Writing]) -> dict[str, Iterator[Writing]]:
        dated: dict[str, list[Writing]] = {user: [] for user in self.unordered}
        for writing in writings:
            if writing.time is not None and writing.user in dated:
                dated[writing.user].append(writing)
        return {user: iter(sorted(own, key=attrgetter("time"))) for user, own in dated.items()}
