"""A model that a Python program teaches directly, one labelled writing at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from monitor.engine import Engine
from monitor.errors import MonitorError
from monitor.learning.examples import Example
from monitor.learning.reviews import Review
from monitor.learning.versions import Learning, Survey
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.policies.base import Policy
from monitor.state import UserState

# Among fewer users, keeping the mean risk as it was would cancel most of what is taught.
FEWEST_SURVEYED = 30


class TaughtModel:
    def __init__(
        self, base: ModelFile, policy: str | Policy | None, acute: str | None, states: Mapping[str, UserState]
    ) -> None:
        """`states` are those of the users being scored, as they change."""
        self.learning, self.version, self._policy, self._states = Learning(base), base, policy, states
        self._surveyed = self.learning.engine(base, policy, acute=acute)

    @cached_property
    def engine(self) -> Engine:
        learning = self.learning
        if learning.is_due:
            self.survey()
        if not (learning.learner and learning.log):
            return self._surveyed
        # A survey takes far longer than learning one writing, so the last one serves for the next few.
        model = replace(self.version, trained=learning.learner.model()).model
        return replace(self._surveyed, model=model, version=f"{learning.base.version}+{len(learning.log)}")

    def learn(self, writings: Sequence[Writing], at_risk: bool) -> None:
        learning = self.learning
        if learning.learner is None:
            raise MonitorError(
                f"The {learning.base.recipe} recipe has fixed weights. Use the default, or river's."
            )
        for writing, features in zip(writings, learning.learner.features(writings), strict=True):
            if learning.labels.get(writing.user) != at_risk:
                learning.extend([Example(writing.user, at_risk, b"")])
            learning.extend([Example(writing.user, None, features)])
        vars(self).pop("engine", None)

    def unlearn(self, user: str) -> bool:
        """Returns whether anything had been learned from the user."""
        if known := user in self.learning.labels:
            self.learning.withdraw(user)
            vars(self).pop("engine", None)
        return known

    def survey(self) -> None:
        """Make a version whose risks and thresholds fit the users as they stand."""
        learning, states, survey = self.learning, self._states, Survey()
        if len(states) >= FEWEST_SURVEYED:
            observed = filter(states.__contains__, map(str, learning.labels))
            reviews = {user: Review(learning.labels[user], states[user]) for user in observed}
            survey = Survey.of(states, reviews, learning.base.budget(self._policy))
        self.version, last = learning.version(survey), self._surveyed
        engine = learning.engine(self.version, self._policy, deployment=last.deployment, acute="off")
        self._surveyed = replace(engine, screen=last.screen)
        vars(self).pop("engine", None)
