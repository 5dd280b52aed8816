"""The tables beside that of the results: rankings, acute alerts, and figures as data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from monitor.evaluation.measures import measure_by_k
from monitor.evaluation.replay import Replayed
from monitor.evaluation.results import Results, shown
from monitor.messages import Alert
from monitor.tables import Table


def rankings_table(rankings: Mapping[Any, Mapping[str, float]], heading: str = "k") -> Table:
    """A row for each count of writings after which users were ranked, or for each named ranking."""
    rows = [{heading: key, **figures} for key, figures in rankings.items()]
    lines = [["", *list(rows[0])[1:]]] + [
        [f"ranked at k = {key}" if heading == "k" else key, *map(shown, figures, figures.values())]
        for key, figures in rankings.items()
    ]
    return Table.of_rows("ranking", rows, lines=lines)


def by_k_table(results: Results, last: int) -> Table:
    """A row for each run and each k up to `last`, with every measure had the run stopped there."""
    parts = [
        {
            "run": np.full(last, row.name, object),
            "k": np.arange(1, last + 1),
            **measure_by_k(results.labels, row.delays, last, results.deadlines),
        }
        for row in results.rows
    ]
    return Table("by k", _stacked(parts), "Had each run stopped after k writings.", spell=shown)


def trajectories_table(runs: Sequence[Replayed]) -> Table:
    """`alert` marks each user's first: the first `informative` row whose risk reaches its threshold."""
    parts = []
    for run in runs:
        paths, scores = run.trajectories, run.trajectories.scores
        parts.append(
            {
                "run": np.full(len(scores.k), run.name, object),
                "user": np.array(paths.users, object).repeat(np.diff(paths.bounds)),
                **({} if scores.chunk is None else {"chunk": scores.chunk}),
                "k": scores.k,
                "risk": scores.risk,
                "threshold": run.thresholds,
                "informative": scores.informative.astype(np.int8),
                "alert": np.isin(np.arange(len(scores.k)), paths.alert_rows(run.thresholds)).astype(np.int8),
            }
        )
    return Table("trajectories", _stacked(parts), private=True)


def acute_table(alerts: Sequence[Alert]) -> Table:
    columns = {
        "user": [own.user for own in alerts],
        "k": [own.k for own in alerts],
        "concern": [own.concern for own in alerts],
        "sign": [own.evidence.terms[0].term for own in alerts],
        "writing": [own.writing_id for own in alerts],
    }
    caption = f"Acute alerts, which count in no measure and no decision: {len(alerts):,}."
    return Table("acute", columns, caption, private=True)


def _stacked(parts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    # polars would keep an array of objects as objects, and not as text.
    return {name: own.tolist() if own.dtype == object else own for name, own in columns.items()}
