"""The recipe `scores`."""

from functools import partial

from pydantic.dataclasses import dataclass

from monitor.errors import MonitorError
from monitor.models.per_writing.given_scores import GivenScoresModel, read_scores
from monitor.progress import Progress
from monitor.training.examples import Examples, Fitted
from monitor.training.per_writing.recipe import STRICT, PerWritingRecipe


@dataclass(frozen=True, kw_only=True, config=STRICT)
class GivenScores(PerWritingRecipe):
    """Pools the "score" field that another system computed for each writing

    `low` and `high` are the ends of that system's scale. Training refuses a score outside them. In replay and
    the service such a score gives no evidence, and the log says so once.
    """

    low: float = 0
    high: float = 1

    def __call__(self, examples: Examples, seed: int, progress: Progress) -> Fitted:
        given = [writing.score for writing in examples.writings if writing.score is not None]
        if not given:
            raise MonitorError(
                'Recipe scores: no labelled writing has a "score". Add that field, or name yours with '
                "--field score=NAME."
            )
        if not self.low <= min(given) <= max(given) <= self.high or self.low == self.high:
            raise MonitorError(
                f"Recipe scores: the scores run from {min(given):g} to {max(given):g}, but the scale is "
                f"{self.low:g} to {self.high:g}. Give its ends, as in --recipe scores:low=0,high=100."
            )
        scores = read_scores(examples.writings, self.low, self.high)
        return self.calibrated(examples, scores, partial(GivenScoresModel, low=self.low, high=self.high))
