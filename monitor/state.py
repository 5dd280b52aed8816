"""All that is remembered about one user."""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson
from xxhash import xxh3_64_digest

from monitor.cases import Case
from monitor.messages import Writing

STATE_SCHEMA = 2
ID_DIGEST = np.dtype("<u8")
ID_BLOCK = 64
ID_BLOCK_BYTES = ID_BLOCK * ID_DIGEST.itemsize
MOST_WRITINGS_CITED = 5
# A writing is cited before one that is this many writings newer only if it weighs twice as much.
CITATION_HALF_LIFE = 20

_HEADER = struct.Struct("<QdQIBHI")
_CASE = struct.Struct("<QddQdd")
_CHECKSUM_SIZE = 8


Cited = tuple[float, int, float, str | None]
"""A weighty writing's rank, k, weight and id. The rank favours the recent."""


class UserState(NamedTuple):
    k: int = 0
    risk: float = 0.0
    id_blocks: int = 0
    """How many blocks of ids were ever moved to `older_ids`, so that a store can append just the new ones."""
    episode: int = 0
    case: Case | None = None
    """None until this episode has had an alert."""
    cited: tuple[Cited, ...] = ()
    evidence: bytes = b""
    recent_ids: bytes = b""
    """Digests of the latest writing ids, which do not fill a block yet."""
    older_ids: bytes = b""
    """Digests of the ids before those, sorted for searching."""

    def after(
        self,
        writings: Sequence[Writing],
        weights: Sequence[float],
        new_ids: bytes,
        evidence: bytes,
        risk: float,
    ) -> "UserState":
        """The state once these writings, of these weights, have been counted."""
        k, _, id_blocks, episode, case, cited, _, recent_ids, older_ids = self
        # Newest first: they tend to rank highest, and most of the rest then need no sorting in.
        for at in range(len(weights) - 1, -1, -1):
            if (weight := weights[at]) > 0:
                rank = math.log2(weight) + (k + at + 1) / CITATION_HALF_LIFE
                if len(cited) < MOST_WRITINGS_CITED or rank >= cited[-1][0]:
                    entry = rank, k + at + 1, weight, writings[at].id
                    cited = tuple(sorted((entry, *cited), reverse=True)[:MOST_WRITINGS_CITED])
        recent_ids += new_ids
        if filled := len(recent_ids) // ID_BLOCK_BYTES:
            cut = filled * ID_BLOCK_BYTES
            older_ids, recent_ids = sorted_ids(older_ids + recent_ids[:cut]), recent_ids[cut:]
        k, id_blocks = k + len(weights), id_blocks + filled
        return tuple.__new__(
            UserState, (k, risk, id_blocks, episode, case, cited, evidence, recent_ids, older_ids)
        )

    def without_evidence(self) -> "UserState":
        """The risk is then 0, which no model gives, until the user next writes."""
        return self._replace(evidence=b"", risk=0.0, cited=())

    def pack(self) -> bytes:
        """Everything but `older_ids`, which only grows and is cheaper stored apart."""
        case, cited = _CASE.pack(*self.case) if self.case else b"", orjson.dumps(self.cited)
        header = _HEADER.pack(*self[:4], len(case), len(self.recent_ids), len(cited))
        body = b"".join((header, case, self.recent_ids, cited, self.evidence))
        return body + xxh3_64_digest(body)

    @classmethod
    def unpack(cls, packed: bytes, older_ids: bytes = b"") -> "UserState | None":
        """The inverse of `pack`, or None for bytes that have been damaged.

        >>> state = UserState(k=3, case=Case(2, 1.5, 0.5), cited=((0.1, 2, 1.5, "w2"),), evidence=b"e")
        >>> UserState.unpack(state.pack()) == state, UserState.unpack(b"?" + state.pack()[1:])
        (True, None)
        """
        body = packed[:-_CHECKSUM_SIZE]
        # SQLite keeps the type with each value, so damage can change that too.
        if type(body) is not bytes or xxh3_64_digest(body) != packed[-_CHECKSUM_SIZE:]:
            return None
        k, risk, id_blocks, episode, case_size, ids_size, cited_size = _HEADER.unpack_from(body)
        case = Case(*_CASE.unpack_from(body, _HEADER.size)) if case_size else None
        ids_at = _HEADER.size + case_size
        cited_at = ids_at + ids_size
        evidence_at = cited_at + cited_size
        cited = tuple(map(tuple, orjson.loads(body[cited_at:evidence_at])))
        return cls(
            k, risk, id_blocks, episode, case, cited, body[evidence_at:], body[ids_at:cited_at], older_ids
        )


def sorted_ids(digests: bytes) -> bytes:
    # The stable sort merges what is in order already, in one pass.
    return np.sort(np.frombuffer(digests, ID_DIGEST), kind="stable").tobytes()
