"""A keyed digest of each line that was read from a file, so that no file can make it count again."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

import numpy as np
from sqlalchemy import select

from monitor.arrays import Bools, Hashes
from monitor.service.store.database import Transaction
from monitor.service.store.schema import counted_lines, progress
from monitor.service.store.store import Store
from monitor.state import ID_DIGEST

WAS_WRITING = np.uint64(1)
"""The lowest bit, which is 0 in a line's own digest, is stored as 1 unless the line was rejected."""

_LINES_PER_ROW, _ROWS_PER_READ = 1 << 14, 128


def add(transaction: Transaction, file: int, digests: Hashes, are_writings: Bools) -> None:
    flagged = (digests | are_writings).astype(ID_DIGEST)
    rows = [
        (file, flagged[at : at + _LINES_PER_ROW].tobytes()) for at in range(0, len(flagged), _LINES_PER_ROW)
    ]
    transaction.insert(counted_lines, ("progress", "digests"), rows)


def any_file_was_read(store: Store) -> bool:
    query = select(progress.c.id).where(progress.c.source.startswith("file:"), progress.c.next_offset > 1)
    with store.reading() as transaction:
        return transaction.execute(query.limit(1)).first() is not None


def stored(store: Store) -> Iterator[tuple[int, Hashes]]:
    """All of them, some at a time, each time with the progress row of their file."""
    query, last = select(counted_lines).order_by(counted_lines.c.number).limit(_ROWS_PER_READ), 0
    while True:
        with store.reading() as transaction:
            rows = transaction.execute(query.where(counted_lines.c.number > last)).all()
        if not rows:
            return
        for file, own in groupby(rows, attrgetter("progress")):
            yield file, np.frombuffer(b"".join(row.digests for row in own), ID_DIGEST)
        last = rows[-1].number
