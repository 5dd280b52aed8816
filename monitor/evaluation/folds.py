"""Cross-validation by user, for a corpus with no test split."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.corpora.corpus import Corpus
from monitor.errors import MonitorError
from monitor.evaluation.replay import Replayed, replay, replayed
from monitor.evaluation.trajectories import Trajectories
from monitor.model_file import ModelFile
from monitor.policies.base import DecisionProtocol, Policy, join_scores
from monitor.policies.names import PolicyName
from monitor.progress import Progress, silent


def cross_validate(
    fit: Callable[[Corpus], ModelFile],
    corpus: Corpus,
    folds: int,
    policies: Sequence[str | Policy] | None = None,
    protocol: DecisionProtocol = "writing",
    seed: int = 0,
    progress: Progress = silent,
    acute: str | None = None,
) -> list[Replayed]:
    """Runs in which each labelled user is decided by a model, and by policies, fitted without that user."""
    if any(PolicyName.parse(own).family == "capacity" for own in policies or () if isinstance(own, str)):
        raise MonitorError("capacity@N counts a whole feed's cases, and a fold has only some. Give --model.")
    held_out = split_users(corpus, folds, seed)
    labelled = set().union(*held_out)
    by_fold: list[list[Replayed]] = []
    for users in held_out:
        progress("Cross-validating", len(by_fold), folds)
        runs = replay(
            fit(corpus.subset(labelled - users)), corpus.subset(users), policies, protocol, acute=acute
        )
        policies = policies or [run.name for run in runs]
        by_fold.append(runs)

    trajectories = _join([runs[0].trajectories for runs in by_fold])
    models = [model for runs in by_fold for model in runs[0].models]
    return [
        replayed(
            parts[0].name,
            trajectories,
            np.concatenate([part.thresholds for part in parts]),
            models,
            max((part.cautions for part in parts), key=len),
        )
        for parts in zip(*by_fold, strict=True)
    ]


def split_users(corpus: Corpus, folds: int, seed: int) -> list[set[str]]:
    """The labelled users who wrote anything, dealt into folds that share each class evenly."""
    users = sorted({writing.user for writing in corpus.writings} & corpus.labels.keys())
    at_risk = sum(corpus.labels[user] for user in users)
    if min(at_risk, len(users) - at_risk) < folds:
        raise MonitorError(
            f"{folds} folds need {folds} users of each class, and the corpus has {at_risk} at risk and "
            f"{len(users) - at_risk} controls. Use fewer folds, or give more labels."
        )
    dealt = deal(np.array([corpus.labels[user] for user in users]), folds, seed)
    return [set(compress(users, dealt == fold)) for fold in range(folds)]


def deal(labels: Bools, folds: int, seed: int) -> Ints:
    """Each user's fold. The folds share each class evenly."""
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    return np.argsort(order) % folds


def _join(parts: Sequence[Trajectories]) -> Trajectories:
    return Trajectories(
        parts[0].protocol,
        [user for part in parts for user in part.users],
        np.cumsum(np.concatenate([[0], *(np.diff(part.bounds) for part in parts)])),
        join_scores([part.scores for part in parts]),
        np.concatenate([part.charged for part in parts]),
        [alert for part in parts for alert in part.acute],
    )
