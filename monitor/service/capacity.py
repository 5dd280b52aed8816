"""A worker's part in `capacity@N`: its state is committed together with the cases that it counts."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from monitor.capacity.controller import Controller
from monitor.capacity.partitions import ONE_PARTITION, Partition
from monitor.capacity.steering import Run, Steering
from monitor.messages import Writing
from monitor.policies.base import Policy
from monitor.service.metrics import Metrics
from monitor.service.parsing import Parsed
from monitor.service.store import capacity
from monitor.service.store.database import Transaction
from monitor.state import UserState
from monitor.steps import Step

log = logging.getLogger(__name__)

_CONTROLLERS = TypeAdapter(dict[int, Controller])


@dataclass
class Capacity:
    base: int
    """The number of the model file. Its learned versions share its controllers."""
    metrics: Metrics
    list_partitions: Callable[[], Mapping[int, Partition]] | None
    """None where the input is not a topic."""
    _feed: Mapping[int, Partition] = field(default_factory=ONE_PARTITION.copy)
    _stored: bytes | None = None
    _warned: bool = False
    _steering: Steering = field(init=False)

    def look_at_feed(self) -> None:
        """Call before a batch's transaction, which must not wait for a broker."""
        if self.list_partitions:
            self._feed = self.list_partitions()

    def load(self, transaction: Transaction, policy: Policy) -> None:
        self._stored = capacity.read(transaction, self.base)
        self._steering = Steering(policy, _unpacked(self._stored))

    def step(
        self,
        run: Run,
        states: Mapping[str, UserState],
        writings: Sequence[Writing],
        arrivals: Sequence[float],
        batch: list[Parsed],
    ) -> Step:
        partition_of = None
        if self.list_partitions:
            # `writings` are the batch's, less those of forgotten users.
            numbers = {own.row: number for number, own in self._feed.items()}
            by_identity = {id(writing): numbers[own.partition] for own in batch for writing in own.writings}
            partition_of = [by_identity[id(writing)] for writing in writings]
        return self._steering.step(run, states, writings, arrivals, partition_of, self._feed)

    def save(self, transaction: Transaction) -> None:
        """Call last. The row is locked only from here to the commit, so workers still score side by side."""
        steering = self._steering
        stored = capacity.read(transaction, self.base, lock=True)
        if stored != self._stored:
            steering.rebase(_unpacked(stored))
        capacity.write(transaction, self.base, _CONTROLLERS.dump_json(steering.controllers), stored is None)

    def report(self) -> None:
        """Call after the commit."""
        steering = self._steering
        thresholds = [steering.threshold(own) for own in steering.controllers or [0]]
        self.metrics.capacity_threshold.set(sum(thresholds) / len(thresholds))
        if not self._warned and any(own.clock.feed_is_late for own in steering.controllers.values()):
            self._warned = True
            log.warning(
                "Writings are dated days before others that came earlier, so %s counts them as today's. "
                "If this feed is a history, sort it by time, or give it to `monitor replay`.",
                steering.policy.name,
            )


def _unpacked(stored: bytes | None) -> dict[int, Controller]:
    try:
        return _CONTROLLERS.validate_json(stored) if stored else {}
    except ValidationError:
        log.error(
            "The stored threshold of the capacity was damaged, and starts afresh. Check the store's disk."
        )
        return {}
