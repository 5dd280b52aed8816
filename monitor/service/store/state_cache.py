"""The older writing ids of the busy users whom a worker saved most recently, within a budget of memory.

The rest of a state is in its row, and costs less to read with the row's lock than to keep in memory.
"""

from collections import OrderedDict

# What CPython spends on an entry, beyond the bytes of its ids.
ENTRY_BYTES = 250


class StateCache:
    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self.bytes = 0
        self._entries: OrderedDict[bytes, tuple[int, bytes]] = OrderedDict()

    def older_ids(self, key: bytes, revision: int) -> bytes | None:
        """None unless they were kept under the revision that the user's row now has."""
        kept_under, ids = self._entries.get(key, (None, None))
        return ids if kept_under == revision else None

    def keep(self, key: bytes, revision: int, older_ids: bytes) -> None:
        if replaced := self._entries.pop(key, None):
            self.bytes -= ENTRY_BYTES + len(replaced[1])
        self._entries[key] = revision, older_ids
        self.bytes += ENTRY_BYTES + len(older_ids)
        while self.bytes > self._most_bytes:
            self.bytes -= ENTRY_BYTES + len(self._entries.popitem(last=False)[1][1])
