"""One capacity for the partitions of a topic, which in a backlog can be weeks apart in time.

Each partition has a controller, and a share of the capacity that goes by its size. Those that have reached
the same day pool their levels, so on a live feed they act as one. Files are a single partition.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from monitor.capacity.clock import DAY
from monitor.capacity.controller import Controller, Row
from monitor.policies.capacity import CapacityPolicy


class Partition(NamedTuple):
    size: float
    """The records that it has ever had."""
    waiting: bool
    """Whether it has records that are not counted yet."""
    row: int | None = None
    """Its row in the store's table of progress."""


ONE_PARTITION = {0: Partition(1, False)}


def follow(
    controllers: dict[int, Controller],
    policy: CapacityPolicy,
    partitions: Mapping[int, Partition],
    batch: Mapping[int, Iterable[Row]],
    decided: bool = False,
) -> list[float]:
    """`Controller.follow` for each partition of a batch in turn. It updates `controllers`."""
    shares, thresholds = _shares(partitions), []
    idle = [number for number, own in partitions.items() if not own.waiting and number not in batch]
    for number in partitions.keys() - controllers.keys():
        controllers[number] = Controller.cold(policy)
    for number, rows in batch.items():
        own = controllers[number]
        ahead = {other: _time(controllers[other]) - _time(own) for other in partitions}
        level_with = [other for other in partitions if abs(ahead[other]) < DAY]
        _pool([(controllers[other], shares[other]) for other in level_with], "level")
        # A partition with nothing to read lends its share, and moves on in time with the one that borrows it.
        lenders = [other for other in idle if ahead[other] < DAY]
        clocks = [
            (controllers[other].clock, shares[other]) for other in (number, *lenders) if other in level_with
        ]
        for name in ("reading", "moved_at", "owed"):
            _pool(clocks, name)
        thresholds += own.follow(policy, rows, sum(shares[other] for other in (number, *lenders)), decided)
        controllers |= {other: _copy(own) for other in lenders}
    return thresholds


def _shares(partitions: Mapping[int, Partition]) -> dict[int, float]:
    """A new partition is small, but may get as many records as any from now on."""
    least = max(sum(own.size for own in partitions.values()), 1) / len(partitions) / 4
    sizes = {number: max(own.size, least) for number, own in partitions.items()}
    total = sum(sizes.values())
    return {number: size / total for number, size in sizes.items()}


def _copy(controller: Controller) -> Controller:
    return replace(controller, clock=replace(controller.clock, times=controller.clock.times.copy()))


def _time(controller: Controller) -> float:
    return controller.clock.reading or controller.clock.moved_at or 0.0


def _pool(members: Sequence[tuple[object, float]], name: str) -> None:
    """Set that field to its weighted mean, which neither adds nor loses a case or a day."""
    known = [(own, share) for own, share in members if getattr(own, name) is not None]
    if len(known) > 1:
        mean = sum(getattr(own, name) * share for own, share in known) / sum(share for _, share in known)
        for own, _ in known:
            setattr(own, name, mean)
