"""What is kept on users for learning: the audit sample, and sketches of followed users' writings."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import func, select, update

from monitor.learning.cadence import Stock
from monitor.learning.reviews import Review
from monitor.learning.subjects import (
    AUDIT_AT,
    AUDITED_WRITINGS,
    MOST_AUDITED,
    MOST_PER_VERDICT,
    MOST_REFERENCE,
    Subject,
    draw,
    subject,
)
from monitor.service.store import models
from monitor.service.store.database import Transaction
from monitor.service.store.schema import audits, sketches, users, verdicts
from monitor.service.store.store import Store
from monitor.state import UserState

_USERS_PER_READ = 100


class AuditRequest(NamedTuple):
    """It shows no risk and no evidence, so that it cannot be taken for an alert or sway the reviewer."""

    user: str
    k: int


def enrol(transaction: Transaction, drawn: Mapping[str, bytes]) -> list[str]:
    """Add new users, given with their keys, to the audit sample while it has room. Returns those added."""
    room = MOST_AUDITED - transaction.execute(select(func.count()).select_from(audits)).scalar_one()
    added = sorted(drawn, key=draw)[: max(room, 0)]
    transaction.upsert(audits, audits.columns.keys(), [(drawn[user], user, draw(user)) for user in added])
    own = users.c.user_key.in_([drawn[user] for user in added])
    transaction.execute(update(users).where(own).values(follow_until=AUDITED_WRITINGS))
    return added


def add_sketches(transaction: Transaction, rows: Sequence[tuple[bytes, int, int, bytes]]) -> None:
    """Each row is a user's key, a k, the model that made the sketch, and the sketch."""
    transaction.upsert(sketches, sketches.columns.keys(), rows)


def audit_requests(store: Store) -> list[AuditRequest]:
    """The audited users who await a verdict, in their random order."""
    query = (
        select(audits.c.name, users.c.state)
        .join_from(audits, users, audits.c.user_key == users.c.user_key)
        .where(audits.c.user_key.not_in(select(verdicts.c.user_key)))
        .order_by(audits.c.draw)
    )
    with store.reading() as transaction:
        rows = transaction.execute(query).all()
    requests = (AuditRequest(user, _state(state).k) for user, state in rows)
    return [request for request in requests if request.k >= AUDIT_AT]


def stock(transaction: Transaction) -> Stock:
    count, stamp = transaction.execute(select(func.count(), func.sum(verdicts.c.revision % 2**31))).one()
    if not count:
        return Stock()
    return Stock(
        count, transaction.execute(select(func.count()).select_from(sketches)).scalar_one(), int(stamp)
    )


def standing_since(transaction: Transaction, space: str, at_risk: bool, moment: float) -> int:
    """How many verdicts of one kind could teach at that moment, and have not been given anew or erased."""
    query = select(verdicts.c.state).where(
        verdicts.c.model.in_(models.numbers_in(transaction, space)),
        verdicts.c.at_risk == at_risk,
        verdicts.c.sent_at <= moment,
    )
    states = transaction.execute(query.limit(MOST_PER_VERDICT + MOST_AUDITED)).scalars()
    return sum(bool(_state(state).evidence) for state in states)


def _state(packed: bytes) -> UserState:
    """A damaged one has no evidence, and so teaches nothing."""
    return UserState.unpack(packed) or UserState()


def load(store: Store, space: str) -> list[Subject]:
    """Everything that models of this feature space can read."""
    with store.reading() as transaction:
        readable = models.numbers_in(transaction, space)
        places = dict(transaction.execute(select(audits.c.user_key, audits.c.draw)).all())
        given = select(verdicts.c.user_key, verdicts.c.at_risk, verdicts.c.state).where(
            verdicts.c.model.in_(readable)
        )
        newest = given.order_by(verdicts.c.sent_at.desc(), verdicts.c.user_key).limit(MOST_PER_VERDICT)
        queries = [newest.where(verdicts.c.at_risk == side) for side in (False, True)]
        reviews = {
            key: Review(at_risk, _state(state))
            for query in (*queries, given.where(verdicts.c.user_key.in_(select(audits.c.user_key))))
            for key, at_risk, state in transaction.execute(query)
        }
        # Keys are hashes, so the first of them are a random sample, and it costs the workers nothing.
        sample = select(users.c.user_key, users.c.state).where(users.c.model.in_(readable))
        rows = transaction.execute(sample.order_by(users.c.user_key).limit(MOST_REFERENCE))
        present = {key: _state(state).evidence for key, state in rows}

    sketched: dict[bytes, dict[int, bytes]] = {key: {} for key in places.keys() | reviews.keys()}
    keys = list(sketched)
    for start in range(0, len(keys), _USERS_PER_READ):
        with store.reading() as transaction:
            found = transaction.fetch(
                sketches, "user_key, k, model, terms", keys[start : start + _USERS_PER_READ]
            )
        for key, k, model, terms in found:
            if model in readable:
                sketched[key][k] = terms
    return [
        subject(reviews.get(key), sketched.get(key, {}), places.get(key), present.get(key, b""))
        for key in sketched.keys() | present.keys()
    ]
