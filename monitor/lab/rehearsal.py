"""A corpus, released round by round as the lab's server does it, and the decisions that come back."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, FiniteFloat

from monitor.changes import as_counted
from monitor.corpora.corpus import Corpus
from monitor.corpora.entries import counted
from monitor.errors import MonitorError
from monitor.evaluation.ranking import CHECKPOINTS, by_risk, measure_ranking
from monitor.evaluation.runs import Run
from monitor.lab import Task
from monitor.messages import Writing
from monitor.records import Record


class Decision(BaseModel):
    nick: str
    decision: Literal[0, 1]
    score: FiniteFloat


class Rehearsal:
    def __init__(self, corpus: Corpus, runs: int) -> None:
        counting = {user: as_counted(history) for user, history in corpus.histories().items()}
        self.histories = {user: history for user, history in counting.items() if history}
        self._with_repeated_ids = {
            user
            for user, history in self.histories.items()
            if len(ids := [own.id for own in history if own.id]) > len(set(ids))
        }
        self.rounds = max(map(len, self.histories.values()), default=0)
        self.number = 0
        self.delays: list[dict[str, int]] = [{} for _ in range(runs)]
        self.rankings: list[dict[int, dict[str, float]]] = [{} for _ in range(runs)]
        """Each run's ranking measures, by the count of writings after which its scores were taken."""
        self._labels = corpus.labels
        self._posted: set[int] = set()

    @property
    def has_ended(self) -> bool:
        return self.number == self.rounds

    def items(self, task: Task) -> list[Record]:
        item = _as_writing if task == "writings" else _as_discussion
        due = (history[self.number] for history in self.histories.values() if self.number < len(history))
        return [item(writing, self.number) | self._beyond_protocol(writing) for writing in due]

    def _beyond_protocol(self, writing: Writing) -> Record:
        """The lab has no edits, and garbles entities. This tells the client to take a writing as it is."""
        if writing.user in self._with_repeated_ids or ";" in f"{writing.title}{writing.text}":
            return {"verbatim": True, "edit": writing.action == "edit"}
        return {}

    def submit(self, run: int, decisions: list[Decision]) -> None:
        """A run may post again within a round. Its first 1 for a user is final."""
        if self.has_ended:
            raise MonitorError("The task has ended.")
        if not 0 <= run < len(self.delays):
            raise MonitorError(f"The runs are 0 to {len(self.delays) - 1}.")
        users = [own.nick for own in decisions]
        if len(users) != len(self.histories) or set(users) != self.histories.keys():
            raise MonitorError(
                f"Give one decision for each of round 0's {counted(len(self.histories), 'user')}."
            )
        seen = self.number + 1
        for own in decisions:
            if own.decision:
                self.delays[run].setdefault(own.nick, min(seen, len(self.histories[own.nick])))
        # Past the longest history, every user keeps their last score.
        for k in (k for k in CHECKPOINTS if min(k, self.rounds) == seen):
            ranked = by_risk(users, np.array([own.score for own in decisions]))
            self.rankings[run][k] = measure_ranking(ranked, self._labels)
        self._posted.add(run)
        if len(self._posted) == len(self.delays):
            self.number, self._posted = seen, set()

    def runs(self) -> list[Run]:
        earliest = dict.fromkeys(self.histories, 1)
        return [Run(f"run {run}", "writing", delays, earliest) for run, delays in enumerate(self.delays)]


def _as_writing(writing: Writing, number: int) -> Record:
    return {"id": writing.id or number, "nick": writing.user, "content": writing.text} | _shared(
        writing, number
    )


def _as_discussion(writing: Writing, number: int) -> Record:
    """A corpus keeps only the target's own words, so the thread has no one else's."""
    thread = {"submissionId": writing.id or str(number), "author": writing.user, "body": writing.text}
    return thread | {"targetSubject": writing.user, "comments": []} | _shared(writing, number)


def _shared(writing: Writing, number: int) -> Record:
    return {"number": number, "title": writing.title or "", "date": writing.time and writing.time.isoformat()}
