"""The learner that the service, replay and `Monitor` share: examples go in, and versions come out.

Verdicts fall mostly on alerted users, so each version is checked against the evidence of up to 2,000 random
users. Their mean risk stays the base's, and the thresholds of `budget@A` and `erde@O` follow the new spread
of risks. So weights change who is alerted, and only roughly how many.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from heapq import nsmallest
from typing import Any, NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.engine import Engine
from monitor.learning.audit import draw
from monitor.learning.budget import chance_of_false, moved, needed_lift
from monitor.learning.examples import AFTER_TRIMMING, MOST_EXAMPLES, Example
from monitor.learning.reviews import Review
from monitor.manifest import LearningSummary
from monitor.model_file import ModelFile
from monitor.models.base import present_log_odds
from monitor.peaks import Baseline
from monitor.policies.base import Policy
from monitor.state import UserState

MOST_SAMPLED = 2000


class Survey(NamedTuple):
    """Where a feed's users stand now. Each entry is a user's state, and their latest review if any."""

    sample: Sequence[tuple[UserState, Review | None]] = ()
    """Users drawn at random."""
    reviewed: Sequence[tuple[UserState, Review]] = ()
    """Those who were reviewed last."""
    budget: float | None = None
    """That of the policy in use, if it has one."""

    @classmethod
    def of(
        cls, states: Mapping[str, UserState], reviews: Mapping[str, Review], budget: float | None
    ) -> "Survey":
        """For users in memory. `reviews` has the latest last."""
        sample = [(states[user], reviews.get(user)) for user in nsmallest(MOST_SAMPLED, states, draw)]
        return cls(sample, [(states[user], own) for user, own in reviews.items()][-MOST_SAMPLED:], budget)


class Learning:
    """Follows a log of examples from its start. To unlearn, it follows the log again without some of them."""

    def __init__(self, base: ModelFile, in_memory: bool = True) -> None:
        """A log in memory is kept here, and may hold writings. The store's log never holds text."""
        self.base, self._in_memory = base, in_memory
        self._restart([])
        self._versioned_at = 0

    def extend(self, examples: Iterable[Example]) -> None:
        for example in examples:
            user, verdict, features = example
            if self._in_memory:
                self.log.append(example)
            if verdict is not None:
                self.labels[user] = verdict
            if self.learner and user in self.labels:
                learn = self.learner.learn_one if verdict is None else self.learner.learn_evidence
                learn(user, features, self.labels[user])
                self._has_learned |= bool(features)
        if len(self.log) > MOST_EXAMPLES:
            kept = self.log[-AFTER_TRIMMING:]
            labels = {own.user: own.at_risk for own in self.log[:-AFTER_TRIMMING] if own.at_risk is not None}
            unlabelled = {own.user: own.at_risk is None for own in reversed(kept)}
            self._restart(
                [Example(user, labels.get(user), b"") for user in unlabelled if unlabelled[user]] + kept
            )

    def engine(self, version: ModelFile, policy: str | Policy | None, **options: Any) -> Engine:
        """For the base or a version of it. Peaks are measured from the base, even if that was learned."""
        engine = version.engine(policy, **options)
        if engine.baseline and version.version == self.base.version:
            return replace(engine, baseline=Baseline.of(self.base.version, version.budget(policy)))
        return engine

    @property
    def is_due(self) -> bool:
        """Whether a log in memory has changed by a fiftieth since the last version."""
        return not self._versioned_at <= len(self.log) <= 1.02 * self._versioned_at

    def withdraw(self, user: Hashable) -> None:
        if user in self.labels:
            self._restart([example for example in self.log if example.user != user])

    def version(self, survey: Survey) -> ModelFile:
        """The base with what has been learned. With an empty survey, no threshold is re-set."""
        base, model = self.base, self.base.trained
        lift = _lift(survey, Baseline.of(base.version, survey.budget))
        spread, means, self._versioned_at = 1.0, (0.0, 0.0), len(self.log)
        if self.learner and self._has_learned:
            reference, at_risk = _reference(survey)
            model = self.learner.model(reference)
            if reference:
                before, after = (present_log_odds(own, reference) for own in (base.trained, model))
                spread = _spread(after[~at_risk]) / _spread(before[~at_risk])
                means = before.mean(), after.mean()
        elif not lift:
            return base
        confirmed = sum(self.labels.values())
        learned = LearningSummary(
            base=base.version,
            at_risk=confirmed,
            controls=len(self.labels) - confirmed,
            lift=lift,
            spread=spread,
        )
        policies = {name: moved(fits, lift, spread, means) for name, fits in base.manifest.policies.items()}
        return base.revised(model, learned=learned, policies=policies)

    @property
    def remark(self) -> str:
        """What has been learned from, in words that name no user."""
        at_risk = sum(self.labels.values())
        learned = f"Learned from {at_risk:,} risk and {len(self.labels) - at_risk:,} no-risk verdicts."
        if self.learner:
            return learned
        cause = (
            "learns from text, which the store never holds"
            if self.base.trained.learner()
            else "has fixed weights"
        )
        return f"{learned} This model {cause}, so they can only raise the thresholds of budget@A."

    def _restart(self, log: list[Example]) -> None:
        learner = self.base.trained.learner()
        self.learner = learner if learner and (self._in_memory or not learner.reads_text) else None
        self.log: list[Example] = []
        self.labels: dict[Hashable, bool] = {}
        self._has_learned, self._versioned_at = False, -1
        self.extend(log)


def _reference(survey: Survey) -> tuple[list[bytes], Bools]:
    """The sample's evidence, in an order that no store's keys decide, and who is confirmed to be at risk."""
    # A verdict of no-risk clears evidence, which would leave the sample short of high scores.
    found = sorted(
        (own.evidence or review.state.evidence, review.at_risk) if review else (own.evidence, False)
        for own, review in survey.sample
    )
    return [own for own, _ in found if own], np.array([at_risk for own, at_risk in found if own], np.bool_)


def _spread(log_odds: Floats) -> float:
    """The standard deviation as the upper half shows it, since alerts come from there.

    It is kept from 0, so that a tiny or uniform sample moves no threshold far.
    """
    above = np.maximum(log_odds - log_odds.mean(), 0) if len(log_odds) else np.zeros(1)
    return float(np.sqrt(0.05 + 2 * (above**2).mean()))


def _lift(survey: Survey, baseline: Baseline) -> float:
    heights = ((baseline.height(own.peak), not review.at_risk) for own, review in survey.reviewed)
    answered = np.array([own for own in heights if own[0]])
    if not (survey.budget and len(answered) and survey.sample):
        return 0.0
    peaks = np.array([baseline.height(own.peak) for own, _ in survey.sample])
    false = np.array([not (review and review.at_risk) for _, review in survey.sample], float)
    waiting = (peaks > 0) & [review is None for _, review in survey.sample]
    false[waiting] = chance_of_false(peaks[waiting], answered[:, 0], answered[:, 1] > 0)
    return needed_lift(peaks, false, survey.budget)
