"""What the invented reviewers have done. They act now, and the stored times are then moved into the past."""

from sqlalchemy import Table, update

from monitor import review
from monitor.desk.demo.community import Community, Member
from monitor.service.store import alerts, schema
from monitor.service.store.store import Store

COLLEAGUES = ("noor", "sam")


def invent_history(store: Store, community: Community) -> None:
    chance = community.chance
    for member in sorted(community.reviewed, key=lambda member: member.last_wrote):
        if case_id := _backdated_case(store, member):
            by = review.Actor(chance.choice(COLLEAGUES), "desk")
            revision = review.open_case(store, case_id, by).revision
            if chance.random() < 0.1:
                review.keep_watching(
                    store, case_id, by, revision, "Unclear so far. I will read their next posts."
                )
            else:
                review.give_verdict(store, case_id, by, member.story.verdict, revision, member.story.note)
            wait = 120 + min(chance.expovariate(1 / 900), 7200)
            _backdate_review(store, member, member.last_wrote.timestamp() + wait)
    waiting = [case_id for member in community.waiting if (case_id := _backdated_case(store, member))]
    by = review.Actor(COLLEAGUES[0], "desk")
    review.open_case(store, waiting[1], by)
    review.claim(store, waiting[1], by)
    review.add_note(store, waiting[1], by, "I know this member from the garden thread. Writing to them now.")


def _backdated_case(store: Store, member: Member) -> str | None:
    """Date each alert by its writing, as if the service had been running then."""
    found = review.queue(store, user=member.name).cases
    if not found:
        return None
    key, cases = store.key(member.name), schema.cases
    with store.writing() as transaction:
        raised = {
            own.number: (own.alert.writing_time or member.last_wrote).timestamp()
            for own in alerts.of_user(transaction, key)
        }
        for number, moment in raised.items():
            alert = update(schema.alerts).where(schema.alerts.c.number == number)
            transaction.execute(alert.values(arrived_at=moment, raised_at=moment))
        first = dict.fromkeys(("opened_at", "waiting_since", "unseen_since"), min(raised.values()))
        times = first | {"changed_at": max(raised.values())}
        transaction.execute(update(cases).where(cases.c.user_key == key).values(times))
        user = update(schema.users).where(schema.users.c.user_key == key)
        transaction.execute(user.values(last_seen=member.last_wrote.timestamp()))
    return found[0].id


def _backdate_review(store: Store, member: Member, moment: float) -> None:
    columns: dict[Table, tuple[str, ...]] = {
        schema.alerts: ("looked_at", "answered_at"),
        schema.cases: ("looked_at", "changed_at"),
        schema.history: ("at",),
    }
    with store.writing() as transaction:
        for table, names in columns.items():
            rows = update(table).where(table.c.user_key == store.key(member.name))
            transaction.execute(rows.values(dict.fromkeys(names, moment)))
