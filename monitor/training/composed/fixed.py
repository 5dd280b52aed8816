"""Features that need no fitting: word lists and statistics."""

from collections.abc import Iterable
from dataclasses import dataclass

from monitor.models.composed.features.lexicon import Categories
from monitor.models.composed.rates import CategoryRates, Ratios
from monitor.models.composed.reader import Reader
from monitor.training.composed.samples import Sample


@dataclass(frozen=True)
class _Fixed:
    reader: Reader

    def fit(self, sample: Sample) -> Reader:
        return self.reader


class WordLists(_Fixed):
    """Each category's share of a history's words."""

    def __init__(self, categories: Categories) -> None:
        super().__init__(CategoryRates.model_validate({"categories": list(categories.items())}))


class Statistics(_Fixed):
    """Ratios named in `READABILITY` and `POSTING`."""

    def __init__(self, ratios: Iterable[str]) -> None:
        super().__init__(Ratios(ratios=tuple(ratios)))
