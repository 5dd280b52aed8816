"""A connection to PostgreSQL that spends few round trips, and gives up on a server that is silent.

TCP's timeouts miss a peer that acknowledges and never answers, and a plain time limit would cut long work.
So a call that has heard nothing for a while asks the server, over a new connection, what its session does.

If the server is running the statement, or has no connection to spare, the call waits for up to an hour.
A full server is recognised only if its `lc_messages` is English or C. If the session is waiting for its
client, it is ended, which frees its locks, and the call fails. The call also fails if the question gets no
answer, and the next worker to wait `session_timeout` for its locks ends the session.
"""

import logging
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from typing import Any, Self, TypeVar

import psycopg
from psycopg.abc import PQGen

from monitor.service.pulse import beat, own_pulse

T = TypeVar("T")

SILENT_SECONDS = 5.0
# A server process that is stopped in mid-statement looks busy for ever.
LONGEST_SECONDS = 3600
# What was sent can sit in buffers on its way, where neither end sees it move.
BUFFERED_BYTES, SLOWEST_BYTES_PER_SECOND = 8 << 20, 64 << 10
SESSION = "FROM pg_stat_activity WHERE pid = %(pid)s AND backend_start = %(start)s"
# One that has only just finished has its answer on the way.
IS_WORKING = f"""
    SELECT wait_event_type IS DISTINCT FROM 'Client'
        OR state_change > clock_timestamp() - make_interval(secs => %(lately)s) {SESSION}
"""
# libpq gives no SQLSTATE for a failed login, so a full server is known by its words.
SERVER_IS_FULL = re.compile("too many (connections|clients)|connection slots are reserved")
WITHOUT_ROWS = re.compile(r"\s*(INSERT|UPDATE|DELETE|NOTIFY|COMMIT)\b(?!.*\bRETURNING\b)", re.I | re.S)

# Or a command would print psycopg's warnings about a dropped connection beside its one line of error.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


class Session(psycopg.Connection[Any]):
    """For autocommit mode, since psycopg's own BEGIN waits for its answer even in a pipeline."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.cursor_factory = _Cursor
        self._in_transaction = self._begin_due = False
        self._open_pipeline: psycopg.Pipeline | None = None
        self._unanswered: list[object] = []
        self._identity: dict[str, Any] = {}
        self._same_server: dict[str, Any] = {}

    @classmethod
    def open(cls, options: Mapping[str, Any], settings: str) -> Self:
        # A plan that was prepared while the tables were empty would scan them when they are full.
        session = cls.connect(autocommit=True, prepare_threshold=None, **options)
        # A pooler makes up the process id that it gives at login.
        own = "SELECT pid, backend_start FROM pg_stat_activity WHERE pid = pg_backend_pid()"
        ((pid, start),) = session.as_login(f"{own}; {settings}")
        info = session.info
        session._identity = {"pid": pid, "start": start}
        session._same_server = {**options, "host": info.host, "hostaddr": info.hostaddr, "port": info.port}
        return session

    def as_login(self, query: str) -> list[Any]:
        """The query's rows. A role that the login has switched to can neither see nor end its sessions."""
        cursor = self.execute(f"SET ROLE NONE; {query}; RESET ROLE")
        cursor.nextset()
        return cursor.fetchall()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """The first statement within this takes a BEGIN along. After an error, the caller rolls back."""
        self._in_transaction = self._begin_due = True
        try:
            yield
            self.commit()
        finally:
            self._in_transaction = self._begin_due = False

    @contextmanager
    def pipelined(self) -> Iterator[None]:
        # psycopg would spend a round trip at each end of a nested pipeline.
        if self._open_pipeline:
            yield
            return
        try:
            with self.pipeline() as self._open_pipeline:
                yield
        finally:
            self._open_pipeline = None

    @contextmanager
    def sending(self, query: object, params: object) -> Iterator[None]:
        """Around each statement. SQLAlchemy looks for a statement's rows as soon as it is sent."""
        outer = self._open_pipeline
        begin, self._begin_due = self._begin_due, False
        self._unanswered = [*self._unanswered, params] if outer else [params]
        with self.pipelined() if begin else nullcontext():
            if begin:
                psycopg.Cursor(self).execute("BEGIN ISOLATION LEVEL READ COMMITTED")
            yield
        if outer and not WITHOUT_ROWS.match(str(query)):
            outer.sync()
        if not outer:
            self._unanswered = []

    def rollback(self) -> None:
        # Failing again would hide why the connection was dropped.
        if not self.closed:
            super().rollback()

    def wait(self, gen: PQGen[T], *args: Any, **options: Any) -> T:
        """psycopg waits for the network nowhere else, once it is connected."""
        pulse = own_pulse()
        beat()
        nested, pulse.awaits_store = pulse.awaits_store, True
        try:
            return super().wait(self._watched(gen), *args, **options)
        except _SilenceError:
            self.close()
            raise
        finally:
            beat()
            pulse.awaits_store = nested

    def _watched(self, steps: PQGen[T]) -> PQGen[T]:
        heard_at = asked_at = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                now = time.monotonic()
                if ready:
                    heard_at = asked_at = now
                    beat()
                elif now - asked_at > SILENT_SECONDS:
                    if not self._is_worth_waiting_for(now - heard_at):
                        raise _SilenceError(f"no answer for {time.monotonic() - heard_at:.0f} seconds")
                    asked_at = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result

    def _is_worth_waiting_for(self, silence: float) -> bool:
        """If not, the session is ended on the server too, which frees its locks."""
        if not self._identity:
            return False
        pulse = own_pulse()
        progress_at = pulse.at
        upload_seconds = min(_size(self._unanswered), BUFFERED_BYTES) / SLOWEST_BYTES_PER_SECOND
        try:
            with closing(Session.connect(autocommit=True, **self._same_server)) as other:
                other.execute("SET ROLE NONE")
                found = other.execute(IS_WORKING, self._identity | {"lately": SILENT_SECONDS / 2}).fetchone()
                if found and (silence < LONGEST_SECONDS if found[0] else silence < upload_seconds):
                    # A long query is progress. A transaction that takes long holds others up.
                    if not self._in_transaction:
                        progress_at = time.monotonic()
                    return True
                other.execute(f"SELECT pg_terminate_backend(pid) {SESSION}", self._identity)
        except psycopg.Error as error:
            # A full server is alive, and would refuse a connection to replace this one too.
            return silence < LONGEST_SECONDS and bool(SERVER_IS_FULL.search(str(error)))
        finally:
            pulse.at = progress_at
        return False


class _SilenceError(psycopg.OperationalError):
    pass


def _size(params: object) -> int:
    """About how many bytes they take to send."""
    if isinstance(params, dict):
        params = list(params.values())
    if isinstance(params, list | tuple):
        return sum(map(_size, params))
    # SQLAlchemy wraps bytes in psycopg's Binary.
    value = getattr(params, "obj", params)
    return len(value) if isinstance(value, bytes | str) else 8


class _Cursor(psycopg.Cursor[Any]):
    connection: Session

    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        with self.connection.sending(query, params):
            return super().execute(query, params, **options)

    def executemany(self, query: Any, params_seq: Any, **options: Any) -> None:
        with self.connection.sending(query, params_seq):
            super().executemany(query, params_seq, **options)
