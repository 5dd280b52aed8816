"""What the store drops when writers delete their writings or their accounts."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import delete, update

from monitor.changes import redacted, without_writings
from monitor.messages import Writing
from monitor.repeats import without_weights
from monitor.service.store import alerts, notices, schema, seen_ids
from monitor.service.store.database import Transaction
from monitor.service.store.erasure import PERSONAL_TABLES
from monitor.service.store.schema import verdicts
from monitor.service.store.users import Locked
from monitor.state import ID_DIGEST, UserState
from monitor.steps import Step


def erase_accounts(
    transaction: Transaction, locked: Locked, step: Step, writings: Sequence[Writing], now: float
) -> None:
    """All but the users' rows, which the engine has emptied, and the digests that keep old writings out."""
    for user in step.accounts_deleted(writings):
        key = locked.keys[user]
        if locked.states.get(user, UserState()).k:
            notices.add(transaction, user, key, "delete-account", now)
        for table in PERSONAL_TABLES:
            if table is not schema.seen_ids:
                transaction.execute(delete(table).where(table.c.user_key == key))
        transaction.execute(
            update(schema.users).where(schema.users.c.user_key == key).values(follow_until=None)
        )
        _drop_weights(transaction, key, step.states[user])


def _drop_weights(transaction: Transaction, key: bytes, state: UserState) -> None:
    """From the stored digests, as the engine has from the state's. Those written since keep theirs."""
    in_state, blocks = np.frombuffer(state.older_ids, ID_DIGEST), []
    for slot, block, packed in transaction.fetch(schema.seen_ids, "slot, block, digests", [key]):
        stored = np.frombuffer(packed, ID_DIGEST)
        is_kept = in_state.searchsorted(stored) < in_state.searchsorted(stored, "right")
        blocks.append((key, slot, block, np.where(is_kept, stored, without_weights(stored)).tobytes()))
    seen_ids.save(transaction, blocks)


def erase_writings(transaction: Transaction, locked: Locked, step: Step, writings: Sequence[Writing]) -> None:
    """Call before the step's own alerts are saved."""
    deleted = {locked.keys[user]: ids for user, ids in step.writings_deleted(writings).items()}
    if not deleted:
        return
    for key, stored in alerts.of_users(transaction, list(deleted)):
        if (alert := redacted(stored.alert, deleted[key])) is not stored.alert:
            alerts.rewrite(transaction, stored.number, alert)
    for key, packed in transaction.fetch(verdicts, "user_key, state", list(deleted)):
        reviewed = UserState.unpack(packed)
        if reviewed and (left := without_writings(reviewed, deleted[key])) != reviewed:
            transaction.execute(update(verdicts).where(verdicts.c.user_key == key).values(state=left.pack()))
