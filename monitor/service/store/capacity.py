"""What `capacity@N` remembers: one row for each model file, whatever N is, with no trace of any user."""

from sqlalchemy import bindparam, select

from monitor.service.store.database import Transaction
from monitor.service.store.schema import capacity

_COLUMNS = ("base", "state")
_STATE = select(capacity.c.state).where(capacity.c.base == bindparam("base"))
_LOCKED_STATE = _STATE.with_for_update()


def read(transaction: Transaction, base: int, lock: bool = False) -> bytes | None:
    state: bytes | None = transaction.execute(_LOCKED_STATE if lock else _STATE, {"base": base}).scalar()
    return state


def write(transaction: Transaction, base: int, state: bytes, is_first: bool) -> None:
    """Of two workers that each write the first row, one ends in a conflict, and tries again."""
    (transaction.insert if is_first else transaction.upsert)(capacity, _COLUMNS, [(base, state)])
