"""The states that a worker wrote most recently, within a budget of memory."""

from collections import OrderedDict
from collections.abc import Iterable

from monitor.state import UserState

# What CPython spends on an entry and on each cited writing, beyond the bytes that a state holds.
ENTRY_BYTES = 650
CITATION_BYTES = 240


class StateCache:
    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self.bytes = 0
        self.entries: OrderedDict[bytes, tuple[int, UserState, int]] = OrderedDict()
        """By user key: the revision that the state was stored under, the state, and its size."""

    def keep(self, revision: int, states: Iterable[tuple[bytes, UserState]]) -> None:
        entries, total = self.entries, self.bytes
        for key, state in states:
            held = len(state.evidence) + len(state.recent_ids) + len(state.older_ids)
            held += len(state.fingerprints) + len(state.recent_risks)
            size = ENTRY_BYTES + held + CITATION_BYTES * len(state.cited)
            replaced = entries.pop(key, None)
            total += size - replaced[2] if replaced else size
            entries[key] = (revision, state, size)
        while total > self._most_bytes:
            total -= entries.popitem(last=False)[1][2]
        self.bytes = total
