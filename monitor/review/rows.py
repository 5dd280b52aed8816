"""Finds and locks a case's row, and turns rows into what reviewers are shown."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Row, bindparam, select

from monitor.review.errors import NoSuchCaseError
from monitor.review.views import Case
from monitor.service.store.database import Transaction
from monitor.service.store.schema import cases, users
from monitor.service.store.store import Store
from monitor.service.store.watch_clock import as_time
from monitor.state import UserState

CLAIM_SECONDS = 30 * 60
"""A claim lapses once its holder has left the case alone for this long."""
CASE_ID = re.compile("[0-9a-f]{24}")

_BY_ID = select(cases).where(cases.c.id == bindparam("id"))


def find(transaction: Transaction, case_id: str) -> Row[Any]:
    if CASE_ID.fullmatch(case_id) and (row := transaction.execute(_BY_ID, {"id": case_id}).first()):
        return row
    raise NoSuchCaseError


@contextmanager
def locked(store: Store, case_id: str) -> Iterator[tuple[Transaction, Row[Any]]]:
    """Workers, verdicts and erasure all take the user's lock, so the case stays as it is given."""
    with store.writing() as transaction:
        transaction.fetch(users, "revision", [find(transaction, case_id).user_key], lock=True)
        yield transaction, find(transaction, case_id)


def claimant(row: Row[Any]) -> str | None:
    return row.reviewer if row.claimed_at and row.claimed_at > time.time() - CLAIM_SECONDS else None


def shown(transaction: Transaction, rows: Sequence[Row[Any]]) -> list[Case]:
    found = transaction.fetch(users, "user_key, state, last_seen", [row.user_key for row in rows])
    of_user = {key: (UserState.unpack(state or b"") or UserState(), seen) for key, state, seen in found}
    # On PostgreSQL a user can be erased between the two queries.
    return [_case(row, *of_user[row.user_key]) for row in rows if row.user_key in of_user]


def _case(row: Row[Any], state: UserState, last_seen: float | None) -> Case:
    values, holder = row._asdict(), claimant(row)
    values |= {
        name: values[name] and as_time(values[name]) for name in ("opened_at", "changed_at", "waiting_since")
    }
    if row.episode == state.episode and state.risk:
        values["risk"] = state.risk
    return Case(
        **values,
        user=row.name,
        k=state.k,
        last_seen=as_time(last_seen) if last_seen else None,
        unseen=row.unseen_since is not None,
        claimant=holder,
        claim_lapsed=bool(row.claimed_at and not holder),
    )


def as_it_stands(transaction: Transaction, case_id: str) -> Case:
    for case in shown(transaction, [find(transaction, case_id)]):
        return case
    raise NoSuchCaseError
