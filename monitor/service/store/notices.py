"""The outbox's notices of erasure, which tell readers downstream to erase their copies."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from sqlalchemy import delete, select

from monitor.messages import Erasure, ErasureReason
from monitor.service.store import alerts, deliveries
from monitor.service.store.database import Transaction
from monitor.service.store.progress import RELAY_CURSOR
from monitor.service.store.schema import notices, progress
from monitor.service.store.store import Store


def add(transaction: Transaction, user: str, key: bytes, reason: ErasureReason, now: float) -> None:
    """Call before the user's alerts are deleted."""
    notice = Erasure(
        reason=reason,
        user_sha256=hashlib.sha256(user.encode()).hexdigest(),
        alerts=[stored.alert.id for stored in alerts.of_user(transaction, key)],
        time=datetime.fromtimestamp(now, UTC),
    )
    deliveries.add_erasure(transaction, notice.model_dump_json().encode(), now)
    # With no relay the notice stays in the store, and so must not show that the user had alerts.
    relay = select(progress.c.id).where(progress.c.source.startswith(RELAY_CURSOR)).limit(1)
    if notice.alerts and not transaction.execute(relay).first():
        notice.alerts = []
    transaction.insert(notices, ("payload",), [(notice.model_dump_json().encode(),)])
    transaction.announce_alerts()


def waiting(store: Store) -> Iterator[dict[int, bytes]]:
    """The notices that are yet to be published, by number, a page at a time."""
    query, last = select(notices).order_by(notices.c.number).limit(alerts.PAGE), 0
    while True:
        with store.reading() as transaction:
            page = {
                row.number: row.payload for row in transaction.execute(query.where(notices.c.number > last))
            }
        if not page:
            return
        yield page
        last = max(page)


def remove(store: Store, numbers: Sequence[int]) -> None:
    with store.writing() as transaction:
        transaction.execute(delete(notices).where(notices.c.number.in_(numbers)))
