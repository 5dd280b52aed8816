"""Models that a file holds as code. Unpickling runs that code, so it needs the operator's consent."""

import pickle
from collections.abc import Sequence

import numpy as np

from monitor.arrays import Parts
from monitor.errors import MonitorError
from monitor.features.batches import Batch
from monitor.models.base import Accumulated, Model

HOLDS_CODE = "holds code, which runs when it is opened. If you trust its source, give --trust-code."

_PICKLE = "pickle"


class Untrusted(Model):
    """Stands in for a pickled model that has not been opened. It serves for everything but scoring."""

    def __init__(self, space: str, parts: Parts) -> None:
        self._space, self._parts = space, parts

    @property
    def space(self) -> str:
        return self._space

    def to_parts(self) -> Parts:
        """The pickle as it came, so that a new version with other thresholds holds the real model."""
        return self._parts

    def accumulate(self, evidence: Sequence[bytes], batch: Batch) -> Accumulated:
        raise MonitorError(f"The stored model {HOLDS_CODE}")


def to_parts(model: Model) -> Parts:
    if isinstance(model, Untrusted):
        return model.to_parts()
    return {_PICKLE: np.frombuffer(dumps(model), np.uint8)}


def dumps(anything: object) -> bytes:
    # Unlike pickle, it also saves the functions and classes that a recipe file defines.
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(anything))
    except (pickle.PicklingError, TypeError) as error:
        raise MonitorError(
            f"The model cannot be saved: {error}. Open files and connections when they are first used."
        ) from None


def from_parts(parts: Parts, place: str) -> Model:
    data = parts[_PICKLE].tobytes()
    try:
        model: Model = pickle.loads(data)
    except Exception as error:
        raise MonitorError(
            f"{place}: its code does not load here ({type(error).__name__}: {error}). "
            "Install the Python version and the packages that it was trained with, or train again."
        ) from None
    return model
