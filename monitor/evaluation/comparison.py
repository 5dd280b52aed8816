"""Several models on one corpus, as runs that one table can rank."""

import math
from collections.abc import Mapping, Sequence

from monitor.corpora.corpus import Corpus
from monitor.evaluation import bootstrap
from monitor.evaluation.replay import Replayed, replayed
from monitor.evaluation.results import Results, evaluate
from monitor.evaluation.tracing import trace
from monitor.model_file import ModelFile
from monitor.policies.base import DecisionProtocol, HasStoppingRule
from monitor.progress import Progress, silent

LOWER_IS_BETTER = ("ERDE", "latency")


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
            model_file.policy(policy, protocol).thresholds(by_protocol[protocol].scores),
            [model_file.model] * len(by_writing.users),
            model_file.cautions(policy),
        )
        for protocol in protocols
        for policy in policies
        if policy != "paper" or isinstance(model_file.trained, HasStoppingRule)
    ]


def ranked(
    truth: Mapping[str, bool], runs: Sequence[Replayed], measure: str, deadlines: Sequence[int] = ()
) -> list[Replayed]:
    """Best first. Ties keep their order, and a run whose figure is undefined comes last."""
    sign = 1 if measure.startswith(LOWER_IS_BETTER) else -1
    figures = {row.name: sign * row.figures[measure] for row in evaluate(truth, runs, deadlines).rows}
    return sorted(runs, key=lambda run: math.inf if math.isnan(figures[run.name]) else figures[run.name])


def differences(
    results: Results, baseline: str, deadlines: Sequence[int]
) -> dict[str, dict[str, bootstrap.Difference]]:
    """Each other recipe's runs, less the baseline recipe's run under the same policy."""
    delays = {row.name: row.delays for row in results.rows[:-2]}
    rivals = {name: f"{baseline} {name.rpartition(' ')[2]}" for name in delays}
    return {
        name: bootstrap.paired(results.labels, delays[name], delays[rival], deadlines)
        for name, rival in rivals.items()
        if rival != name and rival in delays
    }
