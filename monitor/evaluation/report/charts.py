"""The report's charts, as inline SVG."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from monitor.arrays import Bools, Floats, Ints
from monitor.evaluation import measures
from monitor.evaluation.replay import Replayed
from monitor.evaluation.report.curves import log_steps, reliability, stopped_at, threshold_curves
from monitor.evaluation.results import Results
from monitor.policies.base import CHUNKS

MOST_TRAJECTORIES = 40
MOST_RUNS_DRAWN = 8
INK, GREY, RISK, CONTROL = "#1c2430", "#7b8594", "#c2410c", "#2563a8"
# Okabe and Ito's colours, which stay apart under colour blindness. Later runs repeat them with dashes.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = ((), (4, 1.5), (1, 1.2), (6, 1.5, 1, 1.5))
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": "#566171",
    "axes.edgecolor": "#c5cbd4",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9ecf0",
    "xtick.color": "#566171",
    "ytick.color": "#566171",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.fontsize": 9,
}


class Pen(NamedTuple):
    colour: str
    dashes: tuple[float, ...]


class Chart(NamedTuple):
    title: str
    caption: str
    svg: Markup


def pens(results: Results) -> list[Pen | None]:
    """One for each row of the results, and None past the runs that a chart has room for."""
    runs = range(len(results.rows) - 2)
    own = [Pen(_COLOURS[run % len(_COLOURS)], _DASHES[run // len(_COLOURS) % len(_DASHES)]) for run in runs]
    undrawn = [None] * len(own[MOST_RUNS_DRAWN:])
    return [*own[:MOST_RUNS_DRAWN], *undrawn, Pen(GREY, _DASHES[1]), Pen(GREY, _DASHES[2])]


def overview_charts(results: Results) -> list[Chart]:
    """Charts that set all runs side by side."""
    labels = results.labels
    drawn = [(row, pen) for row, pen in zip(results.rows, pens(results), strict=True) if pen]
    steps = log_steps(max(100, *(int(row.delays.max()) for row, _ in drawn)))

    def chart(title: str, caption: str, x_name: str, curve: Callable[[Ints], Floats]) -> Chart:
        with _axes(x_name) as axes:
            for row, pen in reversed(drawn):
                width = 1.2 if pen.colour == GREY else 1.9
                axes.plot(steps, curve(row.delays), color=pen.colour, dashes=pen.dashes, linewidth=width)
            _log_x(axes, int(steps[-1]))
            if not title.startswith("F1"):
                axes.yaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):g}%")
            return Chart(title, caption, _svg(axes))

    def by_k(title: str, caption: str, measure: Callable[[Bools, Ints], Floats]) -> Chart:
        def curve(delays: Ints) -> Floats:
            # Past the last alert, every step has the same figure.
            distinct, of_step = np.unique(steps.clip(max=delays.max()), return_inverse=True)
            return measure(labels, stopped_at(delays, distinct))[of_step]

        return chart(title, caption, "writings seen, k", curve)

    stopped = "Had the run stopped after k writings."
    return [
        chart(
            "ERDE against o",
            "An alert after o writings is late. Lower is better.",
            "deadline in writings, o",
            lambda delays: np.array([measures.erde(labels, delays, o) for o in steps]),
        ),
        *(
            by_k(f"ERDE@{o} by k", f"{stopped} Lower is better.", partial(measures.erde, o=o))
            for o in measures.DEADLINES
        ),
        by_k("F1 by k", f"{stopped} Higher is better.", measures.f1),
        by_k("Delay of true alerts", "Share of users at risk alerted within k writings.", measures.recall),
        by_k(
            "Delay of false alerts", "Share of controls alerted within k writings.", measures.false_alert_rate
        ),
    ]


def run_charts(run: Replayed, truth: Mapping[str, bool]) -> list[Chart]:
    """Charts on how one run came to its decisions."""
    users = run.trajectories.users
    at_risk, controls = (
        np.array([index for index, user in enumerate(users) if truth.get(user) == label], np.int64)
        for label in (True, False)
    )
    return [
        _trajectory_chart(run, at_risk, "Users at risk", RISK),
        _trajectory_chart(run, controls, "Controls", CONTROL),
        _calibration_chart(run, at_risk, controls),
    ]


def _trajectory_chart(run: Replayed, members: Ints, title: str, colour: str) -> Chart:
    trajectories = run.trajectories
    bounds, risk = trajectories.bounds, trajectories.scores.risk
    alert_rows = trajectories.alert_rows(run.thresholds)
    longest = int(np.diff(bounds).max())
    steps = log_steps(longest)
    sample = np.random.default_rng(0).permutation(members)[:MOST_TRAJECTORIES]
    paths = []
    for user in sample:
        last = (alert_rows[user] + 1 if alert_rows[user] >= 0 else bounds[user + 1]) - bounds[user]
        own = np.append(steps[steps < last], last)
        paths.append(np.column_stack([own, risk[bounds[user] + own - 1]]))
    alerts = np.array([path[-1] for path, user in zip(paths, sample, strict=True) if alert_rows[user] >= 0])

    by_chunk = run.protocol == "chunk"
    with _axes("chunk" if by_chunk else "writings seen, k", "risk") as axes:
        axes.add_collection(LineCollection(paths, colors=colour, linewidths=0.8, alpha=0.35))
        line = (
            "A paper's rule decides, not the risk"
            if follows_a_rule(run)
            else _draw_thresholds(axes, run, steps)
        )
        if len(alerts):
            axes.plot(*alerts.T, "o", color=colour, markersize=4.5, markeredgecolor="white", clip_on=False)
        axes.set_ylim(0, 1.02)
        if by_chunk:
            axes.set(xlim=(1, CHUNKS), xticks=range(1, CHUNKS + 1))
        else:
            _log_x(axes, max(longest, 2))
        caption = f"{len(sample)} of {len(members):,}. {line}. Dot: alert."
        return Chart(title, caption, _svg(axes))


def _draw_thresholds(axes: Axes, run: Replayed, steps: Ints) -> str:
    low, middle, high = threshold_curves(run.trajectories, run.thresholds, steps)
    axes.fill_between(steps, low.clip(0, 1), high.clip(0, 1), color=INK, alpha=0.09, linewidth=0)
    thresholds, marker = np.where(middle <= 1, middle.clip(0), np.nan), "_" if run.protocol == "chunk" else ""
    axes.plot(steps, thresholds, color=INK, linewidth=2, marker=marker, markeredgewidth=2)
    return "Black: median threshold, in its grey range" if (low != high).any() else "Black: threshold"


def follows_a_rule(run: Replayed) -> bool:
    """A paper's rule shows only as thresholds of 0 and 1, which would tell a reader nothing."""
    return run.name.lower().split()[-1] == "paper"


def _calibration_chart(run: Replayed, at_risk: Ints, controls: Ints) -> Chart:
    members = np.concatenate([at_risk, controls])
    labels = np.arange(len(members)) < len(at_risk)
    unit, moments = ("chunk", (1, 5, CHUNKS)) if run.protocol == "chunk" else ("k =", (1, 5, 50))
    with _axes("predicted risk", "share at risk") as axes:
        axes.plot([0, 1], [0, 1], color=GREY, dashes=_DASHES[1], linewidth=1)
        for moment, shade in zip(moments, ("#b9a6dd", "#8561c5", "#3f1d7d"), strict=True):
            curve = reliability(run.trajectories.risk_after(moment)[members], labels)
            axes.plot(*curve, "o-", color=shade, markersize=3.5, label=f"{unit} {moment}", clip_on=False)
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        axes.legend(loc="lower right")
        return Chart("Calibration", "On the diagonal, the risk is a true probability.", _svg(axes))


@contextmanager
def _axes(x_name: str, y_name: str = "") -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE):
        # A fixed frame, because fitting one to the labels would double the time.
        axes = Figure(figsize=(4, 2.7)).add_axes((0.135, 0.16, 0.835, 0.81))
        axes.set(xlabel=x_name, ylabel=y_name)
        yield axes


def _log_x(axes: Axes, last: int) -> None:
    marks: Sequence[int] = (1, 2, 5) if last <= 200 else (1, 3) if last <= 3000 else (1,)
    ticks = [tick for power in range(len(str(last))) for mark in marks if (tick := mark * 10**power) <= last]
    axes.set(xscale="log", xlim=(1, last))
    axes.set_xticks(ticks, list(map(str, ticks)))
    axes.xaxis.set_minor_locator(NullLocator())


def _svg(axes: Axes) -> Markup:
    """Safe as markup, because no chart holds a name or a word from outside this module."""
    buffer = io.StringIO()
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.savefig(
        buffer, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    document = buffer.getvalue()
    return Markup(document[document.index("<svg") :])
