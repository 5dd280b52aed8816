"""The log of looks, and how erasure and retention reach cases."""

import threading

import pytest
from sqlalchemy import update

from monitor import review
from monitor.messages import Writing
from monitor.service.metrics import Metrics
from monitor.service.store import progress, schema
from monitor.service.upkeep import Upkeep
from tests.review.conftest import ACUTE, ANA, BEN, CALM, LOW

pytestmark = pytest.mark.usefixtures("migrated")


def test_every_look_is_logged(community, call_monitor):
    store = community.store
    community.write(("u", LOW), ("v", LOW), ("calm", CALM))
    assert community.case("u").unseen and review.looks(store) == []
    page = community.open("u")
    community.open("u", BEN)
    for user in "v", "calm":
        call_monitor("explain", user, "--reviewer", "cho", "--store", community.url)
    assert not any(case.unseen for case in review.queue(store).cases)
    every = review.looks(store)
    assert [(own.reviewer, own.route, own.user, own.case) for own in every] == [
        ("cho", "command", None, None),
        ("cho", "command", "v", community.case("v").id),
        ("ben", "api", "u", page.id),
        ("ana", "desk", "u", page.id),
    ]
    assert review.looks(store, case=page.id) == every[2:]
    assert review.looks(store, user="calm") == every[:1]
    assert review.looks(store, reviewer="cho", before=every[0].number, limit=1) == every[1:2]
    assert review.looks(store, before=10**30) == every


def test_each_kind_of_erasure_reaches_cases_notes_and_looks(community, call_monitor):
    store, users = community.store, ("forget", "exclude", "deleted", "idle", "kept")
    community.write(*((user, LOW) for user in users))
    pages = [community.open(user) for user in users]
    for page in pages:
        review.add_note(store, page.id, ANA, f"On {page.user}.")
    for command in "forget", "exclude":
        call_monitor(command, command, "--store", community.url)
    community.wait(2 * 86_400)
    community.write(Writing(user="deleted", action="delete-account"), ("kept", CALM))
    said = call_monitor("expire", "--days", 1, "--store", community.url).stdout
    assert "still open: 1." in said
    assert community.queued(status=None) == [own.user for own in review.looks(store)] == ["kept"]
    with store.reading() as transaction:
        assert {row.note for row in transaction.execute(schema.history.select())} == {None, "On kept."}
    for page in pages[:-1]:
        with pytest.raises(review.NoSuchCaseError):
            review.add_note(store, page.id, ANA, "Too late.")


def test_a_published_alert_counts_as_seen_only_where_no_one_can_log_in(community, call_monitor, caplog):
    store, metrics = community.store, Metrics([])
    community.write(("unseen", ACUTE), ("seen", LOW))
    community.open("seen")
    progress.positions(store, f"{progress.RELAY_CURSOR}topic", {0: 0})
    with store.writing() as transaction:
        transaction.execute(update(schema.alerts).values(relayed_at=1.0))
    community.wait(3600)
    upkeep = Upkeep(store, metrics, relayed=True)

    def gauges():
        upkeep.measure_cases()
        value = metrics.registry.get_sample_value
        ages = (value(f"monitor_{name}_oldest_age_seconds") // 3600 for name in ("open_case", "unseen_acute"))
        return value("monitor_open_cases", {"urgency": "acute"}), value("monitor_unseen_cases"), *ages

    assert gauges() == (1, 0, 0, 0)
    assert (
        "erased: 2." in call_monitor("expire", "--days", 0.01, "--dry-run", "--store", community.url).stdout
    )
    community.add_reviewer("ana")
    assert gauges() == (1, 1, 1, 1)
    upkeep._sweep(days=0.01, watched=1e9, stop=threading.Event())
    assert community.queued() == ["unseen"]
    assert "1 of those users had a case" in caplog.text and "Expiry kept 1" in caplog.text
    community.open("unseen")
    assert gauges() == (1, 0, 1, 0)
