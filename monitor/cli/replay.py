"""`monitor replay`: run a corpus through the engine, and measure the alerts."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.corpus_options import CorpusPath, Fields, TruthPath, load_corpus, open_corpus, print_notes
from monitor.cli.measure_options import Deadlines, Quotes, WithIntervals
from monitor.cli.options import AsJson, AuditShare, BaseRate, FalseAlertCost, MissCost, ModelPath, Seed
from monitor.cli.outputs import check_outputs
from monitor.cli.recipes import choose_recipe
from monitor.cli.terminal import note, progress_bars
from monitor.errors import MonitorError

if TYPE_CHECKING:
    from monitor.corpora.corpus import Corpus, Outline
    from monitor.evaluation.replay import Replayed
    from monitor.evaluation.results import Results

commands = typer.Typer()

VERDICT_DELAY = 10


class Protocol(StrEnum):
    writing = "writing"
    chunk = "chunk"


@commands.command()
def replay(
    corpus_path: CorpusPath,
    model: ModelPath = None,
    policies: Annotated[
        list[str] | None,
        typer.Option(
            "--policy",
            metavar="P",
            help="budget@A, erde@O, f-latency, fixed@P or paper. May be repeated. "
            "[default: budget@0.05, erde@5, erde@50 and f-latency; for starter, fixed@0.5]",
        ),
    ] = None,
    protocol: Annotated[
        Protocol, typer.Option(help="Decide after each writing, or at the end of each of ten chunks.")
    ] = Protocol.writing,
    truth: TruthPath = None,
    fields: Fields = None,
    folds: Annotated[
        int | None, typer.Option(metavar="N", min=2, help="Cross-validate by user, in place of --model.")
    ] = None,
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME", help="What --folds trains. [default: default]")
    ] = None,
    seed: Seed = 0,
    learn: Annotated[
        bool, typer.Option("--learn", help="Answer alerts from the labels, and learn from those verdicts.")
    ] = False,
    verdict_delay: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help=f"With --learn, the user's writings from alert to verdict. [default: {VERDICT_DELAY}]",
        ),
    ] = None,
    audit_share: AuditShare = None,
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Save the last version that --learn made.")
    ] = None,
    base_rate: BaseRate = None,
    false_alert_cost: FalseAlertCost = None,
    miss_cost: MissCost = None,
    deadlines: Deadlines = None,
    intervals: WithIntervals = False,
    ranking: Annotated[bool, typer.Option("--ranking", help="Add the ranking measures.")] = False,
    decisions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one policy's `user 0|1 k` lines.")
    ] = None,
    submission: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="With --protocol chunk, write one policy's official chunk files there."
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a self-contained HTML page.")
    ] = None,
    quotes: Quotes = True,
    as_json: AsJson = False,
) -> None:
    """Score a corpus, and measure the alerts of each policy."""
    if (model is None) == (folds is None):
        raise MonitorError("Give either --model MODEL, or --folds N to cross-validate on the corpus itself.")
    if recipe and model:
        raise MonitorError("A model file has its recipe already. --recipe goes with --folds.")
    if (decisions or submission) and len(set(policies or ())) > 1:
        raise MonitorError("A decisions file or a submission holds one run. Give one --policy.")
    if submission and protocol != "chunk":
        raise MonitorError(
            "Submission files are the chunk protocol's. Add --protocol chunk, or use --decisions."
        )
    if ranking and protocol != "writing":
        raise MonitorError("Rankings are measured after counts of writings. Leave out --protocol chunk.")
    if not learn and (verdict_delay is not None or audit_share is not None or out):
        raise MonitorError("--verdict-delay, --audit-share and --out go with --learn. Add it.")
    if learn and (folds or protocol != "writing" or len(set(policies or ())) > 1):
        raise MonitorError(
            "--learn plays one service. Give --model, one --policy at most, and no --protocol."
        )
    if not 0 <= (audit_share or 0) <= 1:
        raise MonitorError("--audit-share: give a share of the users from 0 to 1, such as 0.05.")
    check_outputs([decisions, report, out], submission, corpus_path, inputs=[model, truth])

    from monitor.evaluation import run_files
    from monitor.evaluation.replay import remarks
    from monitor.evaluation.replay import replay as replay_corpus
    from monitor.evaluation.results import evaluate
    from monitor.model_file import ModelFile
    from monitor.policies.base import DecisionProtocol
    from monitor.policies.costs import Costs
    from monitor.policies.names import PolicyName

    costs = Costs.checked(base_rate, false_alert_cost, miss_cost)
    moments: DecisionProtocol = "chunk" if protocol == "chunk" else "writing"
    model_file = ModelFile.load(model, costs) if model else None
    # A mistyped policy is refused before the long part.
    for name in policies or ():
        PolicyName.parse(name)
    needs_labels = bool(folds or learn or report or not (decisions or submission))

    # Unless the writings are needed again, they are scored as they are read. With no truth file, they are
    # read first, so that a lack of labels shows before the long part.
    reader = open_corpus(corpus_path, truth, fields)
    streams = not (folds or learn or report) and (reader.has_truth_file or not needs_labels)
    held = None if streams else load_corpus(reader)
    if held:
        _check_labels(held, corpus_path, needs_labels)

    learned = None
    with progress_bars() as progress:
        if held and model_file and learn:
            from monitor.learning.replay import replay_learning

            delay = VERDICT_DELAY if verdict_delay is None else verdict_delay
            policy = policies[0] if policies else None
            learned = replay_learning(model_file, held, policy, delay, audit_share or 0, progress)
            runs = [learned.run]
        elif model_file:
            runs = replay_corpus(model_file, held or reader, policies, moments, progress)
        elif held:
            from monitor.evaluation.folds import cross_validate
            from monitor.training.train import train

            def fit(part: "Corpus") -> ModelFile:
                return train(part, choose_recipe(recipe or "default"), seed, costs, progress)

            runs = cross_validate(fit, held, folds or 0, policies, moments, seed, progress)
    corpus: Outline = held or reader
    if streams:
        print_notes(corpus)
        _check_labels(corpus, corpus_path, needs_labels)
    first = runs[0]
    for line in remarks(corpus, runs):
        note(line)
    if learned:
        note(" ".join(learned.remarks))
    if learned and out:
        learned.last.save(out)
        note(f"Wrote version {learned.last.version} to {out}.")

    if decisions:
        run_files.write_decisions(decisions, first, first.trajectories)
        note(f"Wrote the decisions of {first.name} to {decisions}.")
    if submission:
        run_files.write_submission(submission, first, first.trajectories, first.thresholds)
        note(f"Wrote the submission of {first.name} to {submission}.")
    if corpus.labels:
        _print(evaluate(corpus.labels, runs, deadlines or (), intervals), first, corpus, ranking, as_json)
    if report and held:
        from monitor.evaluation.report.page import write_report

        scorer = f"model {model_file.version}" if model_file else f"{folds}-fold cross-validation"
        title = f"{Path(*corpus_path.parts[-2:])}, {scorer}"
        write_report(report, held, runs, title, deadlines or (), quotes)
        note(
            f"Wrote the report to {report}."
            + (" It quotes users: guard it like the corpus." if quotes else "")
        )


def _check_labels(corpus: "Outline", path: Path, needed: bool) -> None:
    if needed and not corpus.labels:
        raise MonitorError(
            f"{path}: found no labels. Give --truth FILE, or ask only for a model's --decisions."
        )


def _print(results: "Results", run: "Replayed", corpus: "Outline", ranking: bool, as_json: bool) -> None:
    from monitor.cli import tables
    from monitor.evaluation.ranking import rankings

    by_k = rankings(run.trajectories, corpus.labels) if ranking else {}
    if as_json:
        tables.print_json(results.as_json() | ({"ranking": by_k} if ranking else {}))
        return
    tables.print_results(results)
    if ranking:
        print()
        tables.print_rankings({f"ranked at k = {k}": figures for k, figures in by_k.items()})
