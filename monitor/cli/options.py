"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

POLICY_HELP = (
    "When to alert. budget@A alerts a share A of the users who are not at risk, capacity@N aims at N new "
    "cases a day, and fixed@P alerts at a risk of P. erde@O, f-latency and paper are for research. Add "
    "+delay@K to wait for the K-th writing, or +consecutive@N to need N high risks in a row."
)

ModelPath = Annotated[
    Path | None,
    typer.Option(
        "--model", metavar="MODEL", help="A file from `monitor train`, or `starter` for the built-in model."
    ),
]
TrustCode = Annotated[
    bool,
    typer.Option(
        "--trust-code", help="Allow a model file that holds Python code, which runs with your rights."
    ),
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
    typer.Option(
        metavar="S",
        help="The share of new users to draw at random for review, whatever their risk. [default: 0]",
    ),
]
Seed = Annotated[
    int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="The same input and seed give the same result.")
]
Acute = Annotated[
    str | None,
    typer.Option(
        metavar="FILE|off",
        help="A file of phrases for the acute screen, or off. [default: the built-in phrases]",
    ),
]

Host = Annotated[str, typer.Option("--host", metavar="HOST", help="Where to listen.")]
Port = Annotated[
    int,
    typer.Option(
        "--port", metavar="PORT", min=0, max=65535, help="The port to listen on, or 0 for any free one."
    ),
]
