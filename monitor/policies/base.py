"""What a policy sees, and what it answers."""

from typing import Literal, NamedTuple, Protocol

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


class Policy(Protocol):
    """A threshold on the risk. Each row's threshold depends on that row alone, and never on its risk."""

    @property
    def name(self) -> str: ...

    def thresholds(self, scores: Scores) -> Floats: ...


def passes(informative: Bools, risk: Floats, threshold: Floats) -> Bools:
    """The rows at which a first alert is due: no evidence, no alert."""
    return informative & (risk >= threshold)
