"""Putting each user's writings in time order."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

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
        return (
            next(histories[own.user]) if own.user in histories and _moves(own) else own for own in writings
        )

    def _sorted_histories(self, writings: Iterable[Writing]) -> dict[str, Iterator[Writing]]:
        moving: dict[str, list[Writing]] = {user: [] for user in self.unordered}
        for writing in writings:
            if writing.user in moving and _moves(writing):
                moving[writing.user].append(writing)
        return {user: iter(_in_order(own)) for user, own in moving.items()}


def _moves(writing: Writing) -> bool:
    return bool(writing.time or writing.action)


def _in_order(history: list[Writing]) -> list[Writing]:
    """An edit or a deletion comes after its writing, also where it has no time or an earlier one."""
    written = {own.id: own.time for own in history if own.id and own.time and not own.action}
    latest = datetime.min.replace(tzinfo=UTC)
    keys = []
    for own in history:
        time = own.time or latest
        latest = max(latest, time)
        follows = written.get(own.id or "") if own.action else None
        keys.append((max(time, follows or time), bool(follows) or not own.time))
    return [history[at] for at in sorted(range(len(history)), key=keys.__getitem__)]
