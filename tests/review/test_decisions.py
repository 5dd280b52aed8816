import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import select

from monitor import review
from monitor.learning.reviews import FRESH_WRITINGS
from monitor.messages import Writing
from monitor.review.rows import CLAIM_SECONDS
from monitor.service.store import schema, users, verdicts
from monitor.service.verdict_records import parse_verdict
from tests.review.conftest import ACUTE, ANA, BEN, CALM, LOW
from tests.service.harness import save, serve_input

pytestmark = pytest.mark.usefixtures("migrated")


def lessons(store):
    with store.reading() as transaction:
        return transaction.execute(select(schema.examples.c.at_risk).order_by("number")).scalars().all()


def test_a_claim_keeps_others_out_until_it_is_given_up_or_lapses(community):
    community.write(("u", LOW))
    community.add_reviewer("Ben")
    store, page = community.store, community.open("u", BEN)
    assert review.claim(store, page.id, ANA).claimant == "ana"
    assert community.open("u").also_looking == ["ben"]
    for deed, *more in (
        (review.claim,),
        (review.release,),
        (review.hand_over, "ben"),
        (review.give_verdict, "no-risk", page.revision),
        (review.keep_watching, page.revision),
    ):
        with pytest.raises(review.ClaimedError, match="ana"):
            deed(store, page.id, BEN, *more)
    with pytest.raises(review.ReviewError, match="No reviewer"):
        review.hand_over(store, page.id, ANA, "bne")

    community.wait(CLAIM_SECONDS - 60)
    community.open("u")
    community.wait(CLAIM_SECONDS - 60)
    assert review.peek(store, page.id).claimant == "ana"
    community.wait(120)
    lapsed = review.peek(store, page.id)
    assert (lapsed.claimant, lapsed.reviewer, lapsed.claim_lapsed) == (None, "ana", True)
    assert community.queued(unclaimed=True) == ["u"]
    review.claim(store, page.id, BEN)
    review.claim(store, page.id, ANA, take_over=True)
    assert review.release(store, page.id, ANA).reviewer is None
    assert review.hand_over(store, page.id, ANA, "ben", "Yours.").claimant == "Ben"
    assert [(own.deed, own.reviewer, own.other) for own in community.open("u").history] == [
        ("claimed", "ana", None),
        ("took-over", "ben", "ana"),
        ("took-over", "ana", "ben"),
        ("released", "ana", None),
        ("handed-over", "ana", "Ben"),
    ]


def test_of_reviewers_who_act_at_once_only_one_gets_through(community):
    community.write(("claimed", LOW), ("decided", LOW))
    store, free, page = community.store, community.case("claimed"), community.open("decided")

    def wins(deed):
        def attempt(number):
            with suppress(review.ClaimedError, review.StaleError):
                return deed(review.Actor(f"r{number}", "desk"))

        with ThreadPoolExecutor(6) as pool:
            return sum(map(bool, pool.map(attempt, range(6))))

    assert wins(lambda by: review.claim(store, free.id, by)) == 1
    assert wins(lambda by: review.give_verdict(store, page.id, by, "risk", page.revision)) == 1


def test_a_stale_page_decides_nothing(community):
    store = community.store
    community.write(("alerted", LOW), *[("held back", ACUTE)] * 2, ("decided", LOW), ("chatty", LOW))
    *stale, chatty = pages = [community.open(user) for user in ("alerted", "held back", "decided", "chatty")]
    community.write(("alerted", ACUTE), ("held back", ACUTE), ("chatty", CALM))
    assert [alert.reason for alert in community.open("held back").alerts].count("acute") == 2
    community.decide("decided", "risk", BEN)
    for page in stale:
        with pytest.raises(review.StaleError):
            review.give_verdict(store, page.id, ANA, "no-risk", page.revision)
        with pytest.raises(review.StaleError):
            review.keep_watching(store, page.id, ANA, page.revision)
    for wrong in "", pages[0].revision, "9" + chatty.revision:
        with pytest.raises(review.ReviewError):
            review.give_verdict(store, chatty.id, ANA, "no-risk", wrong)
    assert review.give_verdict(store, chatty.id, ANA, "no-risk", chatty.revision).effect == "closed"
    assert set(community.queued()) == {"alerted", "held back"}


def test_a_verdict_speaks_for_the_writings_that_its_page_had(community):
    community.write(*((user, LOW) for user in ("read", "unread") for _ in range(6)))
    early = community.open("unread")
    community.write(("read", LOW), ("unread", LOW))
    assert community.decide("read", "no-risk").effect == "closed"
    decided = review.give_verdict(community.store, early.id, ANA, "no-risk", early.revision)
    assert decided.effect == "outweighed"
    assert [case.id for case in review.queue(community.store).cases] == [decided.waiting_case]


def test_a_handled_case_teaches_nothing_and_comes_back_at_the_next_statement(community):
    community.write(*[("u", ACUTE)] * 3)
    page = community.open("u")
    assert (page.statement.k, page.acute, page.concern) == (3, True, "suicide")
    review.claim(community.store, page.id, ANA)
    handled = review.keep_watching(community.store, page.id, ANA, page.revision, "Reached them.")
    assert (handled.status, handled.acute, handled.claimant, handled.verdict) == (
        "watching",
        False,
        None,
        None,
    )
    assert community.queued() == lessons(community.store) == []
    community.write(("u", ACUTE))
    (back,) = review.queue(community.store).cases
    assert (back.id, back.acute, back.unseen, back.reviewer) == (page.id, True, True, "ana")
    assert community.open("u").history[-1].note == "Reached them."


def test_verdicts_by_every_route_keep_their_author_and_teach(community, call_monitor):
    store = community.store
    community.write(("u", LOW))
    community.decide("u", "no-risk", note="A quotation.")
    assert (community.case("u").status, lessons(store)) == ("closed", [False])
    with pytest.raises(review.StaleError, match="closed"):
        review.claim(store, community.case("u").id, ANA)
    assert community.decide("u", "risk", BEN).effect == "corrected"
    assert (community.case("u").status, lessons(store)) == ("watching", [True])
    call_monitor("label", "u", "risk", "--reviewer", "cho", "--store", community.url)
    record, sent_at = (
        parse_verdict(b'{"user": "u", "verdict": "no-risk", "reviewer": "dev\\u0000"}'),
        time.time(),
    )
    for _ in range(2):
        with store.writing() as transaction:
            verdicts.apply(store, transaction, record, sent_at)
    first = community.open("u")
    assert [(own.reviewer, own.route, own.verdict) for own in first.history] == [
        ("ana", "desk", "no-risk"),
        ("ben", "api", "risk"),
        ("cho", "command", "risk"),
        ("dev", "topic", "no-risk"),
    ]
    assert (first.status, first.verdict, first.reviewer, lessons(store)) == (
        "closed",
        "no-risk",
        "dev",
        [False],
    )

    community.write(("u", LOW))
    second, first = community.open("u"), review.open_case(store, first.id, ANA)
    assert (second.status, second.history, second.other_history) == ("open", [], first.history)
    assert ([own.id for own in second.other_cases], first.can_decide) == ([first.id], False)
    with pytest.raises(review.StaleError, match="later case"):
        review.give_verdict(store, first.id, ANA, "no-risk", first.revision)


def test_a_verdict_on_an_earlier_alert_leaves_the_later_one_waiting(community, call_monitor):
    community.write(("u", LOW))
    (alert,) = community.open("u").alerts
    community.write(("u", ACUTE))
    for verdict, standing in ("no-risk", None), ("risk", "risk"):
        call_monitor("label", "u", verdict, "--alert", alert.id, "--store", community.url)
        case = community.case("u")
        assert (case.status, case.acute, case.unseen, case.verdict) == ("open", True, True, standing)


def test_notes_are_kept_as_typed(community):
    community.write(("u", LOW))
    case, note = community.case("u"), "<b>'; --\n" + "é🙂" * 1995
    review.add_note(community.store, case.id, ANA, note.replace("\n", "\r\n"))
    for bad in " \n", note + "xx":
        with pytest.raises(review.ReviewError):
            review.add_note(community.store, case.id, ANA, bad)
    assert [own.note for own in community.open("u").history] == [note]


def test_an_audit_shows_no_risk_and_cannot_close_an_alert(community):
    store = community.store
    community.write(*((user, CALM) for user in ("calm", "worse") for _ in range(5)), audit_share=1)
    pages = {own.user: review.open_audit(store, own.id, ANA) for own in review.audit_queue(store)}
    calm, worse = pages["calm"], pages["worse"]
    assert "risk" not in calm.model_dump_json() and "calm" not in calm.id
    community.write(("worse", ACUTE))
    assert review.give_audit_verdict(store, calm.id, ANA, "no-risk", calm.revision).effect == "noted"
    for page in calm, worse:
        with pytest.raises(review.StaleError):
            review.give_audit_verdict(store, page.id, BEN, "no-risk", page.revision)
    with pytest.raises(review.NoSuchCaseError):
        review.open_audit(store, community.case("worse").id, ANA)
    assert (review.audit_queue(store), community.queued(), lessons(store)) == ([], ["worse"], [False])
    assert [own.user for own in review.looks(store, case=calm.id)] == ["calm"]


@pytest.mark.parametrize("said_twice", [False, True])
def test_a_late_correction_brings_the_case_back_and_the_user_is_still_heard(community, said_twice):
    community.write(("u", LOW))
    community.decide("u", "no-risk")
    community.write(*[("u", CALM)] * (FRESH_WRITINGS + 1))
    if said_twice:
        community.decide("u", "no-risk")
    community.decide("u", "risk", BEN)
    assert community.decide("u", "risk").effect == "repeated"
    case = community.case("u")
    assert (case.status, case.verdict, lessons(community.store)) == ("watching", "risk", [True])
    community.write(*[("u", LOW)] * 5)
    assert [(own.id, own.status) for own in review.queue(community.store, status=None).cases] == [
        (case.id, "open")
    ]


def test_a_correction_restores_no_evidence_from_before_a_reset(community, trained, tmp_path):
    community.write(("u", LOW))
    community.decide("u", "no-risk")
    deletion = save(tmp_path / "later.jsonl", [Writing(user="u", id="other", action="delete")])
    serve_input(trained, deletion, community.url, reset_evidence=True)
    assert community.decide("u", "risk").effect == "corrected"
    with community.store.reading() as transaction:
        (state,) = users.load(transaction, [community.store.key("u")]).states.values()
    assert (state.evidence, community.case("u").status) == (b"", "watching")
