"""Replay with learning: the corpus's labels answer alerts and audits, and the model moves as it goes."""

from typing import NamedTuple

import numpy as np

from monitor.corpora.corpus import Corpus
from monitor.evaluation.replay import Replayed, replayed
from monitor.evaluation.trajectories import Trajectories
from monitor.learning.rehearsal import Rehearsal
from monitor.model_file import ModelFile
from monitor.policies.base import join_scores
from monitor.progress import Progress, silent


class Learned(NamedTuple):
    run: Replayed
    """Each writing as the version of its moment decided it."""
    last: ModelFile
    remarks: list[str]


def replay_learning(
    model_file: ModelFile,
    corpus: Corpus,
    policy: str | None,
    verdict_delay: int,
    audit_share: float,
    progress: Progress = silent,
) -> Learned:
    rehearsal = Rehearsal(model_file, policy, corpus.labels, verdict_delay, audit_share)
    numbers = {user: number for number, user in enumerate(corpus.histories())}
    models = [model_file.model] * len(numbers)
    owners, parts, thresholds = [], [], []
    done = 0
    for writings, step, version in rehearsal.play(corpus.writings):
        owners += [numbers[writings[position].user] for position in step.positions]
        parts.append(step.scores)
        thresholds.append(step.thresholds)
        for alert in step.alerts.values():
            if alert.episode == 0 and alert.reason == "threshold":
                models[numbers[alert.user]] = version.model
        done += len(writings)
        progress("Scoring and learning", done, len(corpus.writings))

    paths = Trajectories.gathered(list(numbers), np.array(owners), join_scores(parts))
    order = np.argsort(owners, kind="stable")
    name = policy or model_file.default_policy
    run = replayed(name, paths, np.concatenate(thresholds)[order], models, model_file.cautions(policy))

    versions = sum(lesson.version is not None for lesson in rehearsal.lessons)
    remarks = [f"Users reviewed: {len(rehearsal.reviews):,}. Versions learned: {versions}."]
    return Learned(run, rehearsal.serving, remarks + [lesson.remark for lesson in rehearsal.lessons[-1:]])
