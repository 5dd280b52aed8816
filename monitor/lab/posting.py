"""Posting each run's decisions once a round.

A post names no round. If it is sent again after the server took it and moved on, it counts as the answer
to a round that we have not seen. So a post that may have arrived is never simply retried: the other runs
post, and only if a GET still shows the same round does it go again.
"""

import logging
import time
from collections.abc import Mapping, Sequence
from typing import Any

from monitor.lab.connection import Connection, RequestError
from monitor.lab.patience import RESUME, Patience
from monitor.lab.runs import EnteredRun
from monitor.lab.store import LabStore

log = logging.getLogger(__name__)

# With one run, a late post and its repeat would close two rounds, so the first gets time to arrive.
LONE_RUN_SECONDS = 10
WAITS_BEFORE_REPOSTING = 3
_CHECK_RUNS = "Give one --run for each run that the server expects, and --anyway if that changes them."


class Poster:
    def __init__(
        self, connection: Connection, store: LabStore, runs: Sequence[EnteredRun], patience: float
    ) -> None:
        self._connection, self._store, self._runs, self._seconds = connection, store, runs, patience
        self._noted = [store.alerted(number) for number in range(len(runs))]
        for run, alerted in zip(runs, self._noted, strict=True):
            run.alerted |= alerted
        self._strays: dict[int, float] = {}
        """For each run that repeated an unanswered post, until when the first might still arrive."""
        self._patience = [Patience(patience) for _ in runs]
        self._refused: set[int] = set()
        self.open_round()

    def open_round(self) -> None:
        # A run that the server refuses in round after round is one that it does not expect.
        self._patience = [
            own if run in self._refused else Patience(self._seconds) for run, own in enumerate(self._patience)
        ]
        self._stalled = Patience(self._seconds)
        self._has_waited = False

    def post_due(self, number: int, nicks: Mapping[str, Any]) -> None:
        """Call this only straight after a GET that showed round `number`."""
        posts, now = self._store.posts(), time.monotonic()
        self._strays = {run: until for run, until in self._strays.items() if until > now}
        # A stray post can close a round early, unless its run has posted by then.
        order = sorted(range(len(self._runs)), key=lambda run: -self._strays.get(run, 0))
        if untried := [run for run in order if run not in posts]:
            for run in untried:
                if not self._post(run, number, nicks) or self._strays:
                    return
        elif doubtful := [run for run in order if posts[run] != "taken"]:
            run = min(doubtful, key=lambda run: self._patience[run].tries)
            if posts[run] == "unanswered":
                if len(self._runs) == 1 and not self._has_waited:
                    self._has_waited = True
                    time.sleep(LONE_RUN_SECONDS)
                    return
                self._strays[run] = now + self._connection.timeout
            self._post(run, number, nicks)
        else:
            fault = f"Round {number}: the server took every run's post, and has not moved on"
            self._stalled.wait(fault, _CHECK_RUNS, brief=number == 0)
            if self._stalled.tries % WAITS_BEFORE_REPOSTING == 0:
                # It may have lost them, as in a restart.
                for run in order:
                    self._store.note_post(run, "unanswered")

    def _post(self, run: int, number: int, nicks: Mapping[str, Any]) -> bool:
        entered, may_have_arrived = self._runs[run], self._store.posts().get(run) == "unanswered"
        self._refused.discard(run)
        # This is what stands if the process is killed while it waits for the reply.
        self._store.note_post(run, "unanswered", entered.alerted - self._noted[run])
        self._noted[run] |= entered.alerted
        try:
            self._connection.submit(run, entered.decisions(nicks))
        except RequestError as error:
            fault, advice = f"Round {number}, run {run}: {error}", _CHECK_RUNS if error.refused else RESUME
            if error.refused and may_have_arrived:
                log.warning("%s. The server may have the first post, and take no second.", fault)
                self._store.note_post(run, "taken")
                return False
            if error.refused:
                self._refused.add(run)
            if not (error.unanswered or may_have_arrived):
                self._store.note_post(run, "failed")
            self._patience[run].wait(fault, advice, brief=error.refused, at_least=error.retry_after)
            return False
        self._store.note_post(run, "taken")
        return True
