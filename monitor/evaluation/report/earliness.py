"""Charts with a line for each run."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes

from monitor.arrays import Floats, Ints
from monitor.evaluation import measures
from monitor.evaluation.report.curves import log_steps, stopped_at
from monitor.evaluation.report.drawing import (
    FAINT,
    Chart,
    Pen,
    draw_line,
    label,
    log_x,
    pens,
    percent,
    short_names,
)
from monitor.evaluation.results import CONTROLS_ALERTED, Results, lower_is_better

_OF_DELAYS = {
    "recall": ("true-alerts", "Delay of true alerts", "Share of users at risk alerted within k writings."),
    CONTROLS_ALERTED: (
        "false-alerts",
        "Delay of false alerts",
        "Share of controls alerted within k writings.",
    ),
}


def earliness_charts(results: Results) -> list[Chart]:
    def against_o(delays: Ints, steps: Ints) -> Floats:
        return np.array([measures.erde(results.labels, delays, o) for o in steps])

    caption = "An alert after o writings is late. Lower is better."
    draw = _lines(results, "deadline in writings, o", "ERDE", against_o)
    names = [*(f"ERDE@{o}" for o in results.deadlines), "F1", *_OF_DELAYS]
    first = Chart("erde-against-o", "ERDE against o", caption, draw, legend=legend(results))
    return [first, *(by_k_chart(results, name) for name in names)]


def by_k_chart(results: Results, measure: str) -> Chart:
    """`measure` is a column of the results."""

    def curve(delays: Ints, steps: Ints) -> Floats:
        # Past the last alert, every step has the same figure.
        distinct, of_step = np.unique(steps.clip(max=delays.max()), return_inverse=True)
        stopped = stopped_at(delays, distinct)
        if measure == CONTROLS_ALERTED:
            return measures.false_alert_rate(results.labels, stopped)[of_step]
        return measures.measure(results.labels, stopped, results.deadlines)[measure][of_step]

    better = "Lower" if lower_is_better(measure) else "Higher"
    name, title, caption = _OF_DELAYS.get(measure) or (
        measure.lower().replace("@", "").replace("_", "-"),
        f"{measure} by k",
        f"Had the run stopped after k writings. {better} is better.",
    )
    draw = _lines(results, "writings seen, k", measure, curve)
    return Chart(f"{name}-by-k", title, caption, draw, legend=legend(results))


def legend(results: Results) -> list[tuple[str, Pen]]:
    names, own = list(short_names(results).values()), pens(results)
    faint = [name for name, pen in zip(names, own, strict=True) if pen.colour == FAINT]
    others = faint[0] if len(faint) == 1 else f"the other {len(faint)} runs"
    entries = {others if name in faint else name: pen for name, pen in zip(names, own, strict=True)}
    return [(label(name), pen) for name, pen in entries.items()]


def _lines(
    results: Results, x_name: str, y_name: str, curve: Callable[[Ints, Ints], Floats]
) -> Callable[[Axes], None]:
    def draw(axes: Axes) -> None:
        steps = log_steps(max(100, *(int(row.delays.max()) for row in results.rows)))
        drawn = reversed(list(zip(results.rows, pens(results), strict=True)))
        for row, pen in sorted(drawn, key=lambda own: own[1].width):
            draw_line(axes, steps, curve(row.delays, steps), pen)
        log_x(axes, int(steps[-1]))
        axes.set(xlabel=x_name, ylabel=y_name)
        if y_name.startswith("ERDE") or y_name in _OF_DELAYS:
            axes.yaxis.set_major_formatter(percent)

    return draw
