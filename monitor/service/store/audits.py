"""The users who were drawn for the audit sample."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select

from monitor.learning.audit import AUDIT_AT, MOST_AUDITED, draw
from monitor.service.store.database import Transaction
from monitor.service.store.schema import audits, users, verdicts
from monitor.service.store.store import Store
from monitor.state import UserState


class AuditRequest(NamedTuple):
    """It shows no risk and no evidence, so that it cannot be taken for an alert or sway the reviewer."""

    user: str
    k: int


def enrol(transaction: Transaction, drawn: Mapping[str, bytes]) -> None:
    """Add new users, given with their keys, while the sample has room."""
    room = MOST_AUDITED - transaction.execute(select(func.count()).select_from(audits)).scalar_one()
    added = sorted(drawn, key=draw)[: max(room, 0)]
    transaction.upsert(audits, audits.columns.keys(), [(drawn[user], user, draw(user)) for user in added])


def audit_requests(store: Store, *conditions: ColumnElement[bool]) -> list[AuditRequest]:
    """The audited users who await a verdict, in their random order."""
    query = (
        select(audits.c.name, users.c.state)
        .join_from(audits, users, audits.c.user_key == users.c.user_key)
        .where(audits.c.user_key.not_in(select(verdicts.c.user_key)), *conditions)
        .order_by(audits.c.draw)
    )
    with store.reading() as transaction:
        rows = transaction.execute(query).all()
    requests = (AuditRequest(user, (UserState.unpack(state) or UserState()).k) for user, state in rows)
    return [request for request in requests if request.k >= AUDIT_AT]
