"""Runs the engine under `capacity@N`. The engine is given each writing's threshold, and so stays pure."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from monitor.arrays import Floats
from monitor.capacity import partitions
from monitor.capacity.controller import Controller, Row
from monitor.capacity.partitions import ONE_PARTITION, Partition
from monitor.engine import NEW_USER, Engine
from monitor.messages import Writing, unix_times
from monitor.odds import log_odds, probability
from monitor.policies.base import Policy, Scores, passes
from monitor.policies.capacity import CapacityPolicy, capacity_of
from monitor.state import UserState
from monitor.steps import Scored, Step

Run = Callable[[Mapping[str, UserState], Sequence[Writing], Sequence[float], Scored], Step]
"""`Engine.step`, with a threshold for each writing."""


@dataclass
class Steering:
    """What `capacity@N` remembers of a feed, and the step that moves it on."""

    policy: Policy
    """`capacity@N`, with any rules."""
    controllers: dict[int, Controller] = field(default_factory=dict)
    """By partition."""
    _last: tuple[Mapping[int, Partition], dict[int, list[Row]], list[float]] = field(init=False, repr=False)

    @classmethod
    def of(cls, policy: Policy) -> "Steering | None":
        """None for any policy but `capacity@N`."""
        return cls(policy) if capacity_of(policy) else None

    @property
    def capacity(self) -> CapacityPolicy:
        capacity = capacity_of(self.policy)
        assert capacity
        return capacity

    def threshold(self, partition: int = 0) -> float:
        """The risk that opens a case at the next writing."""
        return float(
            probability((self.controllers.get(partition) or Controller.cold(self.capacity)).threshold)
        )

    def step(
        self,
        run: Run,
        states: Mapping[str, UserState],
        writings: Sequence[Writing],
        arrivals: Sequence[float],
        partition_of: Sequence[int] | None = None,
        feed: Mapping[int, Partition] = ONE_PARTITION,
    ) -> Step:
        """`partition_of` has each writing's partition in `feed`. A partition's writings stand together."""
        partition_of = partition_of or [0] * len(writings)
        present = {number: self.threshold(number) for number in set(partition_of)}
        assumed = [present[number] for number in partition_of]
        scored: Scored = {}
        step = run(states, writings, assumed, scored)

        caseless = {user: at for at, user in enumerate(step.states) if not states.get(user, NEW_USER).case}
        users, times = [caseless.get(own.user) for own in writings], unix_times(writings)
        counted = sorted(zip(step.positions, reach(self.policy, step.scores).tolist(), strict=True))

        rows: dict[int, list[Row]] = {}
        for at, own in counted:
            rows.setdefault(partition_of[at], []).append((users[at], own, times[at], arrivals[at]))
        met = partitions.follow(self.controllers, self.capacity, feed, rows)
        self._last = feed, rows, met
        thresholds = np.array(assumed)
        thresholds[[at for at, _ in counted]] = probability(np.array(met))
        # Scores do not depend on thresholds, so if one moved inside the batch, only the deciding is redone.
        if (moved := thresholds.tolist()) != assumed:
            step = run(states, writings, moved, scored)
        return step

    def rebase(self, controllers: dict[int, Controller]) -> None:
        """Count the last step, as it was decided, into controllers that another worker has since moved."""
        feed, rows, met = self._last
        thresholds = iter(met)
        decided = {
            number: [
                (user if own >= next(thresholds) else None, own, time, arrival)
                for user, own, time, arrival in own_rows
            ]
            for number, own_rows in rows.items()
        }
        self.controllers = controllers
        partitions.follow(controllers, self.capacity, feed, decided, decided=True)


def step_now(
    steering: Steering | None, engine: Engine, states: Mapping[str, UserState], writings: Sequence[Writing]
) -> Step:
    """`Engine.step` under any policy, for writings in memory, which arrive at this moment."""
    if steering is None:
        return engine.step(states, writings)
    return steering.step(engine.step, states, writings, [time.time()] * len(writings))


def reach(policy: Policy, scores: Scores) -> Floats:
    """The highest threshold at which each row would alert, in log-odds, or NaN if a rule makes it wait."""
    at_lowest = policy.thresholds(scores._replace(given_threshold=np.zeros(len(scores.k))))
    # Under `+consecutive@N`, each of the recent risks has to pass.
    risk = scores.risk if scores.recent is None else scores.recent.min(axis=1)
    return np.where(passes(scores.informative, scores.risk, at_lowest), log_odds(risk), np.nan)
