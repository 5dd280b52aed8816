"""Asking the lab's server for its present round, until it tells."""

from typing import NamedTuple, get_args

from monitor.errors import MonitorError
from monitor.lab import TOKEN_VARIABLE, Task
from monitor.lab.connection import Connection, RequestError
from monitor.lab.patience import RESUME, Patience
from monitor.lab.replies import contents, read_items, round_number
from monitor.records import Record

CHECK_ADDRESS = f"Check URL and {TOKEN_VARIABLE}."


class Round(NamedTuple):
    number: int
    items: list[Record]
    """Empty once the task has ended."""
    reply: bytes


NO_ROUND = Round(-1, [], b"[]")


class Fetcher:
    """With no `task`, it takes the first for which the server has a round."""

    def __init__(self, connection: Connection, task: Task | None, patience: float, is_open: bool) -> None:
        self.task = task
        self._connection, self._patience = connection, patience
        self._is_open = is_open
        """Until a task is open, a fault is likely a typing mistake, of which someone is waiting to hear."""
        self._has_fetched = False

    def fetch(self, last: Round) -> Round:
        patience = Patience(self._patience)
        while True:
            try:
                found = self._get(self.task, last) if self.task else self._find_task()
            except RequestError as error:
                fault = f"Asking for a round: {error}"
                if error.refused and not self._is_open:
                    raise MonitorError(f"{fault}. {CHECK_ADDRESS}") from None
                brief = error.refused or (error.unreached and not self._is_open)
                patience.wait(
                    fault, CHECK_ADDRESS if brief else RESUME, brief=brief, at_least=error.retry_after
                )
            else:
                self._is_open = self._has_fetched = True
                return found

    def _find_task(self) -> Round:
        """Nothing says how a server answers for a task that it lacks, so any fault leads to the next."""
        faults = []
        for task in get_args(Task):
            try:
                if (found := self._get(task, NO_ROUND)).items:
                    self.task = task
                    return found
            except RequestError as error:
                faults.append(error)
        if passing := [fault for fault in faults if not fault.refused]:
            raise passing[0]
        if len(faults) == len(get_args(Task)):
            raise faults[0]
        return NO_ROUND

    def _get(self, task: Task, last: Round) -> Round:
        if (reply := self._connection.get(task)) == last.reply:
            return last
        if (items := read_items(reply)) is None:
            raise RequestError("the reply is no list of writings", unreached=True)
        if (number := round_number(items, expected=last.number + 1)) is None:
            number = last.number + (contents(items) != contents(last.items))
        if items and number < last.number and self._has_fetched:
            raise RequestError(f"the server has gone back from round {last.number} to {number}")
        return Round(number, items, reply)
