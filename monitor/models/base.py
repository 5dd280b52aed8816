"""The interface that every model implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np

from monitor.arrays import Bools, Floats, Parts
from monitor.features.batches import Batch
from monitor.messages import WeightyTerm, Writing
from monitor.models.learner import Learner
from monitor.odds import log_odds
from monitor.policies.base import DecisionProtocol, Policy


class Accumulated(NamedTuple):
    """What a batch did: `evidence` has an entry for each user, and the other fields one for each writing."""

    evidence: list[bytes]
    risk: Floats
    """The user's risk after the writing, strictly between 0 and 1."""
    informative: Bools
    """Whether the writing gave evidence. One that did not leaves the risk as it was, and raises no alert."""
    weight: Floats
    """How strongly the writing by itself points to risk. Only positive weights are cited."""
    signals: Floats | None = None
    """Passed on to the policy, a row for each writing."""


AccumulatedOne = tuple[bytes, float, bool, float, Floats | None]
"""`Accumulated` for one writing, with plain values in place of its columns."""


class Model(ABC):
    """Turns writings into evidence, and evidence into risk. Only `accumulate` has to be written.

    Evidence is all that a model remembers about one user, as bytes. The engine stores it, and hands it back
    with that user's next writings. A new user's evidence is `b""`. It must hold no text, and scoring must
    not change the model. `monitor.checks` tests a model against these rules. To learn from verdicts, return a
    `Learner` from `learner`.

    A model file holds a model as arrays if its `kind` is registered (see `monitor.models.kinds`). Any other
    model is pickled, and its file opens only with `--trust-code`.
    """

    kind: ClassVar[str] = ""
    """The name under which the class is registered, if it is."""

    @abstractmethod
    def accumulate(self, evidence: Sequence[bytes], batch: Batch) -> Accumulated:
        """Add each user's new writings to their evidence."""

    def accumulate_one(self, evidence: bytes, writing: Writing) -> AccumulatedOne:
        """`accumulate` for one writing. A quicker version must give the same result, to the last bit."""
        after, risk, informative, weight, signals = self.accumulate(
            [evidence], Batch([writing], np.arange(2))
        )
        return after[0], risk.item(), informative.item(), weight.item(), signals

    @property
    def space(self) -> str:
        """Names the layout and meaning of the evidence. Models with the same space read each other's."""
        return type(self).__name__

    def weightiest_terms(self, evidence: bytes, most: int) -> list[WeightyTerm]:
        """The terms that raise this evidence's risk most, for an alert to show."""
        return []

    def concern(self, evidence: bytes) -> str | None:
        """The risk that this evidence points to most, if the model tells several apart. Alerts name it."""
        return None

    def prepare(self) -> None:  # noqa: B027
        """Load whatever the model needs beside its file, so that a fault shows before the first writing."""

    @property
    def cautions(self) -> tuple[str, ...]:
        """What whoever trains this model should be told about its file or its costs."""
        return ()

    def paper_policy(self, protocol: DecisionProtocol) -> Policy | None:
        """The rule for when to alert that was published with this model, if there is one."""
        return None

    def learner(self) -> Learner | None:
        """A new learner that starts from this model and leaves it as it is, if it can learn online."""
        return None

    def to_parts(self) -> Parts:
        """The model as named arrays of numbers. Only a registered kind needs this."""
        raise NotImplementedError(f"{type(self).__name__} is registered, so it needs to_parts and from_parts")

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        """The inverse of `to_parts`. Raises ValueError or KeyError if the arrays make no such model."""
        raise NotImplementedError(f"{cls.__name__} is registered, so it needs to_parts and from_parts")


def present_log_odds(model: Model, evidence: Sequence[bytes]) -> Floats:
    """Of each user's evidence as it stands, which an empty writing does not change."""
    batch = Batch([Writing(user="-", text="")] * len(evidence), np.arange(len(evidence) + 1))
    return log_odds(model.accumulate(evidence, batch).risk)
