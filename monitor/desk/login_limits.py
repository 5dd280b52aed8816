"""Limits failed logins, across all of a store's desk processes.

A browser that has logged in under a name before is counted apart from all others. So a stranger who
guesses at that name cannot keep its owner from a case.
"""

import secrets
import time

from sqlalchemy import delete, insert, select

from monitor.desk.accounts import folded
from monitor.service.store.schema import login_tries
from monitor.service.store.store import Store

WINDOW_SECONDS = 120
PER_BROWSER, PER_ADDRESS, PER_NAME = 5, 20, 30


class LoginTry:
    """It counts as failed from before its password is checked, so that guesses sent together all count."""

    def __init__(self, store: Store, name: str, address: str, known_browser: bool) -> None:
        self._store, self._id, name = store, secrets.token_hex(8), folded(name)
        limits: dict[tuple[str, ...], int] = (
            {("known", name): PER_BROWSER}
            if known_browser
            else {
                ("unknown", name, address): PER_BROWSER,
                ("address", address): PER_ADDRESS,
                ("name", name): PER_NAME,
            }
        )
        # Hashed, since people type passwords into the field for the name.
        self._limits = {store.key(ascii(counter)): most for counter, most in limits.items()}

    def begin(self) -> float:
        """The seconds to wait, or 0 if the password may be checked. A refused try adds no wait."""
        if wait := self._wait():
            return wait
        now = time.time()
        rows = [{"counter": counter, "attempt": self._id, "tried_at": now} for counter in self._limits]
        with self._store.writing() as transaction:
            transaction.execute(delete(login_tries).where(login_tries.c.tried_at < now - WINDOW_SECONDS))
            transaction.execute(insert(login_tries).values(rows))
        if wait := self._wait():
            self.withdraw()
        return wait

    def withdraw(self) -> None:
        with self._store.writing() as transaction:
            transaction.execute(delete(login_tries).where(login_tries.c.attempt == self._id))

    def _wait(self) -> float:
        others = select(login_tries).where(
            login_tries.c.counter.in_(self._limits), login_tries.c.attempt != self._id
        )
        with self._store.reading() as transaction:
            rows = transaction.execute(others.order_by(login_tries.c.tried_at.desc())).all()
        wait = 0.0
        for counter, most in self._limits.items():
            times = [row.tried_at for row in rows if row.counter == counter]
            if len(times) >= most:
                wait = max(wait, times[most - 1] + WINDOW_SECONDS - time.time())
        return wait
