"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ModelPath = Annotated[
    Path | None, typer.Option("--model", metavar="MODEL", help="A file from `monitor train`, or starter.")
]
TrustCode = Annotated[
    bool, typer.Option("--trust-code", help="Open a model file that holds code, which then runs as you.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]
BaseRate = Annotated[
    float | None,
    typer.Option(
        metavar="SHARE", help="The share of the feed's users who are at risk. [default: as in training]"
    ),
]
FalseAlertCost = Annotated[
    float | None,
    typer.Option(
        metavar="COST", help="What a false alert costs under erde@O. [default: the base rate, as in ERDE]"
    ),
]
MissCost = Annotated[
    float | None, typer.Option(metavar="COST", help="What a miss costs under erde@O. [default: 1]")
]
AuditShare = Annotated[
    float | None,
    typer.Option(metavar="S", help="The share of new users drawn at random for a verdict. [default: 0]"),
]
Seed = Annotated[
    int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="The same input and seed give the same result.")
]
Acute = Annotated[
    str | None,
    typer.Option(metavar="FILE|off", help="The acute screen's phrases, or off. [default: the built-in ones]"),
]
