"""Who is working on a case, and what they note down."""

import time
from typing import Any

from sqlalchemy import Row, select

from monitor.review import rows
from monitor.review.errors import ClaimedError, ReviewError, StaleError
from monitor.review.views import Case
from monitor.service.store import cases
from monitor.service.store.history import Actor, record
from monitor.service.store.schema import reviewers
from monitor.service.store.store import Store

LONGEST_NOTE = 4000


def claim(store: Store, case_id: str, by: Actor, take_over: bool = False) -> Case:
    """Keep others from deciding on the case. Claiming one's own again renews the claim."""
    with rows.locked(store, case_id) as (transaction, row):
        _refuse_closed(row)
        if not take_over:
            refuse_others_claim(row, by)
        holder, now = row.reviewer if row.claimed_at else None, time.time()
        if holder != by.name:
            record(
                transaction, row.user_key, row.id, "took-over" if holder else "claimed", by, now, other=holder
            )
        cases.change(transaction, row, reviewer=by.name, claimed_at=now)
        return rows.as_it_stands(transaction, case_id)


def release(store: Store, case_id: str, by: Actor) -> Case:
    """End one's own claim, or one that has lapsed."""
    with rows.locked(store, case_id) as (transaction, row):
        refuse_others_claim(row, by)
        if row.claimed_at:
            record(transaction, row.user_key, row.id, "released", by, time.time())
            cases.change(transaction, row, reviewer=None, claimed_at=None)
        return rows.as_it_stands(transaction, case_id)


def hand_over(store: Store, case_id: str, by: Actor, to: str, note: str = "") -> Case:
    """Claim the case for another reviewer. If they do not come to it, that claim lapses like any other."""
    with rows.locked(store, case_id) as (transaction, row):
        _refuse_closed(row)
        refuse_others_claim(row, by)
        names = transaction.execute(select(reviewers.c.name)).scalars().all()
        to, now = next((name for name in names if name.casefold() == to.strip().casefold()), ""), time.time()
        if not to:
            raise ReviewError("No reviewer has that name. Choose one that `monitor reviewers list` shows.")
        record(transaction, row.user_key, row.id, "handed-over", by, now, other=to, note=checked(note))
        cases.change(transaction, row, reviewer=to, claimed_at=now)
        return rows.as_it_stands(transaction, case_id)


def add_note(store: Store, case_id: str, by: Actor, note: str) -> Case:
    if not (text := checked(note)):
        raise ReviewError("The note is empty. Write something first.")
    with rows.locked(store, case_id) as (transaction, row):
        record(transaction, row.user_key, row.id, "note", by, time.time(), note=text)
        if row.claimed_at and row.reviewer == by.name:
            cases.change(transaction, row, claimed_at=time.time())
        return rows.as_it_stands(transaction, case_id)


def refuse_others_claim(case: Row[Any], by: Actor) -> None:
    if (holder := rows.claimant(case)) and holder != by.name:
        raise ClaimedError(holder)


def _refuse_closed(case: Row[Any]) -> None:
    if case.status == "closed":
        raise StaleError("This case has been closed, so there is nothing to work on. Read its history.")


def checked(note: str) -> str | None:
    r"""The note as it is stored. A browser sends each line's end as two characters, and counts it as one.

    >>> checked(" Called.\r\nNo answer.\0 "), checked(" ")
    ('Called.\nNo answer.', None)
    """
    note = note.replace("\r\n", "\n").replace("\0", "").strip().encode(errors="replace").decode()
    if len(note) > LONGEST_NOTE:
        raise ReviewError(f"The note has {len(note):,} characters. Shorten it to {LONGEST_NOTE:,}.")
    return note or None
