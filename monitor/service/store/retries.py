"""Gives Kafka records that one field mapping could not read to the next mapping.

While a partition gives only rejects, its checkpoint holds where that run began and under which mapping.
Nothing in such a run has counted, so reading it again doubles nothing.
"""

import logging

from sqlalchemy import delete

from monitor.service.store import progress, schema
from monitor.service.store.database import ConflictError
from monitor.service.store.progress import Position
from monitor.service.store.store import Store

log = logging.getLogger(__name__)


def extend_run(stored: Position, end: Position, mapping: str) -> Position:
    """The position after a range of records that began at `stored` and gave no writing."""
    return end._replace(checkpoint=stored.checkpoint or f"{stored.offset}:{mapping}")


def resume(store: Store, stored: Position, mapping: str) -> Position:
    """Where to read on: at the start of a run that another mapping rejected, if the partition ends in one."""
    start, _, rejected_by = (stored.checkpoint or "").partition(":")
    if not start or rejected_by == mapping or int(start) >= stored.offset:
        return Position(stored.id, stored.offset)
    back, rejects = Position(stored.id, int(start)), schema.rejects
    with store.writing() as transaction:
        if progress.lock(transaction, [stored.id]) != {stored.id: stored.offset}:
            raise ConflictError(store.name)
        progress.move(transaction, [back])
        again = (rejects.c.progress == back.id, rejects.c.record_offset >= back.offset)
        transaction.execute(delete(rejects).where(*again))
    log.info("The field mapping has changed. Reading %d offsets again.", stored.offset - back.offset)
    return back
