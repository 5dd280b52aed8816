"""Who is logged in. Sessions are rows of the store, so that every desk process sees one end at once."""

import secrets
import time

from sqlalchemy import ColumnElement, delete, insert, select, update

from monitor.desk.accounts import Reviewer, digest
from monitor.service.store.schema import reviewers, sessions
from monitor.service.store.store import Store

LONGEST_SECONDS = 7 * 86_400


class Sessions:
    def __init__(self, store: Store, idle_hours: float) -> None:
        self._store, self._idle_seconds = store, idle_hours * 3600

    def start(self, stamp: str) -> str:
        """The id of a new session, which lasts while some reviewer has this stamp."""
        session, now = secrets.token_urlsafe(32), time.time()
        with self._store.writing() as transaction:
            transaction.execute(delete(sessions).where(self._expired(now)))
            transaction.execute(
                insert(sessions).values(digest=digest(session), stamp=stamp, started_at=now, used_at=now)
            )
        return session

    def reviewer(self, session: str, renew: bool) -> Reviewer | None:
        now, own = time.time(), sessions.c.digest == digest(session)
        query = select(reviewers.c.name, reviewers.c.admin, sessions.c.used_at).where(
            own, sessions.c.stamp == reviewers.c.stamp, ~self._expired(now)
        )
        with self._store.reading() as transaction:
            found = transaction.execute(query).first()
        if found is None:
            return None
        # Seldom, since on SQLite a write holds up the worker.
        if renew and now - found.used_at > self._idle_seconds / 100:
            with self._store.writing() as transaction:
                transaction.execute(update(sessions).where(own).values(used_at=now))
        return Reviewer(found.name, found.admin)

    def end(self, session: str) -> None:
        with self._store.writing() as transaction:
            transaction.execute(delete(sessions).where(sessions.c.digest == digest(session)))

    def _expired(self, now: float) -> ColumnElement[bool]:
        is_idle = sessions.c.used_at < now - self._idle_seconds
        return is_idle | (sessions.c.started_at < now - LONGEST_SECONDS)
