"""A Mastodon server's public timeline.

The timeline is asked for again and again, and it alone moves the cursor. The stream, which needs a token and
has no cursor, only brings posts, edits and deletions sooner.
"""

import logging
import math
import re
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any
from urllib.parse import quote, urlencode

from monitor.collectors.base import (
    IDLE_SECONDS,
    Batches,
    InterruptionError,
    Record,
    RefusalError,
    ServerError,
)
from monitor.collectors.collector import Collector
from monitor.collectors.daily_files import today
from monitor.collectors.event_stream import Event, EventStream
from monitor.collectors.mastodon_api import TOKEN_VARIABLE, MastodonApi
from monitor.collectors.statuses import Statuses, has_id, rank
from monitor.errors import MonitorError
from monitor.records.wire import load_json

log = logging.getLogger(__name__)

PAGE = 40
# A status can appear after others with higher ids, so each reading starts this many before the cursor.
OVERLAP = 20
# So many are read again, this often and after each cut, for the edits and deletions that no stream brought.
REREAD, REREAD_SECONDS = 400, 300


class Timeline:
    """A feed: the server's own users' posts, or with `federated` all that it knows."""

    def __init__(self, api: MastodonApi, hashtag: str | None, federated: bool, interval: float) -> None:
        tag = hashtag and hashtag.strip().removeprefix("#").lower()
        if tag is not None and not re.fullmatch(r"[^\s#,/.]+", tag):
            raise MonitorError("--hashtag: give one hashtag, such as gardening.")
        self._api, self._interval = api, interval
        self._path = f"/api/v1/timelines/{f'tag/{quote(tag)}' if tag else 'public'}"
        self._scope = {} if federated else {"local": "true"}
        self._stream_path = (
            f"/api/v1/streaming/{'hashtag' if tag else 'public'}{'' if federated else '/local'}"
        )
        self._stream_scope = {"tag": tag} if tag else {}
        self._name = f"{api.name}{self._path}?{urlencode(self._scope)}"
        self._empty_name = f"{self._name} was empty on"
        self._stream_problem = ""

    def batches(self, collector: Collector) -> Batches:
        statuses = Statuses(collector, self._api.name, self._name)
        stream, read_at, reread_at = None, -math.inf, -math.inf
        try:
            while True:
                if time.monotonic() >= read_at:
                    # The stream's events wait while a gap is filled, so that each user's posts stay in order.
                    if self._api.has_token and not stream:
                        yield from self._await_turn(collector)
                        if stream := self._open_stream(collector):
                            reread_at = -math.inf
                    if time.monotonic() >= reread_at:
                        yield from self._reread(collector, statuses)
                        reread_at = time.monotonic() + REREAD_SECONDS
                    else:
                        yield from self._read(collector, statuses, OVERLAP)
                    read_at = time.monotonic() + self._interval
                if stream:
                    yield list(_records(collector, statuses, stream.take()))
                else:
                    collector.stop.wait(min(IDLE_SECONDS, self._interval))
                    yield []
        finally:
            if stream:
                stream.close()

    def _open_stream(self, collector: Collector) -> EventStream | None:
        try:
            stream = self._api.stream(self._stream_path, self._stream_scope)
        except MonitorError as error:
            if isinstance(error, InterruptionError) and error.wait:
                raise
            collector.metrics.interruptions.labels("platform").inc()
            if str(error) != self._stream_problem:
                log.warning("%s Until its stream works, the timeline alone is read.", error)
            self._stream_problem = str(error)
            return None
        self._stream_problem = ""
        return stream

    def _read(
        self, collector: Collector, statuses: Statuses, back: int
    ) -> Generator[list[Record], None, set[str]]:
        """From `back` statuses before the cursor to the end. Returns the known ids that were not there."""
        # A first run starts with the latest page, and never looks further back.
        first, last = collector.state.cursor(self._name) or ("", "")
        after = first and [*statuses.latest(back, first, last), last][0]
        missing = set(statuses.after(after) if after else ())
        while True:
            yield from self._await_turn(collector)
            page = self._page(after)
            ids = [status["id"] for status in page]
            if not first and not page:
                log.warning(
                    "%s: the timeline is empty, or needs a token in %s.", self._api.name, TOKEN_VARIABLE
                )
                collector.state.move(self._empty_name, str(today() - timedelta(1)))
            elif last == "0" and page and self._was_hidden(collector, page[0]):
                first = last = after = ""
                continue
            first = first or [*ids, "0"][0]
            last = max([last or first, *ids], key=rank)
            collector.state.move(self._name, [first, last])
            yield [record for status in page for record in statuses.meet(status)]
            missing.difference_update(ids)
            if not page:
                return missing
            after = ids[-1]

    def _was_hidden(self, collector: Collector, oldest: Any) -> bool:
        """Whether a timeline that looked empty has years of posts, which a token has now brought to light."""
        return str(oldest.get("created_at")) < (collector.state.cursor(self._empty_name) or "")

    def _page(self, after: str) -> list[Any]:
        """Oldest first."""
        page = self._api.get(
            self._path, self._scope | {"limit": str(PAGE)} | ({"min_id": after} if after else {})
        )
        if not isinstance(page, list):
            raise RefusalError(
                f"{self._api.name}: it has no such timeline. Check the address and any hashtag."
            )
        newer = (status for status in page if has_id(status) and rank(status["id"]) > rank(after))
        return sorted(newer, key=lambda status: rank(status["id"]))

    def _reread(self, collector: Collector, statuses: Statuses) -> Batches:
        statuses.expire()
        for status_id in sorted((yield from self._read(collector, statuses, REREAD)), key=rank):
            yield from self._await_turn(collector)
            # A moderator can take a status off the timeline without deleting it. One that the server
            # fails to show is asked for again next time, and must not hold up the others.
            with suppress(RefusalError, ServerError):
                status = self._api.get(f"/api/v1/statuses/{status_id}")
                yield statuses.delete(status_id) if status is None else statuses.meet(status)

    def _await_turn(self, collector: Collector) -> Batches:
        while time.monotonic() < self._api.ready_at:
            collector.stop.wait(IDLE_SECONDS)
            yield []


def _records(collector: Collector, statuses: Statuses, events: list[Event]) -> Iterator[Record]:
    for name, data in events:
        if name == "delete":
            yield from statuses.delete(data.decode(errors="replace").strip())
        elif name in ("update", "status.update"):
            try:
                status = load_json(data)
            except ValueError:
                collector.metrics.rejected.inc()
            else:
                yield from statuses.meet(status, as_edit=name == "status.update")
