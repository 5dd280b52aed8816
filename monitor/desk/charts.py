"""Where the charts' lines, bars and labels go, in percent of the plot, measured from its top left."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from monitor.corpora.entries import counted
from monitor.desk import words
from monitor.messages import Alert, Reason
from monitor.review import Day
from monitor.review.shown import RiskPoint

Ticks = list[tuple[float, str]]


@dataclass(frozen=True)
class RiskChart:
    summary: str
    points: Sequence[RiskPoint]
    x_ticks: Ticks
    y_ticks: Ticks
    risk_line: str
    area: str
    threshold_line: str
    markers: list[tuple[float, float, Reason]]


class Bar(NamedTuple):
    kind: str
    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True)
class DailyChart:
    summary: str
    x_ticks: Ticks
    y_ticks: Ticks
    bars: list[Bar]
    capacity_y: float


def _round_step(span: float, most_ticks: int) -> int:
    """
    >>> [_round_step(span, 5) for span in (0, 5, 6, 24, 26, 90_000)]
    [1, 1, 2, 5, 10, 20000]
    """
    least = max(span / most_ticks, 1)
    power: int = 10 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _y(value: float, top: float = 1) -> float:
    return round(100 - 100 * value / top, 2)


def risk_chart(points: Sequence[RiskPoint], alerts: Sequence[Alert]) -> RiskChart | None:
    """None unless there are two points to join."""
    if len(points) < 2:
        return None
    first, last = points[0], points[-1]

    def x(k: int) -> float:
        return round(100 * (k - first.k) / (last.k - first.k), 2)

    step = _round_step(last.k - first.k, 6)
    risk_line = " ".join(f"{x(point.k)},{_y(point.risk)}" for point in points)
    peak = max(points, key=lambda point: point.risk)
    # Of two alerts at one writing, the acute one is marked.
    marked = {alert.k: alert for alert in sorted(alerts, key=lambda alert: alert.reason == "acute")}
    return RiskChart(
        summary=f"The risk score went from {words.score(first.risk)} at writing {first.k} to "
        f"{words.score(last.risk)} at writing {last.k}. It was highest at writing {peak.k}, with "
        f"{words.score(peak.risk)}. The threshold is {words.score(last.threshold)}.",
        points=points,
        x_ticks=[(x(k), f"{k:,}") for k in range(math.ceil(first.k / step) * step, last.k + 1, step)],
        y_ticks=[(_y(risk), f"{risk:g}") for risk in (0, 0.5, 1)],
        risk_line=risk_line,
        area=f"0,100 {risk_line} 100,100",
        threshold_line=" ".join(f"{x(point.k)},{_y(point.threshold)}" for point in points),
        markers=[(x(k), _y(own.risk), own.reason) for k, own in marked.items() if first.k <= k <= last.k],
    )


def daily_chart(days: Sequence[Day], capacity: float | None) -> DailyChart:
    most = max(day.opened for day in days)
    highest = max(most, capacity or 0, 1)
    step = _round_step(highest, 4)
    top, slot = math.ceil(highest / step) * step, 100 / len(days)
    bars = []
    for place, day in enumerate(days):
        undecided = day.opened - day.confirmed - day.rejected
        stacked = 0
        for kind, cases in (
            ("confirmed", day.confirmed),
            ("rejected", day.rejected),
            ("undecided", undecided),
        ):
            stacked += cases
            if cases:
                bars.append(Bar(kind, (place + 0.15) * slot, _y(stacked, top), 0.7 * slot, 100 * cases / top))
    return DailyChart(
        summary=f"{counted(sum(day.opened for day in days), 'case')} opened in {len(days)} days, "
        f"and at most {most:,} in one day.",
        x_ticks=[
            ((place + 0.5) * slot, f"{days[place].day.day} {days[place].day:%b}")
            for place in range(len(days) - 1, -1, -7)
        ],
        y_ticks=[
            (_y(cases, top), f"{cases / 1000:g}k" if cases >= 1000 else str(cases))
            for cases in range(0, top + 1, step)
        ],
        bars=bars,
        capacity_y=_y(capacity or 0, top),
    )
