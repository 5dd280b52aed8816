"""Acute alerts, deletions and opt-outs in the store, and the notices of erasure."""

import hashlib
import json
import time
from datetime import timedelta
from itertools import count

import pytest
from sqlalchemy import select

from monitor.errors import MonitorError
from monitor.messages import Erasure, Verdict
from monitor.records import authors
from monitor.repeats import WEIGHT_BITS, versions_of
from monitor.service.kafka.rereading import reread
from monitor.service.store import erasure, notices, schema, verdicts
from monitor.service.store.inspection import explain_user, stored_alerts
from monitor.service.store.store import open_store
from tests.platforms import samples
from tests.rig.service_process import read_topic
from tests.service.harness import assert_store_equals_replay, save, serve_input, serving, stored_states
from tests.test_changes import CRISIS, START, post
from tests.test_engine import CALM, STRUGGLE

pytestmark = pytest.mark.usefixtures("migrated")

ALWAYS = "fixed@0.000001"
WEIGHTY = post("canary-id", f"{STRUGGLE}. {CRISIS}", url="https://canary.example/1")


@pytest.fixture
def serve(trained, url, tmp_path):
    sendings = count(1)

    def served(*writings, **settings):
        # Each sending has other bytes, or the store would know its lines before the engine saw them.
        path, padding = save(tmp_path / "feed.jsonl", writings), b" " * next(sendings)
        path.write_bytes(path.read_bytes().replace(b'{"user"', b'{%s"user"' % padding))
        return serve_input(trained, path, url, **{"policy": ALWAYS} | settings)

    return served


@pytest.fixture
def command(call_monitor, url):
    return lambda *words: call_monitor(*words, "--store", url).stdout


def give(url, verdict):
    with open_store(url) as store:
        return verdicts.give(store, Verdict(user="u", verdict=verdict))


def every_row(url):
    with open_store(url) as store, store.reading() as transaction:
        tables = set(schema.metadata.tables.values()) - {schema.models}
        return str([transaction.execute(select(table)).all() for table in tables])


def test_a_writing_that_earns_two_alerts_gets_both_and_one_verdict_answers_them(url, trained, serve):
    assert serve(WEIGHTY).alerts == 2
    assert [alert.reason for alert in stored_alerts(url)] == ["threshold", "acute"]
    assert_store_equals_replay(url, trained.engine(ALWAYS), [WEIGHTY])
    assert give(url, "no-risk") == ("closed", None)
    assert serve(post("2", CRISIS), acute="off").alerts == 1


def test_no_risk_raises_the_statement_that_was_held_back(url, serve, command):
    serve(*(post(name, CRISIS) for name in "123"), policy="fixed@1")
    assert command("explain", "u").count("is open") == 2
    raised = give(url, "no-risk").waiting
    assert (raised.reason, raised.episode, raised.evidence.writings[0].id) == ("acute", 1, "3")
    assert give(url, "no-risk") == ("closed", None)


@pytest.mark.parametrize("in_one_batch", [False, True])
def test_a_deleted_writing_leaves_the_store_and_its_case_stays_open(url, serve, command, in_one_batch):
    if not in_one_batch:
        serve(WEIGHTY)
        assert WEIGHTY.url in command("explain", "u")
        give(url, "risk")
    history = [WEIGHTY, post(WEIGHTY.id, action="delete")]
    serve(*history)
    assert serve(*history).duplicates == 2
    assert "canary" not in every_row(url)
    by_policy, acute = stored_alerts(url)
    assert (by_policy.evidence.terms, by_policy.evidence.deleted, acute.evidence.deleted) == ([], 1, 1)
    assert "deleted" in command("alerts")
    shown = command("explain", "u")
    assert shown.count("is open") == shown.count("has since deleted") == 2


@pytest.mark.parametrize("cut", [0, 2, 3])
def test_a_stored_alert_loses_its_terms_though_it_did_not_cite_the_deleted_writing(url, serve, cut):
    history = [
        post("1", CALM),
        post("2", STRUGGLE),
        post("unknown", action="delete"),
        post("1", action="delete"),
    ]
    if cut:
        serve(*history[:cut], policy=f"{ALWAYS}+delay@2")
        (alert,) = stored_alerts(url)
        assert ([own.id for own in alert.evidence.writings], bool(alert.evidence.terms)) == (["2"], True)
        give(url, "risk")
    serve(*history[cut:], policy=f"{ALWAYS}+delay@2")
    (alert,) = stored_alerts(url)
    assert (alert.writing_id, alert.evidence.terms, alert.evidence.deleted) == ("2", [], 1)
    give(url, "no-risk")
    with open_store(url) as store, store.reading() as transaction:
        assert not any(transaction.execute(select(schema.examples.c.features)).scalars())


def test_a_deletion_draws_no_one_into_the_audit_sample(url, serve):
    serve(post(None, user="canary", action="delete-account"))
    serve(post("1", user="canary", action="delete"), audit_share=1)
    assert "canary" not in every_row(url)


def test_digests_of_deletions_are_stored_in_their_blocks(url, trained, serve):
    history = [own for n in map(str, range(70)) for own in (post(n, "zzqx"), post(n, action="delete"))]
    history += [post("last", STRUGGLE), post("last", f"{STRUGGLE}!", action="edit")]
    serve(*history)
    assert_store_equals_replay(url, trained.engine(ALWAYS), history)


def test_a_deleted_account_is_forgotten_and_its_history_raises_nothing_again(url, serve, command):
    serve(WEIGHTY, post("1", STRUGGLE, user="other"))
    give(url, "risk")
    history = [WEIGHTY, post("2", CRISIS), post(None, action="delete-account", time=START)]
    serve(*history)
    assert "canary" not in every_row(url)
    assert [alert.user for alert in stored_alerts(url)] == ["other"]
    with open_store(url) as store, pytest.raises(MonitorError, match="nothing is stored"):
        explain_user(store, "u")
    history.append(post("3", STRUGGLE, time=START + timedelta(1)))
    assert [serve(*history).alerts for _ in range(2)] == [1, 0]
    assert [(alert.user, alert.k) for alert in stored_alerts(url)] == [("other", 1), ("u", 1)]
    (notice,) = map(json.loads, command("erasures").splitlines())
    assert (notice["reason"], notice["alerts"]) == ("delete-account", [])


@pytest.mark.parametrize("cut", [1, 100])
def test_a_deleted_accounts_digests_keep_no_weights(url, trained, serve, cut):
    old, new = ([post(f"{part}{n}", STRUGGLE) for n in range(100)] for part in "ab")
    history = [*old, post("7", action="delete-account"), *new]
    serve(*history[:cut])
    serve(*history[cut:])
    (state,) = stored_states(url, ["u"]).values()
    assert state == trained.engine(ALWAYS).step({}, history).states["u"]
    weighed = [bool(digest & WEIGHT_BITS) for own in old + new for digest in versions_of(state, own.id)]
    assert weighed == [False] * 100 + [True] * 100
    assert serve(*history).duplicates == len(history)


def test_an_excluded_user_is_not_scored_until_that_is_undone(url, serve, command):
    serve(WEIGHTY)
    assert "Nothing more under exactly that id" in command("exclude", "@u")
    assert "Alerts erased: 2, already published on Kafka: 0" in command("exclude", "u")
    command("forget", "u")
    command("expire", "--days", "1e-9", "--unseen")
    meanwhile = post("2", CRISIS, time=time.time())
    assert serve(meanwhile, post("1", CALM, user="other")).forgotten == 1
    assert "Ended" in command("exclude", "--undo", "u")
    assert "no exclusion" in command("exclude", "--undo", "u")
    # A file's time of change comes from a coarser clock.
    time.sleep(0.05)
    assert serve(meanwhile, post("3", STRUGGLE)).forgotten == 1
    assert [(alert.writing_id, alert.k) for alert in stored_alerts(url) if alert.user == "u"] == [("3", 1)]


@pytest.mark.servers
def test_notices_of_erasure_reach_their_own_topic_and_leave_the_store(feed, trained, postgres_url):
    feed.create()
    feed.send([WEIGHTY, post("1", CRISIS, user="leaver")])
    with (
        serving(trained, store=postgres_url, policy=ALWAYS, **feed.settings) as service,
        open_store(postgres_url) as store,
    ):
        service.wait_for("alerts_relayed_total", 4)
        ids = [alert.id for alert in stored_alerts(postgres_url) if alert.user == "u"]
        erasure.forget(store, "u", exclude=True)
        feed.send([post(None, user="leaver", action="delete-account")])
        service.wait_for("deletions_total", 1)
        service.wait_until(lambda: not list(notices.waiting(store)))
        assert service.metric("alerts_by_reason_total", reason="acute") == 2
    records = read_topic(feed.address, f"{feed.alerts_topic}-erasures")
    first, second = (Erasure.model_validate_json(record.value) for record in records)
    assert (first.reason, first.user_sha256, first.alerts) == (
        "exclude",
        hashlib.sha256(b"u").hexdigest(),
        ids,
    )
    assert (second.reason, len(second.alerts), len(feed.alerts())) == ("delete-account", 2, 4)


@pytest.mark.servers
def test_a_notice_that_cannot_be_published_waits_and_holds_up_no_alert(feed, trained, sqlite_url, caplog):
    too_small = {"num_partitions": 1, "configs": {"max.message.bytes": "20"}}
    feed.admin.create_topics({f"{feed.alerts_topic}-erasures": too_small}, wait_for_metadata=True)
    with (
        serving(trained, store=sqlite_url, policy=ALWAYS, **feed.settings) as service,
        open_store(sqlite_url) as store,
    ):
        erasure.forget(store, "someone")
        service.wait_until(lambda: "Notices of erasure wait" in caplog.text)
        feed.send([WEIGHTY])
        service.wait_for("alerts_relayed_total", 2)
        assert list(notices.waiting(store))


STATUS = samples.STATUS | {"content": CRISIS}
STATUS_DELETED = {"event": "delete", "payload": STATUS["id"]}


@pytest.mark.parametrize("later_file", ["1.jsonl", "2.jsonl"])
def test_a_deletion_finds_its_author_in_files_that_an_earlier_run_read(
    trained, sqlite_url, tmp_path, later_file, monkeypatch
):
    monkeypatch.setattr(authors, "REMEMBERED", 3)
    others = [STATUS | {"id": name, "content": CALM} for name in "6789"]
    runs = {"0.jsonl": others[:2], "1.jsonl": [STATUS, others[2]]}.items()
    for name, records in *runs, (later_file, [others[3], STATUS_DELETED]):
        with (tmp_path / name).open("a") as file:
            file.writelines(f"{json.dumps(record)}\n" for record in records)
        serve_input(trained, tmp_path, sqlite_url, policy="fixed@1")
    [alert] = stored_alerts(sqlite_url)
    assert (alert.evidence.deleted, alert.writing_url) == (1, None)


def test_a_long_file_that_is_read_later_hides_no_author(trained, sqlite_url, tmp_path, monkeypatch):
    monkeypatch.setattr(authors, "REMEMBERED", 3)
    files = {"z": [{"user": "u", "text": CALM}] * 5, "a": [STATUS], "zz": [STATUS_DELETED]}
    for name, records in files.items():
        (tmp_path / f"{name}.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
        serve_input(trained, tmp_path, sqlite_url, policy="fixed@1")
    assert [alert.writing_url for alert in stored_alerts(sqlite_url)] == [None]


@pytest.mark.servers
def test_a_deletion_finds_its_author_on_a_topic_that_an_earlier_run_read(feed, trained, sqlite_url):
    feed.create()
    for record, metric in (STATUS, "alerts_relayed_total"), (STATUS_DELETED, "deletions_total"):
        feed.send([json.dumps(record).encode()])
        with serving(trained, store=sqlite_url, policy="fixed@1", **feed.settings) as service:
            service.wait_for(metric, 1)
    [alert] = stored_alerts(sqlite_url)
    assert (alert.evidence.deleted, alert.writing_url) == (1, None)


@pytest.mark.servers
def test_a_stop_while_an_author_is_sought_loses_no_deletion(feed, trained, sqlite_url, monkeypatch):
    def stopped(cluster, health, stop, *stretch):
        stop.set()
        return reread(cluster, health, stop, *stretch)

    settings = {"store": sqlite_url, "policy": "fixed@1", **feed.settings}
    feed.create()
    feed.send([json.dumps(STATUS).encode()])
    with serving(trained, **settings) as service:
        service.wait_for("alerts_relayed_total", 1)
    with monkeypatch.context() as patch:
        patch.setattr("monitor.service.sources.topic.reread", stopped)
        with serving(trained, **settings) as service:
            feed.send([json.dumps(STATUS_DELETED).encode()])
            assert service.stop.wait(30)
    with serving(trained, **settings) as service:
        service.wait_for("deletions_total", 1)
    assert [alert.writing_url for alert in stored_alerts(sqlite_url)] == [None]
