"""How the reviewing is going."""

import math
import re
import time
from datetime import datetime

from sqlalchemy import bindparam, func, select

from monitor.review.errors import ReviewError
from monitor.review.views import Day, Overview, Version
from monitor.service.store import alerts, versions
from monitor.service.store.database import Transaction
from monitor.service.store.schema import cases, identity
from monitor.service.store.store import Store
from monitor.service.store.watch_clock import DAY, as_time
from monitor.service.store.workload import workload

MOST_DAYS = 366
AGES = {"under an hour": 3600, "1 to 24 hours": DAY, "1 to 7 days": 7 * DAY, "over a week": math.inf}

_since = cases.c.opened_at >= bindparam("start")
_OF_DAY = select(
    func.count().label("opened"),
    func.count().filter(cases.c.verdict == "risk").label("confirmed"),
    func.count().filter(cases.c.verdict == "no-risk").label("rejected"),
).where(_since, cases.c.opened_at < bindparam("end"))
_WAITS = (
    select(cases.c.looked_at - cases.c.opened_at)
    .where(_since, cases.c.looked_at.is_not(None))
    .order_by(cases.c.opened_at.desc())
    .limit(10_000)
)


def feed_read_at(store: Store) -> datetime | None:
    """When the service last had read all that the feed held. It notes that about once a minute."""
    with store.reading() as transaction:
        moment = transaction.execute(select(identity.c.watched_at)).scalar_one()
    return as_time(moment) if moment else None


def overview(store: Store, days: int = 30) -> Overview:
    if not 1 <= days <= MOST_DAYS:
        raise ReviewError(f"days: it should be from 1 to {MOST_DAYS}.")
    now = time.time()
    starts = [day * DAY for day in range(int(now // DAY) - days + 1, int(now // DAY) + 1)]
    with store.reading() as transaction:
        load = workload(transaction, [now - age for age in AGES.values()][:-1])
        by_day = [
            Day(
                day=as_time(at).date(),
                **transaction.execute(_OF_DAY, {"start": at, "end": at + DAY}).one()._asdict(),
            )
            for at in starts
        ]
        waits = sorted(max(0, own) for own in transaction.execute(_WAITS, {"start": starts[0]}).scalars())
        capacity = _capacity(transaction)
    confirmed, rejected = sum(day.confirmed for day in by_day), sum(day.rejected for day in by_day)
    younger = [0, *load.younger, load.open]
    listed, paused = _versions(store)
    return Overview(
        open=load.open,
        acute=load.acute,
        unseen=load.unseen,
        unseen_acute=load.unseen_acute,
        watching=load.watching,
        oldest_waiting_since=as_time(load.waiting_since) if load.waiting_since else None,
        open_by_age={name: younger[at + 1] - younger[at] for at, name in enumerate(AGES)},
        days=by_day,
        capacity=capacity,
        median_seconds_to_look=waits[len(waits) // 2] if waits else None,
        p90_seconds_to_look=waits[len(waits) * 9 // 10] if waits else None,
        confirmed=confirmed,
        rejected=rejected,
        share_confirmed=confirmed / (confirmed + rejected) if confirmed + rejected else None,
        versions=listed,
        learning_paused=paused,
    )


def _capacity(transaction: Transaction) -> float | None:
    alert = alerts.newest(transaction)
    named = alert and re.search(r"capacity@([0-9.e]+)", alert.policy)
    return float(named[1]) if named else None


def _versions(store: Store) -> tuple[list[Version], bool]:
    with store.reading() as transaction:
        if transaction.execute(select(identity.c.base)).scalar() is None:
            return [], False
        paused = versions.line(transaction).paused
    listed = reversed(versions.listed(store))
    return [Version(**own._asdict() | {"added_at": as_time(own.added_at)}) for own in listed], paused
