import pytest
from sqlalchemy import select

from monitor import review
from monitor.service.store import cases, schema
from monitor.service.store.inspection import explain_user
from tests.review.conftest import ACUTE, ANA, BEN, CALM, LOW
from tests.service.harness import stored_states

pytestmark = pytest.mark.usefixtures("migrated")


def test_the_queue_has_acute_cases_first_and_follows_the_present_risk(community):
    community.write(
        ("calm", CALM), ("low", LOW), *[("lower", LOW)] * 2, *[("acute", CALM)] * 9, ("acute", ACUTE)
    )
    assert community.queued() == ["acute", "lower", "low"]
    assert community.case("acute").risk < community.case("lower").risk
    alerts = community.case("lower").alert_count
    community.write(*[("lower", CALM)] * 30)
    assert community.queued() == ["acute", "low", "lower"]
    case, state = community.case("lower"), stored_states(community.url, ["lower"])["lower"]
    assert (case.risk, case.k, case.alert_count, case.status) == (state.risk, 32, alerts, "open")


def test_pages_and_filters(community):
    users = [f"u{number}" for number in range(7)]
    community.write(*((user, LOW) for user in users), ("acute", ACUTE))
    store = community.store
    community.decide("u0", "no-risk")
    community.decide("u1", "risk", BEN)
    review.claim(store, community.case("u2").id, BEN)
    for status, count in ("open", 6), (None, 8):
        pages = [review.queue(store, status=status, limit=2)]
        while pages[-1].next:
            pages.append(review.queue(store, status=status, limit=2, after=pages[-1].next))
        assert [case.user for page in pages for case in page.cases] == community.queued(status=status)
        assert (len(pages), {page.total for page in pages}) == (count / 2, {count})
    assert community.queued(status=None)[-2:] == ["u1", "u0"]
    assert (community.queued(status="closed"), community.queued(status="watching")) == (["u0"], ["u1"])
    assert community.queued(status=None, reviewer="ben") == ["u2", "u1"]
    assert set(community.queued()) - set(community.queued(unclaimed=True)) == {"u2"}
    assert review.concerns(store) == sorted({case.concern for case in review.queue(store).cases} - {None})
    assert community.queued(concern="suicide") == ["acute"]
    assert community.queued(user=" u3 ") == ["u3"]
    assert (
        community.queued(user="U3") == community.queued(concern="\0") == community.queued(reviewer="'") == []
    )


def test_bad_places_and_ids_are_refused(community):
    community.write(("low", LOW))
    own = community.case("low").id
    for after in "x", "1_2", f"open_nan_{own}", f"closed_0.5_{own}", "open_0.5_\0":
        with pytest.raises(review.ReviewError, match="first page"):
            review.queue(community.store, after=after)
    with pytest.raises(review.ReviewError, match="from 1 to 500"):
        review.queue(community.store, limit=0)
    for unknown in "", "low", "\0", "0" * 24:
        with pytest.raises(review.NoSuchCaseError):
            review.open_case(community.store, unknown, ANA)


def test_the_overview(community):
    assert review.overview(community.store).model_dump(include={"open", "share_confirmed", "versions"}) == {
        "open": 0,
        "share_confirmed": None,
        "versions": [],
    }
    community.write(*((user, LOW) for user in "abcd"), ("acute", ACUTE))
    community.wait(2 * 86_400)
    for user, verdict in zip("abc", ("risk", "no-risk", "no-risk"), strict=True):
        community.decide(user, verdict)
    community.open("d")
    community.write(("new", ACUTE), policy="capacity@12")
    found = review.overview(community.store, days=7)
    assert (found.open, found.acute, found.unseen, found.unseen_acute, found.watching) == (3, 2, 2, 2, 1)
    assert list(found.open_by_age.values()) == [1, 0, 2, 0]
    assert [(day.opened, day.confirmed, day.rejected) for day in found.days if day.opened] == [
        (5, 1, 2),
        (1, 0, 0),
    ]
    assert (len(found.days), found.capacity, found.share_confirmed) == (7, 12, 1 / 3)
    assert found.median_seconds_to_look == pytest.approx(2 * 86_400, abs=120)
    assert found.oldest_waiting_since == community.case("d").opened_at
    assert [own.serving for own in found.versions].count(True) == 1


def test_a_large_batch_moves_only_the_cases_that_went_far_and_present_risks_are_shown(community, monkeypatch):
    monkeypatch.setattr(cases, "MOST_EXACT_MOVES", 0)
    monkeypatch.setattr(cases, "RISK_STEP", 1000)
    community.write(("same", LOW), ("same", CALM), ("slips", LOW), ("recovers", LOW))
    community.write(*[("slips", CALM)] * 2, *[("recovers", CALM)] * 100)
    with community.store.reading() as transaction:
        stored = dict(transaction.execute(select(schema.cases.c.name, schema.cases.c.risk)).all())
    shown = {own.user: own.risk for own in review.queue(community.store).cases}
    assert shown == {user: explain_user(community.store, user).risk for user in stored}
    assert list(shown) == ["same", "slips", "recovers"]
    assert [user for user in stored if stored[user] != shown[user]] == ["slips"]
