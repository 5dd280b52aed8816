"""Setting a model's `budget@A` on unlabelled traffic."""

import math

import numpy as np

from monitor.errors import MonitorError
from monitor.evaluation.forecast import NO_DAYS, feed_days
from monitor.evaluation.trajectories import Trajectories
from monitor.model_file import ModelFile
from monitor.policies.budget import BudgetFit
from monitor.policies.curve import Curve

# More would only make the model file larger.
MOST_PEAKS = 50_000


def share_for(paths: Trajectories, cases_a_day: float) -> float:
    """The share of this feed's users who make so many cases a day."""
    if (days := feed_days(paths)) is None:
        raise MonitorError(f"--cases-a-day: {NO_DAYS}. Give a longer or dated feed, or use --share.")
    cases, users = cases_a_day * days, len(paths.users)
    if not 1 <= cases < users:
        raise MonitorError(
            f"--cases-a-day {cases_a_day:g}: in {days:,.1f} days that is {cases:,.1f} cases, and "
            f"the feed has {users:,} users. " + ("Give a longer feed." if cases < 1 else "Ask for fewer.")
        )
    # The level lies just above the peak of that rank. Rounding up gives a short name, and loses no rank.
    share = (min(round(cases), users - 1) + 1) / (users + 1)
    digits = 2 - math.floor(math.log10(share))
    return min(math.ceil(share * 10**digits) / 10**digits, 0.999)


def calibrated(model_file: ModelFile, paths: Trajectories, share: float) -> ModelFile:
    """The same model, whose default policy alerts that share of users like these.

    `paths` are its risks on the feed, under the writing protocol.
    """
    users, needed = len(paths.users), math.ceil(round(1 / share, 9)) - 1
    if users < needed:
        raise MonitorError(
            f"A share of {share:g} needs a feed of {needed:,} users or more, and this one has {users:,}. "
            "Give a larger feed, or a larger --share."
        )
    if not paths.scores.informative.any():
        raise MonitorError("No writing of this feed gives the model any evidence. Check --field.")
    fits = model_file.manifest.policies.get("writing")
    margins = fits.budget.margins if fits else Curve(0.0)
    peaks = np.sort(paths.peaks(margins))[::-1]
    if users > MOST_PEAKS:
        peaks = peaks[np.arange(1, MOST_PEAKS + 1) * (users + 1) // (MOST_PEAKS + 1) - 1]
    return model_file.with_budget(BudgetFit(margins=margins, peaks=peaks.tolist()), share, users)
