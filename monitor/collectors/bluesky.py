"""Bluesky's posts, edits and deletions, from version 2 of Jetstream."""

import logging
import time
from collections.abc import Collection, Generator
from contextlib import suppress
from datetime import datetime
from typing import Any

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Subprotocol

from monitor.collectors.base import (
    IDLE_SECONDS,
    USER_AGENT,
    Batches,
    InterruptionError,
    Record,
    failed_connection,
    failed_status,
)
from monitor.collectors.bluesky_filter import PostFilter
from monitor.collectors.collector import Collector
from monitor.collectors.credentials import read_address
from monitor.platforms.bluesky import POSTS
from monitor.records import RecordParser, decode

log = logging.getLogger(__name__)

PATH = "/xrpc/network.bsky.jetstream.subscribeEvents"
BATCH_SECONDS, MOST_FRAMES, LARGEST_FRAME = 0.1, 2000, 16 << 20
PING_SECONDS = 20
# A server can answer pings and send nothing. All of Bluesky is never silent, but a few accounts often are.
SILENCE_SECONDS, SILENCE_OF_ACCOUNTS_SECONDS = 60, 3600
# How far a cursor by time is set back, since servers see an event at different moments.
OVERLAP_SECONDS = 60
# More would make the address too long for a proxy, and are picked out here instead.
MOST_ACCOUNTS_ASKED = 100

Cursor = dict[str, Any]
"""The last event's `server`, `seq` and `time`, and when the collector was last connected."""


class Jetstream:
    """A feed. With `accounts` or `languages`, it has only those accounts' posts, or only posts in those."""

    def __init__(self, address: str, accounts: Collection[str] = (), languages: Collection[str] = ()) -> None:
        url = read_address(address, "--server", ("wss", "ws"))
        self._url = url.copy_with(path=url.path.rstrip("/") or PATH)
        self._name = self._url.netloc.decode()
        self._filter, self._accounts = PostFilter(accounts, languages), set(accounts)
        self._parser = RecordParser(platform="bluesky")

    def batches(self, collector: Collector) -> Batches:
        cursor = collector.state.cursor("bluesky") or {"time": time.time(), "connected_at": time.time()}
        # Committed at once, so that nothing is missed if the very first connection fails.
        _commit(collector, cursor)
        try:
            with self._connect(cursor) as connection:
                yield from self._listen(collector, connection, cursor)
        except InvalidStatus as error:
            answer = error.response
            if b"CursorTooOld" in answer.body and cursor.pop("server", None):
                # Asked by time, the server starts from the oldest event that it has.
                _commit(collector, cursor)
                return
            advice = "Check that --server is a Jetstream of version 2."
            retry_after = next(iter(answer.headers.get_all("Retry-After")), None)
            raise failed_status(self._name, answer.status_code, retry_after, advice) from None
        except (OSError, WebSocketException) as error:
            raise failed_connection(self._name, error) from None

    def _connect(self, cursor: Cursor) -> ClientConnection:
        # A sequence number means something only to the server that gave it.
        is_same_server = cursor.get("server") == self._name
        start = cursor["seq"] if is_same_server else round((cursor["time"] - OVERLAP_SECONDS) * 1e6)
        asked = sorted(self._accounts) if len(self._accounts) <= MOST_ACCOUNTS_ASKED else []
        wanted = {"collections": POSTS, "kinds": ["commit", "account"], "dids": asked, "cursor": start}
        return connect(
            str(self._url.copy_merge_params(wanted)),
            subprotocols=[Subprotocol("xrpc.v1.json")],
            user_agent_header=USER_AGENT,
            ping_interval=PING_SECONDS,
            ping_timeout=PING_SECONDS,
            close_timeout=1,
            max_size=LARGEST_FRAME,
            max_queue=MOST_FRAMES,
        )

    def _listen(self, collector: Collector, connection: ClientConnection, cursor: Cursor) -> Batches:
        patience = SILENCE_OF_ACCOUNTS_SECONDS if self._accounts else SILENCE_SECONDS
        away = time.time() - cursor["connected_at"]
        while frames := (yield from _gather(connection, patience)):
            records: list[Record] = []
            for frame in frames:
                try:
                    message = decode(frame)
                    event = message.get("payload") or {}
                    if "seq" in event and self._move(cursor, event):
                        found = self._parser.read(message) if self._filter.passes(event) else []
                        records += collector.keep(frame, found)
                    # The cursor of a few quiet accounts grows old with nothing missed.
                    elif event.get("name") == "OutdatedCursor" and not (
                        self._accounts and away < 2 * patience
                    ):
                        collector.metrics.gaps.inc()
                        log.error("%s no longer has all that was missed. Some posts are lost.", self._name)
                except (ValueError, TypeError, LookupError, AttributeError):
                    collector.metrics.rejected.inc()
            collector.state.move("bluesky", cursor | {"connected_at": time.time()})
            yield records
        collector.state.move("bluesky", cursor | {"connected_at": time.time()})
        yield []
        if not self._accounts:
            raise InterruptionError(f"{self._name}: it has sent nothing for {patience} seconds.")

    def _move(self, cursor: Cursor, event: dict[str, Any]) -> bool:
        """Whether the event is new. A connection begins with the last one that was read."""
        place = {"server": self._name, "seq": int(event["seq"])}
        is_new = not place.items() <= cursor.items()
        cursor.update(place)
        with suppress(ValueError, TypeError, LookupError):
            cursor["time"] = datetime.fromisoformat(event["time"]).timestamp()
        return is_new


def _commit(collector: Collector, cursor: Cursor) -> None:
    collector.state.move("bluesky", cursor)
    collector.state.database.commit()


def _gather(connection: ClientConnection, patience: float) -> Generator[list[Record], None, list[bytes]]:
    """Returns the next frames, or none after a silence. It yields empty batches while it waits."""
    frames: list[bytes] = []
    deadline = time.monotonic() + patience
    while not frames and time.monotonic() < deadline:
        try:
            frames.append(connection.recv(IDLE_SECONDS, decode=False))
        except TimeoutError:
            yield []
    deadline = time.monotonic() + BATCH_SECONDS
    # A closed connection says so again at the next call, when these frames are safe.
    with suppress(TimeoutError, ConnectionClosed):
        while 0 < len(frames) < MOST_FRAMES and (left := deadline - time.monotonic()) > 0:
            frames.append(connection.recv(left, decode=False))
    return frames
