"""`monitor train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.corpus_options import CorpusPath, Fields, PlatformName, TruthPath, open_corpus
from monitor.cli.options import BaseRate, FalseAlertCost, MissCost, Seed
from monitor.cli.recipes import RECIPE_HELP
from monitor.cli.terminal import note, progress_bars
from monitor.errors import MonitorError

if TYPE_CHECKING:
    from monitor.model_file import ModelFile

commands = typer.Typer()


@commands.command()
def train(
    corpus: CorpusPath,
    out: Annotated[Path, typer.Option("--out", metavar="MODEL", help="The model file to write.")],
    recipe: Annotated[str, typer.Option(metavar="NAME", help=RECIPE_HELP)] = "default",
    truth: TruthPath = None,
    fields: Fields = None,
    platform: PlatformName = None,
    seed: Seed = 0,
    base_rate: BaseRate = None,
    false_alert_cost: FalseAlertCost = None,
    miss_cost: MissCost = None,
) -> None:
    """Fit a model and its policies on a labelled corpus.

    It needs at least five users at risk and five controls, and 19 controls for the default budget. It prints
    how well the model ranks users whom it had not seen. If that is little better than chance, every command
    that opens the file says so. --out replaces an older model, but no other kind of file.
    """
    from monitor.research import training

    check_destination(out)
    with progress_bars() as progress:
        model_file = training.train(
            open_corpus(corpus, truth, fields, platform),
            recipe,
            seed=seed,
            base_rate=base_rate,
            false_alert_cost=false_alert_cost,
            miss_cost=miss_cost,
            progress=progress,
            note=note,
        )
    model_file.save(out)
    _describe(model_file, out)


def check_destination(out: Path) -> None:
    """Before the long part, and so that a slip of the hand cannot replace a corpus or a store."""
    from monitor.models.archive import is_replaceable

    if out.is_dir() or not out.parent.is_dir():
        raise MonitorError(f"--out {out}: name a file in a folder that exists.")
    if out.exists() and not is_replaceable(out):
        raise MonitorError(
            f"--out {out}: this is not a model file, so it is left alone. Remove it, or name another."
        )


def _describe(model_file: "ModelFile", out: Path) -> None:
    summary = model_file.manifest.training
    assert summary
    print(
        f"Wrote {out}: model {model_file.version}, from {summary.writings:,} writings by "
        f"{summary.at_risk:,} users at risk and {summary.controls:,} controls."
    )
    print(
        f"Out of fold, the AUC is {summary.auc:.2f}, and {model_file.default_policy} "
        f"catches {summary.recall:.0%} of the users at risk."
    )
    horizon = (
        f"{model_file.default_policy} is set for histories like these (median {summary.horizon:,} writings)."
    )
    # That none was seen in a few thousand writings is no promise of none.
    if not summary.late_false_alerts:
        print(horizon, "Longer ones will raise more false alerts, and this corpus cannot show how many.")
    else:
        print(
            horizon,
            f"Past that, expect about {summary.late_false_alerts:.2g} false alerts per 1,000 writings.",
        )
