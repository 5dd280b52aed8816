"""`monitor compare`: train several recipes on one corpus, and rank them on another."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.corpus_options import Fields, PlatformName, load_corpus, open_corpus
from monitor.cli.measure_options import Deadlines, Protocol, Quotes, WithIntervals, note_report, short_name
from monitor.cli.options import AsJson, Seed
from monitor.cli.outputs import check_outputs
from monitor.cli.recipes import RECIPE_HELP, choose_recipe
from monitor.cli.terminal import note, progress_bars
from monitor.errors import MonitorError

if TYPE_CHECKING:
    from monitor.corpora.corpus import Corpus
    from monitor.training.recipes import NamedRecipe

commands = typer.Typer()


@commands.command()
def compare(
    train_path: Annotated[Path, typer.Argument(metavar="TRAIN", help="The labelled corpus to train on.")],
    test_path: Annotated[Path, typer.Argument(metavar="TEST", help="A labelled corpus of other users.")],
    recipes: Annotated[
        list[str] | None,
        typer.Option("--recipe", metavar="NAME", help=f"{RECIPE_HELP} May be repeated. [default: all]"),
    ] = None,
    policies: Annotated[
        list[str] | None,
        typer.Option(
            "--policy", metavar="P", help="As for replay. May be repeated. [default: budget@0.05 and paper]"
        ),
    ] = None,
    protocols: Annotated[
        list[Protocol] | None,
        typer.Option(
            "--protocol",
            metavar="writing|chunk",
            help="May be repeated; each gets its own table. [default: writing]",
        ),
    ] = None,
    rank_by: Annotated[str, typer.Option(metavar="MEASURE", help="The column to sort by.")] = "ERDE@50",
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="Add each run's paired difference from this recipe's.")
    ] = None,
    train_truth: Annotated[Path | None, typer.Option(metavar="FILE", help="TRAIN's labels.")] = None,
    test_truth: Annotated[Path | None, typer.Option(metavar="FILE", help="TEST's labels.")] = None,
    fields: Fields = None,
    platform: PlatformName = None,
    seed: Seed = 0,
    deadlines: Deadlines = None,
    intervals: WithIntervals = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a self-contained HTML page for each protocol.")
    ] = None,
    quotes: Quotes = True,
    as_json: AsJson = False,
) -> None:
    """Train recipes on one corpus, and rank them on another."""
    from monitor.cli import tables
    from monitor.evaluation import comparison
    from monitor.training.examples import Examples
    from monitor.training.train import train

    protocols = list(dict.fromkeys(protocols or ["writing"]))
    reports = _report_paths(report, protocols)
    for corpus_path in (train_path, test_path):
        check_outputs([*reports.values()], None, corpus_path, inputs=[train_truth, test_truth])
    baseline = choose_recipe(against) if against else None
    plan = comparison.Plan(
        policies or comparison.DEFAULT_POLICIES,
        protocols,
        rank_by,
        baseline.name if baseline else None,
        deadlines or (),
        intervals,
    )
    chosen = _distinct(recipes, baseline)
    training = _labelled(train_path, train_truth, "--train-truth", fields, platform)
    test = _labelled(test_path, test_truth, "--test-truth", fields, platform)
    # Too few users is refused here once, and not by each recipe in turn.
    Examples.of(training)

    with progress_bars() as progress:
        fits = {recipe.name: partial(train, recipe=recipe, seed=seed, progress=progress) for recipe in chosen}
        compared = comparison.compare(fits, training, test, plan, progress, note)
    if as_json:
        tables.print_json(compared.as_json())
    else:
        tables.print_comparison(compared)
    for protocol, path in reports.items():
        from monitor.evaluation.report.page import write_report

        title = f"{short_name(test_path)}, recipes trained on {short_name(train_path)}"
        write_report(path, test, compared.tables[protocol].runs, title, plan.deadlines, quotes)
        note_report(path, quotes)
    for line in compared.remarks:
        note(line)


def _distinct(texts: list[str] | None, baseline: "NamedRecipe | None") -> "list[NamedRecipe]":
    from monitor.training.recipes import RECIPES

    recipes = [choose_recipe(text) for text in dict.fromkeys(texts or RECIPES)]
    names = [recipe.name for recipe in recipes]
    for name in names:
        if names.count(name) > 1:
            raise MonitorError(
                f'Two recipes would both be called "{name}". Leave one out, or rename its file.'
            )
    return [*recipes, baseline] if baseline and baseline.name not in names else recipes


def _labelled(
    path: Path, truth: Path | None, truth_option: str, fields: list[str] | None, platform: str | None
) -> "Corpus":
    corpus = load_corpus(open_corpus(path, truth, fields, platform))
    if not corpus.labels:
        raise MonitorError(f"{path}: found no labels. Give {truth_option} FILE.")
    return corpus


def _report_paths(report: Path | None, protocols: list[Protocol]) -> dict[Protocol, Path]:
    if report is None:
        return {}
    if len(protocols) == 1 or report.is_dir():
        return dict.fromkeys(protocols, report)
    return {protocol: report.with_stem(f"{report.stem}-{protocol}") for protocol in protocols}
