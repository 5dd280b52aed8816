"""Named runs measured against the truth, beside the two trivial runs: the one table that all output shows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from monitor.arguments import as_list, as_whole, require
from monitor.arrays import Bools, Ints
from monitor.corpora.entries import counted
from monitor.errors import MonitorError
from monitor.evaluation import bootstrap
from monitor.evaluation.measures import DEADLINES, false_alert_rate, measure
from monitor.evaluation.runs import Run, aligned
from monitor.policies.base import DecisionProtocol
from monitor.tables import Table

EVERYONE = "alert everyone"
NO_ONE = "alert no one"
CONTROLS_ALERTED = "controls alerted"


@dataclass(frozen=True)
class Row:
    name: str
    delays: Ints
    figures: dict[str, float]
    """By the measures' public names. One that is undefined is NaN."""
    controls_alerted: float
    intervals: dict[str, bootstrap.Interval]

    def badness(self, measure_name: str) -> float:
        """Sorts the best run first, and one whose figure is undefined last."""
        value = self.figures[measure_name]
        return math.inf if math.isnan(value) else value if lower_is_better(measure_name) else -value

    def as_json(self) -> dict[str, Any]:
        bounds = {name: list(interval) for name, interval in self.intervals.items()}
        return self.figures | ({"intervals": bounds} if bounds else {})


@dataclass(frozen=True)
class Results:
    protocol: DecisionProtocol
    users: list[str]
    labels: Bools
    rows: list[Row]
    """One for each run, in order, then alerting everyone and alerting no one."""
    deadlines: Sequence[int] = DEADLINES

    def summary(self) -> str:
        moment = "after each writing" if self.protocol == "writing" else "at the end of each of ten chunks"
        return f"{counted(len(self.users), 'user')}, {self.labels.sum():,} at risk. Decisions fall {moment}."

    def table(self) -> Table:
        """The columns have the names of `as_json`, and an interval's bounds those names with low and high."""
        rows, lines = [], [["", *self.rows[0].figures, CONTROLS_ALERTED]]
        for row in self.rows:
            bounds = {
                f"{name}_{side}": bound
                for name, interval in row.intervals.items()
                for side, bound in interval._asdict().items()
            }
            rows.append({"run": row.name, **row.figures, "controls_alerted": row.controls_alerted, **bounds})
            figures = row.figures | {CONTROLS_ALERTED: row.controls_alerted}
            lines.append([row.name, *map(shown, figures, figures.values())])
            if row.intervals:
                spans = [shown_interval(name, *interval) for name, interval in row.intervals.items()]
                lines.append(["  95% interval", *spans, ""])
        return Table.of_rows("results", rows, self.summary(), lines=lines)

    def as_json(self) -> dict[str, Any]:
        return {
            "protocol": self.protocol,
            "users": len(self.users),
            "at_risk": int(self.labels.sum()),
            "runs": {
                row.name: row.as_json() | {"controls_alerted": row.controls_alerted} for row in self.rows
            },
        }


def evaluate(
    truth: Mapping[str, bool], runs: Sequence[Run], deadlines: Sequence[int] = (), intervals: bool = False
) -> Results:
    """Measure every labelled user. `deadlines` are values of ERDE's o to show beside 5 and 50."""
    require(truth, Mapping, "truth", "a dict of labels by user, such as corpus.labels")
    if not (runs := as_list(runs, Run, "runs", "what replay gave")):
        raise MonitorError("runs is empty. Give at least one.")
    if not truth:
        raise MonitorError(
            "No user has a label, so nothing can be measured. Give the labels with --truth FILE."
        )
    if len({run.protocol for run in runs}) != 1:
        raise MonitorError("Runs under different protocols do not compare. Give them one protocol.")
    # Sorted, so that the order of a truth file's lines does not move the intervals.
    users = sorted(truth)
    labels = np.array([truth[user] for user in users], bool)
    deadlines = with_usual(deadlines)
    rows = []
    for name, by_user in [
        *((run.name, run.delays) for run in runs),
        (EVERYONE, runs[0].earliest),
        (NO_ONE, dict[str, int]()),
    ]:
        delays = aligned(by_user, users)
        figures = {key: float(value) for key, value in measure(labels, delays, deadlines).items()}
        bounds = bootstrap.intervals(labels, delays, deadlines) if intervals else {}
        rows.append(Row(name, delays, figures, float(false_alert_rate(labels, delays)), bounds))
    return Results(runs[0].protocol, users, labels, rows, deadlines)


def with_usual(deadlines: int | Iterable[int] | None) -> list[int]:
    given = as_list(deadlines, Integral, "deadlines", "whole numbers of writings, such as [10, 100]")
    return sorted({*DEADLINES, *(as_whole(own, "A deadline", least=1) for own in given)})


def lower_is_better(measure_name: str) -> bool:
    return measure_name.startswith(("ERDE", "latency", CONTROLS_ALERTED))


def shown(measure_name: str, value: float, sign: str = "") -> str:
    """A figure as tables show it.

    >>> shown("ERDE@5", 0.12345), shown("F1", 0.5), shown("latency", 3.0), shown("speed", math.nan)
    ('12.35%', '0.500', '3', '-')
    """
    if math.isnan(value):
        return "-"
    if measure_name.startswith("ERDE"):
        return f"{value:{sign}.2%}"
    if measure_name.replace("_", " ") == CONTROLS_ALERTED:
        return f"{value:{sign}.1%}"
    if measure_name == "latency":
        return f"{value:{sign}.1f}".removesuffix(".0")
    return f"{value:{sign}.3f}"


def shown_interval(measure_name: str, low: float, high: float) -> str:
    """
    >>> shown_interval("ERDE@5", 0.1, 0.125)
    '10.00-12.50'
    """
    return (
        "" if math.isnan(low) else f"{shown(measure_name, low)}-{shown(measure_name, high)}".replace("%", "")
    )
