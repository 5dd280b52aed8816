"""Removing users: on request, and after they have been idle for the retention period."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, func, or_, select, update

from monitor.service.store import notices
from monitor.service.store.database import ConflictError, Transaction
from monitor.service.store.schema import (
    alerts,
    audits,
    cases,
    citations,
    deliveries,
    examples,
    history,
    identity,
    in_outbox,
    seen_ids,
    users,
    verdicts,
)
from monitor.service.store.store import Store
from monitor.service.store.users import new_revision
from monitor.service.store.watch_clock import DAY
from monitor.service.store.workload import has_relay, is_reviewed_elsewhere

# Every table with rows on a user, besides the users' own. A test holds that none is missing.
PERSONAL_TABLES = (seen_ids, alerts, verdicts, audits, examples, cases, history, citations, deliveries)
USERS_PER_SCAN, USERS_PER_TRANSACTION = 200_000, 20_000


class Erased(NamedTuple):
    known: bool
    alerts: int
    published: int
    """How many of the alerts had gone to the alerts topic."""


def forget(store: Store, user: str, exclude: bool = False) -> Erased:
    """Leave only a tombstone. Follow with `store.database.scrub()` to clear the database's files too.

    With `exclude`, the user's later writings do not count either, until `include` is called.
    """
    while True:
        with suppress(ConflictError):
            return _forget(store, user, exclude)


def include(store: Store, user: str) -> bool:
    """Let what an excluded user writes from now on count. Returns whether they were excluded."""
    excluded = update(users).where(users.c.user_key == store.key(user), users.c.excluded)
    with store.writing() as transaction:
        return bool(transaction.execute(excluded.values(excluded=None, forgotten_at=time.time())).rowcount)


def _forget(store: Store, user: str, exclude: bool) -> Erased:
    key = store.key(user)
    with store.writing() as transaction:
        # Writing the row first waits for any worker that is busy with this user, or is adding them.
        transaction.upsert(users, ("user_key", "revision"), [(key, new_revision())])
        own = users.c.user_key == key
        last_seen = transaction.execute(select(users.c.last_seen).where(own)).scalar()
        counts = select(func.count(), func.count(alerts.c.relayed_at)).where(alerts.c.user_key == key)
        raised, published = transaction.execute(counts).one()
        now, opted_out = time.time(), {"excluded": True} if exclude else {}
        transaction.execute(update(users).where(own).values(forgotten_at=now, **opted_out))
        notices.add(transaction, user, key, "exclude" if exclude else "forget", now)
        _erase(transaction, [key], tombstones=[key])
    return Erased(last_seen is not None, raised, published)


def set_retention(store: Store, days: float) -> None:
    """The period belongs to the store, so that a run which omits it cannot erase users early."""
    with store.writing() as transaction:
        transaction.execute(update(identity).values(retention_days=days))


def retention_days(store: Store) -> float:
    with store.reading() as transaction:
        return float(transaction.execute(select(identity.c.retention_days)).scalar_one())


def idle_by_calendar(days: float) -> ColumnElement[bool]:
    return users.c.last_seen < time.time() - days * DAY


def idle_while_watched(days: float, watched: float) -> ColumnElement[bool]:
    """By the watch clock, whose reading is given, and by the calendar too unless that was plainly wrong."""
    calendar_agrees = or_(idle_by_calendar(days), users.c.last_seen > time.time() + DAY)
    return (users.c.last_watched < watched - days * DAY) & calendar_agrees


def has_unseen_alert(store: Store) -> ColumnElement[bool]:
    """One that no reviewer has been shown, or that a relay of this store has yet to publish."""
    unseen = [in_outbox] if has_relay(store) else []
    if not is_reviewed_elsewhere(store):
        unseen.append(func.coalesce(alerts.c.looked_at, alerts.c.answered_at).is_(None))
    return exists().where(alerts.c.user_key == users.c.user_key, or_(*unseen))


def open_cases(store: Store, *conditions: ColumnElement[bool]) -> int:
    """How many of the users who meet these conditions have a case that awaits a person."""
    return count(
        store, users.c.user_key.in_(select(cases.c.user_key).where(cases.c.status == "open")), *conditions
    )


def count(store: Store, *conditions: ColumnElement[bool]) -> int:
    with store.reading() as transaction:
        return transaction.execute(select(func.count()).select_from(users).where(*conditions)).scalar_one()


def expire(store: Store, *idle: ColumnElement[bool]) -> Iterator[int]:
    """Erase the users who meet these conditions, yielding how many each transaction took."""
    # With no order they come as they lie on the disk, so that each page is rewritten only once.
    query = select(users.c.user_key, users.c.revision).where(*idle).limit(USERS_PER_SCAN)
    while True:
        # The scan runs outside the writing transaction, where it holds up no worker.
        with store.reading() as transaction:
            found = transaction.execute(query).all()
        for start in range(0, len(found), USERS_PER_TRANSACTION):
            yield _expire(store, dict(map(tuple, found[start : start + USERS_PER_TRANSACTION])))
        if len(found) < USERS_PER_SCAN:
            return


def _expire(store: Store, revisions: Mapping[bytes, int]) -> int:
    """A user whose revision has changed has written, or had a verdict, since the scan."""
    while True:
        with suppress(ConflictError), store.writing() as transaction:
            rows = transaction.fetch(users, "user_key, revision, forgotten_at", sorted(revisions), lock=True)
            idle = {key: forgotten_at for key, revision, forgotten_at in rows if revision == revisions[key]}
            _erase(transaction, list(idle), [key for key in idle if idle[key] is not None])
            return len(idle)


def _erase(transaction: Transaction, keys: Sequence[bytes], tombstones: Sequence[bytes]) -> None:
    for table in PERSONAL_TABLES:
        # Most of them are empty in most stores, which is quicker to find out than to look for each user.
        if transaction.execute(select(table.c.user_key).limit(1)).first():
            transaction.delete(table, keys)
    transaction.delete(users, keys, "forgotten_at IS NULL")
    own = users.c.user_key.in_(tombstones)
    blank = dict.fromkeys(("last_seen", "last_watched", "model", "state", "follow_until", "trail"))
    transaction.execute(update(users).where(own).values(revision=new_revision(), **blank))
