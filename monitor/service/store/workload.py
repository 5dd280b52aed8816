"""What awaits the reviewers."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import func, select

from monitor.service.store import progress
from monitor.service.store.database import Transaction
from monitor.service.store.schema import cases, reviewers, tokens
from monitor.service.store.store import Store


class Workload(NamedTuple):
    cases: int
    watching: int
    open: int
    acute: int
    unseen: int
    unseen_acute: int
    waiting_since: float | None
    """When the oldest unanswered alert was raised."""
    acute_unseen_since: float | None
    younger: Sequence[int]
    """How many open cases began to wait after each of the moments given."""


def has_relay(store: Store) -> bool:
    return bool(progress.starting_with(store, progress.RELAY_CURSOR))


def is_reviewed_elsewhere(store: Store) -> bool:
    """Whether alerts go to Kafka and no one can use the desk or the API, so that looks cannot be known."""
    with store.reading() as transaction:
        has_login = any(
            transaction.execute(select(own.c.name).limit(1)).first() for own in (reviewers, tokens)
        )
    return not has_login and has_relay(store)


def workload(transaction: Transaction, moments: Sequence[float] = ()) -> Workload:
    """It reads the whole table. Only an open case is waiting, acute or unseen."""
    query = select(
        func.count(),
        func.count().filter(cases.c.status == "watching"),
        func.count(cases.c.waiting_since),
        func.count().filter(cases.c.acute == 1),
        func.count(cases.c.unseen_since),
        func.count(cases.c.acute_unseen_since),
        func.min(cases.c.waiting_since),
        func.min(cases.c.acute_unseen_since),
        *(func.count().filter(cases.c.waiting_since > moment) for moment in moments),
    )
    row = transaction.execute(query).one()
    return Workload._make((*row[:8], row[8:]))
