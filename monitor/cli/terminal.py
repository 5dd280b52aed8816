"""Printing for people: results go to standard output, notes and progress to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.progress import Progress, silent


def printable(text: str) -> str:
    r"""Users' text with its control characters spelled out, so that it cannot drive the terminal.

    >>> print(printable("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """One bar for each task that reports, shown only on a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    from rich.console import Console
    from rich.progress import Progress as Bars
    from rich.progress import TaskID

    tasks: dict[str, TaskID] = {}
    with Bars(console=Console(stderr=True), transient=True) as bars:

        def report(task: str, done: int, total: int | None) -> None:
            if task not in tasks:
                tasks[task] = bars.add_task(task, total=total)
            bars.update(tasks[task], completed=done, total=total)

        yield report
