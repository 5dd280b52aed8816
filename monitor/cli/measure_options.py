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
    typer.Option(
        "--erde",
        metavar="O",
        min=1,
        max=10**9,
        help="Also show the early risk detection error (ERDE) with a deadline of O writings. May "
        "be repeated.",
    ),
]
WithIntervals = Annotated[bool, typer.Option("--intervals", help="Add 95% bootstrap intervals over users.")]
Format = Annotated[
    tables.Format,
    typer.Option(
        "--format",
        help="How to print tables. CSV has every digit, and stacks several tables with a column `table`.",
    ),
]
Figures = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Write each of the report's figures there, as a file.")
]
FigureFormat = Annotated[Literal["png", "svg", "pdf"], typer.Option(help="The file format for --figures.")]
Quotes = Annotated[bool, typer.Option(help="Whether the report shows users' ids and words.")]


def check_format(form: tables.Format, as_json: bool) -> None:
    if as_json and form != "text":
        raise MonitorError(f"--json and --format {form} each choose the output. Give one of them.")


def note_figures(paths: list[Path]) -> None:
    note(f"Wrote {len(paths)} figures to {paths[0].parent}.")


def note_report(path: Path, quotes: bool) -> None:
    note(
        f"Wrote the report to {path}."
        + (" It can name and quote users: guard it like the corpus." if quotes else "")
    )
