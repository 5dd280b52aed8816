"""The report's charts one by one, as matplotlib figures or as files."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from monitor.errors import MonitorError
from monitor.evaluation.paired_tests import PairedTests
from monitor.evaluation.replay import Replayed
from monitor.evaluation.report.across_runs import decision_charts, difficulty_charts, paired_chart
from monitor.evaluation.report.drawing import Chart, label
from monitor.evaluation.report.earliness import by_k_chart, earliness_charts
from monitor.evaluation.report.one_run import run_charts
from monitor.evaluation.results import CONTROLS_ALERTED, Results
from monitor.evaluation.runs import Run, run_named

FORMATS = ("png", "svg", "pdf")


def figure(
    name: str, results: Results, runs: Sequence[Run], run: str | None, tests: Callable[[], PairedTests]
) -> Figure:
    """The chart that `save_figures` gives this name, or for a measure such as "F_latency" its curve by k.

    A chart of a single run is of the one named `run`, or else of the first.
    """
    chosen = run_named(run, runs)
    for measure in (*results.rows[0].figures, CONTROLS_ALERTED):
        if _plain(name) in (_plain(measure), _plain(f"{measure} by k")):
            return by_k_chart(results, measure).figure()
    names = []
    for chart in _charts(results, runs, [chosen], tests):
        if _plain(name) == _plain(chart.name):
            return chart.figure()
        names.append(chart.name)
    raise MonitorError(f'These runs have no figure "{name}". Give a measure, or one of: {", ".join(names)}.')


def save_figures(
    folder: Path, results: Results, runs: Sequence[Run], form: str, tests: PairedTests
) -> list[Path]:
    """Write every chart of the report to a file. None of them names a user."""
    if form not in FORMATS:
        raise MonitorError(f'There is no format "{form}" for figures. Give one of: {", ".join(FORMATS)}.')
    charts = {chart.name: chart for chart in _charts(results, runs, [], lambda: tests)}
    for number, run in enumerate(runs, 1):
        stem = "-".join(re.findall(r"[a-z0-9.]+", label(run.name).lower()))
        charts |= {f"run{number}-{stem}-{chart.name}": chart for chart in _charts_of(run, results)}
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{name}.{form}" for name in charts]
    for path, chart in zip(paths, charts.values(), strict=True):
        chart.figure().savefig(path)
    return paths


def _charts(
    results: Results, runs: Sequence[Run], detailed: Sequence[Run], tests: Callable[[], PairedTests]
) -> Iterator[Chart]:
    """The cheapest first, so that asking for one of those costs no resampling."""
    yield from earliness_charts(results)
    yield from difficulty_charts(results)
    yield from decision_charts(results, runs)
    for run in detailed:
        yield from _charts_of(run, results)
    yield paired_chart(results, tests())


def _charts_of(run: Run, results: Results) -> list[Chart]:
    if not isinstance(run, Replayed):
        return []
    truth = dict(zip(results.users, results.labels.tolist(), strict=True))
    return [replace(own, title=f"{own.title}: {label(run.name)}") for own in run_charts(run, truth)]


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())
