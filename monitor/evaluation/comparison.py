"""Several recipes, trained on one corpus and ranked on another."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from monitor.arguments import as_list
from monitor.corpora.corpus import Corpus
from monitor.corpora.entries import counted
from monitor.errors import MonitorError
from monitor.evaluation.measures import measure
from monitor.evaluation.paired_tests import PairedTests, paired_tests
from monitor.evaluation.replay import Replayed, as_protocol, remarks, replayed
from monitor.evaluation.results import Results, evaluate, with_usual
from monitor.evaluation.runs import AnyRun
from monitor.evaluation.tracing import trace
from monitor.model_file import ModelFile
from monitor.policies.base import DecisionProtocol
from monitor.policies.names import DEFAULT_POLICY, PolicyName
from monitor.progress import Progress, silent

DEFAULT_POLICIES = (DEFAULT_POLICY, "paper")


@dataclass
class Plan:
    """What to run and how to rank it. A mistyped name is refused here, before any training.

    >>> Plan(rank_by="f-latency").rank_by
    'F_latency'
    """

    policies: Sequence[str] = DEFAULT_POLICIES
    protocols: Sequence[DecisionProtocol] = ("writing",)
    rank_by: str = "ERDE@50"
    baseline: str | None = None
    """The recipe from which the others' paired differences are taken."""
    deadlines: Sequence[int] = ()
    intervals: bool = False

    def __post_init__(self) -> None:
        names = as_list(self.policies, str, "policies", 'names, such as "erde@5"') or DEFAULT_POLICIES
        self.policies = list(dict.fromkeys(str(PolicyName.parse(name)) for name in names))
        self.protocols = list(dict.fromkeys(map(as_protocol, self.protocols)))
        self.deadlines = with_usual(self.deadlines)
        columns = measure(np.array([True, False]), np.array([1, 0]), self.deadlines)
        by_key = {name.lower(): name for name in columns}
        if (key := str(self.rank_by).lower().replace("-", "_")) not in by_key:
            raise MonitorError(
                f'--rank-by "{self.rank_by}" is not a column. Use one of: {", ".join(columns)}.'
            )
        self.rank_by = by_key[key]


class Ranked(NamedTuple):
    """One protocol's runs, best first."""

    runs: list[Replayed]
    results: Results
    tests: PairedTests | None
    """Each other recipe's runs, less the baseline's run under the same policy."""

    def as_json(self) -> dict[str, Any]:
        gaps = {
            run: {name: gap._asdict() for name, gap in own.items()}
            for (run, _), own in (self.tests.gaps.items() if self.tests else ())
        }
        return self.results.as_json() | ({"differences": gaps} if gaps else {})


class Comparison(NamedTuple):
    plan: Plan
    tables: dict[DecisionProtocol, Ranked]
    remarks: list[str]
    cpu_seconds: dict[str, dict[str, float]]

    def as_json(self) -> dict[str, Any]:
        tables = {protocol: table.as_json() for protocol, table in self.tables.items()}
        return {"ranked_by": self.plan.rank_by, "protocols": tables, "cpu_seconds": self.cpu_seconds}


def compare(
    fits: Mapping[str, Callable[[Corpus], ModelFile]],
    train: Corpus,
    test: Corpus,
    plan: Plan,
    progress: Progress = silent,
    note: Callable[[str], None] = print,
) -> Comparison:
    """Fit each named recipe once, and replay it. One that cannot learn is left out, with a `note`."""
    if shared := _shared_users(train, test):
        note(
            f"TEST shares {counted(len(shared), 'user')} with TRAIN, so these figures are too good. "
            "For one corpus, use `monitor replay --folds 5 --recipe NAME`."
        )
    runs, seconds = [], {}
    for name, fit in fits.items():
        start = time.process_time()
        try:
            model_file = fit(train)
            trained = time.process_time()
            own = recipe_runs(model_file, test, plan.policies, plan.protocols, progress)
        except MonitorError as error:
            note(f"{name} is left out. {error}")
            continue
        runs += own
        seconds[name] = {"train": trained - start, "replay": time.process_time() - trained}
        note(
            f"{name}: trained and replayed in {time.process_time() - start:.1f} s of CPU."
            if own
            else f"{name} is left out. It is from no paper, so add another --policy."
        )
    if not runs:
        raise MonitorError("Every recipe was left out, for the reasons above.")
    tables = {
        protocol: ranked(test.labels, [run for run in runs if run.protocol == protocol], plan)
        for protocol in plan.protocols
    }
    lines = [
        _with_recipes(line, table.runs) for table in tables.values() for line in remarks(test, table.runs)
    ]
    return Comparison(plan, tables, list(dict.fromkeys(lines)), seconds)


def recipe_runs(
    model_file: ModelFile,
    corpus: Corpus,
    policies: Sequence[str],
    protocols: Sequence[DecisionProtocol],
    progress: Progress = silent,
) -> list[Replayed]:
    """Scores once for all protocols. Runs are named `recipe policy`. One from no paper skips `paper`."""
    by_writing = trace(model_file.model, corpus, "writing", progress)
    by_protocol = {protocol: by_writing.under(protocol, corpus) for protocol in protocols}
    return [
        replayed(
            f"{model_file.recipe} {policy}",
            by_protocol[protocol],
            by_protocol[protocol].thresholds(model_file.policy(policy, protocol)),
            [model_file.model] * len(by_writing.users),
            model_file.cautions(policy),
        )
        for protocol in protocols
        for policy in policies
        if policy != "paper" or model_file.trained.paper_policy("writing")
    ]


def _shared_users(train: Corpus, test: Corpus) -> set[str]:
    """Two corpora may number their users alike, so a shared id counts only with a shared text."""
    taught = {(one.user, one.text) for one in train.writings if one.user in train.labels and one.text.strip()}
    return {one.user for one in test.writings if (one.user, one.text) in taught}


def best_first(truth: Mapping[str, bool], runs: Sequence[AnyRun], plan: Plan) -> list[AnyRun]:
    """Ties keep their order."""
    badness = {row.name: row.badness(plan.rank_by) for row in evaluate(truth, runs, plan.deadlines).rows}
    return sorted(runs, key=lambda run: badness[run.name])


def ranked(truth: Mapping[str, bool], runs: Sequence[Replayed], plan: Plan) -> Ranked:
    runs = best_first(truth, runs, plan)
    results = evaluate(truth, runs, plan.deadlines, plan.intervals)
    rivals = {run.name: f"{plan.baseline} {run.name.rpartition(' ')[2]}" for run in runs if plan.baseline}
    pairs = [(name, rival) for name, rival in rivals.items() if rival != name and rival in rivals]
    return Ranked(runs, results, paired_tests(results, plan.rank_by, pairs) if pairs else None)


def _with_recipes(line: str, runs: Sequence[Replayed]) -> str:
    """A caution, with the recipes that it is about unless it is about all."""
    recipes = {run.name.rpartition(" ")[0] for run in runs}
    concerned = {run.name.rpartition(" ")[0] for run in runs if line in run.cautions}
    return f"{', '.join(sorted(concerned))}: {line}" if set() < concerned < recipes else line
