"""The queue. Reading it is not logged, since it shows no evidence."""

import math
import time
from typing import Any

from sqlalchemy import ColumnElement, false, func, or_, select, tuple_

from monitor.messages import Status, user_id
from monitor.review import rows
from monitor.review.errors import ReviewError
from monitor.review.views import Case, Queue
from monitor.service.store.schema import cases
from monitor.service.store.store import Store

MOST_COUNTED = 1000
LONGEST_PAGE = 500


def queue(
    store: Store,
    *,
    status: Status | None = "open",
    concern: str | None = None,
    reviewer: str | None = None,
    unclaimed: bool = False,
    user: str | None = None,
    after: str | None = None,
    limit: int = 50,
) -> Queue:
    """A page of cases: acute first and then by present risk, or the latest first if they may be closed."""
    wanted = matching(store, user, cases.c.user_key, status=status, concern=concern, reviewer=reviewer)
    if unclaimed:
        wanted.append(
            or_(cases.c.claimed_at.is_(None), cases.c.claimed_at <= time.time() - rows.CLAIM_SECONDS)
        )
    order = ("acute", "risk", "id") if status in ("open", "watching") else ("changed_at", "id")
    columns = [cases.c[name] for name in order]
    query = (
        select(cases).where(*wanted).order_by(*(own.desc() for own in columns)).limit(page_size(limit) + 1)
    )
    if after:
        query = query.where(tuple_(*columns) < _place(after, columns))
    some = select(cases.c.id).where(*wanted).limit(MOST_COUNTED).subquery()
    with store.reading() as transaction:
        found = transaction.execute(query).all()
        total = transaction.execute(select(func.count()).select_from(some)).scalar_one()
        page = rows.shown(transaction, found[:limit])
    last = "_".join(str(getattr(found[-2], name)) for name in order) if len(found) > limit else None
    return Queue(cases=page, total=total, next=last)


def peek(store: Store, case_id: str) -> Case:
    """One case as the queue lists it."""
    with store.reading() as transaction:
        return rows.as_it_stands(transaction, case_id)


def concerns(store: Store) -> list[str]:
    """Those that any case has, in order."""
    found = [""]
    with store.reading() as transaction:
        # Each is one step in an index, where DISTINCT would read every case.
        while own := transaction.execute(
            select(func.min(cases.c.concern)).where(cases.c.concern > found[-1])
        ).scalar():
            found.append(own)
    return found[1:]


def matching(store: Store, user: str | None, key: Any, **values: str | None) -> list[ColumnElement[bool]]:
    """Conditions on the table of the column `key`. A filter that is None or empty is left out."""
    wanted = [key == store.key(user_id(user))] if user else []
    # PostgreSQL refuses a NUL, which no stored value has.
    return wanted + [
        key.table.c[name] == own if "\0" not in own else false() for name, own in values.items() if own
    ]


def page_size(limit: int) -> int:
    if not 1 <= limit <= LONGEST_PAGE:
        raise ReviewError(f"limit: it should be from 1 to {LONGEST_PAGE}.")
    return limit


def _place(after: str, columns: list[Any]) -> tuple[Any, ...]:
    try:
        *numbers, last = (
            own.type.python_type(part) for own, part in zip(columns, after.split("_"), strict=True)
        )
        if rows.CASE_ID.fullmatch(last) and all(
            0 <= own < math.inf and (own <= 1 or type(own) is float) for own in numbers
        ):
            return (*numbers, last)
    except ValueError:
        pass
    raise ReviewError("after: that is no place in this list. Start again from its first page.")
