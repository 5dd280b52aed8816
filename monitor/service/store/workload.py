"""What awaits the reviewers."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import func, select

from monitor.service.store.database import Transaction
from monitor.service.store.schema import cases


class Workload(NamedTuple):
    open: int
    acute: int
    unseen: int
    unseen_acute: int
    waiting_since: float | None
    """When the oldest unanswered alert was raised."""
    acute_unseen_since: float | None
    younger: Sequence[int]
    """How many open cases began to wait after each of the moments given."""


def workload(transaction: Transaction, moments: Sequence[float] = ()) -> Workload:
    query = select(
        func.count(),
        func.count().filter(cases.c.acute == 1),
        func.count(cases.c.unseen_since),
        func.count(cases.c.acute_unseen_since),
        func.min(cases.c.waiting_since),
        func.min(cases.c.acute_unseen_since),
        *(func.count().filter(cases.c.waiting_since > moment) for moment in moments),
    )
    row = transaction.execute(query.where(cases.c.status == "open")).one()
    return Workload._make((*row[:6], row[6:]))
