"""What a verdict does to a user's alert, and to what is remembered of their review."""

from typing import Literal, NamedTuple

from monitor.cases import follow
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

    `read_to` is the k of the alert that the verdict answers, by default the latest. No one has judged the
    writings after it. If they raised an alert, `no-risk` changes nothing. If they hold much of the weight,
    the evidence stays, since a tally cannot be split, and opens the next case at once if it is enough.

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
    if (case := state.case) and at_risk:
        # The reviewer has caught up, so earlier alerts no longer hold back the next.
        effect, after = "confirmed", state._replace(case=case._replace(worsenings=0.0))
    elif case and read_to is not None and read_to < case.alert_k:
        return Reviewed("superseded", state, earlier)
    elif case and _rests_on_later(state, case.alert_k):
        opened, _ = follow(None, state.k, state.risk, case.threshold)
        opened = opened and opened._replace(worrying_at=case.worrying_at)
        effect, after = "outweighed", state._replace(episode=state.episode + 1, case=opened)
    elif case:
        effect, after = "closed", state._replace(episode=state.episode + 1, case=None).without_evidence()

    if earlier is None or state.k > earlier.fresh_until or has_new_alert(state, earlier):
        return Reviewed(effect, after, Review(at_risk, state))
    if at_risk == earlier.at_risk:
        return Reviewed("repeated", state, earlier)
    corrected = _reopened(state, earlier.state) if at_risk else after
    return Reviewed("corrected", corrected, earlier._replace(at_risk=at_risk))


def has_new_alert(state: UserState, earlier: Review) -> bool:
    """Whether an alert has been raised since that review."""
    return state.case is not None and _latest_alert(state) != _latest_alert(earlier.state)


def opens_case(before: UserState, after: UserState) -> bool:
    """Whether a verdict that led from one state to the other calls for a new alert."""
    return after.case is not None and after.episode > before.episode


def _latest_alert(state: UserState) -> tuple[int, int] | None:
    return state.case and (state.episode, state.case.alert_k)


def _rests_on_later(state: UserState, read_to: int) -> bool:
    later = sum(weight for _, k, weight, _ in state.cited if k > read_to)
    if not later:
        return False
    _, weightiest_k, _, _ = state.cited[0]
    return weightiest_k > read_to or later >= UNREAD_SHARE * sum(weight for _, _, weight, _ in state.cited)


def _reopened(state: UserState, found: UserState) -> UserState:
    if not found.case:
        return state
    if state.k == found.k:
        state = found._replace(older_ids=state.older_ids)
    return state._replace(episode=found.episode, case=found.case._replace(worsenings=0.0))
