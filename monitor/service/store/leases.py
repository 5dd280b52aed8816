"""Chooses one worker for a role. A frozen holder keeps its connection, so a lock would never pass on."""

import secrets
import time

from sqlalchemy import delete, insert, or_, select, update

from monitor.service.pulse import beat
from monitor.service.store.database import ConflictError
from monitor.service.store.schema import leases
from monitor.service.store.store import Store


class Lease:
    """It spares workers from competing. Two may briefly both believe that they hold it."""

    def __init__(self, store: Store, role: str, seconds: float) -> None:
        self._store, self._role, self._seconds = store, role, seconds
        self._holder = secrets.token_hex(8)
        self._held, self._ask_at = False, 0.0

    def held(self) -> bool:
        """Take or renew the lease if it is time to."""
        beat()
        if not self._store.database.shared:
            return True
        if time.monotonic() >= self._ask_at:
            asked_at = time.monotonic()
            try:
                self._held = self._take()
            except ConflictError:
                self._held = False
            self._ask_at = asked_at + min(self._seconds / 4, 1)
        return self._held

    def release(self) -> None:
        if self._held:
            self._held, self._ask_at = False, 0.0
            with self._store.writing() as transaction:
                mine = (leases.c.role == self._role, leases.c.holder == self._holder)
                transaction.execute(delete(leases).where(*mine))

    def _take(self) -> bool:
        now, role = time.time(), leases.c.role == self._role
        mine = {"holder": self._holder, "expires_at": now + self._seconds}
        open_to_me = or_(leases.c.holder == self._holder, leases.c.expires_at < now)
        with self._store.writing() as transaction:
            if transaction.execute(update(leases).where(role, open_to_me).values(mine)).rowcount:
                return True
            if transaction.execute(select(leases.c.role).where(role)).first():
                return False
            transaction.execute(insert(leases).values(role=self._role, **mine))
            return True
