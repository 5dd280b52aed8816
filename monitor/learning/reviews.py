"""What a verdict does to a user's alert, and to what is remembered of their review."""

from typing import Literal, NamedTuple

from monitor.state import UserState

FRESH_WRITINGS = 64
"""A verdict holds for this many of the user's next writings."""
UNREAD_SHARE = 1 / 3
"""Evidence outlasts `no-risk` if this much of its cited weight came after what the verdict speaks for."""

Effect = Literal["confirmed", "closed", "outweighed", "noted", "corrected", "repeated"]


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
    review: Review


def review(state: UserState, earlier: Review | None, at_risk: bool, read_to: int | None = None) -> Reviewed:
    """`no-risk` closes an open alert and clears its evidence, so that only new writings can raise another.

    `read_to` is the k up to which the verdict speaks, by default the present. If much of the weight came
    after it, the evidence stays: no one has judged those writings, and a tally cannot be split.

    >>> alerted = UserState(k=9, risk=0.9, alerted=True, evidence=b"tally")
    >>> closed = review(alerted, None, at_risk=False)
    >>> closed.effect, closed.state.alerted, closed.state.evidence
    ('closed', False, b'')
    >>> review(closed.state, closed.review, at_risk=True).state == alerted
    True
    """
    outweighed = state.alerted and read_to is not None and _rests_on_later(state, read_to)
    closed = state._replace(episode=state.episode + 1, alerted=False) if outweighed else _closed(state)
    if earlier is None or state.k > earlier.fresh_until or has_new_alert(state, earlier):
        effect: Effect = (
            "noted"
            if not state.alerted
            else "confirmed"
            if at_risk
            else "outweighed"
            if outweighed
            else "closed"
        )
        return Reviewed(effect, state if at_risk else closed, Review(at_risk, state))
    if at_risk == earlier.at_risk:
        return Reviewed("repeated", state, earlier)
    corrected = _reopened(state, earlier.state) if at_risk else closed
    return Reviewed("corrected", corrected, earlier._replace(at_risk=at_risk))


def has_new_alert(state: UserState, earlier: Review) -> bool:
    """Whether an alert has been raised since that review."""
    return state.alerted and not (earlier.state.alerted and earlier.state.episode == state.episode)


def _rests_on_later(state: UserState, read_to: int) -> bool:
    later = sum(weight for _, k, weight, _ in state.cited if k > read_to)
    if not later:
        return False
    _, weightiest_k, _, _ = state.cited[0]
    return weightiest_k > read_to or later >= UNREAD_SHARE * sum(weight for _, _, weight, _ in state.cited)


def _closed(state: UserState) -> UserState:
    if not state.alerted:
        return state
    return state._replace(episode=state.episode + 1, alerted=False).without_evidence()


def _reopened(state: UserState, found: UserState) -> UserState:
    if not found.alerted:
        return state
    if state.k == found.k:
        return found._replace(seen_ids=state.seen_ids)
    return state._replace(episode=found.episode, alerted=True)
