"""What a worker must know before it scores a batch, asked in one round trip."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import bindparam, select

from monitor.service.store.database import Transaction
from monitor.service.store.progress import Position
from monitor.service.store.schema import identity, lines, progress

_QUERY = (
    select(
        progress.c.id,
        progress.c.next_offset,
        progress.c.checkpoint,
        progress.c.model,
        select(identity.c.space).scalar_subquery(),
        select(identity.c.watched).scalar_subquery(),
        select(lines.c.serving).where(lines.c.base == bindparam("base")).scalar_subquery(),
    )
    .where(progress.c.id.in_(bindparam("ids", expanding=True)))
    .order_by(progress.c.id)
    .with_for_update(of=progress)
)


class BatchStart(NamedTuple):
    positions: dict[int, Position]
    scored_by: dict[int, int | None]
    """The version that last scored each partition."""
    space: str
    watched: float
    serving: int


def lock(transaction: Transaction, partitions: Iterable[int], base: int) -> BatchStart | None:
    """No one else can move these partitions until the transaction ends. None if the store lacks any."""
    ids = list(partitions)
    rows = transaction.execute(_QUERY, {"ids": ids, "base": base}).all()
    if len(rows) < len(ids):
        return None
    positions = {row.id: Position._make(row[:3]) for row in rows}
    return BatchStart(positions, {row.id: row.model for row in rows}, *rows[0][4:])
