"""`monitor compare`: train several recipes on one corpus, and rank them on another."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.corpus_options import Fields, PlatformName, field_mapping
from monitor.cli.measure_options import (
    Deadlines,
    FigureFormat,
    Figures,
    Format,
    Protocol,
    Quotes,
    WithIntervals,
    check_format,
    note_figures,
    note_report,
)
from monitor.cli.options import AsJson, Seed
from monitor.cli.outputs import check_outputs
from monitor.cli.recipes import RECIPE_HELP
from monitor.cli.terminal import note, progress_bars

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
            "--policy",
            metavar="P",
            help="When to alert, as in `monitor replay`. May be repeated. [default: budget@0.05 and paper]",
        ),
    ] = None,
    protocols: Annotated[
        list[Protocol] | None,
        typer.Option(
            "--protocol",
            metavar="writing|chunk",
            help="Decide after each writing, or after each of ten chunks. Give both for a table of "
            "each. [default: writing]",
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
    figures: Figures = None,
    figure_format: FigureFormat = "png",
    form: Format = "text",
    as_json: AsJson = False,
) -> None:
    """Train recipes on one corpus, and rank them on another."""
    from monitor.cli.tables import print_json, print_tables
    from monitor.evaluation.comparison import Plan
    from monitor.research.comparing import as_result, choose_recipes, labelled, run_plan

    check_format(form, as_json)
    protocols = list(dict.fromkeys(protocols or ["writing"]))
    reports = _report_paths(report, protocols)
    for corpus_path in (train_path, test_path):
        check_outputs([*reports.values()], figures, corpus_path, inputs=[train_truth, test_truth])
    chosen, baseline = choose_recipes(recipes, against)
    plan = Plan(policies or (), protocols, rank_by, baseline, deadlines or (), intervals)
    with progress_bars() as progress:
        reading = field_mapping(fields), platform, progress, note
        training = labelled(train_path, train_truth, "--train-truth", *reading)
        test = labelled(test_path, test_truth, "--test-truth", *reading)
        compared = run_plan(plan, chosen, training, test, seed, progress, note)
    results = {own: as_result(compared, own, test, train_path, test_path) for own in protocols}
    if as_json:
        print_json(compared.as_json())
    else:
        tables = [
            replace(table, name=f"{table.name}, {protocol}")
            for protocol, result in results.items()
            for table in ([result, result.paired_tests()] if result.against else [result])
        ]
        print_tables(tables, form)
    for protocol, path in reports.items():
        results[protocol].write_report(path, quotes=quotes)
        note_report(path, quotes)
    if figures:
        for protocol, result in results.items():
            note_figures(
                result.save_figures(figures / protocol if len(results) > 1 else figures, figure_format)
            )


def _report_paths(report: Path | None, protocols: list[Protocol]) -> dict[Protocol, Path]:
    if report is None:
        return {}
    if len(protocols) == 1 or report.is_dir():
        return dict.fromkeys(protocols, report)
    return {protocol: report.with_stem(f"{report.stem}-{protocol}") for protocol in protocols}
