"""What the commands that print measures share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from monitor import tables
from monitor.cli.terminal import note
from monitor.errors import MonitorError

# The same as `DecisionProtocol`, whose module is too slow to import for `--help`.
Protocol = Literal["writing", "chunk"]
Deadlines = Annotated[
    list[int] | None,
    typer.Option("--erde", metavar="O", min=1, max=10**9, help="Also show ERDE@O. May be repeated."),
]
WithIntervals = Annotated[bool, typer.Option("--intervals", help="Add 95% bootstrap intervals over users.")]
Format = Annotated[
    tables.Format,
    typer.Option(
        "--format",
        help="How to print tables. CSV has every digit, and stacks several tables with a column `table`.",
    ),
]
Quotes = Annotated[bool, typer.Option(help="Whether the report shows users' ids and words.")]


def check_format(form: tables.Format, as_json: bool) -> None:
    if as_json and form != "text":
        raise MonitorError(f"--json and --format {form} each choose the output. Give one of them.")


def short_name(corpus: Path) -> Path:
    """A report names its corpus, but not the folders far above it."""
    return Path(*corpus.parts[-2:])


def note_report(path: Path, quotes: bool) -> None:
    note(f"Wrote the report to {path}." + (" It quotes users: guard it like the corpus." if quotes else ""))
