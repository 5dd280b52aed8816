"""The queue. Whoever shows it to someone calls `log_listing`."""

import math
import time
from contextlib import suppress
from typing import Any, cast, get_args

from sqlalchemy import ColumnElement, Row, Table, false, func, select, tuple_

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
    """A page of cases. With no status, the open ones come first, then the watched and the closed.

    Those that are not closed go by urgency: acute first, and then by present risk. Of the closed, the latest
    come first. `reviewer` finds the cases that someone has claimed, or was the last to decide on.
    """
    size, statuses = page_size(limit), [status] if status else list(get_args(Status))
    start, place = _place(after, statuses) if after else (0, None)
    found: list[Row[Any]] = []
    total = 0
    with store.reading() as transaction:
        for at, own in enumerate(statuses):
            wanted = matching(store, cases, user, reviewer=reviewer, concern=concern)
            wanted.append((cases.c.status + "" if user else cases.c.status) == own)
            if unclaimed:
                wanted.append(func.coalesce(cases.c.claimed_at, 0) <= time.time() - rows.CLAIM_SECONDS)
            ordered = select(cases).where(*wanted).order_by(cases.c.place.desc(), cases.c.id.desc())
            if total < MOST_COUNTED:
                some = ordered.with_only_columns(cases.c.id).limit(MOST_COUNTED - total).subquery()
                total += transaction.execute(select(func.count()).select_from(some)).scalar_one()
            if place and at == start:
                ordered = ordered.where(tuple_(cases.c.place, cases.c.id) < place)
            if at >= start and len(found) <= size:
                found += transaction.execute(ordered.limit(size + 1 - len(found)))
        page = rows.shown(transaction, found[:size])
    # A row's risk can lag a little behind its user's, which is the one that is shown.
    page.sort(
        key=lambda own: (statuses.index(own.status), own.status != "closed" and -own.risk - 2 * own.acute)
    )
    last = found[size - 1] if len(found) > size else None
    return Queue(cases=page, total=total, next=f"{last.status}_{last.place!r}_{last.id}" if last else None)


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


def matching(store: Store, table: Table, user: str | None, **values: str | None) -> list[ColumnElement[bool]]:
    """A condition for each filter that is not empty. Give the most telling first.

    The others are hidden from their indexes by adding an empty text, or SQLite would often choose a poor one.
    """
    wanted = [table.c.user_key == store.key(user_id(user))] if user else []
    for name, value in values.items():
        if value:
            column = table.c[name] + "" if wanted else table.c[name]
            # PostgreSQL refuses a NUL, which no stored name has.
            wanted.append(column == value if "\0" not in value else false())
    return wanted


def page_size(limit: int) -> int:
    if not 1 <= limit <= LONGEST_PAGE:
        raise ReviewError(f"limit: it should be from 1 to {LONGEST_PAGE}.")
    return limit


def _place(after: str, statuses: list[Status]) -> tuple[int, tuple[float, str]]:
    with suppress(ValueError):
        status, place, last = after.split("_")
        if math.isfinite(float(place)) and rows.CASE_ID.fullmatch(last):
            return statuses.index(cast(Status, status)), (float(place), last)
    raise ReviewError("after: that is no place in this list. Start again from its first page.")
