"""`monitor replay`: run a corpus through the engine, and measure the alerts."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.calibrate import print_forecast
from monitor.cli.corpus_options import (
    CorpusPath,
    Fields,
    PlatformName,
    TruthPath,
    load_corpus,
    open_corpus,
    print_notes,
)
from monitor.cli.measure_options import Deadlines, Protocol, Quotes, WithIntervals, note_report, short_name
from monitor.cli.options import (
    Acute,
    AsJson,
    AuditShare,
    BaseRate,
    FalseAlertCost,
    MissCost,
    ModelPath,
    Seed,
    TrustCode,
)
from monitor.cli.outputs import check_outputs
from monitor.cli.recipes import choose_recipe
from monitor.cli.terminal import note, progress_bars
from monitor.errors import MonitorError

if TYPE_CHECKING:
    from monitor.corpora.corpus import Corpus
    from monitor.corpora.read import CorpusReader
    from monitor.evaluation.replay import Replayed
    from monitor.model_file import ModelFile
    from monitor.policies.costs import Costs

commands = typer.Typer()

VERDICT_DELAY = 10


# Typer fills the fields from the command line, as it would a function's parameters.
@commands.command("replay")
@dataclass
class Replay:
    """Score a corpus, and measure the alerts of each policy. With no labels, forecast their number."""

    corpus_path: CorpusPath
    model: ModelPath = None
    trust_code: TrustCode = False
    policies: Annotated[
        list[str] | None,
        typer.Option(
            "--policy",
            metavar="P",
            help="budget@A, capacity@N, erde@O, f-latency, fixed@P or paper, "
            "then any +delay@K or +consecutive@N. "
            "May be repeated. "
            "[default: budget@0.05, erde@5, erde@50 and f-latency; for starter, fixed@0.5]",
        ),
    ] = None
    protocol: Annotated[
        Protocol, typer.Option(help="Decide after each writing, or at the end of each of ten chunks.")
    ] = "writing"
    acute: Acute = None
    truth: TruthPath = None
    fields: Fields = None
    platform: PlatformName = None
    folds: Annotated[
        int | None, typer.Option(metavar="N", min=2, help="Cross-validate by user, in place of --model.")
    ] = None
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME", help="What --folds trains. [default: default]")
    ] = None
    seed: Seed = 0
    learn: Annotated[
        bool, typer.Option("--learn", help="Answer alerts from the labels, and learn from those verdicts.")
    ] = False
    verdict_delay: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help=f"With --learn, the user's writings from alert to verdict. [default: {VERDICT_DELAY}]",
        ),
    ] = None
    audit_share: AuditShare = None
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Save the last version that --learn made.")
    ] = None
    base_rate: BaseRate = None
    false_alert_cost: FalseAlertCost = None
    miss_cost: MissCost = None
    deadlines: Deadlines = None
    intervals: WithIntervals = False
    ranking: Annotated[bool, typer.Option("--ranking", help="Add the ranking measures.")] = False
    decisions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one policy's `user 0|1 k` lines.")
    ] = None
    submission: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="With --protocol chunk, write one policy's official chunk files there."
        ),
    ] = None
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a self-contained HTML page.")] = (
        None
    )
    quotes: Quotes = True
    as_json: AsJson = False

    def __post_init__(self) -> None:
        self._check_options()
        outputs = [self.decisions, self.report, self.out]
        check_outputs(outputs, self.submission, self.corpus_path, inputs=[self.model, self.truth])

        from monitor.evaluation.replay import remarks
        from monitor.model_file import ModelFile, load_screen
        from monitor.policies.costs import Costs
        from monitor.policies.names import PolicyName

        costs = Costs.checked(self.base_rate, self.false_alert_cost, self.miss_cost)
        model_file = ModelFile.load(self.model, costs, trust_code=self.trust_code) if self.model else None
        # A mistyped policy or phrase is refused before the long part.
        for name in self.policies or ():
            PolicyName.parse(name)
        load_screen(self.acute)

        reader = open_corpus(self.corpus_path, self.truth, self.fields, self.platform)
        held = self._read_whole(reader) if self.folds or self.learn or self.report else None
        if held and self.folds:
            runs = self._cross_validate(held, self.folds, costs)
        elif held and model_file and self.learn:
            runs = [self._learn(held, model_file)]
        elif model_file:
            runs = self._replay(held or reader, model_file)
        if not held:
            print_notes(reader)

        for line in remarks(reader, runs):
            note(line)
        self._write_run(runs[0])
        if reader.labels:
            self._print(runs, reader.labels)
        else:
            self._print_forecast(runs)
        if not self.as_json:
            from monitor.cli.tables import print_acute

            print_acute(runs[0].trajectories.acute)
        if self.report and held:
            self._write_report(self.report, held, runs, model_file)

    def _check_options(self) -> None:
        several_policies = len(set(self.policies or ())) > 1
        if (self.model is None) == (self.folds is None):
            raise MonitorError(
                "Give either --model MODEL, or --folds N to cross-validate on the corpus itself."
            )
        if self.recipe and self.model:
            raise MonitorError("A model file has its recipe already. --recipe goes with --folds.")
        if (self.decisions or self.submission) and several_policies:
            raise MonitorError("A decisions file or a submission holds one run. Give one --policy.")
        if self.submission and self.protocol != "chunk":
            raise MonitorError(
                "Submission files are the chunk protocol's. Add --protocol chunk, or use --decisions."
            )
        if self.ranking and self.protocol != "writing":
            raise MonitorError("Rankings are measured after counts of writings. Leave out --protocol chunk.")
        if not self.learn and (self.verdict_delay is not None or self.audit_share is not None or self.out):
            raise MonitorError("--verdict-delay, --audit-share and --out go with --learn. Add it.")
        if self.learn and (self.folds or self.protocol != "writing" or several_policies):
            raise MonitorError(
                "--learn plays one service. Give --model, one --policy at most, and no --protocol."
            )
        if not 0 <= (self.audit_share or 0) <= 1:
            raise MonitorError("--audit-share: give a share of the users from 0 to 1, such as 0.05.")

    def _read_whole(self, reader: "CorpusReader") -> "Corpus":
        corpus = load_corpus(reader)
        if not corpus.labels:
            raise MonitorError(
                f"{self.corpus_path}: found no labels for --folds, --learn or --report. Give --truth FILE."
            )
        return corpus

    def _replay(self, corpus: "Corpus | CorpusReader", model_file: "ModelFile") -> "list[Replayed]":
        from monitor.evaluation.replay import replay

        with progress_bars() as progress:
            return replay(model_file, corpus, self.policies, self.protocol, progress, self.acute)

    def _cross_validate(self, corpus: "Corpus", folds: int, costs: "Costs") -> "list[Replayed]":
        from monitor.evaluation.folds import cross_validate
        from monitor.training.train import train

        def fit(part: "Corpus") -> "ModelFile":
            return train(part, choose_recipe(self.recipe or "default"), self.seed, costs, progress)

        with progress_bars() as progress:
            return cross_validate(
                fit, corpus, folds, self.policies, self.protocol, self.seed, progress, self.acute
            )

    def _learn(self, corpus: "Corpus", model_file: "ModelFile") -> "Replayed":
        from monitor.evaluation.tracing import trace
        from monitor.learning.replay import replay_learning
        from monitor.model_file import load_screen

        delay = VERDICT_DELAY if self.verdict_delay is None else self.verdict_delay
        policy = self.policies[0] if self.policies else None
        with progress_bars() as progress:
            learned = replay_learning(
                model_file, corpus, policy, delay, self.audit_share or 0, progress, self.acute
            )
        note(" ".join(learned.remarks))
        if self.out:
            learned.last.save(self.out)
            note(f"Wrote version {learned.last.version} to {self.out}.")
        if screen := load_screen(self.acute):
            acute = trace(model_file.model, corpus, screen=screen).acute
            return replace(learned.run, trajectories=replace(learned.run.trajectories, acute=acute))
        return learned.run

    def _write_run(self, run: "Replayed") -> None:
        from monitor.evaluation import run_files

        if self.decisions:
            run_files.write_decisions(self.decisions, run, run.trajectories)
            note(f"Wrote the decisions of {run.name} to {self.decisions}.")
        if self.submission:
            run_files.write_submission(self.submission, run, run.trajectories, run.thresholds)
            note(f"Wrote the submission of {run.name} to {self.submission}.")

    def _print(self, runs: "list[Replayed]", labels: dict[str, bool]) -> None:
        from monitor.cli import tables
        from monitor.evaluation.ranking import rankings
        from monitor.evaluation.results import evaluate

        results = evaluate(labels, runs, self.deadlines or (), self.intervals)
        by_k = rankings(runs[0].trajectories, labels) if self.ranking else {}
        if self.as_json:
            tables.print_json(
                results.as_json()
                | tables.acute_as_json(runs[0].trajectories.acute)
                | ({"ranking": by_k} if self.ranking else {})
            )
            return
        tables.print_results(results)
        if self.ranking:
            print()
            tables.print_rankings({f"ranked at k = {k}": figures for k, figures in by_k.items()})

    def _print_forecast(self, runs: "list[Replayed]") -> None:
        from monitor.cli.tables import acute_as_json

        note(f"{self.corpus_path}: found no labels, so alerts are only counted. --truth FILE gives labels.")
        paths, is_aside = runs[0].trajectories, (self.decisions or self.submission) and not self.as_json
        with redirect_stdout(sys.stderr if is_aside else sys.stdout):
            print_forecast(
                paths, {run.name: run.thresholds for run in runs}, self.as_json, acute_as_json(paths.acute)
            )

    def _write_report(
        self, path: Path, corpus: "Corpus", runs: "list[Replayed]", model_file: "ModelFile | None"
    ) -> None:
        from monitor.evaluation.report.page import write_report

        scorer = f"model {model_file.version}" if model_file else f"{self.folds}-fold cross-validation"
        title = f"{short_name(self.corpus_path)}, {scorer}"
        write_report(path, corpus, runs, title, self.deadlines or (), self.quotes)
        note_report(path, self.quotes)
