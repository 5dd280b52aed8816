"""The entries of the log that a learner follows. They hold features, and no text."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from monitor.learning.reviews import Review
from monitor.messages import Writing
from monitor.models.learner import Learner
from monitor.steps import Step

MOST_EXAMPLES = 100_000
"""Unlearning reads the whole log again, so a log that has passed this length loses its oldest quarter."""
AFTER_TRIMMING = 75_000
LEARNED_WRITINGS = 128
"""So many of a user's writings after a verdict are learned from."""


class Example(NamedTuple):
    """A verdict with the evidence that it was given on, or a writing that its user made afterwards."""

    user: Hashable
    at_risk: bool | None
    """None for a writing, whose label is the user's last verdict before it in the log."""
    features: Any


def from_verdict(user: Hashable, review: Review) -> Example:
    return Example(user, review.at_risk, b"" if review.state.deleted else review.state.evidence)


def alerted_again(step: Step, until: Mapping[str, int]) -> set[str]:
    """A verdict stands only until its user's next alert. What they write from then on is yet to be judged."""
    return {alert.user for _, alert in step.raised() if alert.user in until}


def from_writings(
    learner: Learner | None, step: Step, writings: Sequence[Writing], until: Mapping[str, int]
) -> list[Example]:
    """Of the writings that a verdict stands for, in the feed's order. `until` has each user's last k."""
    if not (learner and until):
        return []
    alerted_at = {alert.user: position for position, alert in reversed(step.raised())}
    positions = sorted(
        step.positions[row]
        for owner, user in enumerate(step.states)
        if user in until
        for row in range(*step.bounds[owner : owner + 2])
        if step.scores.k[row] <= until[user]
        and step.scores.informative[row]
        and step.positions[row] < alerted_at.get(user, len(writings))
    )
    chosen = [writings[position] for position in positions]
    features = learner.features(chosen) if chosen else ()
    return [Example(writing.user, None, own) for writing, own in zip(chosen, features, strict=True)]
