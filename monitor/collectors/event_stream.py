"""Server-sent events, read on a thread so that the collector can do other things between them."""

import queue
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import takewhile

from monitor.collectors.base import IDLE_SECONDS, InterruptionError, failed_connection
from monitor.service.threads import in_thread

MOST_QUEUED = 5000
LONGEST_LINE = 16 << 20

Event = tuple[str, bytes]
"""Its name and its data."""


class EventStream:
    def __init__(self, name: str, chunks: Generator[bytes, None, None], patience: float) -> None:
        """Waits for the first of `chunks`, which says that the connection stands."""
        self._name = name
        self._events: queue.Queue[Event] = queue.Queue(MOST_QUEUED)
        self._closed = threading.Event()
        try:
            in_thread(lambda: next(chunks), "stream").result(patience)
        except InterruptionError:
            raise
        except Exception as error:
            raise failed_connection(name, error) from None
        self._reading = in_thread(lambda: self._read(chunks), "stream")

    def take(self) -> list[Event]:
        """The events that are there, after a short wait for one. After the last, the stream's end raises."""
        has_ended = self._reading.done()
        events: list[Event] = []
        with suppress(queue.Empty):
            while len(events) < MOST_QUEUED:
                events.append(self._events.get(not (events or has_ended), IDLE_SECONDS))
        if has_ended and not events:
            raise failed_connection(self._name, self._reading.exception() or EOFError())
        return events

    def close(self) -> None:
        """The thread hangs up at the next heartbeat."""
        self._closed.set()

    def _read(self, chunks: Generator[bytes, None, None]) -> None:
        with closing(chunks):
            for event in parse_events(takewhile(lambda _: not self._closed.is_set(), chunks)):
                while not self._closed.is_set():
                    with suppress(queue.Full):
                        self._events.put(event, timeout=IDLE_SECONDS)
                        break


def parse_events(chunks: Iterable[bytes]) -> Iterator[Event]:
    r"""An event that is cut short is dropped. httpx's own lines would also end at U+2028, which posts hold.

    >>> list(parse_events([b":thump\n\nevent: del", b"ete\r\ndata: 7\r\n\r\nevent: delete\ndata: 1"]))
    [('delete', b'7')]
    """
    name, data, rest = b"", list[bytes](), b""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split(b"\n")
        if len(rest) > LONGEST_LINE:
            raise OverflowError
        for line in lines:
            field, colon, value = line.removesuffix(b"\r").partition(b":")
            if field == b"event":
                name = value.strip()
            elif field == b"data":
                data.append(value.removeprefix(b" "))
            elif not (field or colon):
                if data:
                    yield name.decode(errors="replace"), b"\n".join(data)
                name, data = b"", []
