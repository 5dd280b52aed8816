"""The policies of a version, fitted on the audit sample: the one view of the feed that alerts do not bias."""

import numpy as np

from monitor.arrays import Bools, Floats, Ints, ordinals
from monitor.evaluation.trajectories import Trajectories
from monitor.learning.pupil import Rows
from monitor.models.calibration import MOST_LOG_ODDS
from monitor.odds import log_odds, probability
from monitor.policies.base import Scores
from monitor.policies.budget import BudgetFit
from monitor.policies.curve import Curve
from monitor.policies.fits import BASE_RATE_SHIFTS, PolicyFits
from monitor.policies.names import DEFAULT_POLICY, PolicyName
from monitor.training.policies import fit_policies, fit_walk

BUDGET = PolicyName.parse(DEFAULT_POLICY).value
FEWEST_CONTROLS = 39
"""With these, the default budget rests on the second highest peak, and not on one user."""
FEWEST_AT_RISK = 10
LEAST_ANSWERED = 0.9


def answered(reviewed: Bools) -> Ints:
    """Of audited users in their random order, the reviewed ones as far as nearly all are reviewed.

    Beyond that, those with a verdict are mostly those who were alerted, and no random sample.

    >>> answered(np.array([True, True, True, False, False, True])).tolist()
    [0, 1, 2]
    """
    enough = (reviewed.cumsum() >= LEAST_ANSWERED * np.arange(1, len(reviewed) + 1)).nonzero()[0]
    return reviewed[: enough.max(initial=-1) + 1].nonzero()[0]


def trajectories(rows: Rows, odds: Floats) -> Trajectories:
    k = ordinals(rows.bounds)
    scores = Scores(k, probability(np.clip(odds, -MOST_LOG_ODDS, MOST_LOG_ODDS)), rows.informative)
    return Trajectories("writing", [""] * (len(rows.bounds) - 1), rows.bounds, scores, k)


def refitted_policies(paths: Trajectories, labels: Bools, base_rate: float) -> PolicyFits:
    fits = fit_policies(paths, labels, fit_walk(paths, labels))
    # The curves are filed by their distance from the sample's base rate, and looked up from the model's.
    apart = float(log_odds(base_rate) - log_odds(labels.mean()))
    curves = [fits.f_latency_curve(shift + apart) for shift in BASE_RATE_SHIFTS]
    return fits.model_copy(update={"f_latency": curves})


def refitted_budget(
    paths: Trajectories, controls: Bools, margins: Curve, alerted_by_base: float
) -> BudgetFit:
    """The controls' peaks, raised where they would let through too many of the whole sample.

    Were every alert answered with `risk`, each version would otherwise alert a further share A of the rest.
    """
    above = log_odds(paths.scores.risk) - margins.at(paths.scores.k)
    peaks = np.maximum.reduceat(np.where(paths.scores.informative, above, -MOST_LOG_ODDS), paths.bounds[:-1])
    fit = BudgetFit(margins=margins, peaks=np.sort(peaks[controls])[::-1].tolist())
    ceiling = min(2 * max(alerted_by_base, BUDGET) + BUDGET, 1)
    lowest = np.quantile(peaks, 1 - ceiling, method="higher")
    lift = max(lowest - (fit.curve(BUDGET).level - margins.level), 0)
    return BudgetFit(margins=margins, peaks=[peak + lift for peak in fit.peaks])
