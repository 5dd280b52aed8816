"""Drops what the store knows of files that have left a folder, so that it does not grow for ever.

The checksums of the last 1,000 stay, so that a file which comes back unchanged does not count again.
"""

from collections.abc import Collection, Iterable

import numpy as np
from sqlalchemy import delete, select

from monitor.arrays import Hashes
from monitor.service.store import schema
from monitor.service.store.counted_lines import WAS_WRITING
from monitor.service.store.schema import counted_lines, progress
from monitor.service.store.store import Store
from monitor.state import ID_DIGEST

MOST_REMEMBERED = 1000
"""Vanished files whose checkpoint is kept, so that one which comes back whole does not count again."""


def tidy(store: Store, group: str, present: Collection[int], contents: Iterable[Hashes]) -> None:
    """`group` ends the names of a folder's progress rows, and `present` are those of the files that it has.

    A vanished file's digests stay while they are among `contents`, the digests of the present files.
    """
    query = select(progress.c.id).where(
        progress.c.source.startswith("file:"), progress.c.source.endswith(group)
    )
    with store.reading() as transaction:
        rows = transaction.execute(query.order_by(progress.c.id.desc())).scalars()
        vanished = [row for row in rows if row not in present]
        recent = counted_lines.c.progress.in_(vanished[:MOST_REMEMBERED])
        pieces = transaction.execute(
            select(counted_lines.c.number, counted_lines.c.digests).where(recent)
        ).all()
    unneeded = _absent(pieces, contents) if pieces else []
    if unneeded or vanished[MOST_REMEMBERED:]:
        with store.writing() as transaction:
            for at in range(0, len(unneeded), MOST_REMEMBERED):
                some = unneeded[at : at + MOST_REMEMBERED]
                transaction.execute(delete(counted_lines).where(counted_lines.c.number.in_(some)))
            for row in vanished[MOST_REMEMBERED:]:
                for table in counted_lines, schema.rejects, schema.scored:
                    transaction.execute(delete(table).where(table.c.progress == row))
                transaction.execute(delete(progress).where(progress.c.id == row))


def _absent(pieces: Collection[tuple[int, bytes]], contents: Iterable[Hashes]) -> list[int]:
    """The numbers of the pieces that share no line with any of `contents`."""
    numbers, blobs = zip(*pieces, strict=True)
    digests = np.frombuffer(b"".join(blobs), ID_DIGEST) & ~WAS_WRITING
    owners = np.repeat(numbers, [len(blob) // ID_DIGEST.itemsize for blob in blobs])
    needed: set[int] = set()
    for content in contents:
        needed.update(np.unique(owners[np.isin(digests, content)]).tolist())
    return [number for number in numbers if number not in needed]
