"""Fitting the policies, for any model, on the risks that it gave users whom it had not seen."""

from dataclasses import replace
from itertools import product

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.evaluation import measures
from monitor.evaluation.trajectories import Trajectories
from monitor.policies.budget import BudgetFit
from monitor.policies.curve import Curve, CurvePolicy, steps
from monitor.policies.erde import SURVIVAL_AT, ErdePolicy, Walk
from monitor.policies.fits import BASE_RATE_SHIFTS, PolicyFits

_FEWEST_PER_CLASS = 5


def fit_policies(paths: Trajectories, labels: Bools, walk: Walk) -> PolicyFits:
    return PolicyFits(
        budget=fit_budget(paths, labels),
        walk=_scale_walk(paths, labels, walk),
        f_latency=_fit_f_latency(paths, labels),
    )


def fit_budget(paths: Trajectories, labels: Bools) -> BudgetFit:
    """The margin under which budgets near the default catch the most users at risk, and soonest."""

    def with_margin(margin: float) -> BudgetFit:
        margins = Curve(0.0, slow_margin=margin)
        return BudgetFit(margins=margins, peaks=np.sort(paths.peaks(margins)[~labels])[::-1].tolist())

    def caught(fit: BudgetFit) -> float:
        curves = [CurvePolicy("", fit.curve(budget)) for budget in (0.025, 0.05, 0.075, 0.1)]
        delays = np.array([paths.delays(policy.thresholds(paths.scores))[labels] for policy in curves])
        return float(((delays > 0) * (1 - measures.latency_penalty(delays))).mean())

    margins = np.array([0.0, 0.5, 1.0, 2.0])
    return with_margin(
        float(_blend(margins, np.array([caught(with_margin(margin)) for margin in margins]), 0.01))
    )


def late_false_alerts(paths: Trajectories, labels: Bools, delays: Ints, horizon: int) -> float | None:
    """Per 1,000 writings past the horizon, among controls not yet alerted. None with too few to tell."""
    delays = delays[~labels]
    exposure = np.maximum(np.where(delays > 0, delays, paths.counts[~labels]) - horizon, 0).sum()
    return float(1000 * (delays > horizon).sum() / exposure) if exposure >= 1000 else None


def fit_walk(paths: Trajectories, labels: Bools) -> Walk:
    """Fit the random walk by which `erde@O` predicts how far a user's log-odds may still move.

    For calibrated log-odds, the gap between the classes' means at k equals the variance gathered by k.
    """
    k, odds = paths.scores.k - 1, paths.log_odds
    at_risk = np.repeat(labels, paths.counts)
    users = np.array([np.bincount(k, side) for side in (at_risk, ~at_risk)])
    sums = np.array([np.bincount(k, odds * side) for side in (at_risk, ~at_risk)])
    enough = users.min(axis=0) >= _FEWEST_PER_CLASS
    gap = np.subtract(*(sums[:, enough] / users[:, enough]))
    seen = np.arange(1, len(gap) + 1)
    weights = users[:, enough].sum(axis=0) / seen

    halfways = np.geomspace(0.5, 100, 40)
    shapes = seen / (seen + halfways[:, None])
    variances = np.maximum((shapes * gap) @ weights / (shapes**2 @ weights), 0)
    best = ((gap - variances[:, None] * shapes) ** 2 @ weights).argmin()
    survival = (paths.counts >= SURVIVAL_AT[:, None]).mean(axis=1)
    return Walk(variance=variances[best], halfway=halfways[best], survival=survival.tolist())


def _scale_walk(paths: Trajectories, labels: Bools, walk: Walk) -> Walk:
    """Scale the walk's variance for the best ERDE, since real evidence comes in bursts and not smoothly."""

    def scaled(power: float) -> Walk:
        return walk.model_copy(update={"variance": walk.variance * 2**power})

    def error(power: float, deadline: int) -> float:
        policy = ErdePolicy("", deadline, float(labels.mean()), scaled(power))
        return float(measures.erde(labels, paths.delays(policy.thresholds(paths.scores)), deadline))

    powers = np.arange(-1.0, 3.5, 0.5)
    errors = np.array([np.mean([error(power, o) for o in measures.DEADLINES]) for power in powers])
    return scaled(float(_blend(powers, -errors, 0.003)))


def _fit_f_latency(paths: Trajectories, labels: Bools) -> list[Curve]:
    """The threshold curve with the best F_latency, for each of several base rates."""
    in_log_odds = replace(paths, scores=paths.scores._replace(risk=paths.log_odds))
    curves, delays = [], []
    for quick, slow in product((0.0, 0.75, 1.5, 3.0), repeat=2):
        margins = Curve(0.0, quick, slow)
        shape = margins.at(steps(paths.scores))
        for level in np.quantile(paths.peaks(margins), np.linspace(0, 0.99, 34)):
            curves.append(margins.raised(level))
            delays.append(in_log_odds.delays(shape + level))

    alerted = np.array(delays) > 0
    true, false = alerted[:, labels].sum(axis=1), alerted[:, ~labels].sum(axis=1)
    speed = np.nan_to_num(measures.speed(labels, np.array(delays)))
    fitted = []
    for shift in BASE_RATE_SHIFTS:
        # A rarer risk means more controls for each user at risk.
        f_latency = 2 * true / (true + labels.sum() + false * np.exp(-shift)) * speed
        fitted.append(Curve(*_blend(np.array(curves), f_latency, 0.01 * f_latency.max() + 1e-9)))
    return fitted


def _blend(candidates: Floats, merits: Floats, tolerance: float) -> Floats:
    """The mean of the candidates that are about as good as the best, which alone would fit the noise."""
    return np.asarray(np.average(candidates, axis=0, weights=np.exp((merits - merits.max()) / tolerance)))
