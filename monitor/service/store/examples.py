"""The log of examples. Workers and verdicts append to it as they commit, and the trainer follows it."""

from collections.abc import Iterable, Iterator, Sequence
from secrets import randbits
from typing import NamedTuple

from sqlalchemy import delete, func, select, update

from monitor.learning.examples import AFTER_TRIMMING, Example
from monitor.service.store import models
from monitor.service.store.database import Transaction
from monitor.service.store.schema import examples, users
from monitor.service.store.store import Store

_ROWS_PER_READ = 1000


class Prefix(NamedTuple):
    """Sums up the log as far as one example. It changes if any of that is withdrawn, corrected or late."""

    last: int = 0
    length: int = 0
    stamp: int = 0
    """The sum of the random numbers that verdicts get when they are given or corrected."""


def append(transaction: Transaction, new: Iterable[Example], model: int) -> None:
    """Each example's user is that user's key."""
    rows = [(*own, model, 0 if own.at_risk is None else randbits(31)) for own in new]
    transaction.insert(examples, ("user_key", "at_risk", "features", "model", "stamp"), rows)


def correct(transaction: Transaction, key: bytes, at_risk: bool) -> None:
    """Relabel a user's verdicts, and so the writings that followed them."""
    own = examples.c.user_key == key, examples.c.at_risk.is_not(None)
    transaction.execute(update(examples).where(*own).values(at_risk=at_risk, stamp=randbits(31)))


def withdraw(transaction: Transaction, keys: Sequence[bytes]) -> None:
    transaction.execute(delete(examples).where(examples.c.user_key.in_(keys)))
    stop_following(transaction, keys)


def stop_following(transaction: Transaction, keys: Sequence[bytes]) -> None:
    transaction.execute(update(users).where(users.c.user_key.in_(keys)).values(follow_until=None))


def trim(store: Store) -> None:
    newest = select(examples.c.number).order_by(examples.c.number.desc()).offset(AFTER_TRIMMING).limit(1)
    with store.writing() as transaction:
        transaction.execute(
            delete(examples).where(examples.c.number <= newest.correlate(None).scalar_subquery())
        )


def prefix(transaction: Transaction, last: int | None = None) -> Prefix:
    """Up to that number, or of the whole log."""
    number = examples.c.number
    query = select(func.max(number), func.count(), func.sum(examples.c.stamp))
    row = transaction.execute(query if last is None else query.where(number <= last)).one()
    return Prefix(*(int(value or 0) for value in row))


def read(store: Store, space: str, known: Prefix, last: int) -> Iterator[tuple[list[Example], Prefix]]:
    """In parts: the examples after `known` that are in this feature space, and the prefix so far."""
    query = (
        select(examples).where(examples.c.number <= last).order_by(examples.c.number).limit(_ROWS_PER_READ)
    )
    while True:
        with store.reading() as transaction:
            rows = transaction.execute(query.where(examples.c.number > known.last)).all()
            readable = models.numbers_in(transaction, space)
        if not rows:
            return
        stamp = known.stamp + sum(row.stamp for row in rows)
        known = Prefix(rows[-1].number, known.length + len(rows), stamp)
        yield (
            [Example(row.user_key, row.at_risk, row.features) for row in rows if row.model in readable],
            known,
        )
