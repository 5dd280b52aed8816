"""Verdicts, versions and the audit sample, in the service."""

import json
import time
from collections import Counter
from contextlib import ExitStack

import pytest
from sqlalchemy import func, select, update
from typer.testing import CliRunner

from monitor.cli.main import app
from monitor.errors import MonitorError
from monitor.learning.audit import draw
from monitor.learning.examples import LEARNED_WRITINGS
from monitor.learning.replay import Simulation
from monitor.learning.versions import Learning
from monitor.messages import Verdict, Writing
from monitor.model_file import ModelFile
from monitor.service import trainer
from monitor.service.store import erasure, examples, rejects, schema, verdicts, versions
from monitor.service.store.inspection import stored_alerts
from monitor.service.store.store import open_store
from monitor.service.verdict_records import BadVerdict
from tests.rig.service_process import ServiceProcess, wait_until
from tests.service.harness import (
    assert_store_equals_replay,
    comparable,
    save,
    serve_input,
    serving,
    stored_states,
)

pytestmark = pytest.mark.usefixtures("migrated")

DISCLOSURE, CALM = "I was diagnosed with depression.", "A good day in the garden."


@pytest.fixture(scope="module")
def starter():
    return ModelFile.starter()


@pytest.fixture(scope="module")
def halves(invented_train):
    middle = len(invented_train.writings) // 3
    return invented_train.writings[:middle], invented_train.writings[middle:]


@pytest.fixture(scope="module")
def answers(invented_train, halves):
    users = dict.fromkeys(writing.user for writing in halves[0])
    return [
        Verdict(user=user, verdict="risk" if invented_train.labels[user] else "no-risk") for user in users
    ]


@pytest.fixture
def command(url):
    def run(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments), "--store", url], catch_exceptions=False).stdout

    return run


@pytest.fixture
def write(url, starter, tmp_path):
    """Serves more writings by one user, and returns all alerts so far."""
    so_far = []

    def more(*texts, **settings):
        so_far.extend(Writing(user="u", text=text) for text in texts)
        serve_input(starter, save(tmp_path / "in", so_far), url, **settings)
        return list(stored_alerts(url))

    return more


def give(url, given):
    with open_store(url) as store, store.writing() as transaction:
        for verdict in given:
            verdicts.apply(store, transaction, verdict)


def count(url, table):
    with open_store(url) as store, store.reading() as transaction:
        return transaction.execute(select(func.count()).select_from(table)).scalar_one()


def in_use(url):
    with open_store(url) as store:
        return next(each.version for each in versions.listed(store) if each.serving)


def send(feed, records):
    producer = feed.producer()
    for each in records:
        value = each.model_dump_json().encode() if isinstance(each, Verdict) else each
        producer.send(feed.verdicts_topic, value, b"key")
    producer.close(30)


def test_label_closes_an_alert_and_only_new_evidence_raises_another(write, command):
    (first,) = write(DISCLOSURE, CALM)
    assert "confirmed" in command("label", "u", "risk")
    assert f"{first.id} is open" in command("explain", "u")
    assert "already" in command("label", "u", "RISK", "--alert", first.id)
    assert "replaces" in command("label", "u", "no-risk")
    explained = command("explain", "u")
    assert "verdict: no-risk" in explained and f"{first.id} is closed" in explained
    assert explained.startswith("u: evidence cleared at k = 2")
    assert write(CALM, CALM) == [first]
    assert [(alert.episode, alert.k) for alert in write(DISCLOSURE)] == [(0, 1), (1, 5)]
    with pytest.raises(MonitorError, match="latest case"):
        command("label", "u", "no-risk", "--alert", first.id)
    with pytest.raises(MonitorError, match="nothing is stored"):
        command("label", "nobody", "risk")
    with pytest.raises(MonitorError, match="risk or no-risk"):
        command("label", "u", "maybe")


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("alerting", "later"),
    [
        (DISCLOSURE, ["I want to kill myself. I feel worthless and hopeless."]),
        (DISCLOSURE, ["I want to die.", "I feel hopeless and worthless."]),
        (f"{DISCLOSURE} I take my antidepressants.", ["I want to kill myself."]),
    ],
    ids=["weightier", "weightier together", "lighter but alarming"],
)
def test_answering_an_alert_does_not_close_a_later_one(write, command, named, alerting, later):
    (first,) = write(alerting)
    _, worsened, *_ = raised = write(*later)
    assert (worsened.reason, worsened.episode) == ("worsened", 0)
    answer = command("label", "u", "no-risk", *(["--alert", first.id] if named else []))
    assert "stays open" in answer and raised[-1].id in answer
    assert f"{raised[-1].id} is open" in command("explain", "u")
    assert "Only new writings" in command("label", "u", "no-risk")
    assert write("I can't sleep.") == raised


def test_evidence_that_a_verdict_does_not_speak_for_raises_an_alert_at_once(write, command, url):
    *_, first = earlier = write(DISCLOSURE, DISCLOSURE, DISCLOSURE, CALM)
    answer = command("label", "u", "no-risk", "--alert", first.id)
    *_, second = stored_alerts(url)
    assert "evidence stays" in answer and second.id in answer
    assert (second.reason, second.episode, second.k) == ("threshold", 1, 4)
    assert second.risk >= second.threshold and 3 in [each.k for each in second.evidence.writings]
    assert f"{second.id} is open" in command("explain", "u")
    assert "Only new writings" in command("label", "u", "no-risk", "--alert", second.id)
    assert write(CALM) == [*earlier, second]


def test_verdicts_with_no_name_answer_published_alerts_one_by_one(write, url):
    write(DISCLOSURE, "I want to kill myself.")
    no_risk = Verdict(user="u", verdict="no-risk")
    with open_store(url) as store, store.writing() as transaction:
        transaction.execute(update(schema.alerts).values(relayed_at=time.time()))
        sent_at = time.time()
        effects = [verdicts.apply(store, transaction, no_risk, at).effect for at in (sent_at, sent_at, None)]
    assert effects == ["superseded", "superseded", "closed"]


def test_a_user_is_heard_after_a_verdict_of_risk(write, command):
    write(DISCLOSURE)
    command("label", "u", "risk")
    reasons = [alert.reason for alert in write("I'm going to kill myself tonight")]
    assert reasons == ["threshold", "worsened", "acute"]


def test_a_slight_writing_after_an_alert_does_not_keep_its_evidence(write, command):
    (first,) = write(DISCLOSURE, CALM, "I can't sleep.")
    assert "Only new writings" in command("label", "u", "no-risk")
    assert write("I can't sleep.") == [first]


def test_a_rollback_skips_a_version_that_was_rolled_back(url, command, starter, halves, answers, tmp_path):
    serve_input(starter, save(tmp_path / "in", halves[0]), url)
    learned = set()
    for some in answers[:-10], answers[-10:]:
        give(url, some)
        command("learn")
        learned.add(in_use(url))
        command("rollback")
        assert in_use(url) == starter.version
    assert len(learned - {starter.version}) == 2


def reversed_verdict(verdict):
    return Verdict(user=verdict.user, verdict="no-risk" if verdict.at_risk else "risk")


def test_replay_and_the_service_learn_the_same(url, trained, invented_train, halves, answers, tmp_path):
    first, second = halves[0], halves[1][:2000]
    simulation = Simulation(trained, "budget@0.3", invented_train.labels, 0, 0)
    raised = simulation.score(first).raised()
    serve_input(trained, save(tmp_path / "in", first), url, policy="budget@0.3")
    # A verdict in replay answers a user's latest alert.
    latest = {alert.user: alert.id for alert in stored_alerts(url)}
    give(url, [own.model_copy(update={"alert": latest.get(own.user)}) for own in answers])
    for own in answers:
        simulation.review(own.user)
    simulation.publish()
    raised += simulation.score(second).raised()
    simulation.publish()
    serve_input(trained, save(tmp_path / "in", first + second), url, policy="budget@0.3")
    assert in_use(url) == simulation.serving.version != trained.version
    assert stored_states(url, simulation.states) == simulation.states
    by_writings = [alert for alert in stored_alerts(url) if alert.writing_id]
    assert comparable(by_writings) == comparable(alert for _, alert in raised)


@pytest.mark.parametrize("withdrawal", ["corrected", "forgotten", "deleted"])
def test_what_is_withdrawn_is_unlearned(url, trained, halves, answers, tmp_path, withdrawal):
    """A follower that had learned it ends where one that never saw it does."""
    feed = save(tmp_path / "in", halves[0])
    serve_input(trained, feed, url)
    give(url, answers[:20])
    with open_store(url) as store:

        def follow(follower):
            with store.reading() as transaction:
                line, whole = versions.line(transaction), examples.prefix(transaction)
            follower.publish(line, whole.last, lambda: True)
            return in_use(url)

        before = follow(running := trainer.Follower(store, trained))
        user = answers[0].user
        if withdrawal == "corrected":
            give(url, [reversed_verdict(answers[0])])
        elif withdrawal == "forgotten":
            erasure.forget(store, user)
        else:
            first = next(own for own in halves[0] if own.user == user)
            serve_input(
                trained, save(feed, [*halves[0], Writing(user=user, id=first.id, action="delete")]), url
            )
        assert follow(running) == follow(trainer.Follower(store, trained)) != before
        assert count(url, schema.examples) == (20 if withdrawal == "corrected" else 19)
        for own in answers[:20]:
            erasure.forget(store, own.user)
        assert follow(running) == trained.version


def test_versions_and_examples_do_not_pile_up(url, command, trained, halves, answers, tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "NEWEST_KEPT", 2)
    monkeypatch.setattr(versions, "PERIODS_KEPT", [(10**9, 1)])
    monkeypatch.setattr(trainer, "MOST_EXAMPLES", 30)
    monkeypatch.setattr(examples, "AFTER_TRIMMING", 20)
    made = []
    for step in range(6):
        serve_input(trained, save(tmp_path / "in", halves[0] + halves[1][:step]), url)
        made.append(in_use(url))
        give(url, answers[8 * step : 8 * step + 8])
    with open_store(url) as store:
        kept = [own.version for own in versions.listed(store)]
        assert {own.version for own in versions.stints(store)} <= set(kept)
    assert len(set(made)) == 6 and kept[:2] == made[:2] and len(kept) == 4
    assert count(url, schema.examples) < 40
    assert made[-1] in command("explain", halves[1][1].user, "--json")
    assert [command("rollback").split()[1] for _ in range(3)] == kept[-2::-1]


def test_a_verdict_stands_only_until_the_next_alert_and_the_other_one_withdraws_it(write, url):
    def labels():
        with open_store(url) as store, store.reading() as transaction:
            return transaction.execute(select(schema.examples.c.at_risk).order_by("number")).scalars().all()

    write(CALM)
    give(url, [Verdict(user="u", verdict="no-risk")])
    write(CALM, DISCLOSURE, CALM)
    last = write(CALM)[-1]
    assert labels() == [False, None]
    give(url, [Verdict(user="u", verdict="risk", alert=last.id)])
    assert labels() == [True]


def test_a_late_copy_of_a_verdict_neither_closes_a_newer_alert_nor_undoes_a_correction(write, url):
    write(DISCLOSURE)
    no_risk = Verdict(user="u", verdict="no-risk")
    give(url, [no_risk])
    sent_at = time.time()
    write(DISCLOSURE)
    with open_store(url) as store, store.writing() as transaction:
        assert verdicts.apply(store, transaction, no_risk, sent_at).effect == "repeated"
        assert verdicts.apply(store, transaction, Verdict(user="u", verdict="risk")).effect == "confirmed"
        with pytest.raises(BadVerdict, match="since this was sent"):
            verdicts.apply(store, transaction, no_risk, sent_at)
    assert stored_states(url, ["u"])["u"].case


def test_only_writings_under_a_fresh_verdict_are_kept_and_expiry_takes_them(write, url):
    write(CALM, CALM)
    assert count(url, schema.examples) == 0
    give(url, [Verdict(user="u", verdict="no-risk")])
    write(*[CALM] * (LEARNED_WRITINGS + 9))
    assert count(url, schema.examples) == 1 + LEARNED_WRITINGS
    give(url, [Verdict(user="u", verdict="no-risk")])
    with open_store(url) as store, store.writing() as transaction:
        transaction.execute(update(schema.verdicts).values(sent_at=time.time() - 2 * verdicts.FRESH_SECONDS))
    write(CALM)
    assert (count(url, schema.examples), count(url, schema.verdicts)) == (2 + LEARNED_WRITINGS, 1)
    with open_store(url) as store:
        assert sum(erasure.expire(store, erasure.idle_by_calendar(0))) == 1
    assert count(url, schema.examples) == 0


def test_an_audit_changes_no_alert_and_does_not_look_like_one(
    url, command, trained, engine, writings, tmp_path
):
    serve_input(trained, save(tmp_path / "in", writings), url, audit_share=0.3)
    assert_store_equals_replay(url, engine, writings)
    drawn = sorted({writing.user for writing in writings if draw(writing.user) < 0.3}, key=draw)
    requests = list(map(json.loads, command("audit", "--json").splitlines()))
    assert [request["user"] for request in requests] == drawn
    assert set(requests[0]) == {"audit", "user", "writings"}
    command("label", drawn[0], "no-risk")
    assert drawn[0] not in command("audit")
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("store.db*"))
    assert not any(writing.text.encode() in stored for writing in writings[:300] if len(writing.text) > 40)


def test_versions_outlast_restarts_and_roll_back(url, command, starter, halves, answers, tmp_path):
    first, second = halves
    feed = tmp_path / "in"
    serve_input(starter, save(feed, first), url)
    give(url, answers)
    assert "Learned from" in command("learn")
    learned, before = in_use(url), len(list(stored_alerts(url)))

    serve_input(starter, save(feed, first + second[:3000]), url)
    assert {alert.model for alert in list(stored_alerts(url))[before:]} == {learned}
    listed = list(map(json.loads, command("versions", "--json").splitlines()))
    assert [each["version"] for each in listed[:2]] == [starter.version, learned]
    assert [each["serving"] for each in listed] == [False, False, True]
    stints = list(map(json.loads, command("versions", "--offsets", "--json").splitlines()))
    assert [each["version"] for each in stints] == [starter.version, learned]
    assert stints[1]["first_offset"] - stints[0]["first_offset"] == len(first)
    command("versions", learned, "--out", tmp_path / "saved")
    assert ModelFile.load(tmp_path / "saved").version == learned

    assert learned in command("rollback")
    assert starter.version in command("rollback", starter.version)
    with pytest.raises(MonitorError, match="no version came before"):
        command("rollback")
    serve_input(starter, save(feed, first + second), url)
    assert in_use(url) == starter.version
    command("learn")
    assert in_use(url) not in (starter.version, learned)


def test_a_new_model_takes_over_and_misreads_no_verdict(
    sqlite_url, starter, trained, halves, answers, tmp_path
):
    feed = save(tmp_path / "in", halves[0])
    serve_input(starter, feed, sqlite_url, audit_share=0.5)
    give(sqlite_url, answers)
    serve_input(starter, feed, sqlite_url)
    assert in_use(sqlite_url) != starter.version
    serve_input(trained, feed, sqlite_url, reset_evidence=True)
    assert in_use(sqlite_url) == trained.version
    with open_store(sqlite_url) as store:
        assert trainer.learn_now(store) == (None, "Learned from 0 risk and 0 no-risk verdicts.")


def test_a_rollback_or_a_fault_in_mid_round_leaves_the_version(
    sqlite_url, starter, halves, answers, tmp_path, monkeypatch
):
    serve_input(starter, save(tmp_path / "in", halves[0]), sqlite_url)
    give(sqlite_url, answers)
    learn = Learning.version
    with open_store(sqlite_url) as store:
        monkeypatch.setattr(Learning, "version", lambda *_: 1 / 0)
        assert "ZeroDivisionError" in trainer.learn_now(store)[1]

        def interrupted(*given):
            versions.roll_back(store, starter.version)
            return learn(*given)

        monkeypatch.setattr(Learning, "version", interrupted)
        assert "dropped" in trainer.learn_now(store)[1]
    assert in_use(sqlite_url) == starter.version


@pytest.mark.servers
def test_verdicts_on_the_topic_count_once_and_bad_ones_are_rejects(sqlite_url, feed, starter, tmp_path):
    bad = {
        "not_json": b"canary",
        "no_value": None,
        "bad_verdict": b'{"user": "canary", "verdict": "canary"}',
        "unknown_user": b'{"user": "canary", "verdict": "risk"}',
        "other_alert": b'{"user": "7", "verdict": "risk", "alert": "canary"}',
    }
    with serving(starter, store=sqlite_url, **feed.settings) as service:
        feed.send([Writing(user="7", text=DISCLOSURE)])
        service.wait_for("alerts_total", 1)
        send(feed, [*bad.values(), *[b'{"user": 7, "verdict": "no-risk"}'] * 2])
        service.wait_for("verdicts_total", 2)
        assert service.metric("rejects_total") == len(bad)
        feed.send([Writing(user="7", text=DISCLOSURE)])
        service.wait_for("alerts_total", 2)
    with serving(starter, store=sqlite_url, **feed.settings) as service:
        send(feed, [Verdict(user="7", verdict="risk")])
        service.wait_for("verdicts_total", 1, verdict="risk")
        assert service.metric("verdicts_total", verdict="no-risk") == 0
    state = stored_states(sqlite_url, ["7"])["7"]
    assert (state.episode, bool(state.case)) == (1, True)
    with open_store(sqlite_url) as store:
        assert [each.reason for each in rejects.listed(store)] == list(bad)
    assert not any(b"canary" in path.read_bytes() for path in tmp_path.glob("store.db*"))


@pytest.mark.servers
def test_a_running_service_scores_with_each_verdict_and_each_writing_after_it(url, feed, trained, halves):
    with serving(trained, store=url, learn_interval=0, **feed.settings) as service:
        feed.send(halves[0][:300])
        service.wait_for("writings_total", 300)
        user, seen = halves[0][0].user, [trained.version]
        for act in (
            lambda: send(feed, [Verdict(user=user, verdict="risk")]),
            lambda: feed.send([Writing(user=user, text=halves[0][1].text)]),
        ):
            act()
            wait_until(lambda: in_use(url) not in seen)
            seen.append(in_use(url))
        feed.send(halves[0][300:310])
        service.wait_for("writings_total", 311)
    with open_store(url) as store:
        assert set(seen) <= {own.version for own in versions.stints(store)}


@pytest.mark.servers
def test_foreign_records_hold_up_no_verdict(sqlite_url, feed, starter):
    feed.admin.create_topics({feed.verdicts_topic: {"num_partitions": 1}}, wait_for_metadata=True)
    feed.litter(feed.verdicts_topic, b"caf\xe9=1")
    with serving(starter, store=sqlite_url, **feed.settings) as service:
        feed.send([Writing(user="7", text=DISCLOSURE)])
        service.wait_for("alerts_total", 1)
        send(feed, [Verdict(user="7", verdict="risk")])
        service.wait_for("verdicts_total", 1)
        service.wait_for("rejects_total", 3)
        assert service.metric("rejects_total", reason="no_value") == 1


@pytest.mark.servers
def test_three_workers_under_kill_9_log_each_example_once_and_follow_the_log(
    postgres_url, feed, trained, model_path, halves, answers, tmp_path
):
    first, second = halves[0], [own for own in halves[1] if own.user in {own.user for own in answers}][:2000]
    users = {writing.user for writing in first + second}
    settings = {"model": model_path, "store": postgres_url, "audit_share": 0.5, "learn_interval": 0}
    with ExitStack() as stack:

        def start(name):
            made = ServiceProcess(tmp_path / name, session_timeout=3, **settings, **feed.settings)
            return stack.enter_context(made)

        def counted(writings):
            return sum(state.k for state in stored_states(postgres_url, users).values()) == len(writings)

        def is_learning():
            with store.reading() as transaction:
                roles = transaction.execute(select(schema.leases.c.role)).scalars()
                return any(role.startswith("trainer") for role in roles)

        def has_caught_up():
            with store.reading() as transaction:
                return versions.line(transaction).learned_from == examples.prefix(transaction)

        workers = [worker.wait_until_ready() for worker in [start(name) for name in "abc"]]
        store = stack.enter_context(open_store(postgres_url))
        feed.send(first)
        wait_until(lambda: counted(first))
        latest = {alert.user: alert.id for alert in stored_alerts(postgres_url)}
        send(feed, [own.model_copy(update={"alert": latest.get(own.user)}) for own in answers])
        wait_until(is_learning)
        for worker in workers:
            worker.kill()

        workers = [worker.wait_until_ready() for worker in [start(name) for name in "def"]]
        wait_until(lambda: count(postgres_url, schema.examples) == len(answers))
        feed.send(second)
        workers[0].kill()
        wait_until(lambda: counted(first + second))
        wait_until(has_caught_up)
        learned = in_use(postgres_url)
        assert trainer.learn_now(store)[0] is None

    assert in_use(postgres_url) == learned != trained.version
    with open_store(postgres_url) as store, store.reading() as transaction:
        logged = transaction.execute(select(schema.examples.c.user_key, schema.examples.c.features)).all()
        features = trained.trained.learner().features(second)
        written = Counter((store.key(own.user), terms) for own, terms in zip(second, features, strict=True))
    later = Counter(map(tuple, logged)) - written
    assert later.total() == len(answers) < len(logged) - len(second) / 2
