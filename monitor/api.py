"""The engine for Python programs, with users' states kept in memory."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from monitor.alerting import explain
from monitor.arguments import PathLike, as_path, require
from monitor.capacity.steering import Steering, step_now
from monitor.changes import is_deleted
from monitor.engine import NEW_USER
from monitor.errors import MonitorError
from monitor.features.batches import batches
from monitor.garbage import gc_paused
from monitor.learning.taught import TaughtModel
from monitor.messages import DELETIONS, Alert, Evidence, Writing, user_id
from monitor.model_file import ModelFile
from monitor.policies.base import Policy
from monitor.policies.costs import Costs
from monitor.records import BadRecord, RecordParser
from monitor.snapshots import Settings, Snapshot
from monitor.state import UserState

# Bounds the memory that a call needs beside its input and its result.
_BATCH = 8192
_JSON_TYPES = frozenset((str, int, float, bool, list, dict, type(None)))


class Assessment(NamedTuple):
    """Where a user stands after one writing."""

    user: str
    k: int
    risk: float
    threshold: float
    alert: Alert | None
    """Set on a writing that raises an alert. If it raises two, this is the policy's."""
    duplicate: bool
    """Whether the record was seen before, or its writing has been deleted, so that it changed nothing."""
    acute: Alert | None = None
    """Set on a writing that raises an `acute` alert, whether or not that is `alert` too."""

    @property
    def ignored(self) -> bool:
        """Whether the record was a like, a repost or the like. It then has no user."""
        return not self.user


_IGNORED = Assessment("", 0, 0.0, 1.0, None, False)


class Monitor:
    """Reads writings, and says after each how high its user's risk is. Not for several threads at once.

    >>> from monitor.corpora.invented import invent_corpus
    >>> from monitor.training.train import train
    >>> monitor = Monitor(train(invent_corpus(users=60, seed=0)))
    >>> assessment = monitor.observe({"user": "u1", "text": "Baked bread today."})
    >>> assessment.k, assessment.alert
    (1, None)
    """

    def __init__(
        self, model_file: ModelFile, policy: str | Policy | None = None, acute: PathLike | None = None
    ) -> None:
        require(model_file, ModelFile, "model_file", "a model from monitor.train. Monitor.load opens a file")
        acute = os.fspath(acute) if isinstance(acute, os.PathLike) else acute
        self._policy, self._acute = policy, acute
        self._states: dict[str, UserState] = {}
        self._model, self._taught_for_good = TaughtModel(model_file, policy, acute, self._states), set[str]()
        self._steering = Steering.of(self._model.engine.policy)
        self._parser = RecordParser()

    @classmethod
    def load(
        cls,
        path: PathLike,
        policy: str | Policy | None = None,
        *,
        acute: PathLike | None = None,
        base_rate: float | None = None,
        false_alert_cost: float | None = None,
        miss_cost: float | None = None,
        trust_code: bool = False,
    ) -> "Monitor":
        """Open a model file, "starter", or a file from `save`. What is left out here is as the file has it.

        A file that holds code, as one with your own estimator does, opens only with `trust_code`.
        """
        costs = Costs.checked(base_rate, false_alert_cost, miss_cost)
        if (snapshot := Snapshot.load(as_path(path))) is None:
            return cls(ModelFile.load(path, costs, trust_code=trust_code), policy, acute)
        saved = snapshot.settings
        if saved.own_policy and policy is None:
            raise MonitorError(f"{path}: it was saved with a policy of your own. Give that as policy=.")
        model_file = ModelFile.for_scoring(snapshot.model, costs.over(saved.costs), str(path), trust_code)
        monitor = cls(model_file, policy or saved.policy, acute or saved.acute)
        if steering := monitor._steering:
            steering.controllers = saved.capacity
        monitor._states |= snapshot.states
        monitor._taught_for_good = saved.taught_for_good
        monitor._model.learning.extend(snapshot.examples)
        monitor._model.survey()
        return monitor

    def save(self, path: PathLike) -> None:
        """Write the model, what it was taught and every user's state to a file that only you can read."""
        # So that this monitor goes on as a restored one will.
        self._model.survey()
        learning = self._model.learning
        model_file, examples, taught = learning.base, learning.log, self._taught_for_good
        if learning.learner and learning.learner.reads_text:
            model_file, examples, taught = self._model.version, [], taught | set(map(str, learning.labels))
        own_policy = not isinstance(self._policy, str | None)
        name = self._policy if isinstance(self._policy, str) else None
        settings = Settings(
            policy=name,
            own_policy=own_policy,
            acute=self._acute,
            costs=model_file.overrides,
            taught_for_good=taught,
            capacity=self._steering.controllers if self._steering else {},
        )
        Snapshot(settings, model_file.to_bytes(), examples, self._states).save(as_path(path))

    def learn_one(self, writing: Writing | Mapping[str, Any], label: bool) -> None:
        """Teach the model that this writing's user is at risk, or is not. Later risks change at once.

        As in river, learning does not score: `observe` the writing first.
        """
        if label not in (False, True):
            raise MonitorError("A label is True for a user at risk, and False for a control.")
        found = self._valid(writing)
        self._model.learn(
            [own for own in found if not is_deleted(self._states.get(own.user, NEW_USER), own)], bool(label)
        )

    def observe(self, writing: Writing | Mapping[str, Any]) -> Assessment:
        if len(found := self._valid(writing)) != 1:
            if found:
                raise MonitorError(f"The record holds {len(found)} writings. Give it to observe_many.")
            return _IGNORED
        if self._steering:
            return self._assess(found)[0]
        (valid,) = found
        user = valid.user
        before = self._states.get(user, NEW_USER)
        after, threshold, alert, acute = self._model.engine.step_one(before, valid)
        if after is not before:
            self._states[user] = after
            if valid.action in DELETIONS:
                self._model.unlearn(user)
        return tuple.__new__(
            Assessment, (user, after.k, after.risk, threshold, alert or acute, after is before, acute)
        )

    def observe_many(self, writings: Iterable[Writing | Mapping[str, Any]]) -> list[Assessment]:
        """The same as `observe` on each in turn, but quicker. If any writing is invalid, none is counted."""
        given, assessments = list(writings), []
        with gc_paused():
            found: list[Sequence[Writing]] = []
            try:
                found.extend(map(self._valid, given))
            except BadRecord as error:
                raise MonitorError(f"writings[{len(found)}]: {error}. None was counted.") from None
            for batch in batches(list(chain.from_iterable(found)), _BATCH):
                assessments += self._assess(batch)
        if all(found):
            return assessments
        rest = iter(assessments)
        return [each for own in found for each in (islice(rest, len(own)) if own else [_IGNORED])]

    def explain(self, user: str | int) -> Evidence:
        """The writings and terms that weigh most in the user's present risk."""
        name = user_id(_plain(user))
        if not self._states.get(name, NEW_USER).k:
            raise MonitorError("No writing by this user has been observed.")
        return explain(self._model.engine.model, self._states[name])

    def forget(self, user: str | int) -> bool:
        """Drop all that is held on a user and was learned from them, and say whether there was anything."""
        name = user_id(_plain(user))
        known = self._model.unlearn(name) | (self._states.pop(name, NEW_USER).k > 0)
        if name in self._taught_for_good:
            self._taught_for_good.remove(name)
            raise MonitorError(
                "The user's state is dropped, but this model learned from their text before it was saved, "
                "and cannot unlearn that. Load the trained model file, and teach it again without them."
            )
        return known

    def _valid(self, item: Writing | Mapping[str, Any]) -> Sequence[Writing]:
        if isinstance(item, Writing):
            return (item,)
        if type(item) is dict and _JSON_TYPES.issuperset(map(type, item.values())):
            return self._parser.writings(item)
        if not hasattr(item, "keys"):
            raise MonitorError(
                f'A writing is a mapping with "user" and "text", and not a {type(item).__name__}.'
            )
        return self._parser.writings({name: _plain(value) for name, value in dict(item).items()})

    def _assess(self, writings: Sequence[Writing]) -> list[Assessment]:
        step = step_now(self._steering, self._model.engine, self._states, writings)
        found: list[Any] = [None] * len(writings)
        rows = zip(
            step.positions,
            step.scores.k.tolist(),
            step.scores.risk.tolist(),
            step.thresholds.tolist(),
            strict=True,
        )
        new, alert, acute = tuple.__new__, (step.acute | step.alerts).get, step.acute.get
        for at, k, risk, threshold in rows:
            found[at] = new(Assessment, (writings[at].user, k, risk, threshold, alert(at), False, acute(at)))
        if len(step.positions) < len(writings):
            self._assess_unscored(writings, found, set(step.deletions))
        self._states.update(step.states)
        for at in step.deletions:
            self._model.unlearn(writings[at].user)
        return found

    def _assess_unscored(
        self, writings: Sequence[Writing], found: list[Assessment | None], deletions: set[int]
    ) -> None:
        """A repeat or a deletion shows its user as they stood then."""
        latest: dict[str, Assessment | UserState] = {}
        for at, (writing, assessment) in enumerate(zip(writings, found, strict=True)):
            user = writing.user
            if assessment is None:
                if at in deletions and writing.action == "delete-account":
                    latest[user] = NEW_USER
                then = latest.get(user) or self._states.get(user, NEW_USER)
                threshold = (
                    self._steering.threshold() if self._steering else self._model.engine.threshold(then.k)
                )
                found[at] = Assessment(user, then.k, then.risk, threshold, None, at not in deletions)
            else:
                latest[user] = assessment


def _plain(value: Any) -> Any:
    """A data frame's cell as a value of Python's own. NaN, NaT and pandas.NA do not equal themselves."""
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    return value if (value == value) is True else None
