"""Replay with learning: a corpus's labels play the reviewers, and the log of examples is kept in memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor.capacity.steering import Steering, step_now
from monitor.corpora.corpus import Corpus
from monitor.evaluation.replay import Replayed, replayed
from monitor.evaluation.tracing import since_deletion
from monitor.evaluation.trajectories import Trajectories
from monitor.learning.audit import AUDIT_AT, MOST_AUDITED, draw
from monitor.learning.examples import LEARNED_WRITINGS, alerted_again, from_verdict, from_writings
from monitor.learning.reviews import Review, opens_case, review
from monitor.learning.versions import Learning, Survey
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.models.base import Model
from monitor.policies.base import join_scores
from monitor.progress import Progress, silent
from monitor.state import UserState
from monitor.steps import Step

BATCH = 512


@dataclass
class Simulation:
    """What a worker, its reviewers and the trainer do, with dictionaries for a store."""

    base: ModelFile
    policy: str | None
    labels: Mapping[str, bool]
    delay: int
    """How many more writings a user has made when the verdict on them comes."""
    audit_share: float
    acute: str | None = None

    def __post_init__(self) -> None:
        self.learning = Learning(self.base)
        self._use(self.base)
        self._steering = Steering.of(self._engine.policy)
        self.states: dict[str, UserState] = {}
        self.reviews: dict[str, Review] = {}
        self._until: dict[str, int] = {}
        self._due: dict[str, int] = {}
        self._audited: set[str] = set()

    def play(self, writings: Sequence[Writing]) -> Iterator[tuple[Sequence[Writing], Step, ModelFile]]:
        """Each step, and the version that made it. Verdicts that are still owed at the end come then."""
        for start in range(0, len(writings), BATCH):
            batch = writings[start : start + BATCH]
            while batch:
                now, batch = self._up_to_verdicts(batch)
                yield now, (step := self.score(now)), self.serving
                for user, state in step.states.items():
                    while self._due.get(user, state.k + 1) <= state.k:
                        self.review(user)
            if self.learning.is_due:
                self.publish()
        while self._due:
            self.review(next(iter(self._due)))
        self.publish()

    def score(self, writings: Sequence[Writing]) -> Step:
        step = step_now(self._steering, self._engine, self.states, writings)
        self.states |= step.states
        self.learning.extend(from_writings(self.learning.learner, step, writings, self._until))
        for user in alerted_again(step, self._until):
            del self._until[user]
        for user in {writings[position].user for position in step.deletions}:
            self.learning.withdraw(user)
            self._until.pop(user, None)
        gone = step.accounts_deleted(writings)
        for user in gone:
            self.reviews.pop(user, None)
            self._due.pop(user, None)
        for position, alert in step.raised():
            if alert.user in self.labels and position > gone.get(alert.user, -1):
                self._due.setdefault(alert.user, alert.k + self.delay)
        return step

    def review(self, user: str) -> None:
        self._due.pop(user, None)
        before = self.states[user]
        effect, self.states[user], own = review(before, self.reviews.get(user), self.labels[user])
        if opens_case(before, self.states[user]):
            self._due[user] = before.k + self.delay
        if own and effect != "repeated":
            self.reviews.pop(user, None)
            self.reviews[user], self._until[user] = own, before.k + LEARNED_WRITINGS
            self.learning.extend([from_verdict(user, own)])

    def publish(self) -> None:
        self._use(self.learning.version(Survey.of(self.states, self.reviews, self.base.budget(self.policy))))

    def _use(self, version: ModelFile) -> None:
        self.serving, self._engine = version, self.learning.engine(version, self.policy, acute=self.acute)

    def _up_to_verdicts(self, batch: Sequence[Writing]) -> tuple[list[Writing], list[Writing]]:
        """Each user's writings as far as a verdict could fall, and the rest."""
        room: dict[str, int] = {}
        now: list[Writing] = []
        later: list[Writing] = []
        for writing in batch:
            if (user := writing.user) not in room:
                k = self.states[user].k if user in self.states else 0
                if (
                    not k
                    and user in self.labels
                    and len(self._audited) < MOST_AUDITED
                    and draw(user) < self.audit_share
                ):
                    self._audited.add(user)
                    self._due[user] = AUDIT_AT + self.delay
                room[user] = min(self._due.get(user, k + 1 + self.delay) - k, 1 + self.delay)
            (now if room[user] > 0 else later).append(writing)
            room[user] -= 1
        return now, later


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
    acute: str | None = None,
) -> Learned:
    simulation = Simulation(model_file, policy, corpus.labels, verdict_delay, audit_share, acute)
    numbers = {user: number for number, user in enumerate(corpus.histories())}
    models: dict[str, Model] = {}
    versions = set()
    owners, parts, thresholds = [], [], []
    for writings, step, version in simulation.play(corpus.writings):
        owners += [numbers[writings[position].user] for position in step.positions]
        parts.append(step.scores)
        thresholds.append(step.scores._replace(risk=step.thresholds))
        firsts = (own for own in step.alerts.values() if own.episode == 0 and own.reason == "threshold")
        models |= {alert.user: version.model for alert in firsts}
        versions.add(version.version)
        progress("Scoring and learning", len(owners), len(corpus.writings))

    counts = {user: simulation.states.get(user, UserState()).k for user in numbers}
    paths, limits = (
        since_deletion(Trajectories.gathered(list(numbers), np.array(owners, int), join_scores(own)), counts)
        for own in (parts, thresholds)
    )
    scorers = [models.get(user, model_file.model) for user in paths.users]
    name = policy or model_file.default_policy
    run = replayed(name, paths, limits.scores.risk, scorers, model_file.cautions(policy))
    made = len({*versions, simulation.serving.version} - {model_file.version})
    remarks = [
        f"Users reviewed: {len(simulation.reviews):,}. Versions learned: {made}.",
        simulation.learning.remark,
    ]
    return Learned(run, simulation.serving, remarks)
