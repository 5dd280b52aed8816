"""A connection to PostgreSQL that spends few round trips."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, Self

import psycopg

WITHOUT_ROWS = re.compile(r"\s*(INSERT|UPDATE|DELETE|NOTIFY|COMMIT)\b(?!.*\bRETURNING\b)", re.I | re.S)


class Session(psycopg.Connection[Any]):
    """For autocommit mode, since psycopg's own BEGIN waits for its answer even in a pipeline."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.cursor_factory = _Cursor
        self._begin_due = False
        self._open_pipeline: psycopg.Pipeline | None = None

    @contextmanager
    def beginning(self) -> Iterator[None]:
        """The first statement within this takes a BEGIN along. The caller commits or rolls back."""
        self._begin_due = True
        try:
            yield
        finally:
            self._begin_due = False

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
    def sending(self, query: object) -> Iterator[None]:
        """Around each statement. SQLAlchemy looks for a statement's rows as soon as it is sent."""
        outer = self._open_pipeline
        begin, self._begin_due = self._begin_due, False
        with self.pipelined() if begin else nullcontext():
            if begin:
                psycopg.Cursor(self).execute("BEGIN ISOLATION LEVEL READ COMMITTED")
            yield
        if outer and not WITHOUT_ROWS.match(str(query)):
            outer.sync()


class _Cursor(psycopg.Cursor[Any]):
    connection: Session

    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        with self.connection.sending(query):
            return super().execute(query, params, **options)

    def executemany(self, query: Any, params_seq: Any, **options: Any) -> None:
        with self.connection.sending(query):
            super().executemany(query, params_seq, **options)
