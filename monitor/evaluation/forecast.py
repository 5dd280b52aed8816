"""The workload to expect from a policy, going by a feed that needs no labels."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from monitor.arrays import Floats
from monitor.corpora.entries import counted
from monitor.evaluation.calendar import days_covered, plausible
from monitor.evaluation.trajectories import Trajectories
from monitor.tables import Table

# Less than this misses part of the daily rhythm.
FEWEST_DAYS = 0.9
FEW_CASES = 30
NO_DAYS = "at least half of the writings need a time, and those times must cover a day"


class Forecast(NamedTuple):
    """Counts each user's first alert, which opens their case."""

    cases: int
    share_of_users: float
    per_1000_writings: float
    per_day: float | None
    per_day_at_end: float | None
    """Over the last quarter of the feed's days. At first every user is new, so the mean can be higher."""


def feed_days(paths: Trajectories) -> float | None:
    """How long the feed ran, if its times can say."""
    if paths.scores.time is None:
        return None
    times = plausible(paths.scores.time)
    days = days_covered(times)
    return days if days >= FEWEST_DAYS and np.isnan(times).mean() <= 0.5 else None


def forecast(paths: Trajectories, thresholds: Floats) -> Forecast:
    rows = paths.alert_rows(thresholds)
    rows = rows[rows >= 0]
    per_day = at_end = None
    if (days := feed_days(paths)) and paths.scores.time is not None:
        per_day, times = len(rows) / days, plausible(paths.scores.time)
        last = times > np.nanmax(times) - (np.nanmax(times) - np.nanmin(times)) / 4
        if (last_days := days_covered(times[last])) >= FEWEST_DAYS:
            at_end = float(last[rows].sum() / last_days / (~np.isnan(times)).mean())
    users, writings = max(len(paths.users), 1), max(int(paths.counts.sum()), 1)
    return Forecast(len(rows), len(rows) / users, 1000 * len(rows) / writings, per_day, at_end)


class Forecasts(NamedTuple):
    """The forecasts of several policies on one feed."""

    paths: Trajectories
    by_policy: dict[str, Forecast]
    days: float | None

    @classmethod
    def of(cls, paths: Trajectories, thresholds: Mapping[str, Floats]) -> "Forecasts":
        return cls(paths, {name: forecast(paths, own) for name, own in thresholds.items()}, feed_days(paths))

    def notes(self) -> list[str]:
        lines = []
        if self.days is None:
            cause = NO_DAYS if self.paths.protocol == "writing" else "chunks have no times"
            lines.append(f"There is no forecast per day: {cause}.")
        if (cases := next(iter(self.by_policy.values())).cases) < FEW_CASES:
            lines.append(
                f"This forecast rests on {counted(cases, 'case')}, so it is rough. A larger feed would help."
            )
        return lines

    def as_json(self) -> dict[str, Any]:
        by_name = {name: row._asdict() for name, row in self.by_policy.items()}
        users, writings = len(self.paths.users), int(self.paths.counts.sum())
        return {"users": users, "writings": writings, "days": self.days, "forecast": by_name}

    def table(self) -> Table:
        users, writings = counted(len(self.paths.users), "user"), counted(self.paths.counts.sum(), "writing")
        span = f", over {self.days:,.1f} days" if self.days else ""
        caption = (
            f"Alerts to expect, going by {writings} of {users}{span}.\n"
            "Each opens a new case. `worsened` and `acute` alerts come on top of these."
        )
        lines = [["", "alerts", "of users", "per 1,000 writings", "per day", "per day at the end"]]
        for name, (cases, share, *rates) in self.by_policy.items():
            lines.append([name, f"{cases:,}", f"{share:.1%}", *map(_rate, rates)])
        rows = [{"run": name, **row._asdict()} for name, row in self.by_policy.items()]
        return Table.of_rows(
            "forecast", rows, caption, lines=[own if self.days else own[:-2] for own in lines]
        )


def _rate(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}"
