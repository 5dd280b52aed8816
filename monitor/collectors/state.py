"""What a collector remembers between runs, in an SQLite file that one process holds at a time."""

import json
import sqlite3
from pathlib import Path
from typing import Any

from monitor.collectors.daily_files import private
from monitor.errors import MonitorError

# The lock lasts as long as the connection, and the system lifts it when the process dies.
# A power cut may undo the last commits, which only makes some records come twice.
_OPENING = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS cursors (feed TEXT PRIMARY KEY, cursor TEXT NOT NULL);
    COMMIT;
"""


class State:
    """Changes last only once `database` commits. With no path, nothing outlives the process."""

    def __init__(self, path: Path | None) -> None:
        self.name = str(path)
        if path and not path.exists():
            open(path, "ab", opener=private).close()
        try:
            self.database = sqlite3.connect(path or ":memory:", timeout=1)
            self.database.executescript(_OPENING)
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                cause = (
                    "another collector is using it. Stop that one, or give this one its own --out or --state"
                )
            else:
                cause = f"{error}. If it is damaged, delete it, and the collector starts from the present"
            raise MonitorError(f"{path}: {cause}.") from None

    def cursor(self, feed: str) -> Any:
        row = self.database.execute("SELECT cursor FROM cursors WHERE feed = ?", [feed]).fetchone()
        return row and json.loads(row[0])

    def move(self, feed: str, cursor: Any) -> None:
        self.database.execute("REPLACE INTO cursors VALUES (?, ?)", [feed, json.dumps(cursor)])

    def close(self) -> None:
        self.database.close()
