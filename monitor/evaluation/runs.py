"""One system's decisions, whoever made them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from monitor.arrays import Ints
from monitor.errors import MonitorError
from monitor.policies.base import DecisionProtocol


class Decided(NamedTuple):
    """When a user's decision fell, whichever way it went."""

    k: int
    chunk: int = 0
    """0 under the writing protocol."""


@dataclass(frozen=True)
class Run:
    name: str
    protocol: DecisionProtocol
    delays: Mapping[str, int]
    """The k of each user's first alert. It is 0, or absent, where there was none."""
    earliest: Mapping[str, int]
    """The k at which each user could first have been alerted, which is what alerting everyone is charged."""
    decided: Mapping[str, Decided] = field(default_factory=dict, kw_only=True)
    """For a run from a file, as far as the file tells."""


AnyRun = TypeVar("AnyRun", bound=Run)


def run_named(name: str | None, runs: Sequence[AnyRun]) -> AnyRun:
    """With no name, the first."""
    for run in runs:
        if name in (None, run.name):
            return run
    raise MonitorError(f'There is no run "{name}". Give one of: {", ".join(run.name for run in runs)}.')


def aligned(delays: Mapping[str, int], users: Iterable[str]) -> Ints:
    return np.array([delays.get(user, 0) for user in users], np.int64)
