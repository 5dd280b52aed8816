"""The rules that turn the scores of single writings into a user's evidence."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from monitor.arrays import Floats, Ints, Parts, as_rows, pack_texts, unpack_texts
from monitor.compiled import compiled

Rule = Literal["mean", "max", "sum", "mean+max"]

# The numbers in a user's evidence. Every rule keeps them all, so that a store can change rules.
_MEAN, _MAX, _SUM, _COUNT = range(4)
_COLUMNS = {"mean": [_MEAN], "max": [_MAX], "sum": [_SUM], "mean+max": [_MEAN, _MAX]}


class Pooling(NamedTuple):
    """Pools scores, given as log-odds, by a rule.

    `mean` and `max` fade, so that they follow a user who changes. `sum` never forgets. `mean+max` keeps
    both, and leaves it to the calibration to weigh them.

    >>> _, readings = Pooling("max", fade=0.5, neutral=0).add([b""], np.array([4.0, 1, 3]), np.array([0, 3]))
    >>> readings[:, 0].tolist()
    [4.0, 2.0, 3.0]
    """

    rule: Rule
    fade: float
    """The share of the evidence that outlasts one more scored writing."""
    neutral: float
    """The score that points to neither class. Scores are measured from it, and the maximum fades to it."""

    @property
    def width(self) -> int:
        """How many scores the rule hands to the calibration."""
        return len(_COLUMNS[self.rule])

    def add(self, evidence: Sequence[bytes], scores: Floats, bounds: Ints) -> tuple[list[bytes], Floats]:
        """Each user's new evidence, and the reading after each writing. A score of NaN changes nothing."""
        pooled = as_rows(evidence, _COUNT + 1, "<f8")
        after_each = _pool(pooled, scores - self.neutral, bounds, self.fade)
        after = [own.tobytes() if own[_COUNT] else b"" for own in pooled]
        return after, after_each.take([*_COLUMNS[self.rule], _COUNT], axis=1)

    def to_parts(self) -> Parts:
        return {
            "rule": pack_texts([self.rule]),
            "fade": np.array(self.fade),
            "neutral": np.array(self.neutral),
        }

    @classmethod
    def from_parts(cls, parts: Parts) -> "Pooling":
        (rule,), fade = unpack_texts(parts["rule"]), float(parts["fade"])
        if rule not in _COLUMNS or not 0 < fade <= 1:
            raise ValueError("the rule is unknown, or the fading is out of range")
        return cls(rule, fade, float(parts["neutral"]))  # type: ignore[arg-type]


@compiled
def _pool(pooled: Floats, scores: Floats, bounds: Ints, fade: float) -> Floats:
    """Brings `pooled`, a row for each user, up to date. Returns that row as it stood after each writing."""
    after_each = np.empty((len(scores), _COUNT + 1))
    for user in range(len(pooled)):
        own = pooled[user]
        for row in range(bounds[user], bounds[user + 1]):
            score = scores[row]
            if not np.isnan(score):
                own[_MAX] = max(own[_MAX] * fade, score) if own[_COUNT] else score
                own[_COUNT] = own[_COUNT] * fade + 1
                own[_MEAN] += (score - own[_MEAN]) / own[_COUNT]
                own[_SUM] += score
            for column in range(_COUNT + 1):
                after_each[row, column] = own[column]
            # A sum grows without bound, so the calibration sees it on a log scale.
            after_each[row, _SUM] = np.arcsinh(own[_SUM])
    return after_each
