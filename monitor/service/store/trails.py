"""A user's trail: their risk over k, and where in the feed their latest and cited writings are.

A trail is a run of `ENTRY`, one for each writing, in the order of k. Once it has been thinned, it begins with
a 0 and a count, and then that many `POINT`, for the older writings whose places were dropped.
What an alert cites is copied to a table of its own, where it stays for as long as the alert.
"""

import struct
from collections.abc import Iterable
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


def short_digests(digests: Hashes) -> Hashes:
    """Lines' digests as places hold them."""
    return digests >> np.uint64(32)


def load(transaction: Transaction, key: bytes) -> Trail:
    """With all that the user's alerts cite."""
    trail = Trail({}, {}, {})
    rows = [
        *transaction.fetch(citations, "alert, entries", [key]),
        *transaction.fetch(users, "NULL, trail", [key]),
    ]
    for alert, packed in rows:
        points, entries = _unpack(packed)
        if alert:
            trail.cited[alert] = entries["point"]["k"].tolist()
        for k, risk, threshold in points.tolist() + entries["point"].tolist():
            trail.points[k] = risk, threshold
        for (k, _, _), (*source, address) in entries.tolist():
            trail.places[k] = Place._make((*source, *divmod(address, 1 << INDEX_BITS)))
    return trail


def keep_cited(transaction: Transaction, raised: Iterable[tuple[bytes, Alert, bytes | None]]) -> None:
    """Each alert comes with its user's key and trail."""
    rows = {}
    for key, alert, packed in raised:
        _, entries = _unpack(packed)
        cited = np.array([alert.k, *(own.k for own in alert.evidence.writings)])
        rows[key, alert.id] = entries[(entries["point"]["k"] == cited[:, None]).any(axis=0)].tobytes()
    transaction.upsert(citations, citations.columns.keys(), [(*row, own) for row, own in rows.items()])


def keep_cited_now(transaction: Transaction, key: bytes, raised: Iterable[Alert]) -> None:
    """For alerts that cite the user's evidence as it is stored."""
    ((packed,),) = transaction.fetch(users, "trail", [key])
    keep_cited(transaction, [(key, alert, packed) for alert in raised])


def _unpack(packed: bytes | None) -> tuple[np.ndarray, np.ndarray]:
    """A damaged trail is an empty one."""
    packed = packed if type(packed) is bytes and len(packed) >= HEADER.size else HEADER.pack(0, 0)
    first_k, count = HEADER.unpack_from(packed)
    start, end = (0, 0) if first_k else (HEADER.size, HEADER.size + count * POINT.itemsize)
    if end > len(packed) or (len(packed) - end) % ENTRY.itemsize:
        return _unpack(None)
    return np.frombuffer(packed[start:end], POINT), np.frombuffer(packed[end:], ENTRY)
