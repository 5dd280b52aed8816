"""The log of examples. Workers and verdicts append to it as they commit, and the trainer follows it."""

from collections.abc import Iterable, Iterator, Sequence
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
    at_risk: int = 0
    """The sum of the numbers of the verdicts of `risk`."""


def append(transaction: Transaction, new: Iterable[Example], model: int) -> None:
    """Each example's user is that user's key."""
    transaction.insert(examples, ("user_key", "at_risk", "features", "model"), [(*own, model) for own in new])


def correct(transaction: Transaction, key: bytes, at_risk: bool) -> None:
    """Relabel a user's latest verdict, and so the writings that followed it."""
    own = examples.c.user_key == key, examples.c.at_risk.is_not(None)
    latest = select(func.max(examples.c.number)).where(*own).correlate(None).scalar_subquery()
    transaction.execute(update(examples).where(examples.c.number == latest).values(at_risk=at_risk))


def withdraw(transaction: Transaction, keys: Sequence[bytes]) -> None:
    """For users who have deleted a writing. Any of their examples may hold its terms."""
    transaction.execute(delete(examples).where(examples.c.user_key.in_(keys)))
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
    query = select(func.max(number), func.count(), func.sum(number).filter(examples.c.at_risk))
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
        at_risk = sum(row.number for row in rows if row.at_risk)
        known = Prefix(rows[-1].number, known.length + len(rows), known.at_risk + at_risk)
        yield (
            [Example(row.user_key, row.at_risk, row.features) for row in rows if row.model in readable],
            known,
        )
