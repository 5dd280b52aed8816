"""The options that only `monitor replay` has."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.measure_options import Protocol
from monitor.cli.options import POLICY_HELP

Policies = Annotated[
    list[str] | None,
    typer.Option(
        "--policy",
        metavar="P",
        help=f"{POLICY_HELP} May be repeated. "
        "[default: budget@0.05, erde@5, erde@50 and f-latency; for starter, fixed@0.5]",
    ),
]
ChosenProtocol = Annotated[
    Protocol, typer.Option(help="Decide after each writing, or at the end of each of ten chunks.")
]
Folds = Annotated[
    int | None, typer.Option(metavar="N", min=2, help="Cross-validate by user, in place of --model.")
]
Recipe = Annotated[
    str | None, typer.Option(metavar="NAME", help="The recipe to train, with --folds. [default: default]")
]
Learn = Annotated[
    bool, typer.Option("--learn", help="Answer alerts from the labels, and learn from those verdicts.")
]
VerdictDelay = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        min=0,
        help="With --learn, how many more writings the user makes before the verdict comes. [default: 10]",
    ),
]
LearnedModel = Annotated[
    Path | None, typer.Option(metavar="MODEL", help="Save the last version that --learn made.")
]
Ranking = Annotated[bool, typer.Option("--ranking", help="Add the ranking measures.")]
Decisions = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write one policy's decisions, as lines of `user 0|1 k`.")
]
Submission = Annotated[
    Path | None,
    typer.Option(
        metavar="FOLDER", help="With --protocol chunk, write one policy's official chunk files there."
    ),
]
ByK = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write a CSV of every measure, had each run stopped after k writings."),
]
Trajectories = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a CSV of each writing's risk and threshold.")
]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a self-contained HTML page.")]
