"""The log of who looked at whom."""

import time
from contextlib import suppress
from typing import get_args

from sqlalchemy import bindparam, delete, func, select

from monitor.messages import user_id
from monitor.review import rows
from monitor.review.errors import NoSuchCaseError
from monitor.review.listing import matching, page_size
from monitor.review.views import Look, LookDeed
from monitor.service.store.database import Transaction
from monitor.service.store.erasure import retention_days
from monitor.service.store.history import Actor, record
from monitor.service.store.schema import audits, cases, history, users
from monitor.service.store.store import Store
from monitor.service.store.watch_clock import DAY, as_time

LOOKING_SECONDS = 10 * 60

LISTING_SECONDS = 3600
_NO_ONE = b""

is_look = history.c.deed.in_(get_args(LookDeed))
_LATELY = select(history.c.reviewer, history.c.case_id).where(
    history.c.user_key == bindparam("key"), history.c.deed == "looked", history.c.at > bindparam("since")
)
_NAME = func.coalesce(
    *(
        select(table.c.name).where(table.c.user_key == history.c.user_key).limit(1).scalar_subquery()
        for table in (cases, audits)
    )
)


def others_looking(transaction: Transaction, key: bytes, case_id: str, by: Actor) -> list[str]:
    found = transaction.execute(_LATELY, {"key": key, "since": time.time() - LOOKING_SECONDS})
    return sorted({name for name, own in found if own == case_id and name and name != by.name})


def log_listing(store: Store, by: Actor, searched: str | None = None) -> None:
    """Someone was shown a list of users, or searched for one. Lists are polled, so an hour has one line."""
    deed, key = ("searched", store.key(user_id(searched))) if searched else ("listed", _NO_ONE)
    now = time.time()
    with store.reading() as transaction:
        # A search for someone with no case must not make the store keep anything on them.
        key = key if transaction.fetch(cases, "id", [key]) else _NO_ONE
        same = select(history.c.at).filter_by(user_key=key, deed=deed, reviewer=by.name, route=by.route)
        latest = transaction.execute(same.order_by(history.c.number.desc()).limit(1)).scalar()
    if latest and 0 <= now - latest < LISTING_SECONDS:
        return
    oldest = now - retention_days(store) * DAY
    with store.writing() as transaction:
        transaction.fetch(users, "revision", [key], lock=True)
        transaction.execute(delete(history).where(history.c.user_key == _NO_ONE, history.c.at < oldest))
        record(transaction, key if transaction.fetch(cases, "id", [key]) else _NO_ONE, None, deed, by, now)


def looks(
    store: Store,
    *,
    reviewer: str | None = None,
    case: str | None = None,
    user: str | None = None,
    before: int | None = None,
    limit: int = 100,
) -> list[Look]:
    """Newest first. It is for admins, which the caller must check."""
    wanted = matching(store, history, user, reviewer=reviewer, case_id=case)
    if before is not None:
        wanted.append(history.c.number < max(0, min(before, 2**63 - 1)))
    query = select(history, _NAME.label("user")).where(is_look, *wanted)
    with store.reading() as transaction:
        with suppress(NoSuchCaseError):
            # The log has an index by user, and none by case.
            query = query.where(history.c.user_key == rows.find(transaction, case or "").user_key)
        found = transaction.execute(query.order_by(history.c.number.desc()).limit(page_size(limit))).all()
    return [Look(**row._asdict() | {"at": as_time(row.at), "case": row.case_id}) for row in found]
