"""A user's trail: their risk over k, and where in the feed their latest and cited writings are.

A trail is a run of `ENTRY`, one for each writing, in the order of k. Once it has been thinned, it begins with
a 0 and a count, and then that many `POINT`, for the older writings whose places were dropped.
What an alert cites is copied to a table of its own, where it stays for as long as the alert. So are the edits
to a cited writing.
"""

import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from monitor.arrays import Hashes
from monitor.messages import Alert
from monitor.service.store.database import Transaction
from monitor.service.store.schema import citations, users

LATEST_WRITINGS = 10
"""A trail has the places of at least so many of the latest writings."""

HEADER = struct.Struct("<II")
POINT = np.dtype([("k", "<u4"), ("risk", "<f2"), ("threshold", "<f2")])
PLACE = np.dtype([("feed", "<u4"), ("partition", "<u4"), ("digest", "<u4"), ("address", "<u8")])
ENTRY = np.dtype([("point", POINT), ("place", PLACE)])
INDEX_BITS = 16
"""An address is an offset, and in its lowest bits an index."""
_EDIT = "edit:"
"""With an edit's k, it stands in the place of an alert's id."""


class Place(NamedTuple):
    feed: int
    """Its row in the table of feeds, or 0 for a pipe."""
    partition: int
    """Its row in the table of progress."""
    digest: int
    """In a file, the line's."""
    offset: int
    """Kafka's, or in a file the count of unpacked bytes before the line."""
    number: int
    """How many writings, deletions aside, come before it in the same record."""


class Trail(NamedTuple):
    points: dict[int, tuple[float, float]]
    """The risk and the threshold, by k."""
    places: dict[int, Place]
    cited: dict[str, list[int]]
    """By an alert's id, the k of each writing that it cited when it was raised."""
    edits: list[int]
    """The k of each edit to a cited writing."""


def short_digests(digests: Hashes) -> Hashes:
    """Lines' digests as places hold them."""
    return digests >> np.uint64(32)


def load(transaction: Transaction, key: bytes) -> Trail:
    """With all that the user's alerts cite."""
    trail = Trail({}, {}, {}, [])
    rows = [
        *transaction.fetch(citations, "alert, entries", [key]),
        *transaction.fetch(users, "NULL, trail", [key]),
    ]
    for alert, packed in rows:
        points, entries = _unpack(packed)
        if alert and alert.startswith(_EDIT):
            trail.edits.extend(entries["point"]["k"].tolist())
        elif alert:
            trail.cited[alert] = entries["point"]["k"].tolist()
        for k, risk, threshold in points.tolist() + entries["point"].tolist():
            trail.points[k] = risk, threshold
        for (k, _, _), (*source, address) in entries.tolist():
            trail.places[k] = Place._make((*source, *divmod(address, 1 << INDEX_BITS)))
    return trail


def keep_cited(transaction: Transaction, raised: Iterable[tuple[bytes, Alert, bytes | None]]) -> None:
    """Each alert comes with its user's key and trail."""
    _keep(transaction, ((key, own.id, [own.k, *_cited_by(own)], packed) for key, own, packed in raised))


def keep_cited_now(transaction: Transaction, key: bytes, raised: Iterable[Alert]) -> None:
    """For alerts that cite the user's evidence as it is stored, and that no writing raised."""
    ((packed,),) = transaction.fetch(users, "trail", [key])
    _keep(transaction, [(key, alert.id, _cited_by(alert), packed) for alert in raised])


def keep_edits(transaction: Transaction, edits: Iterable[tuple[bytes, int, bytes]]) -> None:
    """Each edit is its user's key, its k, and their trail."""
    _keep(transaction, ((key, f"{_EDIT}{k}", [k], packed) for key, k, packed in edits))


def _cited_by(alert: Alert) -> list[int]:
    return [own.k for own in alert.evidence.writings]


def _keep(transaction: Transaction, wanted: Iterable[tuple[bytes, str, Sequence[int], bytes | None]]) -> None:
    rows = {}
    for key, name, ks, packed in wanted:
        _, entries = _unpack(packed)
        rows[key, name] = entries[(entries["point"]["k"] == np.array(ks)[:, None]).any(axis=0)].tobytes()
    transaction.upsert(citations, citations.columns.keys(), [(*row, own) for row, own in rows.items()])


def _unpack(packed: bytes | None) -> tuple[np.ndarray, np.ndarray]:
    """A damaged trail is an empty one."""
    packed = packed if type(packed) is bytes and len(packed) >= HEADER.size else HEADER.pack(0, 0)
    first_k, count = HEADER.unpack_from(packed)
    start, end = (0, 0) if first_k else (HEADER.size, HEADER.size + count * POINT.itemsize)
    if end > len(packed) or (len(packed) - end) % ENTRY.itemsize:
        return _unpack(None)
    return np.frombuffer(packed[start:end], POINT), np.frombuffer(packed[end:], ENTRY)
