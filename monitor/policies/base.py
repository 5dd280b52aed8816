"""What a policy sees, and what it answers."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np

from monitor.arrays import Bools, Floats, Ints

DecisionProtocol = Literal["writing", "chunk"]
CHUNKS = 10


class Scores(NamedTuple):
    """One row for each moment at which a decision may fall."""

    k: Ints
    """The writings of that user seen so far."""
    risk: Floats
    informative: Bools
    """Whether this writing gave evidence, or under the chunk protocol whether any has so far."""
    chunk: Ints | None = None
    """The chunk that just ended, 1 to 10, under the chunk protocol."""
    signals: Floats | None = None
    """What a model's own stopping rule needs beside the risk, a column each."""
    recent: Floats | None = None
    """For a policy with a `window`, that many columns: the risks at the user's latest informative rows, up to
    and with this one, oldest first. NaN fills in for those that the user has yet to have."""
    time: Floats | None = None
    """Each writing's own, in Unix seconds, or NaN. Only a replay that needs the times fills them in."""
    given_threshold: Floats | None = None
    """What the controller of `capacity@N` has set for each row."""

    def take(self, rows: Ints) -> "Scores":
        return Scores(*(None if column is None else column[rows] for column in self))  # type: ignore[arg-type]


def join_scores(parts: Sequence[Scores]) -> Scores:
    columns = ([own for own in column if own is not None] for column in zip(*parts, strict=True))
    return Scores(*(np.concatenate(column) if column else None for column in columns))  # type: ignore[arg-type]


@runtime_checkable
class Policy(Protocol):
    """A threshold on the risk, for each row by itself.

    A policy that reads risks has an attribute `window`, and finds that many in `Scores.recent`. Any other
    policy's thresholds must depend on k and the signals alone, so that they can be worked out in advance.
    """

    @property
    def name(self) -> str: ...

    def thresholds(self, scores: Scores) -> Floats: ...


def passes(informative: Bools, risk: Floats, threshold: Floats) -> Bools:
    """The rows at which a first alert is due: no evidence, no alert."""
    return informative & (risk >= threshold)
