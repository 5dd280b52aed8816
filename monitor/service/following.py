"""A worker's part in learning: to score with the version in use, and to log reviewed users' writings."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from monitor.engine import NEW_USER, Engine
from monitor.learning.audit import draw
from monitor.learning.examples import alerted_again, from_writings
from monitor.learning.versions import Learning
from monitor.messages import Writing
from monitor.model_file import ModelFile, load_screen
from monitor.service.metrics import Metrics
from monitor.service.settings import Settings
from monitor.service.store import audits, examples, models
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
        self._learning, self._audit_share = Learning(base, in_memory=False), settings.audit_share
        self._deployment = deployment_name(store, base, settings.alerts_topic)
        self._screen = load_screen(settings.acute)
        self.number = number
        self._use(base)

    def catch_up(self, transaction: Transaction, number: int) -> Engine:
        """The engine of the version in use, which has that number."""
        if number != self.number:
            self._use(models.load(transaction, number, self._base.overrides, self._base.trusted))
            self.number = number
            log.debug("Now scoring with version %s under %s.", self._engine.version, self._engine.policy.name)
        return self._engine

    def keep(self, transaction: Transaction, locked: Locked, step: Step, writings: Sequence[Writing]) -> None:
        """Call after the states are saved. The writings have been scored before anything learns from them."""
        if self._audit_share:
            new = (
                user for user, own in step.states.items() if own.k and not locked.states.get(user, NEW_USER).k
            )
            if drawn := {user: locked.keys[user] for user in new if draw(user) < self._audit_share}:
                audits.enrol(transaction, drawn)
        found = from_writings(self._learning.learner, step, writings, locked.follow_until)
        examples.append(
            transaction, [own._replace(user=locked.keys[str(own.user)]) for own in found], self.base_number
        )
        if alerted := alerted_again(step, locked.follow_until):
            examples.stop_following(transaction, [locked.keys[user] for user in alerted])
        if step.deletions:
            # Any of a user's examples may hold the terms of a writing that they have deleted.
            examples.withdraw(transaction, list({locked.keys[writings[at].user] for at in step.deletions}))

    def _use(self, version: ModelFile) -> None:
        self.version = version
        engine = self._learning.engine(version, self._policy, deployment=self._deployment, acute="off")
        self._engine = replace(engine, screen=self._screen)
        self._metrics.model.labels(self._base.version, engine.policy.name).set(1)
        self._metrics.model_changed.set_to_current_time()
