"""Users' states. They are keyed by user alone, since producers can spread one user over partitions."""

import math
import secrets
from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

from monitor.cases import Acute, Case
from monitor.errors import MonitorError
from monitor.service.store import alerts, models, seen_ids
from monitor.service.store.database import Rows, Transaction
from monitor.service.store.schema import users, verdicts
from monitor.service.store.state_cache import StateCache
from monitor.service.store.store import Store
from monitor.service.store.watch_clock import plausible
from monitor.state import UserState

if TYPE_CHECKING:
    from monitor.steps import Step

_WRITTEN = ("user_key", "revision", "last_seen", "last_watched", "model", "state", "trail")
_STATE_COLUMNS = "user_key, revision, model, state"
_BLANK = UserState()


class Loaded(NamedTuple):
    states: dict[bytes, UserState]
    writers: dict[bytes, int]
    """The model that wrote each."""
    damaged: set[bytes]
    """Those whose stored state could not be read, and who have a fresh one in its place."""


class Locked(NamedTuple):
    """Some users as they stand, until the transaction ends."""

    keys: dict[str, bytes]
    states: dict[str, UserState]
    """Of those who have a row."""
    forgotten_at: dict[str, float]
    """Infinite for a user who is excluded."""
    follow_until: dict[str, int]
    """The last k to learn from, of those who have such writings still to come."""
    damaged: set[str]
    trails: dict[str, bytes]


def new_revision() -> int:
    """A counter would repeat after an erasure, a rollback or a restore, and vouch for a stale state."""
    return secrets.randbits(63)


def load(transaction: Transaction, keys: Sequence[bytes]) -> Loaded:
    """The states that exist among these users'."""
    return _unpacked(transaction, transaction.fetch(users, _STATE_COLUMNS, keys), StateCache(0))


def _unpacked(transaction: Transaction, rows: Rows, cache: StateCache) -> Loaded:
    """The rows begin with `_STATE_COLUMNS`."""
    states, writers, damaged, incomplete = {}, {}, set(), []
    for row in rows:
        key, revision, model, packed = row[:4]
        if packed is None:
            continue
        if (state := UserState.unpack(packed)) is None:
            state = _salvaged(transaction, key)
            damaged.add(key)
            incomplete.append(key)
        elif state.id_blocks:
            if older_ids := cache.older_ids(key, revision):
                state = state._replace(older_ids=older_ids)
            else:
                incomplete.append(key)
        states[key], writers[key] = state, model
    seen_ids.complete(transaction, states, incomplete)
    return Loaded(states, writers, damaged)


def _salvaged(transaction: Transaction, key: bytes) -> UserState:
    """A state with no evidence that goes on from the latest alert, so that an open case stays open."""
    raised = alerts.of_user(transaction, key)
    if not raised:
        return _BLANK
    alert = raised[-1].alert
    if raised[-1].answered_at and not all(
        at_risk for (at_risk,) in transaction.fetch(verdicts, "at_risk", [key])
    ):
        return UserState(k=alert.k, episode=alert.episode + 1)
    return with_latest_case(UserState(k=alert.k), raised)


def with_latest_case(state: UserState, raised: Sequence[alerts.StoredAlert]) -> UserState:
    """The state with the case of these alerts' last open again, from what the alerts themselves tell."""
    episode = raised[-1].alert.episode
    in_case = [own.alert for own in reversed(raised) if own.alert.episode == episode]
    # The case has not been followed, so the next pass of the threshold, or statement, raises an alert.
    case = next((Case(own.k, 0.0, own.threshold) for own in in_case if own.reason != "acute"), None)
    acute = next((Acute(own.k) for own in in_case if own.reason == "acute"), None)
    return state._replace(episode=episode, case=case, acute=acute)


class Users:
    """One worker's access to the states. The cache saves only reading: each use checks the row's revision."""

    def __init__(self, store: Store, model: int, space: str, cache_bytes: int) -> None:
        self._store, self._space = store, space
        # States are saved under the model file, since its learned versions come and go.
        self._model = model
        self.cache = StateCache(cache_bytes)
        self._readable = {model}

    def check_space(self, stores_space: str | None) -> None:
        if stores_space != self._space:
            raise MonitorError(
                f"{self._store.name}: another worker has moved this store to a model with other features. "
                "Restart this one with that model."
            )

    def lock(self, transaction: Transaction, names: Iterable[str]) -> Locked:
        hashed = self._store.key
        keys = {name: hashed(name) for name in names}
        named = dict(zip(keys.values(), keys, strict=True))
        columns = f"{_STATE_COLUMNS}, forgotten_at, excluded, follow_until, trail"
        rows = transaction.fetch(users, columns, sorted(named), lock=True)
        loaded = self._readable_only(transaction, _unpacked(transaction, rows, self.cache))
        states, forgotten_at, ahead, trails = {}, {}, {}, {}
        for key, _, _, _, forgotten, excluded, until, trail in rows:
            name = named[key]
            states[name] = state = loaded.states.get(key, _BLANK)
            if type(trail) is bytes:
                trails[name] = trail
            if excluded or (forgotten is not None and plausible(forgotten)):
                forgotten_at[name] = math.inf if excluded else forgotten
            if until is not None and state.k < until:
                ahead[name] = until
        damaged = {named[key] for key in loaded.damaged}
        # A damaged state has lost the latest deletions, so the places of those writings must go too.
        trails.update(dict.fromkeys(damaged, b""))
        return Locked(keys, states, forgotten_at, ahead, damaged, trails)

    def _readable_only(self, transaction: Transaction, loaded: Loaded) -> Loaded:
        if not self._readable.issuperset(loaded.writers.values()):
            # A row in hand may come from a reset that began while this worker waited for its lock.
            self.check_space(models.current_space(transaction))
            self._readable = models.numbers_in(transaction, self._space)
            known = models.all_numbers(transaction)
            loaded.damaged.update(key for key, model in loaded.writers.items() if model not in known)
            for key, model in loaded.writers.items():
                if model not in self._readable:
                    # k, the seen ids and the open case outlast a reset, so that no one is alerted twice.
                    loaded.states[key] = loaded.states[key].without_evidence()
        return loaded

    def save(
        self,
        transaction: Transaction,
        locked: Locked,
        step: "Step",
        now: float,
        watched: float,
        trails: Iterable[bytes] = repeat(b""),
    ) -> None:
        revision, model = new_revision(), self._model
        changed, added = [], []
        blocks: list[tuple[bytes, int, int, bytes]] = []
        for (name, state), new_ids, trail in zip(step.states.items(), step.new_ids, trails, strict=False):
            key, before = locked.keys[name], locked.states.get(name)
            row = (key, revision, now, watched, model, state.pack(), trail)
            if before is None:
                before = _BLANK
                added.append(row)
            else:
                changed.append(row)
            if state.id_blocks:
                if state.id_blocks > before.id_blocks:
                    blocks += seen_ids.filled_blocks(key, before, new_ids)
                # If the commit fails, no row will ever bear this revision, so the entry is never used.
                self.cache.keep(key, revision, state.older_ids)
        transaction.upsert(users, _WRITTEN, sorted(changed, key=itemgetter(0)))
        # A new user has no row to lock. If two workers add one, the second conflicts and starts over.
        transaction.insert(users, _WRITTEN, sorted(added, key=itemgetter(0)))
        seen_ids.save(transaction, blocks)
