"""Reviewers' verdicts. Each user has one, their latest, with the state that it was given on."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import Row, select, update

from monitor.learning.examples import LEARNED_WRITINGS, from_verdict
from monitor.learning.reviews import Effect, Review, caught_up, has_new_alert, opens_case, review
from monitor.messages import Alert, Answer, Route, Verdict
from monitor.service.store import alerts, cases, examples, models, schema, trails
from monitor.service.store import users as stored_users
from monitor.service.store.alerts import StoredAlert
from monitor.service.store.database import ConflictError, Transaction
from monitor.service.store.history import Actor, record
from monitor.service.store.schema import history, users, verdicts
from monitor.service.store.store import Store
from monitor.service.store.watch_clock import plausible
from monitor.service.verdict_records import BadVerdict
from monitor.state import UserState

log = logging.getLogger(__name__)

FRESH_SECONDS = 30 * 86_400
"""However few writings have followed a verdict, later ones than this are not learned from."""


class Applied(NamedTuple):
    effect: Effect
    waiting: Alert | None = None
    """An alert that the verdict raised, or one that it left unanswered if it was superseded."""


def give(store: Store, verdict: Verdict) -> Applied:
    while True:
        with suppress(ConflictError), store.writing() as transaction:
            return apply(store, transaction, verdict, route="command")


def lock_users(store: Store, transaction: Transaction, given: Sequence[Verdict]) -> None:
    """All at once and in the workers' order, so that a run of verdicts cannot deadlock with a batch."""
    transaction.fetch(users, "revision", list({store.key(verdict.user) for verdict in given}), lock=True)


def apply(
    store: Store,
    transaction: Transaction,
    verdict: Verdict,
    sent_at: float | None = None,
    *,
    route: Route = "topic",
    note: str | None = None,
    read_to: int | None = None,
) -> Applied:
    """Raises BadVerdict, with nothing changed, for a verdict that cannot apply.

    `read_to` is the k up to which the reviewer was shown the user's writings, if that is known.
    """
    key = store.key(verdict.user)
    rows = transaction.fetch(users, "forgotten_at, follow_until", [key], lock=True)
    now = time.time()
    sent_at = min(sent_at or now, now)
    states, writers, damaged = stored_users.load(transaction, [key])
    if not (states and states[key].k) or sent_at < plausible(rows[0][0]):
        raise BadVerdict("unknown_user")
    if damaged:
        log.error("A verdict met a user whose stored evidence was damaged. Check the store's disk.")
    state, own = states[key], verdicts.c.user_key == key
    last = transaction.execute(select(verdicts).where(own)).first()
    found = UserState.unpack(last.state) if last else None
    if last and found and last.model != writers[key]:
        # A correction can restore that evidence, which the present model may be unable to read.
        found = found.without_evidence()
    earlier = Review(last.at_risk, found) if last and found else None

    raised = alerts.of_user(transaction, key)
    case = [stored for stored in raised if stored.alert.episode == raised[-1].alert.episode]
    answered = _answered(case, verdict.alert, sent_at)
    if last and earlier:
        # A copy of the last verdict, sent before a new alert was raised, is no answer to that alert.
        before_alert = (
            case
            and has_new_alert(state, earlier)
            and not verdict.alert
            and sent_at < plausible(case[-1].raised_at)
        )
        if sent_at < plausible(last.sent_at) or before_alert:
            if verdict.at_risk == earlier.at_risk:
                return Applied("repeated")
            raise BadVerdict("late_verdict")

    if verdict.at_risk and case and not state.alert_k:
        # However long ago a case was closed, a user who is found to be at risk is watched.
        state = stored_users.with_latest_case(state, case)
    effect, after, reviewed = review(
        state, earlier, verdict.at_risk, read_to or (answered and answered.alert.k)
    )
    if answered:
        # One writing can raise the policy's alert and the screen's, and one verdict answers both.
        up_to = max(stored.number for stored in case if stored.alert.k == answered.alert.k)
        alerts.mark(transaction, key, up_to, schema.alerts.c.answered_at, sent_at)
    _keep_history(transaction, key, verdict, route, note, sent_at, after, stands=effect != "superseded")
    if effect == "superseded" or reviewed is None:
        return Applied(effect, case[-1].alert)
    if effect == "repeated":
        transaction.execute(update(verdicts).where(own).values(sent_at=sent_at))
        return Applied(effect)
    until, revision = rows[0][1], stored_users.new_revision()
    if effect == "corrected":
        changes = {"at_risk": verdict.at_risk, "revision": revision, "sent_at": sent_at}
        transaction.execute(update(verdicts).where(own).values(changes))
        examples.correct(transaction, key, verdict.at_risk)
    else:
        row = (key, revision, verdict.at_risk, writers[key], sent_at, state.pack())
        transaction.upsert(verdicts, verdicts.columns.keys(), [row])
        if earlier and earlier.at_risk != verdict.at_risk:
            # The earlier verdict may have been a mistake, and too old to correct.
            examples.withdraw(transaction, [key])
        examples.append(transaction, [from_verdict(key, reviewed)], writers[key])
        until = state.k + LEARNED_WRITINGS
    changed = update(users).values(revision=revision, state=after.pack(), follow_until=until)
    transaction.execute(changed.where(users.c.user_key == key))
    if not (answered and opens_case(state, after)):
        return Applied(effect)
    from monitor.alerting import alerts_after_verdict

    version = models.in_use(transaction, writers[key])
    new = alerts_after_verdict(answered.alert, after, version.model, version.version)
    alerts.add(transaction, [(key, sent_at, alert) for alert in new], now)
    trails.keep_cited_now(transaction, key, new)
    return Applied(effect, new[-1])


def _keep_history(
    transaction: Transaction,
    key: bytes,
    verdict: Verdict,
    route: Route,
    note: str | None,
    sent_at: float,
    after: UserState,
    stands: bool,
) -> None:
    """Record the verdict, unless it is a copy of one on the topic, and move the user's latest case."""
    same = history.c.at == sent_at, history.c.verdict == verdict.verdict, history.c.route == "topic"
    case, by = cases.latest(transaction, key), Actor(verdict.reviewer, route)
    if not transaction.execute(select(history.c.number).where(history.c.user_key == key, *same)).first():
        record(
            transaction,
            key,
            case.id if case else None,
            "verdict",
            by,
            sent_at,
            verdict=verdict.verdict,
            note=note,
        )
    if case:
        raised, standing = alerts.of_user(transaction, key), verdict.verdict if stands else None
        cases.settle(transaction, case, raised, after, by.name, standing, time.time())


def answer_without_verdict(
    transaction: Transaction, case: Row[Any], state: UserState, by: Actor, note: str | None
) -> None:
    """The case's alerts have been dealt with, so they no longer wait, or hold back the next."""
    key, now = case.user_key, time.time()
    for stored in alerts.of_user(transaction, key)[-1:]:
        alerts.mark(transaction, key, stored.number, schema.alerts.c.answered_at, now)
    changed = update(users).values(revision=stored_users.new_revision(), state=caught_up(state).pack())
    transaction.execute(changed.where(users.c.user_key == key))
    record(transaction, key, case.id, "watching", by, now, note=note)
    cases.settle(transaction, case, [], state, by.name, None, now)


def _answered(case: Sequence[StoredAlert], named: str | None, sent_at: float) -> StoredAlert | None:
    """The alert that a verdict names. With no name, the first that is unanswered or the last explained."""
    if named:
        for stored in case:
            if stored.alert.id == named:
                return stored
        raise BadVerdict("other_alert")
    known = [stored for stored in case if plausible(stored.raised_at) <= sent_at] or case[:1]
    if not known:
        return None
    # A copy of a verdict has the time of the first, and so answers the same alert.
    first = next((own for own in known if not own.answered_at or own.answered_at == sent_at), known[-1])
    # Away from Kafka, alerts that were stored together can only have been listed together.
    return next(
        own
        for own in reversed(known)
        if own is first or own.looked_at or (own.raised_at == first.raised_at and not own.relayed_at)
    )


def latest(transaction: Transaction, key: bytes) -> Answer | None:
    for (at_risk,) in transaction.fetch(verdicts, "at_risk", [key]):
        return "risk" if at_risk else "no-risk"
    return None


def stop_following_stale(store: Store, now: float) -> None:
    stale = select(verdicts.c.user_key).where(verdicts.c.sent_at < now - FRESH_SECONDS)
    followed = select(users.c.user_key).where(users.c.user_key.in_(stale), users.c.follow_until.is_not(None))
    with store.writing() as transaction:
        free = followed.correlate(None).with_for_update(skip_locked=True)
        transaction.execute(update(users).where(users.c.user_key.in_(free)).values(follow_until=None))
