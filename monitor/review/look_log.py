"""The log of who looked at whom."""

import time
from contextlib import suppress

from sqlalchemy import bindparam, func, select

from monitor.review import rows
from monitor.review.errors import NoSuchCaseError
from monitor.review.listing import matching, page_size
from monitor.review.views import Look
from monitor.service.store.database import Transaction
from monitor.service.store.history import Actor
from monitor.service.store.schema import audits, cases, history
from monitor.service.store.store import Store
from monitor.service.store.watch_clock import as_time

LOOKING_SECONDS = 10 * 60

_is_look = history.c.deed == "looked"
_LATELY = select(history.c.reviewer, history.c.case_id).where(
    history.c.user_key == bindparam("key"), _is_look, history.c.at > bindparam("since")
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
    query = select(history, _NAME.label("user")).where(_is_look, *wanted)
    with store.reading() as transaction:
        with suppress(NoSuchCaseError):
            # The log has an index by user, and none by case.
            query = query.where(history.c.user_key == rows.find(transaction, case or "").user_key)
        found = transaction.execute(query.order_by(history.c.number.desc()).limit(page_size(limit))).all()
    return [Look(**row._asdict() | {"at": as_time(row.at), "case": row.case_id}) for row in found]
