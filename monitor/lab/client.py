"""Takes runs through the lab's task, from wherever the store left off."""

import logging
from collections.abc import Sequence

from monitor.corpora.entries import counted
from monitor.errors import MonitorError
from monitor.evaluation.tracing import MOST_HELD_WRITINGS
from monitor.lab import Task
from monitor.lab.connection import Connection
from monitor.lab.fetching import CHECK_ADDRESS, NO_ROUND, Fetcher, Round
from monitor.lab.posting import Poster
from monitor.lab.replies import Roster, contents, read_items
from monitor.lab.runs import EnteredRun
from monitor.lab.store import LabStore
from monitor.messages import Writing
from monitor.steps import Scored

log = logging.getLogger(__name__)


class Client:
    """`patience` is how many seconds it waits out one outage. For `anyway`, see `monitor lab --help`."""

    def __init__(
        self,
        connection: Connection,
        store: LabStore,
        runs: Sequence[EnteredRun],
        task: Task | None,
        patience: float,
        anyway: bool,
    ) -> None:
        self._connection, self._store, self._runs = connection, store, runs
        self._patience, self._anyway = patience, anyway
        is_open = store.fact("ended") is False
        self._fetcher = Fetcher(connection, store.fact("task") or task, patience, is_open)
        self._roster = Roster()
        self._last = NO_ROUND

    def run(self) -> None:
        self._check_runs()
        self._catch_up()
        poster = Poster(self._connection, self._store, self._runs, self._patience)
        if (present := self._fetcher.fetch(self._last)).items:
            self._check_place(present)
            self._store.note(task=self._fetcher.task, runs=[run.name for run in self._runs], ended=False)
        while present.items:
            if present.number > self._last.number:
                self._take(present)
                poster.open_round()
            poster.post_due(present.number, self._roster.nicks)
            present = self._fetcher.fetch(self._last)
        if not self._last.items:
            raise MonitorError(f"The server has no round for this token: its task is over. {CHECK_ADDRESS}")
        self._store.note(ended=True)
        log.info(
            "The task has ended after round %d. Its writings are in %s.", self._last.number, self._store.path
        )
        for number, run in enumerate(self._runs):
            alerted = len(run.alerted & self._roster.nicks.keys())
            log.info(
                "Run %d, %s, alerted %d of %d users.", number, run.name, alerted, len(self._roster.nicks)
            )

    def _check_runs(self) -> None:
        before, now = self._store.fact("runs") or [], [run.name for run in self._runs]
        if self._anyway or before in ([], now):
            return
        changes = [
            f"run {number} was {old}, and is now {new}"
            for number, (old, new) in enumerate(zip(before, now, strict=False))
            if old != new
        ]
        change = (
            changes[0] if changes else f"it was started with {counted(len(before), 'run')}, not {len(now)}"
        )
        raise MonitorError(
            f"{self._store.path}: {change}. Give the same runs in the same order, or another --store for "
            "another task. --anyway goes on with these, and the alerts already sent stand."
        )

    def _check_place(self, present: Round) -> None:
        """That the store belongs to this task, and is no rehearsal's, for example."""
        last, path = self._last, self._store.path
        if present.number == last.number:
            is_foreign = contents(present.items).isdisjoint(contents(last.items))
        else:
            is_foreign = present.number < last.number or bool(
                last.items and not self._roster.knows_any(present.items)
            )
        if is_foreign:
            raise MonitorError(
                f"{self._store.state_path}: it holds another task, up to round {last.number}, and the server "
                f"is at round {present.number}. Give this task a --store of its own."
            )
        if present.number > last.number + 1 and not self._anyway:
            raise MonitorError(
                f"{path}: the server is at round {present.number}, and this store lacks the rounds from "
                f"{last.number + 1} on. Give the --store that has them, or go on without them with --anyway."
            )

    def _catch_up(self) -> None:
        """Scores the stored rounds again. Batching changes no decision, so many go at once."""
        held: list[Writing] = []
        for number, reply in self._store.rounds():
            self._last = Round(number, read_items(reply) or [], reply)
            held += self._roster.writings(self._last.items)
            if len(held) >= MOST_HELD_WRITINGS:
                self._observe(held)
                held = []
        if self._last.items:
            self._observe(held)
            log.info("Going on from round %d.", self._last.number)

    def _take(self, present: Round) -> None:
        if present.number > self._last.number + 1:
            log.warning("Rounds %d to %d never reached us.", self._last.number + 1, present.number - 1)
        self._store.add_round(present.number, present.reply)
        self._last = present
        writings = self._roster.writings(present.items)
        self._observe(writings)
        log.info("Round %d: %s.", present.number, counted(len(writings), "writing"))
        for oddity, count in self._roster.oddities.items():
            log.warning("Round %d: %s with %s.", present.number, counted(count, "item"), oddity)

    def _observe(self, writings: list[Writing]) -> None:
        self._store.extend_corpus(writings)
        by_model: dict[str, Scored] = {}
        for run in self._runs:
            run.observe(writings, by_model)
