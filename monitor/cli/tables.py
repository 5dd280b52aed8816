"""Results as text. Columns are never wrapped or cut, so a piped table keeps every digit."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from monitor.cli.terminal import printable
from monitor.evaluation.bootstrap import Difference
from monitor.evaluation.results import Results, shown
from monitor.evaluation.tables import rankings_table
from monitor.tables import Format, Table, formats, render


def print_tables(tables: Sequence[Table], form: Format = "text") -> None:
    print(render(tables, form), end="")


def print_results(results: Results) -> None:
    """The table of runs, with the trivial rows. `results` comes from `evaluate(corpus.labels, runs)`."""
    print_tables([results.table()])


def print_rankings(rankings: Mapping[str, Mapping[str, float]]) -> None:
    print_tables([rankings_table(rankings, "run")])


def print_differences(first: str, second: str, differences: Mapping[str, Difference]) -> None:
    print(printable(f"{first} minus {second}, on the same resampled users:"), end="\n\n")
    rows = [
        [name, *(shown(name, value, sign="+") for value in (gap, low, high)), shown("p", p)]
        for name, (gap, low, high, p) in differences.items()
    ]
    print_table([["", "difference", "95% from", "to", "p"], *rows])


def print_table(lines: Sequence[Sequence[str]]) -> None:
    print(formats.text(lines), end="")


def print_json(document: Mapping[str, Any]) -> None:
    """An undefined figure is null."""
    print(orjson.dumps(document, option=orjson.OPT_NON_STR_KEYS).decode())
