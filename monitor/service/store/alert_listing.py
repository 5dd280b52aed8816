"""Lists a store's alerts with their cases' status, a page at a time, at little cost for each."""

import time
from collections.abc import Iterator, Sequence
from time import sleep
from typing import Any, NamedTuple

import orjson
from pydantic_core import to_json
from sqlalchemy import ColumnElement, func, null, select

from monitor.messages import Alert, Evidence, Reason, Status
from monitor.service.store.alerts import PAGE, report_damage, row_pages
from monitor.service.store.schema import alerts, cases
from monitor.service.store.store import Store

POLL_SECONDS = 1
LONGEST_COMMIT_SECONDS = 600
"""Workers on PostgreSQL commit out of order, so an alert can appear this long after a later one."""

_FIELDS, _EVIDENCE_FIELDS = set(Alert.model_fields), set(Evidence.model_fields)
_ITS_CASE = (cases.c.user_key == alerts.c.user_key) & (cases.c.episode == alerts.c.episode)
_STATUS = select(cases.c.status).where(_ITS_CASE).scalar_subquery()


class Wanted(NamedTuple):
    status: Status | None = None
    """Of the alert's case."""
    reason: Reason | None = None
    concern: str | None = None
    user: str | None = None


class Listed(NamedTuple):
    fields: dict[str, Any]
    """An `Alert` as plain values, since making the models would take most of the time."""
    payload: bytes
    status: Status | None

    def as_json(self) -> str:
        """In ASCII, so that no user's id can drive a terminal."""
        return (self.payload if self.payload.isascii() else to_json(self.fields, ensure_ascii=True)).decode()


def pages(
    store: Store, wanted: Wanted, with_status: bool, follow: bool = False
) -> Iterator[Iterator[Listed]]:
    """Oldest first. With `follow` it goes on for ever with new alerts, each once. Pages can be empty."""
    query = select(alerts.c.number, alerts.c.payload, _STATUS if with_status else null())
    if wanted.status:
        query = query.where(_STATUS.in_([wanted.status]))
    if wanted.user:
        query = query.where(alerts.c.user_key == store.key(wanted.user))
    if not follow:
        yield from (_matching(rows, wanted) for rows in row_pages(store, query))
        return
    for numbers in _arrivals(store):
        yield from (_matching(rows, wanted) for rows in row_pages(store, query.where(numbers)))


def _arrivals(store: Store) -> Iterator[ColumnElement[bool]]:
    """Conditions that together pick each alert once, as it comes."""
    settled, given = _settled(store, 0), set[int]()
    yield alerts.c.number <= settled
    while True:
        ahead = _settled(store, settled)
        recent = select(alerts.c.number).where(alerts.c.number > settled)
        numbers = {number for page in row_pages(store, recent) for (number,) in page}
        new = sorted(numbers - given)
        for start in range(0, len(new), PAGE):
            yield alerts.c.number.in_(new[start : start + PAGE])
        settled, given = ahead, numbers
        sleep(POLL_SECONDS)


def _settled(store: Store, known: int) -> int:
    """A number below which no alert is still to come."""
    old = alerts.c.number > known, alerts.c.raised_at < time.time() - LONGEST_COMMIT_SECONDS
    with store.reading() as transaction:
        return transaction.execute(select(func.max(alerts.c.number)).where(*old)).scalar() or known


def _matching(rows: Sequence[Any], wanted: Wanted) -> Iterator[Listed]:
    """One at a time: a whole page of parsed alerts outgrows the processor's cache, and doubles the time."""
    for number, payload, status in rows:
        try:
            fields = orjson.loads(payload)
            if type(payload) is not bytes or type(fields) is not dict or not _is_whole(fields):
                # From an earlier release, which had fewer fields, or damaged.
                alert = Alert.model_validate(fields)
                fields, payload = alert.model_dump(mode="json"), alert.model_dump_json().encode()
        except ValueError:
            report_damage(number)
            continue
        if wanted.reason in (None, fields["reason"]) and wanted.concern in (None, fields["concern"]):
            yield Listed(fields, payload, status)


def _is_whole(fields: dict[str, Any]) -> bool:
    return fields.keys() == _FIELDS and fields["evidence"].keys() == _EVIDENCE_FIELDS
