"""Users' states. They are keyed by user alone, since producers can spread one user over partitions."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from monitor.errors import MonitorError
from monitor.service.store import models, seen_ids
from monitor.service.store.database import Transaction
from monitor.service.store.schema import users
from monitor.service.store.state_cache import StateCache
from monitor.service.store.store import Store
from monitor.state import UserState

_WRITTEN = ("user_key", "revision", "last_seen", "model", "newest_ids", "state")


class Locked(NamedTuple):
    """Some users as they stand, until the transaction ends."""

    keys: dict[str, bytes]
    states: dict[str, UserState]
    """Of those who have a row."""
    forgotten_at: dict[str, float]
    follow_until: dict[str, int]
    """The last k to sketch, of those who have such writings still to come."""


def new_revision() -> int:
    """A counter would repeat after an erasure, a rollback or a restore, and vouch for a stale state."""
    return secrets.randbits(63)


def load(transaction: Transaction, keys: Sequence[bytes]) -> tuple[dict[bytes, UserState], dict[bytes, int]]:
    """The states that exist among these users', and the model that wrote each."""
    states, writers = {}, {}
    for key, model, newest_ids, state in transaction.fetch(users, "user_key, model, newest_ids, state", keys):
        if state is not None:
            states[key], writers[key] = UserState.unpack(state, newest_ids), model
    seen_ids.complete(transaction, states)
    return states, writers


class Users:
    """One worker's access to the states. The cache saves only reading: each use checks the row's revision."""

    def __init__(self, store: Store, model: int, space: str, cache_bytes: int) -> None:
        self._store, self._space = store, space
        self.model = model
        """The version that states are saved under."""
        self.cache = StateCache(cache_bytes)

    def lock(self, transaction: Transaction, names: Iterable[str]) -> Locked:
        hashed = self._store.key
        keys = {name: hashed(name) for name in names}
        named = {key: name for name, key in keys.items()}
        rows = transaction.fetch(
            users, "user_key, revision, forgotten_at, follow_until", sorted(named), lock=True
        )
        # Checked after the locks, so that no row in hand can come from a reset that this check missed.
        if models.current_space(transaction) != self._space:
            raise MonitorError(
                f"{self._store.name}: another worker has moved this store to a model with other features. "
                "Restart this one with that model."
            )
        states, forgotten_at, follow_until, stale = {}, {}, {}, []
        cached = self.cache.entries.get
        for key, revision, forgotten, until in rows:
            entry = cached(key)
            if entry is not None and entry[0] == revision:
                states[named[key]] = entry[1]
            else:
                stale.append(key)
            if forgotten is not None:
                forgotten_at[named[key]] = forgotten
            if until is not None:
                follow_until[named[key]] = until
        if stale:
            loaded, blank = self._load_readable(transaction, stale), UserState()
            states.update((named[key], loaded.get(key, blank)) for key in stale)
        ahead = {name: until for name, until in follow_until.items() if states[name].k < until}
        return Locked(keys, states, forgotten_at, ahead)

    def _load_readable(self, transaction: Transaction, keys: Sequence[bytes]) -> dict[bytes, UserState]:
        states, writers = load(transaction, keys)
        readable = models.numbers_in(transaction, self._space)
        for key, model in writers.items():
            if model not in readable:
                # k, the seen ids and the open alert outlast a reset, so that no one is alerted twice.
                states[key] = states[key].without_evidence()
        return states

    def save(
        self, transaction: Transaction, locked: Locked, states: Mapping[str, UserState], now: float
    ) -> None:
        revision, model = new_revision(), self.model
        changed, added = [], []
        blocks: list[tuple[bytes, int, int, bytes]] = []
        for name, state in states.items():
            key, before = locked.keys[name], locked.states.get(name)
            row = (key, revision, now, model, seen_ids.newest(state), state.pack())
            if before is None:
                added.append(row)
            else:
                changed.append(row)
            if state.ids_counted >= seen_ids.BLOCK:
                blocks += seen_ids.filled_blocks(key, before.ids_counted if before else 0, state)
        transaction.upsert(users, _WRITTEN, sorted(changed))
        # A new user has no row to lock. If two workers add one, the second conflicts and starts over.
        transaction.insert(users, _WRITTEN, sorted(added))
        seen_ids.save(transaction, blocks)
        # If the commit fails, no row will ever bear this revision, so these entries are never used.
        self.cache.keep(revision, ((locked.keys[name], state) for name, state in states.items()))
