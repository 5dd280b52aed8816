"""Which gaps between runs are more than chance, when many runs are compared at once.

The p-values are corrected by the single-step max-T method of Westfall and Young. Each gap, in standard
errors, is set against the largest that chance gives any pair in a resample of the users. Unlike Holm's or
Bonferroni's correction, that uses the runs' likeness, and can be small for hundreds of pairs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.corpora.entries import counted
from monitor.evaluation import bootstrap
from monitor.evaluation.results import Results, shown
from monitor.tables import Table

Pair = tuple[str, str]
"""The names of a run and of its rival."""

LEVEL = 0.05
# A gap or a spread below this is rounding.
_TINY = 1e-12


class Gap(NamedTuple):
    """A run's figure minus its rival's. The interval and `p` are those of this pair alone."""

    difference: float
    low: float
    high: float
    p: float
    corrected_p: float


@dataclass(frozen=True)
class PairedTests:
    gaps: dict[Pair, dict[str, Gap]]
    """By measure."""
    main: str
    """The measure to show where there is room for only one."""
    family: int
    """How many pairs each measure's p-values are corrected for."""

    @property
    def measures(self) -> list[str]:
        """Those that people are shown: the main one, and those that weigh both kinds of error."""
        names = next(iter(self.gaps.values()))
        return [name for name in names if name.startswith(("ERDE", "F")) or name == self.main]

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"run": run, "against": rival, "measure": name, **gap._asdict()}
            for (run, rival), own in self.gaps.items()
            for name, gap in own.items()
        ]

    def table(self) -> Table:
        """A row for each pair and measure. People see a row for each pair, as in the report."""
        lines = [["", "minus", *self.measures]]
        for pair, own in self.gaps.items():
            gaps = {name: own[name] for name in self.measures}
            cells = (
                f"{shown(name, gap.difference, '+')} ({shown_p(gap.corrected_p)})"
                for name, gap in gaps.items()
            )
            lines.append([*pair, *cells])
        caption = f"Paired differences, with p-values corrected for {counted(self.family, 'pair')}:"
        return Table.of_rows("differences", self.rows(), caption, lines=lines)

    def beside(self, results: Results) -> Table:
        """The table of results, with each run's test in the main measure. All must have one rival."""
        table, by_run = results.table(), {run: own[self.main] for (run, _), own in self.gaps.items()}
        gaps = [by_run.get(row.name) for row in results.rows]
        cells = [["difference", "corrected p"]]
        for row, gap in zip(results.rows, gaps, strict=True):
            cells.append(
                [shown(self.main, gap.difference, "+"), shown_p(gap.corrected_p)] if gap else ["", ""]
            )
            cells += [["", ""]] * bool(row.intervals)
        columns = {
            field: [getattr(gap, field, np.nan) for gap in gaps]
            for field in ("difference", "p", "corrected_p")
        }
        (_, rival), *_ = self.gaps
        return replace(
            table,
            columns={**table.columns, **columns},
            lines=[[*line, *more] for line, more in zip(table.lines or (), cells, strict=True)],
            caption=f"{table.caption} Ranked by {self.main}. The difference is in {self.main}, from {rival}, "
            f"and its p is corrected for {counted(self.family, 'pair')}.",
        )


def paired_tests(results: Results, main: str = "ERDE@50", pairs: Sequence[Pair] = ()) -> PairedTests:
    """Tests these pairs, or else every row against the run that is best in the `main` measure.

    The data choose that run, so any pair could have been tested, and the correction is for them all.
    """
    rows = {row.name: row for row in results.rows}
    family = list(pairs)
    if not pairs:
        best = min(results.rows[:-2], key=lambda row: row.badness(main)).name
        pairs = [(name, best) for name in rows if name != best]
        # The last pair is the two trivial runs.
        family = list(combinations(rows, 2))[:-1]
    draws = {
        name: bootstrap.resampled(results.labels, row.delays, results.deadlines) for name, row in rows.items()
    }

    gaps: dict[Pair, dict[str, Gap]] = {pair: {} for pair in pairs}
    for measure in results.rows[0].figures:
        observed = {name: row.figures[measure] for name, row in rows.items()}
        noise = {name: own[measure] - observed[name] for name, own in draws.items()}
        largest = np.zeros_like(noise[results.rows[0].name])
        for run, rival in family:
            chance = noise[run] - noise[rival]
            largest = np.fmax(largest, np.abs(chance) / _standard_error(chance))
        for run, rival in pairs:
            spread = draws[run][measure] - draws[rival][measure]
            alone = bootstrap.difference(observed[run] - observed[rival], spread)
            size = _as_normal(abs(alone.difference) / _standard_error(spread), results.labels)
            as_large = int((largest >= size).sum())
            least = _least_p(rows[run].delays, rows[rival].delays)
            corrected = np.max([(as_large + 1) / (len(largest) + 1), alone.p, least])
            gaps[run, rival][measure] = Gap(*alone, float(corrected))
    return PairedTests(gaps, main, len(family))


def shown_p(p: float) -> str:
    """
    >>> shown_p(0.0421), shown_p(0.0005)
    ('0.042', '<0.001')
    """
    return "<0.001" if p < 0.001 else shown("p", p)


def _least_p(delays: Ints, others: Ints) -> float:
    """The chance that all the users on whom two runs differ favour the same one.

    A few users who all agree show no spread when they are resampled, and would pass for certainty.
    """
    return min(1.0, 2 * 0.5 ** int((delays != others).sum()))


def _as_normal(t: float, labels: Bools) -> float:
    """The normal deviate that is as rare as this t is under Student's distribution.

    A standard error rests on the few users of the smaller class. Without this, chance passes too often.
    """
    from scipy.special import ndtri, stdtr

    n = max(2, min(own for own in (labels.sum(), (~labels).sum()) if own))
    return float(-ndtri(stdtr(n - 1, -t * np.sqrt((n - 1) / n))))


def _standard_error(draws: Floats) -> float:
    defined = draws[~np.isnan(draws)]
    return max(float(defined.std()), _TINY) if len(defined) else np.nan
