"""`monitor replay`: run a corpus through the engine, and measure the alerts."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import TYPE_CHECKING

import typer

from monitor.cli import replay_options as own
from monitor.cli.corpus_options import CorpusPath, Fields, PlatformName, TruthPath, open_corpus
from monitor.cli.measure_options import (
    Deadlines,
    FigureFormat,
    Figures,
    Format,
    Quotes,
    WithIntervals,
    check_format,
    note_figures,
    note_report,
)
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
from monitor.cli.terminal import note, progress_bars
from monitor.errors import MonitorError

if TYPE_CHECKING:
    from monitor.research.result import Result

commands = typer.Typer()

# The options that `monitor.replay` takes under the same names.
_PASSED_ON = (
    *("model", "trust_code", "policies", "protocol", "acute", "folds", "recipe", "seed", "learn"),
    *("verdict_delay", "audit_share", "base_rate", "false_alert_cost", "miss_cost", "deadlines", "intervals"),
)


# Typer fills the fields from the command line, as it would a function's parameters.
@commands.command("replay")
@dataclass
class Replay:
    """Score a corpus, and measure the alerts of each policy. With no labels, forecast their number.

    --json prints `protocol`, `users`, `at_risk`, `runs` with each row's measures, and `acute` if there were
    such alerts. In a file of decisions, a character of an id that is unprintable or would be misread is
    written as its code point, which `monitor score` reads back.

    A row of --by-k is what a replay of each user's first k writings gives. That does not hold for chunks,
    capacity@N, --learn or --folds, where a shorter corpus would itself change the decisions.

    Writings are scored as they are read. The corpus is held in memory only for --report, --learn and --folds,
    when it comes from a pipe or has no truth file, and when some user's writings must be put in time order.
    """

    corpus_path: CorpusPath
    model: ModelPath = None
    trust_code: TrustCode = False
    policies: own.Policies = None
    protocol: own.ChosenProtocol = "writing"
    acute: Acute = None
    truth: TruthPath = None
    fields: Fields = None
    platform: PlatformName = None
    folds: own.Folds = None
    recipe: own.Recipe = None
    seed: Seed = 0
    learn: own.Learn = False
    verdict_delay: own.VerdictDelay = None
    audit_share: AuditShare = None
    out: own.LearnedModel = None
    base_rate: BaseRate = None
    false_alert_cost: FalseAlertCost = None
    miss_cost: MissCost = None
    deadlines: Deadlines = None
    intervals: WithIntervals = False
    ranking: own.Ranking = False
    decisions: own.Decisions = None
    submission: own.Submission = None
    by_k: own.ByK = None
    trajectories: own.Trajectories = None
    report: own.Report = None
    quotes: Quotes = True
    figures: Figures = None
    figure_format: FigureFormat = "png"
    form: Format = "text"
    as_json: AsJson = False

    def __post_init__(self) -> None:
        self._check_options()
        outputs = [self.decisions, self.by_k, self.trajectories, self.report, self.out]
        check_outputs(outputs, self.submission, self.corpus_path, inputs=[self.model, self.truth])
        check_outputs([], self.figures, self.corpus_path, inputs=outputs)

        from monitor.research.replaying import replay

        reader = open_corpus(self.corpus_path, self.truth, self.fields, self.platform)
        self._require_labels(reader.may_have_labels)
        options = {name: getattr(self, name) for name in _PASSED_ON}
        with progress_bars() as progress:
            result = replay(corpus=reader, hold=bool(self.report), progress=progress, note=note, **options)
        self._require_labels(lambda: bool(result.results))
        self._write_files(result)
        self._print(result)
        if self.report:
            result.write_report(self.report, quotes=self.quotes)
            note_report(self.report, self.quotes)
        if self.figures:
            note_figures(result.save_figures(self.figures, self.figure_format))

    def _check_options(self) -> None:
        check_format(self.form, self.as_json)
        if (self.decisions or self.submission) and len(set(self.policies or ())) > 1:
            raise MonitorError("A decisions file or a submission holds one run. Give one --policy.")
        if self.submission and self.protocol != "chunk":
            raise MonitorError(
                "Submission files are the chunk protocol's. Add --protocol chunk, or use --decisions."
            )
        if self.ranking and self.protocol != "writing":
            raise MonitorError("Rankings are measured after counts of writings. Leave out --protocol chunk.")
        if self.out and not self.learn:
            raise MonitorError("--out saves what was learned, so it must go with --learn. Add it.")

    def _require_labels(self, are_found: Callable[[], bool]) -> None:
        if (self.report or self.figures or self.by_k) and not are_found():
            raise MonitorError(
                f"{self.corpus_path}: found no labels for --by-k, --figures or --report. Give --truth FILE."
            )

    def _write_files(self, result: "Result") -> None:
        from monitor.evaluation import run_files

        run = result.runs[0]
        if self.out and result.learned:
            result.learned.save(self.out)
            note(f"Wrote version {result.learned.version} to {self.out}.")
        if self.decisions:
            run_files.write_decisions(self.decisions, run, run.trajectories, run.thresholds)
            note(f"Wrote the decisions of {run.name} to {self.decisions}.")
        if self.submission:
            run_files.write_submission(self.submission, run, run.trajectories, run.thresholds)
            note(f"Wrote the submission of {run.name} to {self.submission}.")
        if self.by_k:
            result.by_k().to_csv(self.by_k)
            note(f"Wrote the measures by k to {self.by_k}.")
        if self.trajectories:
            result.trajectories().to_csv(self.trajectories)
            note(f"Wrote the trajectories to {self.trajectories}. It names users: guard it like the corpus.")

    def _print(self, result: "Result") -> None:
        from monitor.cli.tables import print_json, print_tables
        from monitor.evaluation.ranking import rankings
        from monitor.evaluation.replay import forecasts

        acute, ranks = result.acute(), self.ranking and result.results
        if self.as_json:
            document = (result.results or forecasts(result.runs)).as_json()
            if acute:
                document["acute"] = acute.rows()
            if ranks:
                document["ranking"] = rankings(result.runs[0].trajectories, result.corpus.labels)
            print_json(document)
            return
        is_aside = not result.results and (self.decisions or self.submission) and self.form == "text"
        with redirect_stdout(sys.stderr if is_aside else sys.stdout):
            print_tables([result, result.ranking()] if ranks else [result], self.form)
        if acute:
            # They name users, and have no place in a table that is meant for a paper.
            print(f"\n{acute.to_text()}", end="", file=sys.stdout if self.form == "text" else sys.stderr)
