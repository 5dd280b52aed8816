"""All that is remembered about one user."""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from monitor.messages import Writing

STATE_SCHEMA = 1
ID_WINDOW = 1024
ID_DIGEST_SIZE = 8
MOST_WRITINGS_CITED = 5
# A writing is cited before one that is this many writings newer only if it weighs twice as much.
CITATION_HALF_LIFE = 20

_WINDOW_BYTES = ID_WINDOW * ID_DIGEST_SIZE
_HEADER = struct.Struct("<QdQI?I")


Cited = tuple[float, int, float, str | None]
"""A weighty writing's rank, k, weight and id. The rank favours the recent."""


class UserState(NamedTuple):
    k: int = 0
    risk: float = 0.0
    ids_counted: int = 0
    """How many ids were ever added to `seen_ids`, so that a store can append just the new ones."""
    episode: int = 0
    alerted: bool = False
    """Whether this episode has had its alert."""
    cited: tuple[Cited, ...] = ()
    evidence: bytes = b""
    seen_ids: bytes = b""
    """Digests of the last `ID_WINDOW` writing ids, oldest first."""

    def after(
        self,
        writings: Sequence[Writing],
        weights: Sequence[float],
        new_ids: bytes,
        evidence: bytes,
        risk: float,
    ) -> "UserState":
        """The state once these writings, of these weights, have been counted."""
        k, _, ids_counted, episode, alerted, cited, _, seen_ids = self
        # Newest first: they tend to rank highest, and most of the rest then need no sorting in.
        for at in range(len(weights) - 1, -1, -1):
            if (weight := weights[at]) > 0:
                rank = math.log2(weight) + (k + at + 1) / CITATION_HALF_LIFE
                if len(cited) < MOST_WRITINGS_CITED or rank >= cited[-1][0]:
                    entry = rank, k + at + 1, weight, writings[at].id
                    cited = tuple(sorted((entry, *cited), reverse=True)[:MOST_WRITINGS_CITED])
        ids_counted += len(new_ids) // ID_DIGEST_SIZE
        seen_ids = (seen_ids + new_ids)[-_WINDOW_BYTES:]
        return tuple.__new__(
            UserState, (k + len(weights), risk, ids_counted, episode, alerted, cited, evidence, seen_ids)
        )

    def without_evidence(self) -> "UserState":
        """The risk is then 0, which no model gives, until the user next writes."""
        return self._replace(evidence=b"", risk=0.0, cited=())

    def pack(self) -> bytes:
        """Everything but `seen_ids`, which only grows at one end and is cheaper stored apart."""
        cited = orjson.dumps(self.cited)
        header = _HEADER.pack(self.k, self.risk, self.ids_counted, self.episode, self.alerted, len(cited))
        return header + cited + self.evidence

    @classmethod
    def unpack(cls, packed: bytes, seen_ids: bytes) -> "UserState":
        """The inverse of `pack`.

        >>> state = UserState(k=3, risk=0.25, cited=((0.1, 2, 1.5, "w2"),), evidence=b"e", seen_ids=b"s")
        >>> UserState.unpack(state.pack(), state.seen_ids) == state
        True
        """
        k, risk, ids_counted, episode, alerted, cited_size = _HEADER.unpack_from(packed)
        end = _HEADER.size + cited_size
        cited = tuple(map(tuple, orjson.loads(packed[_HEADER.size : end])))
        return cls(k, risk, ids_counted, episode, alerted, cited, packed[end:], seen_ids)
