"""Results as text. Columns are never wrapped or cut, so a piped table keeps every digit."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from monitor.evaluation.results import Results
from monitor.tables import Format, Table, formats, render


def print_tables(tables: Sequence[Table], form: Format = "text") -> None:
    print(render(tables, form), end="")


def print_results(results: Results) -> None:
    """The table of runs, with the trivial rows. `results` comes from `evaluate(corpus.labels, runs)`."""
    print_tables([results.table()])


def print_table(lines: Sequence[Sequence[str]]) -> None:
    print(formats.text(lines), end="")


def print_json(document: Mapping[str, Any]) -> None:
    """An undefined figure is null."""
    print(orjson.dumps(document, option=orjson.OPT_NON_STR_KEYS).decode())
