"""The webhooks' outbox: a row for each receiver and each alert or notice of erasure that it has yet to get.

The rows commit together with their alert. So none is missed when alerts commit out of order, and a new
receiver gets nothing from before it was added. Acute alerts have a lane of their own, which no backlog of
other messages holds up.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Select,
    bindparam,
    delete,
    func,
    insert,
    literal,
    select,
    true,
    tuple_,
    update,
)

from monitor.messages import Reason
from monitor.service.store.database import ConflictError, Transaction
from monitor.service.store.outboxes import change_rows
from monitor.service.store.schema import alerts, cases, deliveries, receivers
from monitor.service.store.store import Store

_KEYS_PER_STATEMENT = 10_000


class Lane(NamedTuple):
    receiver: str
    acute: bool


class Delivery(NamedTuple):
    number: int
    failures: int
    queued_at: float
    user_key: bytes | None
    """None in a notice of erasure."""
    payload: bytes
    """The notice, or the alert as it now stands."""


class WaitingCase(NamedTuple):
    id: str
    reason: Reason


class Backlog(NamedTuple):
    waiting: int
    since: float | None


def register(store: Store, keeps_copies: Mapping[str, bool]) -> None:
    """A receiver stays until it is removed, so that a run which omits it loses it nothing."""
    while True:
        with suppress(ConflictError), store.writing() as transaction:
            return transaction.upsert(receivers, ("name", "keeps_copies"), sorted(keeps_copies.items()))


def remove(store: Store, name: str) -> bool:
    """With all that waits for it. Returns whether there was such a receiver."""
    with store.writing() as transaction:
        transaction.execute(delete(deliveries).where(deliveries.c.receiver == name))
        return bool(transaction.execute(delete(receivers).where(receivers.c.name == name)).rowcount)


def add_alerts(transaction: Transaction, keys: Sequence[bytes], now: float, acute: bool) -> None:
    """For the alerts that these users have just been given, which were raised at `now`."""
    columns = receivers.c.name, alerts.c.raised_at, alerts.c.user_key, alerts.c.number, literal(acute)
    new = select(*columns).join_from(receivers, alerts, true()).where(alerts.c.raised_at == now)
    for start in range(0, len(keys), _KEYS_PER_STATEMENT):
        these = new.where(alerts.c.user_key.in_(keys[start : start + _KEYS_PER_STATEMENT]))
        names = ["receiver", "queued_at", "user_key", "alert", "acute"]
        transaction.execute(insert(deliveries).from_select(names, these.order_by(alerts.c.number)))


def add_erasure(transaction: Transaction, notice: bytes, now: float) -> None:
    rows = select(receivers.c.name, literal(now), literal(notice)).where(receivers.c.keeps_copies)
    transaction.execute(insert(deliveries).from_select(["receiver", "queued_at", "erasure"], rows))


def first(store: Store, lane: Lane, after: Delivery | None = None) -> Delivery | None:
    """The oldest of those that failed least, so that one which is always refused holds up no other."""
    place = {"failures": after.failures, "number": after.number} if after else {"failures": 0, "number": 0}
    with store.reading() as transaction:
        row = transaction.execute(_first_query(lane), place).first()
    return Delivery._make(row) if row else None


@cache
def _first_query(lane: Lane) -> Select[*tuple[Any, ...]]:
    """Building it would cost as much as sending the message."""
    order = deliveries.c["failures", "number"]
    payload = func.coalesce(deliveries.c.erasure, alerts.c.payload)
    return (
        select(*deliveries.c["number", "failures", "queued_at", "user_key"], payload)
        .outerjoin_from(deliveries, alerts, alerts.c.number == deliveries.c.alert)
        .where(
            _in_lane(lane), tuple_(*order) > tuple_(*(bindparam(own.name, type_=own.type) for own in order))
        )
        .order_by(*order)
        .limit(1)
    )


def waiting_cases(store: Store, lane: Lane) -> tuple[list[int], list[WaitingCase]]:
    """The numbers of all that waits in a lane, and those of its cases that are open, most urgent first."""
    is_its_case = (cases.c.user_key == alerts.c.user_key) & (cases.c.episode == alerts.c.episode)
    query = (
        select(deliveries.c.number, *cases.c["status", "id", "reason"])
        .outerjoin_from(deliveries, alerts, alerts.c.number == deliveries.c.alert)
        .outerjoin(cases, is_its_case)
        .where(_in_lane(lane))
        .order_by(cases.c.place.desc(), deliveries.c.number)
    )
    with store.reading() as transaction:
        rows = transaction.execute(query).all()
    found = (WaitingCase(row.id, row.reason) for row in rows if row.status == "open")
    return [row.number for row in rows], list(dict.fromkeys(found))


def _in_lane(lane: Lane) -> ColumnElement[bool]:
    return (deliveries.c.receiver == lane.receiver) & (deliveries.c.acute == literal(lane.acute))


def mark_sent(store: Store, numbers: Sequence[int]) -> None:
    change_rows(store, delete(deliveries), deliveries.c.number, numbers)


def mark_failed(store: Store, numbers: Sequence[int]) -> None:
    change_rows(
        store, update(deliveries).values(failures=deliveries.c.failures + 1), deliveries.c.number, numbers
    )


def backlogs(store: Store) -> dict[str, Backlog]:
    """Of every receiver that the store knows."""
    query = (
        select(receivers.c.name, func.count(deliveries.c.number), func.min(deliveries.c.queued_at))
        .outerjoin_from(receivers, deliveries, deliveries.c.receiver == receivers.c.name)
        .group_by(receivers.c.name)
        .order_by(receivers.c.name)
    )
    with store.reading() as transaction:
        return {name: Backlog(*rest) for name, *rest in transaction.execute(query)}
