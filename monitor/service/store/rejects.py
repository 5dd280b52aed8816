"""Where the bad records were, and why they were bad. Nothing of their content is kept."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, func, select

from monitor.service.store.database import Transaction
from monitor.service.store.schema import progress, rejects
from monitor.service.store.store import Store

MOST_KEPT = 100_000


class Reject(NamedTuple):
    source: str
    partition: int
    offset: int
    reason: str
    rejected_at: float


def add(transaction: Transaction, bad: Sequence[tuple[int, int, str]], now: float) -> None:
    """Each bad record is its progress row, its offset and its reason."""
    columns = ("progress", "record_offset", "reason", "rejected_at")
    transaction.insert(rejects, columns, [(*record, now) for record in bad])
    if bad:
        # A broken producer must not fill the disk. Rows that another worker is deleting are left to it.
        newest = select(func.max(rejects.c.number)).correlate(None).scalar_subquery()
        surplus = select(rejects.c.number).where(rejects.c.number <= newest - MOST_KEPT).correlate(None)
        transaction.execute(
            delete(rejects).where(rejects.c.number.in_(surplus.with_for_update(skip_locked=True)))
        )


def listed(store: Store) -> list[Reject]:
    place = (progress.c.source, progress.c.part, rejects.c.record_offset)
    query = select(*place, rejects.c.reason, rejects.c.rejected_at).order_by(rejects.c.number)
    with store.reading() as transaction:
        rows = transaction.execute(query.join_from(rejects, progress, rejects.c.progress == progress.c.id))
        return list(map(Reject._make, rows))
