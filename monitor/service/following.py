"""A worker's part in learning: to score with the version in use, and to sketch followed users' writings."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from monitor.engine import Engine
from monitor.learning.pupil import Pupil
from monitor.learning.subjects import AUDITED_WRITINGS, draw, followed
from monitor.messages import Writing
from monitor.model_file import ModelFile, load_screen
from monitor.service.metrics import Metrics
from monitor.service.settings import Settings
from monitor.service.store import models, subjects
from monitor.service.store.database import Transaction
from monitor.service.store.store import Store
from monitor.service.store.users import Locked
from monitor.steps import Step

log = logging.getLogger(__name__)


def deployment_name(store: Store, base: ModelFile, alerts_topic: str) -> str:
    """A copy of a store has its id, but another model or another alerts topic makes it another deployment."""
    return f"{store.id}:{base.version}:{alerts_topic}"


class Following:
    def __init__(
        self, base: ModelFile, number: int, settings: Settings, store: Store, metrics: Metrics
    ) -> None:
        self._base, self.base_number, self._policy, self._metrics = base, number, settings.policy, metrics
        self._pupil, self._audit_share = Pupil.of(base.trained), settings.audit_share
        self._deployment = deployment_name(store, base, settings.alerts_topic)
        self._screen = load_screen(settings.acute)
        self.number = number
        self._use(base)

    def catch_up(self, transaction: Transaction, number: int) -> Engine:
        """The engine of the version in use, which has that number."""
        if number != self.number:
            self._use(models.load(transaction, number, self._base.overrides, self._base.trusted))
            self.number = number
            log.info("Now scoring with version %s under %s.", self._engine.version, self._engine.policy.name)
        return self._engine

    def keep(self, transaction: Transaction, locked: Locked, step: Step, writings: Sequence[Writing]) -> None:
        """Call after the states are saved. The writings have been scored before anything learns from them."""
        if self._pupil is None:
            return
        until = locked.follow_until
        if self._audit_share:
            new = (user for user in step.states if user not in locked.states or not locked.states[user].k)
            if drawn := {user: locked.keys[user] for user in new if draw(user) < self._audit_share}:
                until = until | dict.fromkeys(subjects.enrol(transaction, drawn), AUDITED_WRITINGS)
        if until and (rows := followed(step, until)):
            sketches = self._pupil.sketch([writings[position] for _, _, position in rows])
            pairs = zip(rows, sketches, strict=True)
            subjects.add_sketches(
                transaction, [(locked.keys[user], k, self.number, sketch) for (user, k, _), sketch in pairs]
            )

    def _use(self, version: ModelFile) -> None:
        self.version = version
        self._engine = engine = replace(
            version.engine(self._policy, self._deployment, "off"), screen=self._screen
        )
        self._metrics.model.clear()
        self._metrics.model.labels(engine.version, engine.policy.name).set(1)
