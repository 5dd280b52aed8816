"""The users that learning draws on, and how they are chosen."""

from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from monitor.learning.reviews import Review
from monitor.steps import Step

AUDITED_WRITINGS = 400
"""An audited user is followed this far."""
AUDIT_AT = 5
"""Reviewers are asked about an audited user who has this many writings."""

MOST_AUDITED = 1000
MOST_PER_VERDICT = 1000
"""Of `risk` and of `no-risk` each, the newest this many teach."""
MOST_REFERENCE = 2000


class Subject(NamedTuple):
    """What is kept of one user for learning. A sketch is the known terms of one writing, in no order."""

    at_risk: bool | None = None
    """The latest verdict, if any."""
    reviewed: bytes = b""
    """The evidence as it stood at that verdict."""
    fresh: Sequence[bytes] = ()
    """Sketches of the writings that followed it."""
    draw: float | None = None
    """For a user in the audit sample, their place in its random order."""
    history: Sequence[bytes] = ()
    """For such a user, sketches from the first writing on."""
    present: bytes = b""
    """For a user in the reference sample, the evidence as it stands."""


def subject(
    review: Review | None, sketches: Mapping[int, bytes], place: float | None, present: bytes
) -> Subject:
    """`sketches` are by k, and `place` is the draw of an audited user."""
    unbroken = takewhile(lambda k: k in sketches and k <= AUDITED_WRITINGS, count(1))
    history = [] if place is None else [sketches[k] for k in unbroken]
    if review is None:
        return Subject(draw=place, history=history, present=present)
    fresh = [sketches[k] for k in range(review.state.k + 1, review.fresh_until + 1) if k in sketches]
    return Subject(review.at_risk, review.state.evidence, fresh, place, history, present)


def followed(step: Step, until: Mapping[str, int]) -> list[tuple[str, int, int]]:
    """The user, k and position of each writing to sketch. `until` has the last k of each followed user."""
    ks, bounds = step.scores.k.tolist(), step.bounds.tolist()
    return [
        (user, ks[row], step.positions[row])
        for owner, user in enumerate(step.states)
        if user in until
        for row in range(bounds[owner], bounds[owner + 1])
        if ks[row] <= until[user]
    ]


def draw(user: str) -> float:
    """A number from 0 to 1 that depends on the id alone. Those under the audit share are audited.

    >>> sum(draw(f"user-{number}") < 0.1 for number in range(10_000)) in range(900, 1100)
    True
    """
    return (xxh3_64_intdigest(user.encode(), seed=0xA0D17) >> 11) / 2**53


def in_fixed_order(subjects: Sequence[Subject]) -> list[Subject]:
    """By content, so that neither the order of arrival nor a store's keys can change a version."""
    return sorted(
        subjects,
        key=lambda each: (
            str(each.at_risk),
            xxh3_64_intdigest(each.reviewed),
            each.draw or 0,
            each.present,
            tuple(each.fresh),
        ),
    )
