"""The store in PostgreSQL, for any number of workers."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, cast

import psycopg
from psycopg import errors
from sqlalchemy import URL, Connection, Table, create_engine, event, text
from sqlalchemy.exc import DBAPIError

from monitor.errors import MonitorError
from monitor.service.outage import OutageError
from monitor.service.store.database import ConflictError, Database, Rows, Transaction, update_clauses
from monitor.service.store.postgres_session import Session

log = logging.getLogger(__name__)

CHANNEL = "monitor_alerts"
SETUP_LOCK = 0x657269736B
LISTEN_AGAIN_SECONDS = 5
# The keepalives also keep a firewall from forgetting a connection that is idle.
CONNECTION_DEFAULTS = {
    "application_name": "erisk-monitor",
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "4",
    "tcp_user_timeout": "30000",
}
# The server's own idle timeout misses a client that froze in the middle of a message.
END_FROZEN_SESSIONS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = session_user
      AND application_name = current_setting('application_name')
      AND xact_start IS NOT NULL AND wait_event_type = 'Client'
      AND state_change < clock_timestamp() - current_setting('lock_timeout')::interval
"""
# A physical replica has all three numbers. A dump restored into another server, database or schema has not.
PLACE = text("""
    SELECT concat_ws(':', system_identifier, pg_database.oid, 'monitor_store'::regclass::oid)
    FROM pg_control_system(), pg_database WHERE datname = current_database()
""")
ENCODING_AND_IS_NEW = text("SELECT current_setting('server_encoding'), to_regclass('monitor_store') IS NULL")


def _driver(connection: Connection) -> Session:
    return cast(Session, connection.connection.driver_connection)


class PostgresTransaction(Transaction):
    def fetch(self, table: Table, columns: str, keys: Sequence[bytes], lock: bool = False) -> Rows:
        if not keys:
            return []
        locking = "ORDER BY user_key FOR UPDATE" if lock else ""
        query = f"SELECT {columns} FROM {table.name} WHERE user_key = ANY(%b) {locking}"
        return _driver(self.connection).execute(query, [list(keys)], binary=True).fetchall()

    def _insert(self, table: Table, columns: Sequence[str], rows: Rows, clause: str) -> None:
        self._send(f"INSERT INTO {table.name} ({', '.join(columns)})", table, columns, rows, clause)

    def update(self, table: Table, columns: Sequence[str], rows: Rows) -> None:
        changes, which = update_clauses(table, {name: f"new.{name}" for name in columns}, "IS DISTINCT FROM")
        before, after = f"UPDATE {table.name} old SET {changes} FROM (", f") new WHERE {which}"
        if rows:
            self._send(before, table, columns, rows, after)

    def delete(self, table: Table, keys: Sequence[bytes], condition: str = "true") -> None:
        query = f"DELETE FROM {table.name} WHERE {condition} AND user_key = ANY(%b::bytea[])"
        _driver(self.connection).execute(query, [list(keys)])

    def _send(self, before: str, table: Table, columns: Sequence[str], rows: Rows, after: str) -> None:
        """Run a statement around a SELECT of the rows. They travel as one array for each column."""
        dialect = self.connection.dialect
        selected, values = [], list[object]()
        for name, column in zip(columns, zip(*rows, strict=True), strict=True):
            kind = table.c[name].type.compile(dialect)
            # psycopg spends time on each item, and many columns hold one value throughout.
            is_constant = bool(values) and column[0] == column[-1] and column.count(column[0]) == len(column)
            selected.append(f"%b::{kind} AS {name}" if is_constant else f"unnest(%b::{kind}[]) AS {name}")
            values.append(column[0] if is_constant else list(column))
        _driver(self.connection).execute(f"{before} SELECT {', '.join(selected)} {after}", values)

    @contextmanager
    def pipelined(self, then_commit: bool = False) -> Iterator[None]:
        session = _driver(self.connection)
        with session.pipelined():
            yield
            if then_commit:
                session.execute("COMMIT")

    def exclude_other_setups(self) -> None:
        # A migration can outlast any lock timeout, so only a holder that is frozen is not waited for.
        while not self.execute(text(f"SELECT pg_try_advisory_xact_lock({SETUP_LOCK})")).scalar():
            self.execute(text("SELECT pg_stat_clear_snapshot()"))
            _driver(self.connection).as_login(END_FROZEN_SESSIONS)
            time.sleep(0.2)

    def announce_alerts(self) -> None:
        self.execute(text(f"NOTIFY {CHANNEL}"))


class Postgres(Database):
    shared = True

    def __init__(self, url: URL, patience: float) -> None:
        """`patience` is how many seconds a silent worker may hold locks that another needs."""
        host = url.host or ",".join(url.normalized_query.get("host", ["this host"]))
        self.name = f"PostgreSQL database {url.database or url.username or ''} on {host}"
        self._patience = patience
        self._listener: Connection | None = None
        self._listen_at = 0.0
        self.engine = create_engine(
            url.set(drivername="postgresql+psycopg", query=CONNECTION_DEFAULTS | dict(url.query)),
            # Otherwise it is the database's own, and in SQL_ASCII psycopg gives bytes for text.
            client_encoding="utf8",
            isolation_level="AUTOCOMMIT",
            # A thread never waits for a connection that another is stuck on.
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self.engine, "do_connect", self._connect)

    def _connect(self, _dialect: object, _record: object, _args: object, options: dict[str, Any]) -> Session:
        return Session.open(
            options,
            f"SET lock_timeout = {round(self._patience * 1000)};"
            "SET idle_in_transaction_session_timeout = '5min'; SET enable_seqscan = off; SET jit = off;"
            # Or sorting a batch's users, to lock them in order, would spill their states to disk.
            "SET work_mem = '64MB'",
        )

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        # Under READ COMMITTED, BEGIN and COMMIT would add nothing to a query but round trips.
        with self._plain_errors(), self.engine.begin() as connection:
            yield PostgresTransaction(connection)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        with self.reading() as transaction, _driver(transaction.connection).writing():
            yield transaction

    def place(self) -> str:
        with self.reading() as transaction:
            return str(transaction.execute(PLACE).scalar_one())

    def admit_worker(self) -> None:
        """There is always room, but a new store must be able to hold any user's id."""
        with self.reading() as transaction:
            encoding, is_new = transaction.execute(ENCODING_AND_IS_NEW).one()
        # SQL_ASCII keeps bytes as they come.
        if is_new and encoding not in ("UTF8", "SQL_ASCII"):
            raise MonitorError(
                f"{self.name}: its encoding, {encoding}, cannot hold every user's id. Use a database made by "
                "`createdb --encoding UTF8 --template template0`."
            )

    def wait_for_alerts(self, seconds: float) -> bool:
        with self._plain_errors(), ExitStack() as on_failure:
            on_failure.callback(self.stop_listening)
            if self._listener is not None and time.monotonic() < self._listen_at:
                announced = bool(list(_driver(self._listener).notifies(timeout=seconds, stop_after=1)))
            else:
                # Said again and again, since only an answer tells a quiet channel from a dead connection.
                self._listener = self._listener or self.engine.connect()
                self._listener.execute(text(f"LISTEN {CHANNEL}"))
                announced, self._listen_at = True, time.monotonic() + LISTEN_AGAIN_SECONDS
            on_failure.pop_all()
        return announced

    def stop_listening(self) -> None:
        if self._listener is not None:
            self._listener.invalidate()
            self._listener.close()
            self._listener = None

    def scrub(self) -> None:
        """Autovacuum frees deleted rows. The write-ahead log and backups are beyond a client's reach."""

    def _translate(self, error: BaseException) -> Exception:
        if isinstance(error, errors.UniqueViolation | errors.DeadlockDetected):
            return ConflictError(self.name)
        if isinstance(error, errors.LockNotAvailable):
            if self._end_frozen_sessions():
                return ConflictError(self.name)
            return OutageError("store", f"{self.name}: another session is holding locks. Try again.")
        if isinstance(error, errors.UntranslatableCharacter):
            return MonitorError(
                f"{self.name}: its encoding cannot hold a user's id. Restore a dump of it into a database "
                "made by `createdb --encoding UTF8 --template template0`."
            )
        # The lines after the first can quote a row.
        cause = str(error).partition("\n")[0].rstrip(".")
        if isinstance(error, psycopg.OperationalError | psycopg.InterfaceError | psycopg.InternalError):
            # After a restart or a failover, the pool's other connections are of no use either.
            self.engine.dispose()
            return OutageError("store", f"{self.name}: {cause}. Check the server and --store.")
        return MonitorError(f"{self.name}: {cause}. Check --store and the role's rights.")

    def _end_frozen_sessions(self) -> int:
        ended = 0
        with suppress(DBAPIError, psycopg.Error), self.engine.begin() as connection:
            if ended := len(_driver(connection).as_login(END_FROZEN_SESSIONS)):
                log.warning("Ended %d database sessions of workers that fell silent holding locks.", ended)
        return ended

    def close(self) -> None:
        self.stop_listening()
        super().close()
