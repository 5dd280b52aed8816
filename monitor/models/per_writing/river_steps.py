"""Steps that training adds to a river pipeline. Model files refer to them by these names."""

from typing import Any

from river import base


def as_record(text: str) -> dict[str, str]:
    """The first step of a pipeline that reads `on="text"`."""
    return {"text": text}


class KnownFeatures(base.Transformer):
    """Drops the features that were never learned from.

    Scalers and factorisation machines make room for each new feature even when they only predict. A service
    would then grow with every new word, and a score could depend on the texts before it.
    """

    def __init__(self) -> None:
        self.known: set[Any] = set()

    def learn_one(self, x: Any) -> None:
        if isinstance(x, dict):
            self.known.update(x)

    def transform_one(self, x: Any) -> Any:
        return {name: value for name, value in x.items() if name in self.known} if isinstance(x, dict) else x
