"""Charts that compare runs user by user: paired tests, the time to a decision, and how hard each user was.

The last two follow figures 2 to 6 of the lab's overview of eRisk 2017, by Losada, Crestani and Parapar.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from monitor.arrays import Ints
from monitor.evaluation.paired_tests import LEVEL, PairedTests
from monitor.evaluation.report.curves import decisions_of, runs_right
from monitor.evaluation.report.drawing import (
    CONTROL,
    GREY,
    INK,
    RISK,
    Chart,
    label,
    log_x,
    percent,
    short_names,
)
from monitor.evaluation.results import Results, lower_is_better
from monitor.evaluation.runs import Run
from monitor.policies.base import CHUNKS


def paired_chart(results: Results, tests: PairedTests) -> Chart:
    names, rivals = short_names(results), {rival for _, rival in tests.gaps}
    rival = label(names[min(rivals)]) if len(rivals) == 1 else "its rival"

    def draw(axes: Axes) -> None:
        axes.axvline(0, color=INK, linewidth=1)
        for row, own in enumerate(tests.gaps.values()):
            gap = own[tests.main]
            colour, fill = (CONTROL, CONTROL) if gap.corrected_p < LEVEL else (GREY, "white")
            axes.plot([gap.low, gap.high], [row, row], color=colour, linewidth=1.5)
            axes.plot(gap.difference, row, "o", color=colour, markerfacecolor=fill, markersize=5.5)
        axes.set_xlabel(f"{tests.main} minus that of {rival}")
        if tests.main.startswith("ERDE"):
            axes.xaxis.set_major_formatter(percent)

    caption = (
        f"{'Right' if lower_is_better(tests.main) else 'Left'} of zero is worse. "
        f"Line: 95% interval, uncorrected. Filled dot: corrected p under {LEVEL}."
    )
    rows = [label(names[run]) for run, _ in tests.gaps]
    return Chart("paired-tests", f"Differences in {tests.main}", caption, draw, rows)


def decision_charts(results: Results, runs: Sequence[Run]) -> list[Chart]:
    units = ("chunks", "writings") if results.protocol == "chunk" else ("writings",)
    return [_decision_chart(results, runs, unit) for unit in units]


def _decision_chart(results: Results, runs: Sequence[Run], unit: str) -> Chart:
    at_risk = {user for user, is_at_risk in zip(results.users, results.labels, strict=True) if is_at_risk}
    labelled, names = set(results.users), short_names(results)
    times = [
        {
            user: own.chunk if unit == "chunks" else own.k
            for user, own in decisions_of(run).items()
            if user in labelled
        }
        for run in runs
    ]
    # A list of alerts does not tell when the other users were let go.
    only_alerts = [
        all(map(run.delays.get, own)) and len(own) < len(labelled)
        for run, own in zip(runs, times, strict=True)
    ]

    def draw(axes: Axes) -> None:
        axes.boxplot(
            [list(own.values()) for own in times],
            positions=range(len(runs)),
            orientation="horizontal",
            widths=0.6,
            whis=(0, 100),
            manage_ticks=False,
            patch_artist=True,
            showcaps=False,
            showfliers=False,
            boxprops={"facecolor": "#d5e3f3", "edgecolor": CONTROL, "linewidth": 0.7},
            whiskerprops={"color": CONTROL, "linewidth": 0.9},
            medianprops={"color": INK, "linewidth": 2, "solid_capstyle": "butt"},
        )
        for row, (run, own) in enumerate(zip(runs, times, strict=True)):
            if true := [time for user, time in own.items() if user in at_risk and run.delays.get(user)]:
                axes.plot(
                    np.median(true), row, "D", color=RISK, markersize=5.5, markeredgecolor="white", zorder=3
                )
        axes.set_xlabel(f"{unit} seen")
        if unit == "chunks":
            axes.set(xlim=(0.7, CHUNKS + 0.3), xticks=range(1, CHUNKS + 1))
        else:
            last = max(10, *(max(own.values(), default=1) for own in times))
            log_x(axes, last)
            axes.set_xlim(0.9, 1.1 * last)

    caption = "Box: quartiles and median of the users. Line: range. Diamond: median true alert."
    caption += " * Only its alerts are known." * any(only_alerts)
    rows = [label(names[run.name]) + " *" * partly for run, partly in zip(runs, only_alerts, strict=True)]
    return Chart(f"{unit}-to-decision", f"{unit.capitalize()} to a decision", caption, draw, rows)


def difficulty_charts(results: Results) -> list[Chart]:
    """None for a single run, whose table says as much."""
    runs, right = len(results.rows) - 2, runs_right(results)

    def chart(name: str, users: str, counts: Ints, colour: str, fate: str) -> Chart:
        def draw(axes: Axes) -> None:
            axes.bar(range(runs + 1), counts, color=colour, width=0.8)
            axes.set(xlabel=f"runs that were right, of {runs}", ylabel="users", xlim=(-0.7, runs + 0.7))
            axes.set_ylim(0, max(1, 1.05 * counts.max()))
            axes.grid(False, axis="x")
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))

        caption = f"{fate} by every run: {counts[0]:,} of {counts.sum():,}. By none: {counts[-1]:,}."
        return Chart(f"difficulty-{name}", f"How hard the {users} were", caption, draw)

    at_risk, controls = (
        np.bincount(right[own], minlength=runs + 1) for own in (results.labels, ~results.labels)
    )
    return [
        chart("at-risk", "users at risk", at_risk, RISK, "Missed"),
        chart("controls", "controls", controls, CONTROL, "Alerted"),
    ] * (runs > 1)
