"""What stands between a platform and an output."""

from collections.abc import Generator, Sequence
from typing import NamedTuple, Protocol

from monitor.errors import MonitorError

USER_AGENT = "erisk-monitor"
UNKNOWN_AUTHOR = "[the unknown author of a deletion]"
"""Its records go to every partition, where the service may find the author. So no feed may use this name."""
IDLE_SECONDS = 0.5
"""The longest that a feed waits in silence before it lets the collector look for a stop."""


class Record(NamedTuple):
    user: str | None
    """None if the record is no usable writing. It is kept all the same, for the service to list."""
    value: bytes
    """One line of JSON."""


Batches = Generator[list[Record], None, None]


class Output(Protocol):
    def write(self, records: Sequence[Record]) -> None:
        """Return once they would survive a crash, or raise an `OutageError`."""

    def close(self) -> None: ...


class InterruptionError(MonitorError):
    """The connection to a platform failed, and is worth another try after at least `wait` seconds."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


class RefusalError(InterruptionError):
    """The platform said no. At the start that means a wrong set-up. Later it may pass, and is retried."""


class ServerError(InterruptionError):
    """The platform failed at one request, and asks for no pause."""


def failed_status(place: str, status: int, retry_after: str | None, advice: str) -> InterruptionError:
    """The error for an HTTP answer that is no success."""
    if status < 500 and status not in (408, 429):
        return RefusalError(f"{place}: it answers HTTP {status}. {advice}")
    wait = int(retry_after) if retry_after and retry_after.isdecimal() else 60 * (status == 429)
    return (InterruptionError if wait else ServerError)(f"{place}: it answers HTTP {status}.", wait)


def failed_connection(place: str, error: BaseException) -> InterruptionError:
    """It names only the kind of error, since a library's message can quote a header or a record."""
    return InterruptionError(f"{place}: the connection failed ({type(error).__name__}).")
