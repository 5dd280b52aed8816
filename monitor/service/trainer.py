"""Follows the store's log of examples, and publishes versions. It can die at any point, and lose nothing."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from monitor.errors import MonitorError
from monitor.learning.examples import MOST_EXAMPLES
from monitor.learning.versions import Learning
from monitor.model_file import ModelFile
from monitor.models.pickled import HOLDS_CODE
from monitor.service.health import Health
from monitor.service.metrics import Metrics
from monitor.service.outage import OutageError
from monitor.service.settings import Settings
from monitor.service.store import examples, models, versions
from monitor.service.store.examples import Prefix
from monitor.service.store.leases import Lease
from monitor.service.store.store import Store
from monitor.service.store.survey import survey

log = logging.getLogger(__name__)

LOOK_SECONDS = 1
REST = 10
"""After reading a long log anew, a running trainer waits so many times as long before it does so again."""


class Follower:
    """One base's learner, and how far through the log it is."""

    _learning: Learning
    _known: Prefix

    def __init__(self, store: Store, base: ModelFile) -> None:
        self._store, self._base, self.rests_until = store, base, 0.0
        self._restart()

    def publish(self, line: versions.Line, last: int, go_on: Callable[[], bool]) -> tuple[str | None, str]:
        """Learn up to an example. Returns the version that this put in use, if any, and a remark."""
        version = None
        try:
            if not self._follow(last, go_on):
                return None, "Learning was interrupted."
            learned = self._learning.version(survey(self._store, self._base.trained.space, line.budget))
            # Workers must never be handed a version that they cannot open.
            version, known, remark = (
                ModelFile.from_bytes(learned.to_bytes()),
                self._known,
                self._learning.remark,
            )
        except OutageError:
            raise
        except Exception as error:
            # Alerts matter more than learning. Only the kind is named, since a message could quote evidence.
            remark = f"Learning failed with {type(error).__name__}. Please report it."
            log.error("%s", remark)
            self._restart()
            with self._store.reading() as transaction:
                known = examples.prefix(transaction, last)
        if (number := versions.publish(self._store, line, known, version, remark)) is None:
            return None, "A rollback or another trainer came first, so this version was dropped."
        return version.version if version and number != line.serving else None, remark

    def _follow(self, last: int, go_on: Callable[[], bool]) -> bool:
        with self._store.reading() as transaction:
            is_stale = examples.prefix(transaction, self._known.last) != self._known
        if (started := time.monotonic()) >= self.rests_until and is_stale:
            self._restart()
        from_start = not self._known.length
        for new, known in examples.read(self._store, self._base.trained.space, self._known, last):
            self._learning.extend(new)
            self._known = known
            if not go_on():
                return False
        if from_start and (seconds := time.monotonic() - started) > LOOK_SECONDS:
            self.rests_until = started + REST * seconds
        return True

    def _restart(self) -> None:
        self._learning, self._known = Learning(self._base, in_memory=False), Prefix()


def learn_now(store: Store, trust_code: bool = False) -> tuple[str | None, str]:
    """Learn from the whole log, which also ends a pause. Returns what `Follower.publish` does."""
    with store.reading() as transaction:
        line, whole = versions.line(transaction), examples.prefix(transaction)
        base = models.load(transaction, line.base, trust_code=trust_code)
    # Unopened, a model that is code could not learn, and what its own learner had learned would be lost.
    if base.holds_code and not trust_code:
        raise MonitorError(f"The stored model {HOLDS_CODE}")
    return Follower(store, base).publish(line, whole.last, lambda: True)


class Trainer:
    def __init__(
        self, store: Store, base: ModelFile, number: int, settings: Settings, metrics: Metrics
    ) -> None:
        self._store, self._number, self._metrics = store, number, metrics
        self._follower, self._interval = Follower(store, base), settings.learn_interval
        self._lease = Lease(store, f"trainer-{number}", settings.session_timeout / 2)
        self._settled = 0

    def run(self, health: Health, stop: threading.Event) -> None:
        while not stop.wait(LOOK_SECONDS):
            with health.attempt("trainer"):
                self._look(lambda: self._lease.held() and not stop.is_set(), self._interval)
        with suppress(OutageError):
            self._lease.release()

    def catch_up(self, stop: threading.Event) -> None:
        """Learn from the whole log at once."""
        with self._store.reading() as transaction:
            self._settled = examples.prefix(transaction).last
        self._follower.rests_until = 0
        self._look(lambda: not stop.is_set(), 0)

    def _look(self, go_on: Callable[[], bool], interval: float) -> None:
        with self._store.reading() as transaction:
            line, whole = versions.line(transaction, self._number), examples.prefix(transaction)
            # Examples can commit out of their numbers' order, which would mean starting again. So lag a look.
            last, self._settled = max(self._settled, line.learned_from.last), whole.last
            due = whole != line.learned_from and examples.prefix(transaction, last) != line.learned_from
        # The lease stays with one worker, so that only one has to hold a learner.
        if not ((whole.length or due) and go_on()):
            return
        if whole.length > MOST_EXAMPLES:
            examples.trim(self._store)
        if due and not line.paused and not 0 <= time.time() - line.tried_at < interval:
            self._publish(line, last, go_on)

    def _publish(self, line: versions.Line, last: int, go_on: Callable[[], bool]) -> None:
        version, remark = self._follower.publish(line, last, go_on)
        self._metrics.rounds.labels("version" if version else "withheld").inc()
        if remark != line.remark:
            log.info("%s %s", f"Version {version} is ready." if version else "No new version.", remark)
