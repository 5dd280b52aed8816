"""Keeps each case's row in step with its alerts and its user's state. Callers hold the user's lock."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row, select, update

from monitor.messages import Alert, Answer
from monitor.service.store.database import Transaction
from monitor.service.store.schema import cases
from monitor.state import UserState

if TYPE_CHECKING:
    from monitor.service.store.alerts import StoredAlert
    from monitor.service.store.users import Locked

MOST_EXACT_MOVES = 200
RISK_STEP = 0.5
"""In log-odds. A batch that would move more cases than that moves only those that reach another step."""

_AT_NEW_ALERT = """
    status = 'open', risk = excluded.risk, reason = excluded.reason, changed_at = excluded.changed_at,
    alert_count = monitor_cases.alert_count + excluded.alert_count,
    acute = monitor_cases.acute | excluded.acute,
    concern = CASE WHEN monitor_cases.acute > excluded.acute THEN monitor_cases.concern
        ELSE coalesce(excluded.concern, monitor_cases.concern) END,
    waiting_since = coalesce(monitor_cases.waiting_since, excluded.waiting_since),
    unseen_since = coalesce(monitor_cases.unseen_since, excluded.unseen_since),
    acute_unseen_since = coalesce(monitor_cases.acute_unseen_since, excluded.acute_unseen_since)
"""


def case_id(key: bytes, episode: int) -> str:
    """A user's key is a keyed hash, so no one without the store can tell whose case this names."""
    return hashlib.blake2b(b"%b:%d" % (key, episode), digest_size=12).hexdigest()


def open_for(transaction: Transaction, raised: Iterable[tuple[bytes, Alert]], now: float) -> None:
    """Open the cases of new alerts, or bring them back to the queue. It waits for no answer."""
    by_case: dict[tuple[bytes, int], list[Alert]] = {}
    for key, alert in raised:
        by_case.setdefault((key, alert.episode), []).append(alert)
    rows = [_new_row(key, own, now) for (key, _), own in by_case.items()]
    transaction.upsert(cases, list(rows[0]), [list(row.values()) for row in rows], _AT_NEW_ALERT)


def _new_row(key: bytes, raised: Sequence[Alert], now: float) -> dict[str, object]:
    last, acute = raised[-1], [alert for alert in raised if alert.reason == "acute"]
    return {
        "user_key": key,
        "episode": last.episode,
        "id": case_id(key, last.episode),
        "name": last.user,
        "status": "open",
        "acute": int(bool(acute)),
        "risk": last.risk,
        "reason": last.reason,
        "concern": next((alert.concern for alert in reversed(acute or raised) if alert.concern), None),
        "alert_count": len(raised),
        "acute_unseen_since": now if acute else None,
        **dict.fromkeys(("opened_at", "changed_at", "waiting_since", "unseen_since"), now),
    }


def follow_risks(transaction: Transaction, locked: "Locked", states: Mapping[str, UserState]) -> None:
    """Move cases in the queue as their users write. Call after the batch's alerts are added."""
    # A risk of 0 is that of evidence which was reset, and says nothing of the user.
    moved = {user: own for user, own in states.items() if (own.case or own.acute) and own.risk}
    if len(moved) > MOST_EXACT_MOVES:
        # A move rewrites pages of the queue's indexes, which costs more than scoring the writing did.
        moved = {user: own for user, own in moved.items() if _has_moved_far(locked.states.get(user), own)}
    rows = [(locked.keys[user], own.episode, own.risk) for user, own in moved.items()]
    transaction.update(cases, ("user_key", "episode", "risk"), rows)


def _has_moved_far(before: UserState | None, after: UserState) -> bool:
    """A new alert counts, since it has left its own risk in the case's row."""
    return not before or after.alert_k != before.alert_k or _step(before.risk) != _step(after.risk)


def _step(risk: float) -> float:
    return math.log(risk / (1 - risk)) // RISK_STEP if 0 < risk < 1 else (risk - 0.5) * math.inf


def latest(transaction: Transaction, key: bytes) -> Row[Any] | None:
    query = select(cases).where(cases.c.user_key == key).order_by(cases.c.episode.desc()).limit(1)
    return transaction.execute(query).first()


def change(transaction: Transaction, case: Row[Any], **values: object) -> None:
    transaction.execute(update(cases).where(cases.c.id == case.id).values(values))


def settle(
    transaction: Transaction,
    case: Row[Any],
    raised: Sequence["StoredAlert"],
    state: UserState,
    reviewer: str | None,
    verdict: Answer | None,
    now: float,
) -> None:
    """After a reviewer's decision, given the user's alerts and state as it left them."""
    is_over = state.episode > case.episode
    waiting = [own for own in raised if own.alert.episode == case.episode and not own.answered_at]
    waiting = [] if is_over else waiting
    unseen = [own for own in waiting if not own.looked_at]
    change(
        transaction,
        case,
        status="closed" if is_over else "open" if waiting else "watching",
        acute=int(any(own.alert.reason == "acute" for own in waiting)),
        risk=case.risk if is_over else state.risk or case.risk,
        waiting_since=next((own.raised_at for own in waiting), None),
        unseen_since=next((own.raised_at for own in unseen), None),
        acute_unseen_since=next((own.raised_at for own in unseen if own.alert.reason == "acute"), None),
        looked_at=case.looked_at or now,
        changed_at=now,
        verdict=verdict or case.verdict,
        **({} if waiting else {"reviewer": reviewer, "claimed_at": None}),
    )
