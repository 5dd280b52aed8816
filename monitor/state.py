"""All that is remembered about one user."""

import math
import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from xxhash import xxh3_64_digest

from monitor.cases import Acute, Case, Statement
from monitor.messages import Writing, web_link
from monitor.peaks import Peak

STATE_SCHEMA = 2
ID_DIGEST = np.dtype("<u8")
ID_BLOCK = 64
ID_BLOCK_BYTES = ID_BLOCK * ID_DIGEST.itemsize
MOST_FINGERPRINTS = 32
MOST_WRITINGS_CITED = 5
# A writing is cited before one that is this many writings newer only if it weighs twice as much.
CITATION_HALF_LIFE = 20

_HEADER = struct.Struct("<QdQIBHHHI")
_CASE = struct.Struct("<QddQdd")
_CHECKSUM_SIZE = 8
_FINGERPRINT_BYTES = MOST_FINGERPRINTS * ID_DIGEST.itemsize
# The fields of varying size are one JSON array. Few users have any of them but the last, the citations.
_USUAL_RARITIES: list[Any] = [None, 0.0, None, 0]
_USUAL_START = orjson.dumps(_USUAL_RARITIES)[:-1] + b","


Cited = tuple[float, int, float, str | None, str | None]
"""A weighty writing's rank, k, weight, id and link. The rank favours the recent."""
DELETED = ""
"""Stands for the id of a writing that has been deleted."""


class UserState(NamedTuple):
    k: int = 0
    risk: float = 0.0
    citations: bytes = b"[]"
    """`cited` as JSON. Most writings do not change it, and then it is stored again without being read."""
    evidence: bytes = b""
    recent_risks: bytes = b""
    """After the latest informative writings. They are kept only under a policy that reads them."""
    fingerprints: bytes = b""
    """Of the latest writings with ids, to compare edits with."""
    recent_ids: bytes = b""
    """Digests of the latest writing ids, which do not fill a block yet."""
    # Most writings change only the fields above, so `after` copies the rest in one slice.
    older_ids: bytes = b""
    """Digests of the ids before those, sorted for searching."""
    id_blocks: int = 0
    """How many blocks of ids were ever moved to `older_ids`, so that a store can append just the new ones."""
    episode: int = 0
    case: Case | None = None
    """None until the policy has raised an alert in this episode."""
    acute: Acute | None = None
    """None until the acute screen has."""
    account_deleted_at: float = 0.0
    """The Unix time at which the user deleted their account, or 0. Nothing older counts."""
    peak: Peak | None = None
    """Kept only under a policy with a budget."""
    deleted: int = 0
    """How many writings behind the evidence were deleted. With any, it is never shown or learned from."""

    @property
    def cited(self) -> tuple[Cited, ...]:
        """The weightiest writings, by rank."""
        return tuple(map(tuple, orjson.loads(self.citations)))

    def citing(self, cited: Iterable[Cited]) -> "UserState":
        return self._replace(citations=orjson.dumps(list(cited)))

    @property
    def alert_k(self) -> int:
        """The k of the open case's latest alert, whatever its reason, or 0 if no case is open."""
        return max(self.case.alert_k if self.case else 0, self.acute.alert_k if self.acute else 0)

    def after(
        self,
        writings: Sequence[Writing],
        weights: Sequence[float],
        kept: tuple[bytes, bytes],
        evidence: bytes,
        risk: float,
        recent_risks: bytes = b"",
    ) -> "UserState":
        """The state once these writings have counted. `kept` has their digests and their fingerprints."""
        k, citations = self.k, self.citations
        if weights and max(weights) > 0:
            citations = _with_weighty(citations, k, writings, weights)
        fingerprints = (self.fingerprints + kept[1])[-_FINGERPRINT_BYTES:]
        recent_ids = self.recent_ids + kept[0]
        changed = k + len(weights), risk, citations, evidence, recent_risks, fingerprints, recent_ids
        state = tuple.__new__(UserState, changed + self[_FIRST_COPIED:])
        return state.having_seen(b"") if len(recent_ids) >= ID_BLOCK_BYTES else state

    def having_seen(self, new_ids: bytes) -> "UserState":
        """With these digests added, and every full block of them moved to `older_ids`."""
        ids = self.recent_ids + new_ids
        filled = len(ids) // ID_BLOCK_BYTES
        cut = filled * ID_BLOCK_BYTES
        older_ids = sorted_ids(self.older_ids + ids[:cut]) if cut else self.older_ids
        return self._replace(id_blocks=self.id_blocks + filled, recent_ids=ids[cut:], older_ids=older_ids)

    def without_evidence(self) -> "UserState":
        """The risk is then 0, which no model gives, until the user next writes."""
        return self._replace(evidence=b"", risk=0.0, citations=b"[]", recent_risks=b"", deleted=0)

    def pack(self) -> bytes:
        """Everything but `older_ids`, which only grows and is cheaper stored apart."""
        k, risk, citations, evidence, risks, fingerprints, ids, _, id_blocks, episode, open_case, *rare = self
        case = _CASE.pack(*open_case) if open_case else b""
        start = _USUAL_START if rare == _USUAL_RARITIES else orjson.dumps(rare, list)[:-1] + b","
        varied = len(start) + len(citations) + 1
        header = _HEADER.pack(
            k, risk, id_blocks, episode, len(case), len(ids), len(fingerprints), len(risks), varied
        )
        body = b"".join((header, case, ids, fingerprints, risks, start, citations, b"]", evidence))
        return body + xxh3_64_digest(body)

    @classmethod
    def unpack(cls, packed: bytes, older_ids: bytes = b"") -> "UserState | None":
        """The inverse of `pack`, or None for bytes that have been damaged.

        >>> state = UserState(k=3, case=Case(2, 1.5, 0.5)).citing([(0.1, 2, 1.5, "w2", None)])
        >>> UserState.unpack(state.pack()) == state, UserState.unpack(b"?" + state.pack()[1:])
        (True, None)
        """
        body = packed[:-_CHECKSUM_SIZE]
        # SQLite keeps the type with each value, so damage can change that too.
        if type(body) is not bytes or xxh3_64_digest(body) != packed[-_CHECKSUM_SIZE:]:
            return None
        k, risk, id_blocks, episode, case, ids, fingerprints, risks, varied = _HEADER.unpack_from(body)
        ids_at = _HEADER.size + case
        risks_at = (fingerprints_at := ids_at + ids) + fingerprints
        evidence_at = (varied_at := risks_at + risks) + varied
        if body.startswith(_USUAL_START, varied_at):
            citations, rare = body[varied_at + len(_USUAL_START) : evidence_at - 1], _USUAL_RARITIES
        else:
            citations, rare = _read_varied(body[varied_at:evidence_at])
        usual = (
            k,
            risk,
            citations,
            body[evidence_at:],
            body[risks_at:varied_at],
            body[fingerprints_at:risks_at],
            body[ids_at:fingerprints_at],
            older_ids,
            id_blocks,
            episode,
            Case(*_CASE.unpack_from(body, _HEADER.size)) if case else None,
        )
        return tuple.__new__(cls, (*usual, *rare))


_FIRST_COPIED = UserState._fields.index("older_ids")


def _with_weighty(citations: bytes, k: int, writings: Sequence[Writing], weights: Sequence[float]) -> bytes:
    """The citations once the writings that follow the k-th have counted."""
    cited = orjson.loads(citations)
    # Newest first: they tend to rank highest, and most of the rest then need no sorting in.
    for at in range(len(weights) - 1, -1, -1):
        if (weight := weights[at]) > 0:
            rank = math.log2(weight) + (k + at + 1) / CITATION_HALF_LIFE
            if len(cited) < MOST_WRITINGS_CITED or rank >= cited[-1][0]:
                writing = writings[at]
                cited.append([rank, k + at + 1, float(weight), writing.id, web_link(writing.url)])
                cited.sort(reverse=True)
                del cited[MOST_WRITINGS_CITED:]
    return orjson.dumps(cited)


def _read_varied(varied: bytes) -> tuple[bytes, list[Any]]:
    acute, account_deleted_at, peak, deleted, cited = orjson.loads(varied)
    if acute:
        alert_k, latest, unanswered, signs, alerted_at = acute
        acute = Acute(alert_k, latest and Statement(*latest), unanswered, tuple(signs), alerted_at)
    return orjson.dumps(cited), [acute, account_deleted_at, peak and Peak(*peak), deleted]


def sorted_ids(digests: bytes) -> bytes:
    # The stable sort merges what is in order already, in one pass.
    return np.sort(np.frombuffer(digests, ID_DIGEST), kind="stable").tobytes()
