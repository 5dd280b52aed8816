"""Reviewers' verdicts. Each user has one, their latest, with the state that it was given on."""

import time
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import delete, select, update

from monitor.learning.reviews import Effect, Review, has_new_alert, review
from monitor.learning.subjects import AUDITED_WRITINGS
from monitor.messages import Alert, Verdict
from monitor.service.store import users as stored_users
from monitor.service.store.database import ConflictError, Transaction
from monitor.service.store.schema import alerts, audits, sketches, users, verdicts
from monitor.service.store.store import Store
from monitor.service.verdict_records import BadVerdict
from monitor.state import UserState

FRESH_SECONDS = 30 * 86_400
"""However few writings have followed a verdict, later ones than this are not learned from."""


def give(store: Store, verdict: Verdict) -> Effect:
    while True:
        with suppress(ConflictError), store.writing() as transaction:
            return apply(store, transaction, verdict)


def lock_users(store: Store, transaction: Transaction, given: Sequence[Verdict]) -> None:
    """All at once and in the workers' order, so that a run of verdicts cannot deadlock with a batch."""
    transaction.fetch(users, "revision", list({store.key(verdict.user) for verdict in given}), lock=True)


def apply(store: Store, transaction: Transaction, verdict: Verdict, sent_at: float | None = None) -> Effect:
    """Raises BadVerdict, with nothing changed, for a verdict that cannot apply."""
    key = store.key(verdict.user)
    rows = transaction.fetch(users, "forgotten_at, follow_until", [key], lock=True)
    now = time.time()
    sent_at = min(sent_at or now, now)
    states, writers = stored_users.load(transaction, [key]) if rows else ({}, {})
    if not states or sent_at < (rows[0][0] or 0):
        raise BadVerdict("unknown_user")
    state, own = states[key], verdicts.c.user_key == key
    last = transaction.execute(select(verdicts).where(own)).first()
    earlier = Review(last.at_risk, UserState.unpack(last.state, b"")) if last else None

    newest = select(alerts.c.payload, alerts.c.raised_at).where(alerts.c.user_key == key)
    alert = transaction.execute(newest.order_by(alerts.c.number.desc()).limit(1)).first()
    answered = Alert.model_validate_json(alert.payload) if alert else None
    if verdict.alert and (answered is None or answered.id != verdict.alert):
        raise BadVerdict("other_alert")
    if last and earlier:
        # A copy of the last verdict, sent before a new alert was raised, is no answer to that alert.
        before_alert = (
            alert and has_new_alert(state, earlier) and not verdict.alert and sent_at < alert.raised_at
        )
        if sent_at < last.sent_at or before_alert:
            if verdict.at_risk == earlier.at_risk:
                return "repeated"
            raise BadVerdict("late_verdict")

    # Named or not, the alert is all that the reviewer is known to have seen.
    effect, after, reviewed = review(state, earlier, verdict.at_risk, answered.k if answered else None)
    if effect == "repeated":
        transaction.execute(update(verdicts).where(own).values(sent_at=sent_at))
        return effect
    until, revision = rows[0][1], stored_users.new_revision()
    if effect == "corrected":
        changes = {"at_risk": verdict.at_risk, "revision": revision, "sent_at": sent_at}
        transaction.execute(update(verdicts).where(own).values(changes))
    else:
        row = (key, revision, verdict.at_risk, writers[key], sent_at, state.pack())
        transaction.upsert(verdicts, verdicts.columns.keys(), [row])
        kept = AUDITED_WRITINGS if transaction.fetch(audits, "draw", [key]) else 0
        transaction.execute(delete(sketches).where(sketches.c.user_key == key, sketches.c.k > kept))
        until = max(kept, reviewed.fresh_until)
    changed = update(users).values(revision=revision, state=after.pack(), follow_until=until)
    transaction.execute(changed.where(users.c.user_key == key))
    return effect


def latest(transaction: Transaction, key: bytes) -> str | None:
    rows = transaction.fetch(verdicts, "at_risk", [key])
    return next(("risk" if at_risk else "no-risk" for (at_risk,) in rows), None)


def stop_following_stale(store: Store, now: float) -> None:
    stale = select(verdicts.c.user_key).where(verdicts.c.sent_at < now - FRESH_SECONDS)
    followed = select(users.c.user_key).where(
        users.c.user_key.in_(stale.except_(select(audits.c.user_key))), users.c.follow_until.is_not(None)
    )
    with store.writing() as transaction:
        free = followed.correlate(None).with_for_update(skip_locked=True)
        transaction.execute(update(users).where(users.c.user_key.in_(free)).values(follow_until=None))
