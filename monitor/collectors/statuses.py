"""The Mastodon statuses that a collector has met, by which it tells what is new, edited or deleted.

A deletion names no author, so each status's author is kept. No text is.
"""

import time
from typing import Any

from pydantic_core import to_json

from monitor.collectors.base import Record
from monitor.collectors.collector import Collector
from monitor.messages import Writing
from monitor.records import RecordParser, to_record

# As long as the service keeps an idle user by default, whose alerts may cite these statuses.
KEPT_SECONDS = 90 * 86400
_ID_WIDTH = 32
_TABLE = """
    CREATE TABLE IF NOT EXISTS statuses (
        server TEXT, rank TEXT, id TEXT, timeline TEXT, user TEXT, edited_at TEXT, deleted, seen_at REAL,
        PRIMARY KEY (server, rank)
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS statuses_by_age ON statuses (seen_at);
"""


def rank(status_id: str) -> str:
    """Ids are strings, which sort by their length first.

    >>> rank("9") < rank("10")
    True
    """
    return status_id.rjust(_ID_WIDTH)


def has_id(status: Any) -> bool:
    return isinstance(status, dict) and isinstance(status.get("id"), str) and status["id"].isalnum()


class Statuses:
    def __init__(self, collector: Collector, server: str, timeline: str) -> None:
        self._collector, self._server, self._timeline = collector, server, timeline
        self._parser = RecordParser(platform="mastodon")
        collector.state.database.executescript(_TABLE)
        self._execute = collector.state.database.execute

    def meet(self, status: Any, as_edit: bool = False) -> list[Record]:
        """Its record, if it is public and has not been met in this version or a later one."""
        if not has_id(status):
            self._collector.metrics.rejected.inc()
            return []
        key, edited_at = (self._server, rank(status["id"])), str(status.get("edited_at") or "")
        query = "SELECT deleted OR edited_at >= ?, timeline FROM statuses WHERE server = ? AND rank = ?"
        # An edit may be of a status from years ago, which must not lead the next look back there.
        unknown = False, None if as_edit else self._timeline
        is_stale, timeline = self._execute(query, [edited_at, *key]).fetchone() or unknown
        if is_stale:
            return []
        found = self._parser.read(status) if status.get("visibility") == "public" else []
        records = self._collector.keep(to_json(status), found)
        row = *key, status["id"], timeline, records[0].user if records else None, edited_at, time.time()
        self._execute("REPLACE INTO statuses VALUES (?, ?, ?, ?, ?, ?, FALSE, ?)", row)
        return records

    def delete(self, status_id: str) -> list[Record]:
        """The deletion's record, if the status was collected. Its row stays, to keep a late copy out."""
        this, key = "WHERE server = ? AND rank = ?", (self._server, rank(status_id))
        (user,) = self._execute(f"SELECT user FROM statuses {this}", key).fetchone() or [None]
        self._execute(f"UPDATE statuses SET deleted = TRUE, user = NULL {this}", key)
        return [Record(user, to_record(Writing(user=user, id=status_id, action="delete")))] if user else []

    def latest(self, count: int, first: str, last: str) -> list[str]:
        """The ids of the timeline's last `count` statuses from `first` to `last`, oldest first."""
        query = (
            "SELECT id FROM statuses WHERE server = ? AND rank BETWEEN ? AND ? AND timeline = ? "
            "AND NOT deleted ORDER BY rank DESC LIMIT ?"
        )
        rows = self._execute(query, [self._server, rank(first), rank(last), self._timeline, count])
        return [status_id for (status_id,) in rows][::-1]

    def after(self, first: str) -> list[str]:
        """The ids of the timeline's collected statuses from `first` on."""
        query = "SELECT id FROM statuses WHERE server = ? AND rank >= ? AND timeline = ? AND user NOT NULL"
        return [
            status_id for (status_id,) in self._execute(query, [self._server, rank(first), self._timeline])
        ]

    def expire(self) -> None:
        limit = time.time() - KEPT_SECONDS
        query = "SELECT max(rank) FROM statuses INDEXED BY statuses_by_age WHERE seen_at < ? AND server = ?"
        (newest,) = self._execute(query, [limit, self._server]).fetchone()
        # An edited status outlasts those after it. Reading on from it would collect them a second time.
        self._execute(
            "UPDATE statuses SET timeline = NULL WHERE server = ? AND rank < ?", [self._server, newest]
        )
        self._execute("DELETE FROM statuses WHERE seen_at < ?", [limit])
