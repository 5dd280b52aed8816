"""What the trainer reads of the users, beside the log of examples."""

from sqlalchemy import select

from monitor.learning.reviews import Review
from monitor.learning.versions import MOST_SAMPLED, Survey
from monitor.service.store import models
from monitor.service.store.schema import users, verdicts
from monitor.service.store.store import Store
from monitor.state import UserState


def survey(store: Store, space: str, budget: float | None) -> Survey:
    """Of the users whose evidence is in this feature space. Damaged states are left out."""
    with store.reading() as transaction:
        readable = models.numbers_in(transaction, space)
        their_verdict = (verdicts.c.user_key == users.c.user_key) & verdicts.c.model.in_(readable)
        query = select(users.c.state, verdicts.c.at_risk, verdicts.c.state).where(users.c.model.in_(readable))
        # Keys are hashes, so the first of them are a random sample, which costs the workers nothing.
        first = query.outerjoin_from(users, verdicts, their_verdict).order_by(users.c.user_key)
        newest = query.join_from(users, verdicts, their_verdict).order_by(verdicts.c.sent_at.desc())
        found = [transaction.execute(own.limit(MOST_SAMPLED)).all() for own in (first, newest)]
    sample, reviewed = ([(UserState.unpack(now), _review(*rest)) for now, *rest in rows] for rows in found)
    return Survey(
        [(state, review) for state, review in sample if state],
        [(state, review) for state, review in reviewed if state and review],
        budget,
    )


def _review(at_risk: bool, packed: bytes | None) -> Review | None:
    state = UserState.unpack(packed) if packed else None
    return state and Review(at_risk, state)
