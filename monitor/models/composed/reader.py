"""The interface of features and scores that are updated with each writing.

A *reader* keeps a summary of each user's history, its evidence, and gives a row of numbers after every
writing. Readers nest: a classifier is a reader that takes its features from another.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from monitor.arrays import Bools, Floats
from monitor.models.composed.components import Component
from monitor.models.composed.features.tokenized import TokenizedBatch


class Reading(NamedTuple):
    """Each user's new evidence. For each writing, a row of values and whether it held anything known."""

    evidence: list[bytes]
    values: Floats
    informative: Bools


class Reader(Component):
    """A new user's evidence is `b""`. An empty writing must leave the values as they were."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """One for each column. It is empty where the column would tell a reviewer nothing."""

    @abstractmethod
    def read(self, evidence: Sequence[bytes], batch: TokenizedBatch) -> Reading:
        """Add each user's new writings to their evidence."""

    def term_weights(self, evidence: bytes) -> dict[str, float]:
        """The terms in this evidence that lean towards risk, and how far."""
        return {}

    @property
    def cautions(self) -> tuple[str, ...]:
        """What whoever trains this should be told of the model file, or of users' state."""
        return ()


def contrast(name: str, excess: float) -> str:
    """How an alert names a feature that is above or below a typical control's.

    >>> contrast("sadness", 0.2)
    '<more: sadness>'
    """
    return f"<{'more' if excess > 0 else 'fewer'}: {name}>"


def as_evidence(rows: NDArray[Any]) -> list[bytes]:
    return [row.tobytes() for row in rows]


def join_evidence(*sections: Sequence[bytes]) -> list[bytes]:
    """Several readers' evidence as one for each user.

    >>> split_evidence(join_evidence([b"ab", b""], [b"c", b"d"]), 2)
    [[b'ab', b''], [b'c', b'd']]
    """
    return [
        b"".join([len(section).to_bytes(4, "little") + section for section in own])
        for own in zip(*sections, strict=True)
    ]


def split_evidence(evidence: Sequence[bytes], count: int) -> list[list[bytes]]:
    sections: list[list[bytes]] = [[] for _ in range(count)]
    for own in evidence:
        end = 0
        for section in sections:
            start = end + 4
            end = start + int.from_bytes(own[end:start], "little")
            section.append(own[start:end])
    return sections
