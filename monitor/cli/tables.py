"""Results as text. Columns are never wrapped or cut, so a piped table keeps every digit."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import orjson

from monitor.cli.terminal import printable
from monitor.evaluation.bootstrap import Difference
from monitor.evaluation.results import Results, shown
from monitor.evaluation.tables import rankings_table
from monitor.messages import Alert
from monitor.tables import Format, Table, formats, render

if TYPE_CHECKING:
    from monitor.evaluation.comparison import Comparison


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


def print_comparison(comparison: "Comparison") -> None:
    for number, table in enumerate(comparison.tables.values()):
        if number:
            print()
        print_results(table.results)
        if not table.differences:
            continue
        baseline = comparison.plan.baseline
        print(f"\nMinus {baseline} under the same policy, with the p of a paired bootstrap:\n")
        names = [name for name in table.results.rows[0].figures if name.startswith(("ERDE", "F"))]
        rows = [
            [
                run,
                *(f"{shown(name, own[name].difference, '+')} ({shown('p', own[name].p)})" for name in names),
            ]
            for run, own in table.differences.items()
        ]
        print_table([["", *names], *rows])


def print_acute(alerts: Sequence[Alert]) -> None:
    if rows := acute_as_json(alerts).get("acute"):
        print(f"\nAcute alerts, which count in no measure and no decision: {len(rows):,}.\n")
        print_table([list(rows[0]), *([str(value or "-") for value in row.values()] for row in rows)])


def acute_as_json(alerts: Sequence[Alert]) -> dict[str, list[dict[str, Any]]]:
    rows = [
        {
            "user": own.user,
            "k": own.k,
            "concern": own.concern,
            "sign": own.evidence.terms[0].term,
            "writing": own.writing_id,
        }
        for own in alerts
    ]
    return {"acute": rows} if rows else {}


def print_table(lines: Sequence[Sequence[str]]) -> None:
    print(formats.text(lines), end="")


def print_json(document: Mapping[str, Any]) -> None:
    """An undefined figure is null."""
    print(orjson.dumps(document, option=orjson.OPT_NON_STR_KEYS).decode())
