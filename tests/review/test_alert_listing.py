import json

import pytest
from sqlalchemy import delete, insert, update

from monitor.service.store import alert_listing, alerts, schema
from monitor.service.store.inspection import stored_alerts
from tests.review.conftest import ACUTE, CALM, LOW

pytestmark = pytest.mark.usefixtures("migrated")


def test_the_command_filters_and_shows_each_status(community, call_monitor, monkeypatch):
    monkeypatch.setattr(alerts, "PAGE", 2)
    community.write(
        ("open", LOW), ("watching", LOW), ("closed", LOW), *[("é\x9b", CALM)] * 9, ("é\x9b", ACUTE)
    )
    community.decide("watching", "risk")
    community.decide("closed", "no-risk")

    def listed(*options):
        return call_monitor("alerts", *options, "--store", community.url).stdout.splitlines()

    header, *rows = map(str.split, listed())
    assert {row[0]: row[header.index("status")] for row in rows} == {
        "open": "open",
        "watching": "watching",
        "closed": "closed",
        "é\\x9b": "open",
    }
    assert listed("--json") == [
        own.model_dump_json(ensure_ascii=True) for own in stored_alerts(community.url)
    ]
    for options, users in (
        (("--status", "open"), {"open", "é\x9b"}),
        (("--status", "watching"), {"watching"}),
        (("--reason", "acute", "--concern", "suicide"), {"é\x9b"}),
        (("--user", " closed"), {"closed"}),
    ):
        assert {json.loads(line)["user"] for line in listed("--json", *options)} == users
    assert listed("--status", "closed", "--reason", "acute") == ["No alert matches."]
    with community.store.writing() as transaction:
        for number, damage in enumerate((b"{", b"[]", b'{"user": "u"}'), 1):
            transaction.execute(
                update(schema.alerts).where(schema.alerts.c.number == number).values(payload=damage)
            )
    assert len(listed()) == len(rows) + 1 - 3


def test_following_gives_each_alert_once_even_if_it_commits_late(community, monkeypatch):
    store, table = community.store, schema.alerts
    community.write(("old", LOW))
    community.wait(3600)
    community.write(("slow", LOW), ("quick", LOW))
    with store.writing() as transaction:
        slow = transaction.execute(delete(table).where(table.c.number == 2).returning(table)).one()

    def commit_late():
        with store.writing() as transaction:
            transaction.execute(insert(table), slow._asdict())

    between_polls = iter(
        [commit_late, lambda: community.wait(3600), int, lambda: community.write(("new", LOW))]
    )
    monkeypatch.setattr(alert_listing, "sleep", lambda _: next(between_polls)())
    pages = alert_listing.pages(store, alert_listing.Wanted(), with_status=True, follow=True)
    users = (own.fields["user"] for page in pages for own in page)
    assert [next(users) for _ in range(4)] == ["old", "quick", "slow", "new"]
