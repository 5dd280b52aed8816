"""The service's loop of alerts, verdicts and versions, played in memory with labels for reviewers."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from monitor.learning.cadence import Stock
from monitor.learning.pupil import Pupil
from monitor.learning.reviews import Review, opens_case, review
from monitor.learning.subjects import (
    AUDIT_AT,
    AUDITED_WRITINGS,
    MOST_AUDITED,
    MOST_PER_VERDICT,
    MOST_REFERENCE,
    Subject,
    draw,
    followed,
    subject,
)
from monitor.learning.versions import Lesson, learn
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.state import UserState
from monitor.steps import Step

BATCH = 512
"""Versions change between batches of this many writings, as a worker's do."""


class Played(NamedTuple):
    writings: Sequence[Writing]
    step: Step
    by: ModelFile


@dataclass
class Rehearsal:
    base: ModelFile
    policy: str | None
    labels: Mapping[str, bool]
    delay: int
    """How many more writings a user has made when the verdict on them comes."""
    audit_share: float
    """At 1, everyone gets a verdict."""
    lessons: list[Lesson] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.serving = self.base
        self.reviews: dict[str, Review] = {}
        self._engine, self._pupil = self.base.engine(self.policy), Pupil.of(self.base.trained)
        self._states: dict[str, UserState] = {}
        self._audited: set[str] = set()
        self._until: dict[str, int] = {}
        self._sketches: dict[str, dict[int, bytes]] = {}
        self._due: dict[str, int] = {}
        self._given = 0
        self._learned_from = Stock()

    def play(self, writings: Sequence[Writing], learning: bool = True) -> Iterator[Played]:
        """Each writing is scored before it is learned from. Verdicts still owed at the end come then."""
        for start in range(0, len(writings), BATCH):
            batch = writings[start : start + BATCH]
            self._enrol(batch)
            while batch:
                batch = yield from self._play_until_verdicts(batch)
            if learning and self._stock().has_grown_from(self._learned_from):
                self._learn()
        while self._due:
            for user in list(self._due):
                self._review(user)
        if learning and self.reviews and self._stock() != self._learned_from:
            self._learn()

    def subjects(self) -> list[Subject]:
        newest = {
            user
            for side in (False, True)
            for user in [user for user, own in self.reviews.items() if own.at_risk == side][
                -MOST_PER_VERDICT:
            ]
        }
        sampled = set(sorted(self._states, key=draw)[:MOST_REFERENCE])
        return [
            subject(
                self.reviews.get(user) if user in newest or user in self._audited else None,
                self._sketches.get(user, {}),
                draw(user) if user in self._audited else None,
                self._states[user].evidence if user in sampled else b"",
            )
            for user in newest | sampled | self._audited
        ]

    def _enrol(self, batch: Sequence[Writing]) -> None:
        for user in dict.fromkeys(writing.user for writing in batch):
            if (
                user not in self._states
                and len(self._audited) < MOST_AUDITED
                and draw(user) < self.audit_share
            ):
                self._audited.add(user)
                self._until[user] = AUDITED_WRITINGS
                if user in self.labels:
                    self._due[user] = AUDIT_AT + self.delay

    def _play_until_verdicts(self, batch: Sequence[Writing]) -> Generator[Played, None, Sequence[Writing]]:
        """Plays each user's writings as far as a verdict could fall, and returns the rest."""
        room: dict[str, int] = {}
        now: list[Writing] = []
        later: list[Writing] = []
        for writing in batch:
            user = writing.user
            if user not in room:
                k = self._states[user].k if user in self._states else 0
                room[user] = min(self._due.get(user, k + 1 + self.delay), k + 1 + self.delay) - k
            (now if room[user] > 0 else later).append(writing)
            room[user] -= 1

        step = self._engine.step(self._states, now)
        self._states.update(step.states)
        if self._pupil and (rows := followed(step, self._until)):
            sketches = self._pupil.sketch([now[position] for _, _, position in rows])
            for (user, k, _), sketch in zip(rows, sketches, strict=True):
                self._sketches.setdefault(user, {})[k] = sketch
        for alert in step.alerts.values():
            if alert.user in self.labels:
                self._due.setdefault(alert.user, alert.k + self.delay)
        for user, state in step.states.items():
            while self._due.get(user, state.k + 1) <= state.k:
                self._review(user)
        yield Played(now, step, self.serving)
        return later

    def _review(self, user: str) -> None:
        del self._due[user]
        before = self._states[user]
        effect, self._states[user], own = review(before, self.reviews.get(user), self.labels[user])
        if opens_case(before, self._states[user]):
            self._due[user] = before.k + self.delay
        if own and effect != "repeated":
            self._given += 1
            self.reviews.pop(user, None)
            self.reviews[user] = own
            self._until[user] = max(self._until.get(user, 0), own.fresh_until)
            kept = AUDITED_WRITINGS if user in self._audited else 0
            self._sketches[user] = {k: each for k, each in self._sketches.get(user, {}).items() if k <= kept}

    def _stock(self) -> Stock:
        return Stock(len(self.reviews), sum(map(len, self._sketches.values())), self._given)

    def _learn(self) -> None:
        self._learned_from = self._stock()
        self.lessons.append(lesson := learn(self.base, self.subjects()))
        if lesson.version:
            self.serving, self._engine = lesson.version, lesson.version.engine(self.policy)
