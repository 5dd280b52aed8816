"""The store in one file, for one worker."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import URL, Connection, Table, create_engine, event
from sqlalchemy.exc import OperationalError

from monitor.errors import MonitorError
from monitor.service.outage import OutageError
from monitor.service.pulse import beat
from monitor.service.store.database import ConflictError, Database, Rows, Transaction, update_clauses
from monitor.service.store.sqlite_turns import Turns

BUSY_SECONDS = 20
KEYS_PER_QUERY = 900
STEPS_PER_BEAT = 1_000_000
CHECKPOINT_BYTES = 64 << 20
PRAGMAS = (
    # For a new file. A backlog of quiet users rewrites most pages, and each takes several system calls.
    "page_size = 16384",
    # An alert leaves after its commit, so the commit must outlast a power cut.
    "synchronous = FULL",
    # On macOS a plain fsync leaves the commit in the drive's cache. Other systems ignore this.
    "fullfsync = ON",
    "secure_delete = ON",
    "cache_size = -65536",
    "journal_size_limit = 134217728",
)
PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


class SqliteTransaction(Transaction):
    announced = False

    def fetch(self, table: Table, columns: str, keys: Sequence[bytes], lock: bool = False) -> Rows:
        # A writing transaction has locked the whole file already.
        return self._of_users(f"SELECT {columns} FROM {table.name} WHERE", keys)

    def _of_users(self, statement: str, keys: Sequence[bytes]) -> Rows:
        rows: list[Sequence[object]] = []
        with closing(self.connection.connection.cursor()) as cursor:
            for start in range(0, len(keys), KEYS_PER_QUERY):
                # sqlite3 looks for an adapter for each `bytes`, and takes a `bytearray` as it is.
                some = list(map(bytearray, keys[start : start + KEYS_PER_QUERY]))
                marks = ",".join("?" * len(some))
                cursor.execute(f"{statement} user_key IN ({marks})", some)
                rows += cursor.fetchall()
        return rows

    def _insert(self, table: Table, columns: Sequence[str], rows: Rows, clause: str) -> None:
        names, marks = ",".join(columns), ",".join("?" * len(columns))
        with closing(self.connection.connection.cursor()) as cursor:
            cursor.executemany(f"INSERT INTO {table.name} ({names}) VALUES ({marks}) {clause}", rows)

    def update(self, table: Table, columns: Sequence[str], rows: Rows) -> None:
        marks = {name: f"?{at}" for at, name in enumerate(columns, 1)}
        changes, which = update_clauses(table, marks, "IS NOT")
        with closing(self.connection.connection.cursor()) as cursor:
            cursor.executemany(f"UPDATE {table.name} AS old SET {changes} WHERE {which}", rows)

    def delete(self, table: Table, keys: Sequence[bytes], condition: str = "true") -> None:
        self._of_users(f"DELETE FROM {table.name} WHERE {condition} AND", keys)

    def exclude_other_setups(self) -> None:
        """The lock on the file does."""

    def announce_alerts(self) -> None:
        self.announced = True


class Sqlite(Database):
    shared = False

    def __init__(self, path: Path, create: bool) -> None:
        self._path = path.resolve()
        self.name = str(self._path)
        if create:
            _create_private(self._path)
        if not self._path.is_file():
            raise (
                MonitorError(f"{path}: a store is a file, and this is not one.") if create else self.missing()
            )
        if create and not self._path.stat().st_size:
            # As `touch` leaves it, or a mount that needs a file to be there.
            self._path.chmod(0o600)
        self.engine = create_engine(
            URL.create("sqlite", database=str(self._path)),
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _configure)
        # SQLite's own waiting is a series of ever longer naps, which would delay alerts.
        self._one_writer = threading.Lock()
        self._turns = Turns(self._path)
        self._alerts_committed = threading.Event()
        self._worker_lock: sqlite3.Connection | None = None

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[SqliteTransaction]:
        with self._plain_errors(), self.engine.begin() as connection:
            while not self._began(connection, begin):
                beat()
            beat()
            yield SqliteTransaction(connection)

    def _began(self, connection: Connection, begin: str) -> bool:
        """A scrub of a large file outlasts `BUSY_SECONDS`, and is no outage."""
        try:
            connection.exec_driver_sql(begin)
        except OperationalError:
            if self._turns.is_scrubbing():
                return False
            raise
        return True

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        with self._transaction("BEGIN") as transaction:
            yield transaction

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        with self._turns.in_line(), self._one_writer:
            self._turns.give_way()
            yield

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        with self._turn_to_write(), self._transaction("BEGIN IMMEDIATE") as transaction:
            yield transaction
        if transaction.announced:
            self._alerts_committed.set()

    def keeps_others_waiting(self) -> bool:
        return self._turns.wanted

    def owns(self, path: Path) -> bool:
        # Closing any handle on a file lifts all of this process's locks on it. Another process would then
        # take itself for the last user, and delete the write-ahead log that this one goes on writing to.
        real = str(path.resolve())
        return any(
            real == self.name + ending for ending in ("", "-wal", "-shm", "-journal", ".lock", ".turn")
        )

    def place(self) -> str:
        return str(self._path)

    def admit_worker(self) -> None:
        # An empty database serves as a lock that is portable and ends with its process.
        path = self._path.with_name(f"{self._path.name}.lock")
        _create_private(path)
        with self._plain_errors():
            self._worker_lock = sqlite3.connect(path, timeout=1, check_same_thread=False)
        try:
            self._worker_lock.execute("PRAGMA journal_mode = OFF")
            self._worker_lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise MonitorError(
                f"{self.name}: another worker is using this store, and SQLite takes only one. "
                "Stop the other, or give them all one PostgreSQL URL as --store."
            ) from None
        _create_private(self._turns.path)
        with self._plain_errors():
            self._turns.become_worker()
        # The file keeps this mode, in which commands can read it while the worker writes.
        with self._plain_errors(), self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")

    def wait_for_alerts(self, seconds: float) -> bool:
        if announced := self._alerts_committed.wait(seconds):
            self._alerts_committed.clear()
        return announced

    def stop_listening(self) -> None:
        """Waiting holds nothing."""

    def scrub(self) -> None:
        # secure_delete misses the copies that rows leave behind when they move between pages.
        _create_private(self._turns.path)
        with (
            self._plain_errors(),
            self._turns.scrubbing(),
            self._turn_to_write(),
            self.engine.connect() as connection,
        ):
            connection.exec_driver_sql("VACUUM")
            for _ in range(5):
                if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                    return
                time.sleep(1)
        raise OutageError("store", f"{self.name}: another program is holding the write-ahead log open.")

    def _translate(self, error: BaseException) -> Exception:
        if isinstance(error, sqlite3.IntegrityError):
            return ConflictError(self.name)
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in PASSING:
            return OutageError("store", f"{self.name}: {error}. Check the disk, and what else has it open.")
        return MonitorError(f"{self.name}: {error}. Check --store and its permissions, or restore a backup.")

    def close(self) -> None:
        super().close()
        self._turns.close()
        if self._worker_lock:
            self._worker_lock.close()


def _create_private(path: Path) -> None:
    """SQLite gives its journal files the mode of the database."""
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.set_progress_handler(beat, STEPS_PER_BEAT)
    # One flipped bit turns a blob into text, which must come back to be found damaged.
    connection.text_factory = partial(bytes.decode, errors="replace")
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    (page_size,) = connection.execute("PRAGMA page_size").fetchone()
    connection.execute(f"PRAGMA wal_autocheckpoint = {CHECKPOINT_BYTES // page_size}")
