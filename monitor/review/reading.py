"""Showing a reviewer all that is known of a case. Every look is logged."""

import time

from sqlalchemy import bindparam, select

from monitor.alerting import explain
from monitor.messages import Evidence
from monitor.review import revisions, rows
from monitor.review.look_log import is_look, others_looking
from monitor.review.views import CaseAlert, CaseFile, Event, Statement
from monitor.service.store import alerts, cases, models, schema, users
from monitor.service.store.database import Transaction
from monitor.service.store.history import Actor, record
from monitor.service.store.schema import history
from monitor.service.store.store import Store
from monitor.service.store.watch_clock import as_time
from monitor.state import DELETED, UserState

_CASES = select(schema.cases).where(schema.cases.c.user_key == bindparam("key"))
_DEEDS = select(history).where(history.c.user_key == bindparam("key"), ~is_look)


def open_case(store: Store, case_id: str, by: Actor) -> CaseFile:
    """The case's alerts count as seen from now on, and the reviewer's own claim on it is renewed."""
    with rows.locked(store, case_id) as (transaction, row):
        key = row.user_key
        raised = [own for own in alerts.of_user(transaction, key) if own.alert.episode == row.episode]
        record(transaction, key, row.id, "looked", by, time.time())
        alerts.mark_seen(transaction, row, raised)
        if row.claimed_at and row.reviewer == by.name:
            cases.change(transaction, row, claimed_at=time.time())
        states, writers, _ = users.load(transaction, [key])
        every = rows.shown(transaction, transaction.execute(_CASES, {"key": key}).all())
        events = _events(transaction, key)
        looking = others_looking(transaction, key, row.id, by)
    state, case = states.get(key, UserState()), next(own for own in every if own.id == row.id)
    is_present = state.episode == row.episode
    evidence = raised[-1].alert.evidence if raised else Evidence(writings=[], terms=[])
    if is_present and state.risk:
        # Outside the lock, since a model can take long to load.
        with store.reading() as transaction:
            evidence = explain(models.in_use(transaction, writers[key]).model, state)
    threshold = raised[-1].alert.threshold if raised else None
    return CaseFile(
        **dict(case),
        revision=revisions.of_case(row, raised, state),
        alerts=[
            CaseAlert(**dict(own.alert), raised_at=as_time(own.raised_at), answered=bool(own.answered_at))
            for own in raised
        ],
        evidence=evidence,
        threshold=state.case.threshold if is_present and state.case else threshold,
        statement=_statement(state) if is_present else None,
        history=[event for event in events if event.case == row.id],
        other_cases=sorted((own for own in every if own is not case), key=lambda own: -own.episode),
        other_history=[own for own in events if own.case != row.id and (own.note or own.verdict)],
        also_looking=looking,
        can_decide=all(own.episode <= row.episode for own in every),
    )


def _events(transaction: Transaction, key: bytes) -> list[Event]:
    found = sorted(transaction.execute(_DEEDS, {"key": key}), key=lambda row: row.number)
    return [Event(**row._asdict() | {"at": as_time(row.at), "case": row.case_id}) for row in found]


def _statement(state: UserState) -> Statement | None:
    latest = state.acute and state.acute.latest
    return (
        Statement(**latest._asdict() | {"id": None if latest.id == DELETED else latest.id})
        if latest
        else None
    )
