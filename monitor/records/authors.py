"""Who wrote the latest writings, on the platforms whose deletions name no author."""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from itertools import chain, islice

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
        self._skipped: dict[str, tuple[int, Reread]] = {}

    def note_skipped(self, source: str, count: int, reread: Reread) -> None:
        """An earlier run read `count` records. They are read again only if a deletion's author is missing."""
        self._skipped.pop(source, None)
        self._skipped[source] = count, reread

    def attribute(self, platform: Platform, values: Record) -> bool:
        """Remember a writing's author, or give one to its deletion. False if that author is unknown."""
        key = platform.name, str(values.get("id"))
        if values.get("action") == "delete" and values.get("user") in (None, "", NO_ONE):
            if key not in self._known and self._skipped:
                self._look_back()
            values["user"] = self._known.get(key) or self.stand_in or values.get("user") or None
            return values["user"] is not None
        if platform.deletions_name_no_author and isinstance(user := values.get("user"), str):
            if len(user) + len(key[1]) < 256 and user != NO_ONE:
                self._known[key] = user
            while len(self._known) > REMEMBERED:
                self._known.popitem(last=False)
        return True

    def _look_back(self) -> None:
        counts, rereads = zip(*self._skipped.values(), strict=True)
        newer, self._known, self._skipped = self._known, OrderedDict(), {}
        records = chain.from_iterable(reread() for reread in rereads)
        for raw in islice(records, max(0, sum(counts) - REMEMBERED), None):
            self._read(raw)
        self._known |= newer
