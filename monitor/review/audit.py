"""Reviewing the audit sample. An audited user who has a case is reviewed there, with their alerts."""

import time

from sqlalchemy import exists, select

from monitor.messages import Answer, Verdict
from monitor.review import revisions
from monitor.review.decisions import decide
from monitor.review.errors import NoSuchCaseError, StaleError
from monitor.review.look_log import others_looking
from monitor.review.views import Audit, AuditFile, Decided
from monitor.service.store import cases, schema, users, verdicts
from monitor.service.store.audits import audit_requests
from monitor.service.store.database import Transaction
from monitor.service.store.history import Actor, record
from monitor.service.store.schema import audits
from monitor.service.store.store import Store


def audit_queue(store: Store) -> list[Audit]:
    """Those who await a verdict, in their random order."""
    waiting = audit_requests(store, ~exists().where(schema.cases.c.user_key == audits.c.user_key))
    return [Audit(id=_audit_id(store.key(user)), user=user, k=k) for user, k in waiting]


def open_audit(store: Store, audit_id: str, by: Actor) -> AuditFile:
    with store.writing() as transaction:
        found = _locked(transaction, audit_id, by)
        record(transaction, store.key(found.user), audit_id, "looked", by, time.time())
        return found


def give_audit_verdict(
    store: Store, audit_id: str, by: Actor, verdict: Answer, revision: str, note: str = ""
) -> Decided:
    with store.writing() as transaction:
        found = _locked(transaction, audit_id, by)
        k = revisions.read_to(revision, found.revision)
        return decide(
            store, transaction, Verdict(user=found.user, verdict=verdict, reviewer=by.name), by, note, k
        )


def _audit_id(key: bytes) -> str:
    return cases.case_id(key, episode=-1)


def _locked(transaction: Transaction, audit_id: str, by: Actor) -> AuditFile:
    # The sample is small enough to search whole.
    sample = transaction.execute(select(audits.c.user_key, audits.c.name)).all()
    key, user = next((row for row in sample if _audit_id(row.user_key) == audit_id), (b"", ""))
    transaction.fetch(schema.users, "revision", [key], lock=True)
    state = users.load(transaction, [key]).states.get(key)
    if not (state and transaction.fetch(audits, "draw", [key])):
        raise NoSuchCaseError
    if cases.latest(transaction, key):
        raise StaleError(
            "This user now has a case, so review them from the queue. Nothing was recorded here."
        )
    verdict = verdicts.latest(transaction, key)
    return AuditFile(
        id=audit_id,
        user=user,
        k=state.k,
        revision=revisions.of(state.k, audit_id, verdict),
        verdict=verdict,
        also_looking=others_looking(transaction, key, audit_id, by),
    )
