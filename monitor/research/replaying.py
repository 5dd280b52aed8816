"""A corpus through a model, to measured runs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from monitor.arguments import PathLike, as_whole, wrong
from monitor.corpora.corpus import Corpus
from monitor.errors import MonitorError
from monitor.evaluation import replay as replaying
from monitor.evaluation.folds import cross_validate
from monitor.evaluation.replay import Replayed, as_policies, as_protocol, forecasts, remarks
from monitor.evaluation.results import evaluate, with_usual
from monitor.evaluation.tracing import trace
from monitor.model_file import ModelFile, load_screen
from monitor.policies.base import DecisionProtocol, Policy
from monitor.policies.costs import AS_TRAINED, Costs
from monitor.progress import Progress, silent
from monitor.research.reading import name_of, opened, read, tell_notes
from monitor.research.result import Result
from monitor.research.wording import Note, warn
from monitor.tables import Table

VERDICT_DELAY = 10


def replay(
    model: ModelFile | PathLike | None = None,
    corpus: Any = None,
    policies: str | Policy | Sequence[str | Policy] | None = None,
    protocol: DecisionProtocol = "writing",
    *,
    truth: Any = None,
    fields: Mapping[str, str] | None = None,
    platform: str | None = None,
    deadlines: int | Iterable[int] | None = None,
    intervals: bool = False,
    folds: int | None = None,
    recipe: Any = None,
    seed: int = 0,
    learn: bool = False,
    verdict_delay: int | None = None,
    audit_share: float | None = None,
    acute: PathLike | None = None,
    base_rate: float | None = None,
    false_alert_cost: float | None = None,
    miss_cost: float | None = None,
    trust_code: bool = False,
    hold: bool = False,
    progress: Progress = silent,
    note: Note = warn,
) -> Result:
    """Score a corpus once, and measure the alerts of each policy. With no labels, forecast their number.

    `model` comes from `train`, or is a model file's path or "starter". In its place, `folds` cross-validates
    `recipe` on the corpus, which is anything that `read` takes. `deadlines` adds ERDE@o for each o.
    With `hold` the writings stay in memory, so that a report need not read them again. The other arguments
    are the options of `monitor replay`.
    """
    chosen, protocol, deadlines = as_policies(policies), as_protocol(protocol), with_usual(deadlines)
    if (model is None) == (folds is None):
        raise MonitorError("Give either --model MODEL, or --folds N to cross-validate on the corpus itself.")
    if recipe is not None and model is not None:
        raise MonitorError("A model file has its recipe already. --recipe goes with --folds.")
    if not learn and (verdict_delay is not None or audit_share is not None):
        raise MonitorError("--verdict-delay and --audit-share go with --learn. Add it.")
    if learn and (folds or protocol != "writing" or len(chosen) > 1):
        raise MonitorError(
            "--learn plays one service. Give --model, one --policy at most, and no --protocol."
        )
    if not (isinstance(audit_share or 0, int | float) and 0 <= (audit_share or 0) <= 1):
        raise MonitorError("--audit-share: give a share of the users from 0 to 1, such as 0.05.")
    delay = as_whole(VERDICT_DELAY if verdict_delay is None else verdict_delay, "verdict_delay")
    costs = Costs.checked(base_rate, false_alert_cost, miss_cost)
    model_file = None if model is None else _model_file(model, costs, trust_code)
    # A mistyped phrase is refused before the long part.
    load_screen(acute := os.fspath(acute) if isinstance(acute, os.PathLike) else acute)

    source, learned = opened(corpus, truth, fields, platform), None
    if hold:
        source = read(source, progress=progress, note=note)
    if model_file and not learn:
        runs = replaying.replay(model_file, source, chosen, protocol, progress, acute)
        if not isinstance(source, Corpus):
            tell_notes(source, note)
    else:
        source = read(source, progress=progress, note=note)
        if not source.labels:
            raise MonitorError(
                f"{name_of(corpus)}: found no labels for --folds or --learn. Give --truth FILE."
            )
        if model_file:
            runs, learned = _learn(model_file, source, chosen, delay, audit_share or 0, acute, progress, note)
        else:
            from monitor.research.training import fitter

            fit = fitter("default" if recipe is None else recipe, seed, costs, progress)
            folds = as_whole(folds, "folds", least=2)
            runs = cross_validate(fit, source, folds, chosen, protocol, seed, progress, acute)

    for line in remarks(source, runs):
        note(line)
    results = evaluate(source.labels, runs, deadlines, intervals) if source.labels else None
    table = results.table() if results else _forecast(runs, name_of(corpus), note)
    scorer = f"model {model_file.version}" if model_file else f"{folds}-fold cross-validation"
    title = f"{name_of(corpus)}, {scorer}"
    return Result.of(table, title=title, runs=runs, corpus=source, results=results, learned=learned)


def _model_file(model: object, costs: Costs, trust_code: bool) -> ModelFile:
    if isinstance(model, ModelFile):
        return model if costs == AS_TRAINED else replace(model, overrides=costs.over(model.overrides))
    if not isinstance(model, str | os.PathLike):
        raise wrong("model", model, 'a model from monitor.train, the path of a model file, or "starter"')
    return ModelFile.load(model, costs, trust_code=trust_code)


def _learn(
    model_file: ModelFile,
    corpus: Corpus,
    policies: Sequence[str | Policy],
    delay: int,
    audit_share: float,
    acute: str | None,
    progress: Progress,
    note: Note,
) -> tuple[list[Replayed], ModelFile]:
    from monitor.learning.replay import replay_learning

    if not isinstance(policy := policies[0] if policies else None, str | None):
        raise wrong("With learn, the policy", policy, 'a name, such as "erde@50"')
    run, last, lines = replay_learning(model_file, corpus, policy, delay, audit_share, progress, acute)
    note(" ".join(lines))
    if screen := load_screen(acute):
        alerts = trace(model_file.model, corpus, screen=screen).acute
        run = replace(run, trajectories=replace(run.trajectories, acute=alerts))
    return [run], last


def _forecast(runs: Sequence[Replayed], name: str, note: Note) -> Table:
    note(f"{name}: found no labels, so alerts are only counted. --truth FILE gives labels.")
    expected = forecasts(runs)
    for line in expected.notes():
        note(line)
    return expected.table()
