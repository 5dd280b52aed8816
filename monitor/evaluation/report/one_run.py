"""Charts on how one run of our own came to its decisions."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from monitor.arrays import Ints
from monitor.evaluation.replay import Replayed
from monitor.evaluation.report.curves import log_steps, reliability, threshold_curves
from monitor.evaluation.report.drawing import CONTROL, DASHED, GREY, INK, RISK, Chart, log_x
from monitor.policies.base import CHUNKS

MOST_TRAJECTORIES = 40


def run_charts(run: Replayed, truth: Mapping[str, bool]) -> list[Chart]:
    users = run.trajectories.users
    at_risk, controls = (
        np.array([index for index, user in enumerate(users) if truth.get(user) == label], np.int64)
        for label in (True, False)
    )
    calibration = partial(_draw_calibration, run, at_risk, controls)
    return [
        _trajectory_chart(run, at_risk, "risk-at-risk", "Users at risk", RISK),
        _trajectory_chart(run, controls, "risk-controls", "Controls", CONTROL),
        Chart("calibration", "Calibration", "On the diagonal, the risk is a true probability.", calibration),
    ]


def follows_a_rule(run: Replayed) -> bool:
    """A paper's rule shows only as thresholds of 0 and 1, which would tell a reader nothing."""
    return run.name.lower().split()[-1] == "paper"


def _trajectory_chart(run: Replayed, members: Ints, name: str, title: str, colour: str) -> Chart:
    trajectories, by_chunk = run.trajectories, run.protocol == "chunk"
    bounds, risk = trajectories.bounds, trajectories.scores.risk
    longest = int(np.diff(bounds).max())
    steps = log_steps(longest)
    sample = np.random.default_rng(0).permutation(members)[:MOST_TRAJECTORIES]
    low, middle, high = threshold_curves(trajectories, run.thresholds, steps)

    def draw(axes: Axes) -> None:
        alert_rows, paths = trajectories.alert_rows(run.thresholds), []
        for user in sample:
            last = (alert_rows[user] + 1 if alert_rows[user] >= 0 else bounds[user + 1]) - bounds[user]
            own = np.append(steps[steps < last], last)
            paths.append(np.column_stack([own, risk[bounds[user] + own - 1]]))
        axes.add_collection(LineCollection(paths, colors=colour, linewidths=0.8, alpha=0.35))
        if not follows_a_rule(run):
            axes.fill_between(steps, low.clip(0, 1), high.clip(0, 1), color=INK, alpha=0.09, linewidth=0)
            thresholds = np.where(middle <= 1, middle.clip(0), np.nan)
            axes.plot(steps, thresholds, color=INK, linewidth=2, marker="_" * by_chunk, markeredgewidth=2)
        if alerts := [path[-1] for path, user in zip(paths, sample, strict=True) if alert_rows[user] >= 0]:
            x, y = np.transpose(alerts)
            axes.plot(x, y, "o", color=colour, markersize=4.5, markeredgecolor="white", clip_on=False)
        axes.set(xlabel="chunk" if by_chunk else "writings seen, k", ylabel="risk", ylim=(0, 1.02))
        if by_chunk:
            axes.set(xlim=(1, CHUNKS), xticks=range(1, CHUNKS + 1))
        else:
            log_x(axes, max(longest, 2))

    if follows_a_rule(run):
        line = "A paper's rule decides, not the risk"
    else:
        line = "Black: median threshold, in its grey range" if (low != high).any() else "Black: threshold"
    return Chart(name, title, f"{len(sample)} of {len(members):,}. {line}. Dot: alert.", draw)


def _draw_calibration(run: Replayed, at_risk: Ints, controls: Ints, axes: Axes) -> None:
    members = np.concatenate([at_risk, controls])
    labels = np.arange(len(members)) < len(at_risk)
    unit, moments = ("chunk", (1, 5, CHUNKS)) if run.protocol == "chunk" else ("k =", (1, 5, 50))
    axes.plot([0, 1], [0, 1], color=GREY, dashes=DASHED, linewidth=1)
    for moment, shade in zip(moments, ("#b9a6dd", "#8561c5", "#3f1d7d"), strict=True):
        curve = reliability(run.trajectories.risk_after(moment)[members], labels)
        axes.plot(*curve, "o-", color=shade, markersize=3.5, label=f"{unit} {moment}", clip_on=False)
    axes.set(xlabel="predicted risk", ylabel="share at risk", xlim=(0, 1), ylim=(0, 1.02))
    axes.legend(loc="lower right")
