"""When each thread last made progress. The store's calls note it, and the probes read it."""

import threading
import time
from dataclasses import dataclass, field


@dataclass(eq=False)
class Pulse:
    at: float = field(default_factory=time.monotonic)
    awaits_store: bool = False
    """Whether the thread is in a call to the database, which has a deadline of its own."""


class _Own(threading.local):
    def __init__(self) -> None:
        self.pulse = Pulse()


_own = _Own()


def own_pulse() -> Pulse:
    return _own.pulse


def beat() -> None:
    _own.pulse.at = time.monotonic()
