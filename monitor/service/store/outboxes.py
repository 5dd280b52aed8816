"""Changes to many rows of an outbox, by a relay or a sender, which holds no user's lock.

A batch of writings or verdicts locks those rows user by user, in no order. So to wait for one row while
holding another would risk a deadlock.
"""

from collections.abc import Callable, Sequence

from sqlalchemy import Column, Delete, Update, select

from monitor.service.store.database import Transaction
from monitor.service.store.store import Store

ROWS_PER_STATEMENT = 2000


def change_rows(
    store: Store,
    change: Update | Delete,
    number: Column[int],
    numbers: Sequence[int],
    with_the_last: Callable[[Transaction], None] = lambda _: None,
) -> None:
    """Each transaction waits only for its first row, and leaves any other that is locked to the next."""
    while True:
        with store.writing() as transaction:
            transaction.execute(change.where(number.in_(numbers[:1])))
            left = set(numbers[1:])
            for start in range(1, len(numbers), ROWS_PER_STATEMENT):
                some = select(number).where(number.in_(numbers[start : start + ROWS_PER_STATEMENT]))
                free = some.correlate(None).with_for_update(skip_locked=True)
                left -= set(transaction.execute(change.where(number.in_(free)).returning(number)).scalars())
            if not (numbers := sorted(left)):
                return with_the_last(transaction)
