"""Options of the commands that print measures."""

from typing import Annotated

import typer

Deadlines = Annotated[
    list[int] | None,
    typer.Option("--erde", metavar="O", min=1, max=10**9, help="Also show ERDE@O. May be repeated."),
]
WithIntervals = Annotated[bool, typer.Option("--intervals", help="Add 95% bootstrap intervals over users.")]
Quotes = Annotated[bool, typer.Option(help="Whether the report shows users' ids and words.")]
