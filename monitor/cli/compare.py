"""`monitor compare`: train several recipes on one corpus, and rank them on another."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.cli.corpus_options import Fields, load_corpus, open_corpus
from monitor.cli.measure_options import Deadlines, Quotes, WithIntervals
from monitor.cli.options import AsJson, Seed
from monitor.cli.outputs import check_outputs
from monitor.cli.recipes import RECIPE_HELP, choose_recipe
from monitor.cli.replay import Protocol
from monitor.cli.terminal import note, progress_bars
from monitor.errors import MonitorError

if TYPE_CHECKING:
    from monitor.corpora.corpus import Corpus
    from monitor.evaluation.bootstrap import Difference
    from monitor.evaluation.replay import Replayed
    from monitor.evaluation.results import Results
    from monitor.policies.base import DecisionProtocol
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
    from monitor.cli.tables import print_json
    from monitor.evaluation import comparison
    from monitor.evaluation.replay import remarks
    from monitor.evaluation.results import evaluate, with_usual
    from monitor.policies.names import DEFAULT_POLICY, PolicyName
    from monitor.training.recipes import RECIPES

    moments: list[DecisionProtocol] = [
        "chunk" if protocol == "chunk" else "writing"
        for protocol in dict.fromkeys(protocols or [Protocol.writing])
    ]
    pages = _report_paths(report, moments)
    for corpus_path in (train_path, test_path):
        check_outputs([*pages.values()], None, corpus_path, inputs=[train_truth, test_truth])
    deadlines = with_usual(deadlines or ())
    rank_by = _measure_named(rank_by, deadlines)
    policies = list(
        dict.fromkeys(str(PolicyName.parse(name)) for name in policies or (DEFAULT_POLICY, "paper"))
    )
    baseline = choose_recipe(against) if against else None
    chosen = {recipe.name: recipe for recipe in _distinct(recipes or list(RECIPES))}
    if baseline:
        chosen.setdefault(baseline.name, baseline)
    train = load_corpus(open_corpus(train_path, train_truth, fields))
    test = load_corpus(open_corpus(test_path, test_truth, fields))
    _check_corpora(train, train_path, test, test_path)

    runs, seconds = _train_and_replay(list(chosen.values()), train, test, policies, moments, seed)
    documents, notes = {}, []
    for protocol in moments:
        own = [run for run in runs if run.protocol == protocol]
        own = comparison.ranked(test.labels, own, rank_by, deadlines)
        notes += [_with_recipes(line, own) for line in remarks(test, own)]
        results = evaluate(test.labels, own, deadlines, intervals)
        gaps = comparison.differences(results, baseline.name, deadlines) if baseline else {}
        documents[protocol] = _as_json(results, gaps)
        if not as_json:
            _print(results, gaps, baseline.name if baseline else "", first=protocol == moments[0])
        if protocol in pages:
            from monitor.evaluation.report.page import write_report

            title = f"{Path(*test_path.parts[-2:])}, recipes trained on {Path(*train_path.parts[-2:])}"
            write_report(pages[protocol], test, own, title, deadlines, quotes)
            warning = " It quotes users: guard it like the corpus." if quotes else ""
            note(f"Wrote the report to {pages[protocol]}.{warning}")
    for line in dict.fromkeys(notes):
        note(line)
    if as_json:
        print_json({"ranked_by": rank_by, "protocols": documents, "cpu_seconds": seconds})


def _train_and_replay(
    recipes: "list[NamedRecipe]",
    train: "Corpus",
    test: "Corpus",
    policies: list[str],
    protocols: "list[DecisionProtocol]",
    seed: int,
) -> "tuple[list[Replayed], dict[str, dict[str, float]]]":
    """A recipe that cannot learn from this corpus is left out with a note, and the others go on."""
    from monitor.evaluation.comparison import recipe_runs
    from monitor.training import train as training

    runs, seconds = [], {}
    for recipe in recipes:
        start = time.process_time()
        try:
            with progress_bars() as progress:
                model_file = training.train(train, recipe, seed, progress=progress)
                trained = time.process_time()
                own = recipe_runs(model_file, test, policies, protocols, progress)
        except MonitorError as error:
            note(f"{recipe.name} is left out. {error}")
            continue
        runs += own
        seconds[recipe.name] = {"train": trained - start, "replay": time.process_time() - trained}
        note(
            f"{recipe.name}: trained and replayed in {time.process_time() - start:.1f} s of CPU."
            if own
            else f"{recipe.name} is left out. It is from no paper, so add another --policy."
        )
    if not runs:
        raise MonitorError("Every recipe was left out, for the reasons above.")
    return runs, seconds


def _distinct(texts: list[str]) -> "list[NamedRecipe]":
    recipes = [choose_recipe(text) for text in dict.fromkeys(texts)]
    names = [recipe.name for recipe in recipes]
    for name in names:
        if names.count(name) > 1:
            raise MonitorError(
                f'Two recipes would both be called "{name}". Leave one out, or rename its file.'
            )
    return recipes


def _measure_named(text: str, deadlines: list[int]) -> str:
    import numpy as np

    from monitor.evaluation.measures import measure

    names = {name.lower(): name for name in measure(np.array([True, False]), np.array([1, 0]), deadlines)}
    if (key := text.lower().replace("-", "_")) not in names:
        raise MonitorError(f'--rank-by "{text}" is not a column. Use one of: {", ".join(names.values())}.')
    return names[key]


def _report_paths(report: Path | None, protocols: "list[DecisionProtocol]") -> dict[str, Path]:
    if report is None:
        return {}
    if len(protocols) == 1 or report.is_dir():
        return dict.fromkeys(protocols, report)
    return {protocol: report.with_stem(f"{report.stem}-{protocol}") for protocol in protocols}


def _check_corpora(train: "Corpus", train_path: Path, test: "Corpus", test_path: Path) -> None:
    from monitor.corpora.entries import counted
    from monitor.training.examples import Examples

    for corpus, path, option in ((train, train_path, "--train-truth"), (test, test_path, "--test-truth")):
        if not corpus.labels:
            raise MonitorError(f"{path}: found no labels. Give {option} FILE.")
    # Two corpora may number their users alike, so an id alone proves nothing.
    taught = {(writing.user, writing.text) for writing in Examples.of(train).writings if writing.text.strip()}
    if seen := {writing.user for writing in test.writings if (writing.user, writing.text) in taught}:
        note(
            f"TEST shares {counted(len(seen), 'user')} with TRAIN, so these figures are too good. "
            "For one corpus, use `monitor replay --folds 5 --recipe NAME`."
        )


def _with_recipes(line: str, runs: "list[Replayed]") -> str:
    """A caution, with the recipes that it is about unless it is about all."""
    recipes = {run.name.rpartition(" ")[0] for run in runs}
    concerned = {run.name.rpartition(" ")[0] for run in runs if line in run.cautions}
    return f"{', '.join(sorted(concerned))}: {line}" if set() < concerned < recipes else line


def _as_json(results: "Results", gaps: "dict[str, dict[str, Difference]]") -> dict[str, Any]:
    differences = {run: {name: gap._asdict() for name, gap in own.items()} for run, own in gaps.items()}
    return results.as_json() | ({"differences": differences} if gaps else {})


def _print(results: "Results", gaps: "dict[str, dict[str, Difference]]", baseline: str, first: bool) -> None:
    from monitor.cli import tables
    from monitor.evaluation.results import shown

    if not first:
        print()
    tables.print_results(results)
    if gaps:
        print(f"\nMinus {baseline} under the same policy, with the p of a paired bootstrap:\n")
        names = [name for name in results.rows[0].figures if name.startswith(("ERDE", "F"))]
        rows = [
            [
                run,
                *(f"{shown(name, own[name].difference, '+')} ({shown('p', own[name].p)})" for name in names),
            ]
            for run, own in gaps.items()
        ]
        tables.print_table([["", *names], *rows])
