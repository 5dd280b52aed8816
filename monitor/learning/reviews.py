"""What a verdict does to a user's alert, and to what is remembered of their review."""

from typing import Literal, NamedTuple

from monitor.cases import Acute, follow
from monitor.state import UserState

FRESH_WRITINGS = 64
"""A verdict holds for this many of the user's next writings."""
UNREAD_SHARE = 1 / 3
"""Evidence outlasts `no-risk` if this much of its cited weight came after what the verdict speaks for."""

Effect = Literal["confirmed", "closed", "outweighed", "superseded", "noted", "corrected", "repeated"]


class Review(NamedTuple):
    """A user's latest verdict. There is one for each user, so no one's weight grows with their verdicts."""

    at_risk: bool
    state: UserState
    """As the reviewer found it."""

    @property
    def fresh_until(self) -> int:
        return self.state.k + FRESH_WRITINGS


class Reviewed(NamedTuple):
    effect: Effect
    state: UserState
    review: Review | None


def review(state: UserState, earlier: Review | None, at_risk: bool, read_to: int | None = None) -> Reviewed:
    """`no-risk` closes an open case and clears its evidence, so that only new writings can raise an alert.

    `read_to` is the k up to which the reviewer has read, by default the latest alert's. No one has judged the
    writings after it. If they raised an alert, `no-risk` changes nothing. If they hold much of the weight,
    the evidence stays, since a tally cannot be split, and opens the next case at once if it is enough.
    An acute statement among them opens the next case too. A case with only `acute` alerts keeps its evidence.

    >>> from monitor.cases import Case
    >>> alerted = UserState(k=9, risk=0.9, case=Case(9, 9.0, 0.5), evidence=b"tally")
    >>> closed = review(alerted, None, at_risk=False)
    >>> closed.effect, closed.state.case, closed.state.evidence
    ('closed', None, b'')
    >>> review(closed.state, closed.review, at_risk=True).state == alerted
    True
    """
    effect: Effect = "noted"
    after = state
    if state.alert_k and at_risk:
        effect, after = "confirmed", caught_up(state)
    elif read_to is not None and read_to < state.alert_k:
        return Reviewed("superseded", state, earlier)
    elif state.alert_k:
        effect, after = _closed(state, read_to or state.alert_k)

    if earlier is None or state.k > earlier.fresh_until or has_new_alert(state, earlier):
        return Reviewed(effect, after, Review(at_risk, state))
    if at_risk == earlier.at_risk:
        return Reviewed("repeated", state, earlier)
    corrected = _reopened(state, earlier.state) if at_risk else after
    return Reviewed("corrected", corrected, earlier._replace(at_risk=at_risk))


def has_new_alert(state: UserState, earlier: Review) -> bool:
    """Whether an alert has been raised since that review."""
    return state.alert_k > 0 and _latest_alert(state) != _latest_alert(earlier.state)


def opens_case(before: UserState, after: UserState) -> bool:
    """Whether a verdict that led from one state to the other calls for a new alert."""
    return after.alert_k > 0 and after.episode > before.episode


def _latest_alert(state: UserState) -> tuple[int, int]:
    return state.episode, state.alert_k


def caught_up(state: UserState) -> UserState:
    """Once a reviewer has answered them, earlier alerts no longer hold back the next."""
    return state._replace(
        case=state.case and state.case._replace(worsenings=0.0),
        acute=state.acute and state.acute._replace(unanswered=0, signs=()),
    )


def _closed(state: UserState, read_to: int) -> tuple[Effect, UserState]:
    case, latest = state.case, state.acute and state.acute.latest
    after = state._replace(episode=state.episode + 1, case=None, acute=None)
    if latest and latest.k > read_to:
        after = after._replace(acute=Acute(state.k, latest))
    if not (after.acute or (case and _rests_on_later(state, read_to))):
        return "closed", after.without_evidence() if case else after
    if case:
        opened, _ = follow(None, state.k, state.risk, case.threshold)
        after = after._replace(case=opened and opened._replace(worrying_at=case.worrying_at))
    return "outweighed", after


def _rests_on_later(state: UserState, read_to: int) -> bool:
    later = sum(weight for _, k, weight, *_ in state.cited if k > read_to)
    if not later:
        return False
    _, weightiest_k, *_ = state.cited[0]
    return weightiest_k > read_to or later >= UNREAD_SHARE * sum(weight for _, _, weight, *_ in state.cited)


def _reopened(state: UserState, found: UserState) -> UserState:
    if not found.alert_k:
        return state
    if state.k == found.k:
        state = state._replace(
            risk=found.risk,
            citations=found.citations,
            evidence=found.evidence,
            recent_risks=found.recent_risks,
            deleted=found.deleted,
        )
    return caught_up(state._replace(episode=found.episode, case=found.case, acute=found.acute))
