"""Questions that people and dashboards put to a store."""

import logging
import os
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import func, select

from monitor.alerting import explain
from monitor.arguments import require
from monitor.errors import MonitorError
from monitor.messages import Alert, Evidence
from monitor.service.outage import OutageError
from monitor.service.store import alerts, cases, models, schema, users, verdicts
from monitor.service.store.history import Actor, record
from monitor.service.store.store import Store, open_store
from monitor.service.store.watch_clock import as_time

log = logging.getLogger(__name__)


class Explanation(BaseModel):
    """A user's present risk and what it rests on."""

    user: str
    k: int
    risk: float | None
    """None from when the evidence was cleared until the user next writes."""
    model: str
    last_seen: datetime
    evidence: Evidence
    alerts: list[Alert]
    open_alert: str | None
    """The id of the latest alert of the user's case, unless a verdict has closed that."""
    verdict: str | None
    damaged: bool
    """Whether the stored evidence is unreadable. It starts afresh at the user's next writing."""


def stored_alerts(url: str | Path) -> Iterator[Alert]:
    """Every alert in the store at an SQLAlchemy URL or a path, oldest first."""
    require(url, str | os.PathLike, "url", "a URL or a path")
    with open_store(url) as store:
        yield from alerts.listed(store)


def explain_user(store: Store, user: str, reviewer: str | None = None) -> Explanation:
    """The look is logged, and the user's alerts count as seen from then on."""
    key = store.key(user)
    with store.reading() as transaction:
        seen = transaction.fetch(schema.users, "last_seen", [key])
        states, writers, damaged = users.load(transaction, [key])
        if not (states and seen and states[key].k):
            raise MonitorError(
                f"{store.name}: nothing is stored on that user. The id may be spelled otherwise, "
                "or the user was forgotten or has expired."
            )
        model_file = models.in_use(transaction, writers[key])
        verdict = verdicts.latest(transaction, key)
        stored = alerts.of_user(transaction, key)
    try:
        _log_look(store, key, stored, Actor(reviewer, "command"))
    except OutageError:
        raise
    except MonitorError:
        # Refusing would keep nothing from someone who can read the tables.
        log.warning("This look is not logged, since the store cannot be written to.")
    state, raised = states[key], [each.alert for each in stored]
    in_case = [alert.id for alert in raised if state.alert_k and alert.episode == state.episode]
    return Explanation(
        user=user,
        k=state.k,
        risk=state.risk or None,
        model=model_file.version,
        last_seen=as_time(seen[0][0]),
        evidence=explain(model_file.model, state),
        alerts=raised,
        open_alert=in_case[-1] if in_case else None,
        verdict=verdict,
        damaged=key in damaged,
    )


def _log_look(store: Store, key: bytes, shown: list[alerts.StoredAlert], by: Actor) -> None:
    with store.writing() as transaction:
        # The user may have been erased meanwhile.
        if any(seen for (seen,) in transaction.fetch(schema.users, "last_seen", [key], lock=True)):
            case = cases.latest(transaction, key)
            record(transaction, key, case.id if case else None, "looked", by, time.time())
            if case:
                alerts.mark_seen(transaction, case, shown)


def count_users(store: Store, active_since: float) -> tuple[int, int]:
    """How many users are stored, and how many of them were seen since a time. It reads the whole table."""
    last_seen = schema.users.c.last_seen
    query = select(func.count(last_seen), func.count().filter(last_seen >= active_since))
    with store.reading() as transaction:
        stored, active = transaction.execute(query).one()
    return stored, active
