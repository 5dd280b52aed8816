"""How far each partition or file has been counted."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import bindparam, insert, select

from monitor.service.store.database import ConflictError, Transaction
from monitor.service.store.schema import progress
from monitor.service.store.store import Store

RELAY_CURSOR = "alerts:"
"""Begins the name of a source that is really an alerts topic, and how far the relay has accounted for it."""


class Position(NamedTuple):
    id: int
    offset: int
    """The first offset that has not been counted."""
    checkpoint: str | None = None


_POSITION = (progress.c.id, progress.c.next_offset, progress.c.checkpoint)
_LOCK = (
    select(progress.c.id, progress.c.next_offset)
    .where(progress.c.id.in_(bindparam("ids", expanding=True)))
    .order_by(progress.c.id)
    .with_for_update()
)


def known_positions(store: Store, source: str) -> dict[int, Position]:
    query = select(progress.c.part, *_POSITION).where(progress.c.source == source)
    with store.reading() as transaction:
        return {part: Position(*rest) for part, *rest in transaction.execute(query)}


def positions(store: Store, source: str, first_offsets: Mapping[int, int]) -> dict[int, Position]:
    """Where these partitions of a source stand. One that the store has not met starts at the offset given."""
    while True:
        known = known_positions(store, source)
        new = [
            {"source": source, "part": part, "next_offset": offset}
            for part, offset in sorted(first_offsets.items())
            if part not in known
        ]
        if not new:
            return {part: known[part] for part in first_offsets}
        try:
            with store.writing() as transaction:
                transaction.execute(insert(progress), new)
        except ConflictError:
            continue


def starting_with(store: Store, prefix: str) -> dict[str, Position]:
    query = select(progress.c.source, *_POSITION).where(progress.c.source.startswith(prefix, autoescape=True))
    with store.reading() as transaction:
        return {source: Position(*rest) for source, *rest in transaction.execute(query)}


def source_of(transaction: Transaction, row: int) -> tuple[str, int] | None:
    """The source and its part, unless the row has gone with its file."""
    found = transaction.execute(
        select(progress.c.source, progress.c.part).where(progress.c.id == row)
    ).first()
    return (found.source, found.part) if found else None


def lock(transaction: Transaction, ids: Iterable[int]) -> dict[int, int]:
    """Each row's offset, which no one else can move until the transaction ends."""
    return dict(transaction.execute(_LOCK, {"ids": list(ids)}).all())


def move(transaction: Transaction, moved: Iterable[Position]) -> None:
    """Of two positions for one row, the later counts."""
    latest = {to.id: to for to in moved}
    transaction.update(progress, [column.name for column in _POSITION], list(latest.values()))
