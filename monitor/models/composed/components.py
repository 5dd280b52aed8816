"""The base class of a composed model's components, and how a tree of them is stored.

A model file holds the tree as a JSON outline, and its arrays beside it. The outline names each class and
field, so renaming one breaks the files that exist. A component checks its fields when it is built, which
makes one from a file as safe to run as one from training.
"""

from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
import orjson
from pydantic import BaseModel, ConfigDict, PlainValidator

from monitor.arrays import Floats, Ints, Parts
from monitor.features.vocabulary import Vocabulary

_DEEPEST = 40
# Far above any fitted value, and far enough below the largest float that no sum overflows.
_LARGEST = 1e30
_VOCABULARY_PARTS = ("hashes", "spellings", "has_content")


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(what)


def _numbers(value: Any) -> Floats:
    require(isinstance(value, np.ndarray) and (np.abs(value, dtype=float) < _LARGEST).all(), "not numbers")
    return np.array(value, np.float64, order="C", ndmin=1)


def _integers(value: Any) -> Ints:
    require(isinstance(value, np.ndarray) and value.dtype.kind in "biu", "not whole numbers")
    return np.array(value, np.int64, order="C", ndmin=1)


Numbers = Annotated[Floats, PlainValidator(_numbers)]
Integers = Annotated[Ints, PlainValidator(_integers)]


class Component(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,
        validate_default=True,
    )


def to_parts(root: Component) -> Parts:
    parts: Parts = {}

    def outline(value: Any, place: str) -> Any:
        if isinstance(value, Component):
            fields = {
                name: outline(getattr(value, name), f"{place}.{name}") for name in type(value).model_fields
            }
            return {type(value).__name__: fields}
        if isinstance(value, Vocabulary):
            parts.update({f"{place}.{name}": array for name, array in value.to_parts().items()})
            return {"vocabulary": None}
        if isinstance(value, np.ndarray):
            parts[place] = value
            return {"array": None}
        if isinstance(value, tuple):
            return [outline(item, f"{place}.{index}") for index, item in enumerate(value)]
        return value

    text = orjson.dumps(outline(root, "model"))
    return {"outline": np.frombuffer(text, np.uint8)} | parts


def from_parts(parts: Parts, allowed: Iterable[type[Component]]) -> Any:
    """Raises ValueError, KeyError or TypeError on anything that `to_parts` could not have written."""
    classes = {component.__name__: component for component in allowed}

    def build(value: Any, place: str) -> Any:
        require(place.count(".") < _DEEPEST, "the components are nested too deep")
        if isinstance(value, list):
            return tuple(build(item, f"{place}.{index}") for index, item in enumerate(value))
        if not isinstance(value, dict):
            return value
        ((kind, fields),) = value.items()
        if kind == "array":
            return parts[place]
        if kind == "vocabulary":
            return Vocabulary.from_parts({name: parts[f"{place}.{name}"] for name in _VOCABULARY_PARTS})
        return classes[kind](**{name: build(item, f"{place}.{name}") for name, item in dict(fields).items()})

    return build(orjson.loads(parts["outline"].tobytes()), "model")
