"""What takes a case off the queue: a verdict, or "handled, keep watching"."""

from typing import Any, NamedTuple

from sqlalchemy import Row

from monitor.messages import Answer, Verdict
from monitor.review import revisions, rows
from monitor.review.claims import checked, refuse_others_claim
from monitor.review.errors import StaleError
from monitor.review.views import Case, Decided
from monitor.service.store import alerts, cases, users, verdicts
from monitor.service.store.database import Transaction
from monitor.service.store.history import Actor
from monitor.service.store.store import Store
from monitor.service.verdict_records import BadVerdict
from monitor.state import UserState

EFFECTS = {
    "confirmed": "The alert is confirmed. The user gets another if they get worse or relapse.",
    "closed": "The alert is closed. Only new writings can raise another.",
    "outweighed": "The alert is closed. Much of the evidence came after it, so the evidence stays.",
    "superseded": "The case stays open, since the user got worse after that alert.",
    "noted": "The verdict is recorded. The user has no open alert.",
    "corrected": "The verdict replaces the earlier one.",
    "repeated": "The user has this verdict already.",
}


class _Shown(NamedTuple):
    state: UserState
    alert: str | None
    k: int


def give_verdict(
    store: Store, case_id: str, by: Actor, verdict: Answer, revision: str, note: str = ""
) -> Decided:
    """Give or correct a verdict. It answers all that came with that revision, and teaches the model."""
    with rows.locked(store, case_id) as (transaction, row):
        shown = _as_shown(transaction, row, by, revision)
        given = Verdict(user=row.name, verdict=verdict, alert=shown.alert, reviewer=by.name)
        return decide(store, transaction, given, by, note, shown.k)


def keep_watching(store: Store, case_id: str, by: Actor, revision: str, note: str = "") -> Case:
    """Take the case off the queue until its next alert. This is no verdict, and teaches nothing."""
    with rows.locked(store, case_id) as (transaction, row):
        state = _as_shown(transaction, row, by, revision).state
        if row.status == "closed":
            raise StaleError("This case is closed. To watch the user again, correct its verdict to risk.")
        verdicts.answer_without_verdict(transaction, row, state, by, checked(note))
        return rows.as_it_stands(transaction, case_id)


def label_user(store: Store, verdict: Verdict) -> Decided:
    """A verdict from the command line. Like one from the topic, it goes by its `alert`, and by no claim."""
    return _decided(store, verdicts.give(store, verdict))


def decide(store: Store, transaction: Transaction, verdict: Verdict, by: Actor, note: str, k: int) -> Decided:
    try:
        applied = verdicts.apply(store, transaction, verdict, route=by.route, note=checked(note), read_to=k)
    except BadVerdict as error:
        raise StaleError(f"The verdict was not recorded: {error}") from None
    return _decided(store, applied)


def _decided(store: Store, applied: verdicts.Applied) -> Decided:
    effect, alert = applied
    waiting = cases.case_id(store.key(alert.user), alert.episode) if alert else None
    return Decided(effect=effect, message=EFFECTS[effect], waiting_case=waiting, waiting_alert=alert)


def _as_shown(transaction: Transaction, case: Row[Any], by: Actor, revision: str) -> _Shown:
    """Refuses a decision unless the case is this reviewer's to decide, and stands as they saw it."""
    refuse_others_claim(case, by)
    key = case.user_key
    state = users.load(transaction, [key]).states.get(key, UserState())
    raised = [own for own in alerts.of_user(transaction, key) if own.alert.episode == case.episode]
    if (latest := cases.latest(transaction, key)) and latest.id != case.id:
        raise StaleError("The user has a later case. Open that one, and decide there.")
    k = revisions.read_to(revision, revisions.of_case(case, raised, state))
    return _Shown(state, raised[-1].alert.id if raised else None, k)
