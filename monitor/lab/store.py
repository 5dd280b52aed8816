"""What the client keeps between starts: the corpus, and an SQLite file beside it.

The SQLite file holds the truth: each reply as it came, and how far each run has answered. Every start
writes the corpus again from it, so a kill in the middle of a line does no harm.
"""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

import orjson

from monitor.collectors.daily_files import private
from monitor.corpora.files import plain_path
from monitor.corpora.layout import TABLES, XML, kind
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.records import to_record

Outcome = Literal["taken", "failed", "unanswered"]

# The lock lasts as long as the connection, and the system lifts it when the process dies.
_OPENING = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA synchronous = FULL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS rounds (number INTEGER PRIMARY KEY, reply BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS posts (run INTEGER PRIMARY KEY, outcome TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS alerts (run INTEGER, user TEXT, PRIMARY KEY (run, user));
    COMMIT;
"""


@contextmanager
def open_store(path: Path) -> Iterator["LabStore"]:
    """For one process at a time. It never writes over a file that it did not make."""
    if path.is_dir() or not path.parent.is_dir():
        raise MonitorError(f"{path}: --store takes a file's name, in a folder that exists.")
    if kind(path) in (*TABLES, *XML) or plain_path(path) != path:
        raise MonitorError(
            f"{path}: the store is plain JSON Lines, and this name would have it misread. Use .jsonl."
        )
    state_path = path.with_name(f"{path.name}.state")
    is_used = path.exists() and path.stat().st_size > 0
    foreign = MonitorError(
        f"{path}: it is not empty, and there is no {state_path.name} with its rounds beside it. "
        "Put that file back, or give another --store."
    )
    if is_used and not state_path.exists():
        raise foreign
    open(state_path, "ab", opener=private).close()
    try:
        with closing(sqlite3.connect(state_path, timeout=1)) as database:
            database.executescript(_OPENING)
            if is_used and not database.execute("SELECT 1 FROM rounds").fetchone():
                raise foreign
            yield LabStore(database, path, state_path)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise MonitorError(f"{path}: another `monitor lab` is using it. Stop that one first.") from None
        raise MonitorError(f"{state_path}: {error}. Mend that, and the same command goes on.") from None


class LabStore:
    def __init__(self, database: sqlite3.Connection, path: Path, state_path: Path) -> None:
        self._database, self.path, self.state_path = database, path, state_path
        self._written = 0

    def fact(self, name: str) -> Any:
        row = self._database.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
        return row and orjson.loads(row[0])

    def note(self, **facts: Any) -> None:
        with self._database:
            rows = [(name, orjson.dumps(value)) for name, value in facts.items()]
            self._database.executemany("REPLACE INTO facts VALUES (?, ?)", rows)

    def rounds(self) -> Iterator[tuple[int, bytes]]:
        """Each one's number and reply."""
        for number, reply in self._database.execute("SELECT number, reply FROM rounds ORDER BY number"):
            yield number, zlib.decompress(reply)

    def add_round(self, number: int, reply: bytes) -> None:
        with self._database:
            self._database.execute("INSERT INTO rounds VALUES (?, ?)", [number, zlib.compress(reply, 1)])
            self._database.execute("DELETE FROM posts")

    def posts(self) -> dict[int, Outcome]:
        """How each run's latest post in the latest round ended."""
        return dict(self._database.execute("SELECT run, outcome FROM posts"))

    def note_post(self, run: int, outcome: Outcome, alerted: Iterable[str] = ()) -> None:
        with self._database:
            self._database.execute("REPLACE INTO posts VALUES (?, ?)", [run, outcome])
            self._database.executemany("REPLACE INTO alerts VALUES (?, ?)", ((run, own) for own in alerted))

    def alerted(self, run: int) -> set[str]:
        """The users for whom this run may have sent a 1, which it can never take back."""
        return {user for (user,) in self._database.execute("SELECT user FROM alerts WHERE run = ?", [run])}

    def extend_corpus(self, writings: Sequence[Writing]) -> None:
        """After those given since the store was opened, in place of whatever else the file holds."""
        with open(self.path, "ab", opener=private) as file:
            file.truncate(self._written)
            self._written += file.write(b"".join(to_record(writing) + b"\n" for writing in writings))
