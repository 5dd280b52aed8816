"""The alerts that were raised. Those not yet on the alerts topic are the outbox."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from pydantic import ValidationError
from sqlalchemy import Column, ColumnElement, Row, Select, func, select, true, update

from monitor.messages import Alert
from monitor.service.store import cases, deliveries
from monitor.service.store.database import Transaction
from monitor.service.store.outboxes import change_rows
from monitor.service.store.schema import alerts, in_outbox
from monitor.service.store.store import Store

log = logging.getLogger(__name__)

PAGE = 2000

_MOMENTS = [alerts.c[name] for name in ("arrived_at", "raised_at", "relayed_at", "looked_at", "answered_at")]
_STORED = select(alerts.c.number, *_MOMENTS, alerts.c.payload)


class StoredAlert(NamedTuple):
    number: int
    arrived_at: float
    """When the record that raised it entered the feed."""
    raised_at: float
    relayed_at: float | None
    looked_at: float | None
    answered_at: float | None
    payload: bytes
    alert: Alert


def add(transaction: Transaction, raised: Iterable[tuple[bytes, float, Alert]], now: float) -> None:
    """Each alert comes with its user's key and its record's time of arrival."""
    if new := list(raised):
        rows = [(key, own.episode, at, now, own.model_dump_json().encode()) for key, at, own in new]
        transaction.insert(alerts, ("user_key", "episode", "arrived_at", "raised_at", "payload"), rows)
        cases.open_for(transaction, ((key, alert) for key, _, alert in new), now)
        acute = {key for key, _, alert in new if alert.reason == "acute"}
        deliveries.add_alerts(transaction, list(acute), now, acute=True)
        deliveries.add_alerts(transaction, list({key for key, _, _ in new} - acute), now, acute=False)
        transaction.announce_alerts()


def listed(store: Store) -> Iterator[Alert]:
    """Everyone's alerts, oldest first."""
    for page in _pages(store, true()):
        yield from (stored.alert for stored in page)


def of_user(transaction: Transaction, key: bytes) -> list[StoredAlert]:
    """Oldest first."""
    return _readable(transaction.execute(_STORED.where(alerts.c.user_key == key).order_by(alerts.c.number)))


def newest(transaction: Transaction) -> Alert | None:
    found = _readable(transaction.execute(_STORED.order_by(alerts.c.number.desc()).limit(1)))
    return found[0].alert if found else None


def of_users(transaction: Transaction, keys: Sequence[bytes]) -> Iterator[tuple[bytes, StoredAlert]]:
    """Few users have alerts, so one quick query finds those who do."""
    for key in {key for (key,) in transaction.fetch(alerts, "user_key", keys)}:
        yield from ((key, stored) for stored in of_user(transaction, key))


def rewrite(transaction: Transaction, number: int, alert: Alert) -> None:
    payload = alert.model_dump_json().encode()
    transaction.execute(update(alerts).where(alerts.c.number == number).values(payload=payload))


def outbox(store: Store) -> Iterator[list[StoredAlert]]:
    """One pass over the outbox. Numbers can commit out of order, so a later pass may find smaller ones."""
    return _pages(store, in_outbox)


def mark_relayed(store: Store, numbers: Sequence[int], with_the_last: Callable[[Transaction], None]) -> None:
    change_rows(store, update(alerts).values(relayed_at=time.time()), alerts.c.number, numbers, with_the_last)


def mark(transaction: Transaction, key: bytes, up_to: int, column: Column[float], moment: float) -> None:
    """Fill in `looked_at` or `answered_at` on a user's alerts, as far as the one with that number."""
    these = (alerts.c.user_key == key, alerts.c.number <= up_to, column.is_(None))
    transaction.execute(update(alerts).where(*these).values({column: moment}))


def mark_seen(transaction: Transaction, case: Row[Any], shown: Sequence[StoredAlert]) -> None:
    """A reviewer has been shown these alerts of a case. Any that came since are still unseen."""
    now, up_to = time.time(), shown[-1].number if shown else 0
    mark(transaction, case.user_key, up_to, alerts.c.looked_at, now)
    cleared: dict[str, None] = {}
    if case.unseen_since and all(own.number <= up_to for own in of_user(transaction, case.user_key)):
        cleared = dict.fromkeys(("unseen_since", "acute_unseen_since"))
    if cleared or not case.looked_at:
        cases.change(transaction, case, looked_at=case.looked_at or now, **cleared)


def backlog(store: Store) -> tuple[int, float | None]:
    """How many alerts wait in the outbox, and since when."""
    with store.reading() as transaction:
        query = select(func.count(), func.min(alerts.c.raised_at)).where(in_outbox)
        count, since = transaction.execute(query).one()
    return count, since


def _pages(store: Store, wanted: ColumnElement[bool]) -> Iterator[list[StoredAlert]]:
    return filter(None, map(_readable, row_pages(store, _STORED.where(wanted))))


def row_pages(store: Store, query: Select[*tuple[Any, ...]]) -> Iterator[Sequence[Any]]:
    """Of a query on the alerts. Each has its own transaction, so that a slow reader holds nothing up."""
    query, last = query.order_by(alerts.c.number).limit(PAGE), 0
    while True:
        with store.reading() as transaction:
            rows = transaction.execute(query.where(alerts.c.number > last)).all()
        yield rows
        if len(rows) < PAGE:
            return
        last = rows[-1].number


def _readable(rows: Iterable[Any]) -> list[StoredAlert]:
    """One damaged alert must not hold up the others."""
    found = []
    for row in rows:
        try:
            found.append(StoredAlert._make((*row, Alert.model_validate_json(row.payload))))
        except ValidationError:
            report_damage(row.number)
    return found


@cache
def report_damage(number: int) -> None:
    log.error("Row %d of the table monitor_alerts is damaged, and is passed over. Read it with SQL.", number)
