"""`erde@O`: alert when that costs less, in expectation, than waiting.

The log-odds are taken for a random walk whose steps shrink as evidence piles up. Backward induction
over that walk gives the threshold at each k, for any deadline and any costs.

The threshold falls towards break-even as O nears, and then rises to 1. Alerting at break-even throughout is 3
to 5 points of ERDE@50 worse.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from monitor.arrays import Floats
from monitor.odds import probability
from monitor.policies.base import CHUNKS, Scores

LONGEST_DEADLINE = 10_000
SURVIVAL_AT = np.unique(np.geomspace(1, LONGEST_DEADLINE, 28).round())

# This many writings past the deadline, a true alert saves under a millionth of a miss.
_PAST_HOPE = 14
_GRID = np.linspace(-12, 18, 601)
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)


class Walk(BaseModel):
    """How the log-odds move. By writing k their variance has reached `variance * k / (k + halfway)`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    variance: float = Field(ge=0)
    halfway: float = Field(gt=0)
    survival: list[float] = Field(min_length=len(SURVIVAL_AT), max_length=len(SURVIVAL_AT))
    """The share of histories that reach each of `SURVIVAL_AT`."""


@dataclass(frozen=True)
class ErdePolicy:
    name: str
    deadline: int
    cost_ratio: float
    """The cost of a false alert over that of a miss."""
    walk: Walk
    _by_pace: dict[float | None, Floats] = field(default_factory=dict, compare=False)

    def thresholds(self, scores: Scores) -> Floats:
        if scores.chunk is None:
            by_k = self._schedule(None)
            return by_k.take(scores.k - 1, mode="clip")
        # The writings per chunk so far say how late each later chunk will be.
        pace = np.minimum(scores.k / scores.chunk, self.deadline + _PAST_HOPE)
        paces, which = np.unique(np.where(pace < 1, pace.round(1), pace.round()), return_inverse=True)
        table = np.array([self._schedule(own) for own in paces.tolist()]).reshape(-1, CHUNKS)
        return table[which, scores.chunk - 1]

    def _schedule(self, pace: float | None) -> Floats:
        """The thresholds at each writing, or at each chunk end for chunks of `pace` writings."""
        if pace not in self._by_pace:
            if pace is None:
                k = np.arange(1.0, self.deadline + _PAST_HOPE + 1)
                # Histories in service may be longer than any in training.
                reached = np.interp(k, SURVIVAL_AT, self.walk.survival) + 1e-3
            else:
                k, reached = np.arange(1.0, CHUNKS + 1) * pace, np.ones(CHUNKS)
            self._by_pace[pace] = self._induce(k, reached)
        return self._by_pace[pace]

    def _induce(self, k: Floats, reached: Floats) -> Floats:
        grid = _GRID + math.log(self.cost_ratio)
        risk = probability(grid)
        saved = probability(self.deadline - k)
        steps = np.diff(self.walk.variance * k / (k + self.walk.halfway))
        thresholds = np.ones(len(k))
        waiting = np.zeros(len(grid))
        for at in reversed(range(len(k))):
            alerting = risk * saved[at] - (1 - risk) * self.cost_ratio
            better = (alerting >= waiting).nonzero()[0]
            if len(better) and k[at] < self.deadline + _PAST_HOPE:
                thresholds[at] = risk[better[0]]
            if at:
                best, step = np.maximum(alerting, waiting), steps[at - 1]
                # Calibrated log-odds drift by half their variance: up for users at risk, down for controls.
                # `interp` is quickest on ascending points, so each row has one node and the whole grid.
                up, down = (
                    np.interp(grid + drift + math.sqrt(step) * _NODES[:, None], grid, best).T.copy()
                    @ _NODE_WEIGHTS
                    for drift in (step / 2, -step / 2)
                )
                waiting = (
                    (risk * up + (1 - risk) * down) / _NODE_WEIGHTS.sum() * reached[at] / reached[at - 1]
                )
        return thresholds
