"""Who wrote the latest writings, on the platforms whose deletions name no author."""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from itertools import islice

from monitor.platforms.base import NO_ONE, Platform, Record

REMEMBERED = 100_000

Reread = Callable[[], Iterable[bytes]]


class Authors:
    """`read` is the parser's, which shows each writing in a raw record to `attribute`."""

    def __init__(self, read: Callable[[bytes], object]) -> None:
        self.stand_in: str | None = None
        """The user to give to a deletion whose author is unknown. With none, that deletion is dropped."""
        self._read = read
        self._known: OrderedDict[tuple[str, str], str] = OrderedDict()
        self._reread: dict[tuple[str, str], str] = {}
        """Newest source first. Kept apart, or a worker whose memory is full would drop them at once."""
        self._skipped: dict[str, Reread] = {}

    def note_skipped(self, source: str, reread: Reread) -> None:
        """`reread` gives the last records that another run read, and is called only for a missing author."""
        self._skipped.pop(source, None)
        self._skipped[source] = reread

    def attribute(self, platform: Platform, values: Record) -> bool:
        """Remember a writing's author, or give one to its deletion. False if that author is unknown."""
        key = platform.name, str(values.get("id"))
        if values.get("action") == "delete" and values.get("user") in (None, "", NO_ONE):
            if key not in self._known and self._skipped:
                self._look_back()
            author = self._known.get(key) or self._reread.get(key)
            values["user"] = author or self.stand_in or values.get("user") or None
            return values["user"] is not None
        if platform.deletions_name_no_author and isinstance(user := values.get("user"), str):
            if len(user) + len(key[1]) < 256 and user != NO_ONE:
                self._known[key] = user
            while len(self._known) > REMEMBERED:
                self._known.popitem(last=False)
        return True

    def _look_back(self) -> None:
        known, skipped, self._skipped = self._known, self._skipped, {}
        found: dict[tuple[str, str], str] = {}
        while skipped and len(found) < REMEMBERED:
            self._known = OrderedDict()
            for raw in skipped.popitem()[1]():
                self._read(raw)
            for key, user in reversed(self._known.items()):
                found.setdefault(key, user)
        for key, user in self._reread.items():
            found.setdefault(key, user)
        self._known, self._reread = known, dict(islice(found.items(), REMEMBERED))
