"""What the engine asks of a model."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from monitor.arrays import Bools, Floats, Parts
from monitor.features.batches import Batch
from monitor.messages import WeightyTerm, Writing


class Accumulated(NamedTuple):
    """Each user's evidence after a batch, and for each writing what it did."""

    evidence: list[bytes]
    risk: Floats
    informative: Bools
    weight: Floats
    """How strongly the writing by itself points to risk. Only positive weights are cited."""
    signals: Floats | None = None
    """Passed on to the policy, a row for each writing."""


AccumulatedOne = tuple[bytes, float, bool, float, Floats | None]
"""`Accumulated` for one writing, with plain values in place of its columns."""


class Model(Protocol):
    """Turns writings into evidence, and evidence into risk. A new user's evidence is `b""`."""

    @property
    def space(self) -> str:
        """Names the layout and the features of the evidence. Models in one space read each other's."""

    def accumulate(self, evidence: Sequence[bytes], batch: Batch) -> Accumulated:
        """Add each user's new writings to their evidence."""

    def accumulate_one(self, evidence: bytes, writing: Writing) -> AccumulatedOne:
        """What `as_batch_of_one` gives, to the last bit, by a quicker way if the model has one."""

    def weightiest_terms(self, evidence: bytes, most: int) -> list[WeightyTerm]:
        """The terms that raise this evidence's risk most."""


class StorableModel(Model, Protocol):
    """A model that a model file can hold: named arrays of numbers and text, and never code."""

    @property
    def kind(self) -> str: ...

    def to_parts(self) -> Parts: ...


def as_batch_of_one(model: Model, evidence: bytes, writing: Writing) -> AccumulatedOne:
    after, risk, informative, weight, signals = model.accumulate([evidence], Batch([writing], np.arange(2)))
    return after[0], risk.item(), informative.item(), weight.item(), signals
