"""What the store drops when writers delete their writings or their accounts."""

from collections.abc import Iterable, Sequence

from sqlalchemy import delete, update

from monitor.changes import redacted, without_writings
from monitor.messages import Writing
from monitor.service.store import alerts, notices, schema
from monitor.service.store.database import Transaction
from monitor.service.store.erasure import PERSONAL_TABLES
from monitor.service.store.schema import verdicts
from monitor.service.store.users import Locked
from monitor.state import UserState
from monitor.steps import Step


def erase_accounts(transaction: Transaction, locked: Locked, users: Iterable[str], now: float) -> None:
    """All but the users' rows, which the engine has emptied, and the digests that keep old writings out."""
    for user in users:
        key = locked.keys[user]
        if locked.states.get(user, UserState()).k:
            notices.add(transaction, user, key, "delete-account", now)
        for table in PERSONAL_TABLES:
            if table is not schema.seen_ids:
                transaction.execute(delete(table).where(table.c.user_key == key))
        transaction.execute(
            update(schema.users).where(schema.users.c.user_key == key).values(follow_until=None)
        )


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
