"""A store from before cases were kept gets the same ones as if they always had been."""

from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import select, text

from monitor import review
from monitor.messages import Verdict
from monitor.service.store import schema, verdicts
from monitor.service.store.inspection import explain_user
from monitor.service.store.migrations.versions import v0007_review
from tests.review.conftest import ACUTE, CALM, LOW


def test_the_migration_finds_the_cases_that_the_service_would_have_kept(community):
    store, users = community.store, ("open", "seen", "confirmed", "worse", "twice", "superseded")
    community.write(*((user, LOW) for user in users), ("calm", CALM), ("acute", ACUTE))
    explain_user(store, "seen")
    (first,) = explain_user(store, "superseded").alerts
    for user, verdict in ("confirmed", "risk"), ("worse", "risk"), ("twice", "no-risk"), ("calm", "no-risk"):
        verdicts.give(store, Verdict(user=user, verdict=verdict))
    community.write(("worse", ACUTE), ("twice", LOW), ("open", CALM), ("superseded", ACUTE))
    verdicts.give(store, Verdict(user="superseded", verdict="no-risk", alert=first.id))

    def cases():
        return [own.model_dump(exclude={"changed_at"}) for own in review.queue(store, status=None).cases]

    before = cases()
    with (
        store.writing() as transaction,
        Operations.context(MigrationContext.configure(transaction.connection)),
    ):
        for undo in (
            "DROP TABLE monitor_cases",
            "DROP TABLE monitor_history",
            "ALTER TABLE monitor_alerts DROP episode",
        ):
            transaction.execute(text(undo))
        v0007_review.upgrade()
    assert cases() == before and len(before) == 8
    with store.reading() as transaction:
        kept = transaction.execute(select(schema.history.c.user_key, schema.history.c.verdict)).all()
    given = {"confirmed": "risk", "worse": "risk", "twice": "no-risk", "calm": "no-risk"}
    assert sorted(kept) == sorted((store.key(user), verdict) for user, verdict in given.items())
    assert community.decide("worse", "no-risk").effect == "closed"
