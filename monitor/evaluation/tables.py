"""The tables beside that of the results: rankings and paired tests."""

from collections.abc import Mapping
from typing import Any

from monitor.evaluation.bootstrap import Difference
from monitor.evaluation.results import shown
from monitor.tables import Table


def rankings_table(rankings: Mapping[Any, Mapping[str, float]], heading: str = "k") -> Table:
    """A row for each count of writings after which users were ranked, or for each named ranking."""
    rows = [{heading: key, **figures} for key, figures in rankings.items()]
    lines = [["", *list(rows[0])[1:]]] + [
        [f"ranked at k = {key}" if heading == "k" else key, *map(shown, figures, figures.values())]
        for key, figures in rankings.items()
    ]
    return Table.of_rows("ranking", rows, lines=lines)


def differences_table(
    differences: Mapping[tuple[str, str], Mapping[str, Difference]], caption: str = ""
) -> Table:
    """A row for each run, rival and measure. People see a row for each run, with the main measures."""
    rows = [
        {"run": run, "against": rival, "measure": name, **gap._asdict()}
        for (run, rival), own in differences.items()
        for name, gap in own.items()
    ]
    names = [name for name in next(iter(differences.values())) if name.startswith(("ERDE", "F"))]
    lines = [["", *names]] + [
        [run, *(f"{shown(name, own[name].difference, '+')} ({shown('p', own[name].p)})" for name in names)]
        for (run, _), own in differences.items()
    ]
    return Table.of_rows("differences", rows, caption, lines=lines)
