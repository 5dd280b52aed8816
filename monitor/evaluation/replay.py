"""Replay: score a corpus once, and decide under each policy as the service would."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast, get_args

from monitor.arguments import as_list, require, wrong
from monitor.arrays import Floats
from monitor.corpora.corpus import Corpus, Outline
from monitor.corpora.read import CorpusReader
from monitor.errors import MonitorError
from monitor.evaluation.capacity import steered, undated_note
from monitor.evaluation.chunks import short_history_note
from monitor.evaluation.forecast import Forecasts
from monitor.evaluation.runs import Run
from monitor.evaluation.tracing import trace
from monitor.evaluation.trajectories import Trajectories
from monitor.model_file import ModelFile, load_screen
from monitor.models.base import Model
from monitor.policies.base import DecisionProtocol, Policy
from monitor.policies.capacity import capacity_of
from monitor.policies.names import PolicyName
from monitor.policies.recent import checked
from monitor.progress import Progress, silent

USUAL_POLICIES = ("budget@0.05", "erde@5", "erde@50", "f-latency")


@dataclass(frozen=True, repr=False)
class Replayed(Run):
    """A run of our own, which keeps what led to its decisions. Rename one with `dataclasses.replace`."""

    trajectories: Trajectories
    thresholds: Floats
    models: Sequence[Model]
    """The model that scored each user. They differ under cross-validation."""
    cautions: Sequence[str]

    def __repr__(self) -> str:
        alerted = sum(map(bool, self.delays.values()))
        return f"<Run {self.name}: {alerted:,} of {len(self.delays):,} users alerted>"


def replay(
    model_file: ModelFile,
    corpus: Corpus | CorpusReader,
    policies: str | Policy | Sequence[str | Policy] | None = None,
    protocol: DecisionProtocol = "writing",
    progress: Progress = silent,
    acute: str | None = None,
) -> list[Replayed]:
    """One run for each policy. With none named, the model's default and then the usual ones it has."""
    require(model_file, ModelFile, "model_file", "a ModelFile. monitor.replay also takes a path")
    require(corpus, (Corpus, CorpusReader), "corpus", "a Corpus. monitor.replay also takes a path")
    protocol = as_protocol(protocol)
    given = {
        own if isinstance(own, str) else own.name: own
        for own in as_policies(policies) or _usual(model_file, protocol)
    }
    chosen = {name: model_file.policy(own, protocol) for name, own in given.items()}
    # Only a capacity needs the times, and the forecast for a corpus with no labels.
    labelled = corpus.labels if isinstance(corpus, Corpus) else corpus.has_truth_file
    timed = not labelled or any(map(capacity_of, chosen.values()))
    trajectories = trace(model_file.model, corpus, protocol, progress, load_screen(acute), timed)
    return [
        replayed(
            name,
            trajectories,
            steered(trajectories, policy).thresholds(policy),
            [model_file.model] * len(trajectories.users),
            [*model_file.cautions(given[name]), *undated_note(trajectories, policy)],
        )
        for name, policy in chosen.items()
    ]


def as_policies(policies: object) -> list[str | Policy]:
    """From none, one or several. A mistyped name is refused here, before the long part."""
    wanted = 'names such as "erde@5", or wrap your function in monitor.policies.rules.Rule'
    given = as_list(policies, str | Policy, "policies", wanted)
    for own in given:
        if isinstance(own, str):
            PolicyName.parse(own)
        else:
            checked(own)
    return list({own if isinstance(own, str) else own.name: own for own in given}.values())


def as_protocol(protocol: Any) -> DecisionProtocol:
    if protocol not in get_args(DecisionProtocol):
        raise wrong("protocol", protocol, '"writing" or "chunk"')
    return cast(DecisionProtocol, protocol)


def replayed(
    name: str,
    trajectories: Trajectories,
    thresholds: Floats,
    models: Sequence[Model],
    cautions: Sequence[str],
) -> Replayed:
    users = trajectories.users
    return Replayed(
        name=name,
        protocol=trajectories.protocol,
        delays=dict(zip(users, trajectories.delays(thresholds).tolist(), strict=True)),
        earliest=dict(zip(users, trajectories.earliest().tolist(), strict=True)),
        trajectories=trajectories,
        thresholds=thresholds,
        models=models,
        cautions=cautions,
    )


def forecasts(runs: Sequence[Replayed]) -> Forecasts:
    return Forecasts.of(runs[0].trajectories, {run.name: run.thresholds for run in runs})


def remarks(corpus: Outline, runs: Sequence[Replayed]) -> list[str]:
    """What a reader of these runs' figures should know, one line each."""
    lines = [line for run in runs for line in run.cautions]
    first = runs[0]
    if first.protocol == "chunk":
        lines += short_history_note(first.trajectories.counts.tolist())
    if not corpus.labels.keys() <= first.delays.keys():
        lines.append("Users with a label but no writings are measured as never alerted, as the lab does.")
    if corpus.labels and not first.delays.keys() <= corpus.labels.keys():
        lines.append("Users with no label are decided, but left out of the measures.")
    return list(dict.fromkeys(lines))


def _usual(model_file: ModelFile, protocol: DecisionProtocol) -> list[str]:
    names = [model_file.default_policy]
    for name in USUAL_POLICIES:
        # A model that was not trained on labels has no fitted policies.
        with suppress(MonitorError):
            model_file.policy(name, protocol)
            names.append(name)
    return names
