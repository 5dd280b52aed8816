"""Keeping the budget of false alerts: as the weights move, and where verdicts show that a feed breaks it.

A user's peak is the most by which their risk passed the threshold. The peaks of rejected users show how far
the threshold must rise, which takes no audit and no verdict of `risk`. Peaks from before a change of model or
of budget do not count.
"""

import numpy as np

from monitor.arrays import Bools, Floats
from monitor.policies.budget import BudgetFit
from monitor.policies.curve import Curve
from monitor.policies.fits import PolicyFits

NEIGHBOURS = 30
"""An alert with no verdict is judged by so many reviewed ones, whose users' peaks are nearest its own."""
AIM = 0.8
"""Of the budget. A verdict clears its user's evidence, so some peaks are lower than they would have been."""
TOLERATED = 5
"""So many false alerts raise no threshold, however few the users."""


def moved(fits: PolicyFits, lift: float, spread: float, means: tuple[float, float]) -> PolicyFits:
    """With the budget's thresholds raised by `lift`, for log-odds that have another mean and spread.

    >>> fits = PolicyFits(budget=BudgetFit(margins=Curve(0.0), peaks=[2.0]))
    >>> moved(fits, lift=1.0, spread=2.0, means=(0.0, -1.0)).budget.peaks
    [5.0]
    """
    peaks = means[1] + spread * (np.array(fits.budget.peaks) + lift - means[0])
    budget = BudgetFit(margins=Curve(*(spread * own for own in fits.budget.margins)), peaks=peaks.tolist())
    walk = fits.walk and fits.walk.model_copy(update={"variance": fits.walk.variance * spread**2})
    return fits.model_copy(update={"budget": budget, "walk": walk})


def needed_lift(peaks: Floats, false: Floats, budget: float) -> float:
    """The rise in log-odds at which the budget would have held for a sample of users.

    `peaks` has how far each rose above the base's thresholds, and `false` the chance that each is a control.
    Users who were never alerted count as controls.

    >>> peaks = np.array([0.0] * 160 + [0.1 * step for step in range(1, 41)])
    >>> needed_lift(peaks, np.ones(200), budget=0.05), needed_lift(peaks, 1.0 * (peaks == 0), budget=0.05)
    (3.2, 0.0)
    """
    order = np.argsort(-peaks)
    peaks, false = peaks[order], false[order]
    too_many = false.cumsum() > max(AIM * budget * false.sum(), TOLERATED)
    # Whatever the budget, of the alerts that a rise gives up at least half must be false.
    mostly_false = np.where(peaks > 0, false - 0.5, 0)[::-1].cumsum()[::-1] >= 0
    return float(peaks[too_many & mostly_false].max(initial=0))


def chance_of_false(peaks: Floats, answered: Floats, rejected: Bools) -> Floats:
    """For alerted users with no verdict, by the peaks of those who have one.

    Reviewers may take the most urgent first, so like is judged by like. But if it is the high peaks that go
    unanswered, reviewers are leaving open the cases that worry them, and none is taken for false.

    >>> answered = np.arange(60.0)
    >>> chance_of_false(np.array([5.0, 55.0]), answered, answered < 30).tolist()
    [1.0, 0.0]
    >>> chance_of_false(np.array([40.0, 70.0]), answered, answered < 60).tolist()
    [0.0, 0.0]
    """
    if len(answered) < NEIGHBOURS or (peaks > np.median(answered)).sum() > 0.65 * len(peaks):
        return np.zeros(len(peaks))
    order = np.lexsort((rejected, answered))
    totals = np.append(0, rejected[order].cumsum())
    ends = (answered[order].searchsorted(peaks) + NEIGHBOURS // 2).clip(NEIGHBOURS, len(order))
    return np.asarray((totals[ends] - totals[ends - NEIGHBOURS]) / NEIGHBOURS)
