"""What every per-writing recipe shares: from out-of-fold scores to a calibrated model."""

from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from monitor.arrays import Bools, Floats
from monitor.errors import MonitorError
from monitor.models.calibration import Calibration
from monitor.models.per_writing.model import PerWritingModel, says_something
from monitor.models.per_writing.pooling import Pooling, Rule
from monitor.odds import probability
from monitor.training.calibrate import calibrate
from monitor.training.examples import Examples, Fitted

STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True, kw_only=True, config=STRICT)
class PerWritingRecipe:
    rule: Rule = "mean+max"
    half_life: Annotated[float, Field(ge=0.1)] = 30
    """The scored writings in which a writing's part in the mean, and the maximum, fade to half."""

    def calibrated(
        self, examples: Examples, scores: Floats, model: Callable[[Pooling, Calibration], PerWritingModel]
    ) -> Fitted:
        """`scores` has one for each training writing, from a classifier that never saw its user."""
        informative, at_risk = ~np.isnan(scores), examples.per_writing(examples.labels) == 1
        by_class = [scores[informative & side] for side in (at_risk, ~at_risk)]
        if not all(map(len, by_class)):
            raise MonitorError("One class of users has no writing that could be scored. Give more writings.")
        neutral = float(np.mean([own.mean() for own in by_class]))
        pooling = Pooling(self.rule, 0.5 ** (1 / self.half_life), neutral)
        _, readings = pooling.add([b""] * len(examples.users), scores, examples.bounds)
        calibration = calibrate(examples, readings, informative)
        return Fitted(model(pooling, calibration), probability(calibration.log_odds(readings)), informative)


def with_words(texts: Sequence[str]) -> Bools:
    """Which of the training texts a classifier can learn from."""
    usable = np.array(list(map(says_something, texts)))
    if not usable.any():
        raise MonitorError("No labelled writing has a word in it. Give more writings.")
    return usable
