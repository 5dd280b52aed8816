"""How far a run's figures would move with other users like these."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.evaluation.measures import DEADLINES, erde_costs, measure

MOST_RESAMPLES = 2000
# Over 10,000 users the intervals are narrow, and fewer resamples place them well enough.
FEWEST_RESAMPLES = 400
_CELLS = 10_000 * MOST_RESAMPLES
_CELLS_AT_ONCE = 1 << 20
_TAILS = (2.5, 97.5)


class Interval(NamedTuple):
    """A 95% percentile interval."""

    low: float
    high: float


class Difference(NamedTuple):
    """One run's figure minus another's, with its interval and a two-sided p-value for no difference."""

    difference: float
    low: float
    high: float
    p: float


def intervals(labels: Bools, delays: Ints, deadlines: Sequence[int] = DEADLINES) -> dict[str, Interval]:
    return {name: _interval(values) for name, values in resampled(labels, delays, deadlines).items()}


def paired(
    labels: Bools, delays: Ints, other: Ints, deadlines: Sequence[int] = DEADLINES
) -> dict[str, Difference]:
    """Compare two runs on the same resamples, so that what users share between them cancels."""
    observed = measure(labels, np.stack([delays, other]), deadlines)
    ours, theirs = resampled(labels, delays, deadlines), resampled(labels, other, deadlines)
    return {
        name: difference(first - second, ours[name] - theirs[name])
        for name, (first, second) in observed.items()
    }


def difference(observed: float, gaps: Floats) -> Difference:
    """`gaps` has the same difference in each resample."""
    gaps = gaps[~np.isnan(gaps)]
    smaller_side = int(min((gaps <= 0).sum(), (gaps >= 0).sum()))
    p = min(1.0, 2 * (smaller_side + 1) / (len(gaps) + 1)) if len(gaps) else np.nan
    return Difference(float(observed), *_interval(gaps), p)


def resampled(labels: Bools, delays: Ints, deadlines: Sequence[int]) -> dict[str, Floats]:
    """Each class is resampled by itself, which keeps ERDE's cost of a false alert as it is.

    The seed is fixed: every run on the same labels meets the same resamples.
    """
    generator = np.random.default_rng(0)
    classes = [members for members in (labels.nonzero()[0], (~labels).nonzero()[0]) if len(members)]
    by_class = np.concatenate(classes)
    resamples = min(MOST_RESAMPLES, max(FEWEST_RESAMPLES, _CELLS // len(labels)))
    if all(np.ptp(delays[members]) == 0 for members in classes):
        # As with alerting everyone or no one, every resample is the run itself.
        figures = measure(labels[by_class], delays[by_class], deadlines)
        return {name: np.full(resamples, figure) for name, figure in figures.items()}

    costs = {f"ERDE@{o}": erde_costs(labels, delays, o) for o in deadlines}
    at_once = max(1, _CELLS_AT_ONCE // len(labels))
    blocks = []
    for start in range(0, resamples, at_once):
        size = min(at_once, resamples - start)
        drawn = np.hstack([generator.choice(members, (size, len(members))) for members in classes])
        erdes = {name: by_user[drawn].mean(axis=-1) for name, by_user in costs.items()}
        blocks.append(erdes | measure(labels[by_class], delays[drawn], deadlines=()))
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def _interval(values: Floats) -> Interval:
    defined = values[~np.isnan(values)]
    return Interval(*np.percentile(defined, _TAILS).tolist()) if len(defined) else Interval(np.nan, np.nan)
