"""Edits, deletions and acute statements in the engine, `Monitor`, replay and training."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xxhash import xxh3_64_intdigest

from monitor import Monitor, MonitorError, Writing
from monitor.alerting import explain
from monitor.changes import as_it_stands, redacted
from monitor.corpora.corpus import Corpus
from monitor.evaluation.replay import replay
from monitor.evaluation.report.errors import costliest_errors
from monitor.learning.examples import from_verdict
from monitor.learning.reviews import review
from monitor.state import UserState
from monitor.training.examples import Examples
from tests.test_engine import CALM, STRUGGLE

CRISIS = "I am going to kill myself tonight"
START = datetime(2026, 1, 1, tzinfo=UTC)
TEXTS = [
    CALM,
    f"{CALM} x",
    STRUGGLE,
    f"x {STRUGGLE}",
    f"{CALM[:12]} {STRUGGLE}",
    CRISIS,
    f"{CRISIS}!",
    "zzqx",
]

records = st.builds(
    Writing,
    user=st.sampled_from("ab"),
    action=st.sampled_from([None] * 8 + ["edit"] * 3 + ["delete"] * 2 + ["delete-account"]),
    text=st.sampled_from(TEXTS),
    id=st.sampled_from([None, *"123456"]),
    time=st.none() | st.integers(0, 5).map(lambda days: START + timedelta(days)),
    url=st.just("https://forum.example/1"),
)


def post(name, text="", **fields):
    return Writing(**{"user": "u", "id": name, "text": text} | fields)


@pytest.fixture
def monitor(trained):
    return Monitor(trained, "fixed@0.000001")


@pytest.mark.parametrize("policy", ["fixed@0.3", "fixed@0.2+consecutive@2"])
@settings(max_examples=100)
@given(feed=st.lists(records, min_size=10, max_size=40), cut=st.integers(0, 40))
def test_batching_changes_nothing_whatever_becomes_of_writings(trained, policy, feed, cut):
    one_by_one, in_batches = Monitor(trained, policy), Monitor(trained, policy)
    expected = list(map(one_by_one.observe, feed))
    assert in_batches.observe_many(feed[:cut]) + in_batches.observe_many(feed[cut:]) == expected
    assert in_batches._states == one_by_one._states
    for state in in_batches._states.values():
        assert UserState.unpack(state.pack(), state.older_ids) == state


@given(feed=st.lists(records, min_size=10, max_size=40))
def test_deciding_again_reuses_the_scores_and_changes_nothing(trained, feed):
    engine, scored = trained.engine("fixed@0.3"), {}
    trained.engine("fixed@0.9").step({}, feed, scored=scored)
    first = dict(scored)
    again, fresh = engine.step({}, feed, scored=scored), engine.step({}, feed)
    assert (again.states, again.raised()) == (fresh.states, fresh.raised())
    assert scored and all(own is first[key] for key, own in scored.items())


@given(feed=st.lists(records, min_size=10, max_size=40))
def test_a_history_sent_again_changes_nothing(trained, feed):
    known = [own for own in feed if own.id or (own.time and own.action == "delete-account")]
    engine = trained.engine("fixed@0.3")
    again = engine.step(engine.step({}, known).states, known)
    assert not (again.states or again.raised())


@pytest.mark.parametrize("action", [None, "edit"])
@pytest.mark.parametrize("text", [CALM, STRUGGLE])
def test_mending_typos_adds_no_evidence(monitor, text, action):
    versions = [
        f"x{text[:20]}x{text[20:]}x",
        f"{text[:20]}x{text[20:]}x",
        f"{text}x",
        text,
        f"{text} Edit: typos",
    ]
    first = monitor.observe(post("1", versions[0]))
    for version in versions[1:]:
        assert monitor.observe(post("1", version, action=action))[2:] == (
            first.risk,
            first.threshold,
            None,
            False,
            None,
        )


@pytest.mark.parametrize("later", [40, 200])
def test_mending_old_writings_adds_no_evidence(monitor, later):
    risk = monitor.observe_many(post(str(n), STRUGGLE if n % 2 else CALM) for n in range(later))[-1].risk
    for ending in "!?":
        edits = [post(str(n), (STRUGGLE if n % 2 else CALM) + ending, action="edit") for n in range(later)]
        assert {own.risk for own in monitor.observe_many(edits)} == {risk}
    assert monitor.observe(post("0", STRUGGLE, action="edit")).risk > risk


@pytest.mark.parametrize("action", [None, "edit"])
def test_an_edit_that_tells_more_is_heard_once(trained, action):
    calm = Monitor(trained).observe(post("1", CALM[:20])).risk
    monitor = Monitor(trained, f"fixed@{calm * 1.01}")
    assert monitor.observe(post("1", CALM[:20])).alert is None
    edited = monitor.observe(post("1", f"{CALM[:20]} {STRUGGLE}", action=action))
    assert (edited.alert.reason, edited.alert.writing_id) == ("threshold", "1")
    assert monitor.observe(post("1", f"{CALM[:20]} {STRUGGLE}!", action=action)).risk == edited.risk


def test_writings_that_only_share_an_id_all_count(trained):
    texts = [STRUGGLE, CALM, "Tea in the garden with my sister"]
    shared, apart = (
        [post(name, text) for name, text in zip(names, texts, strict=True)] for names in ("111", "123")
    )
    assert (
        trained.engine().step({}, shared).scores.risk.tolist()
        == trained.engine().step({}, apart).scores.risk.tolist()
    )


def test_an_id_from_a_released_store_is_a_repeat_unless_it_is_an_edit(trained):
    state = UserState(k=1, recent_ids=xxh3_64_intdigest(b"1").to_bytes(8, "little"))
    step = trained.engine().step({"u": state}, [post("1", CALM), post("1", STRUGGLE, action="edit")])
    assert step.positions == [1]


@pytest.mark.parametrize(
    ("url", "is_cited"),
    [
        ("https://forum.example/t/1?page=2#post", True),
        ("HTTP://förum.example/ä", True),
        ("javascript:alert(1)//https://a", False),
        ("https://a.example/\n", False),
        ("https://a.example/\x1b[2J", False),
        ("/r/example/1", False),
        ("https://a.example/" + "a" * 3000, False),
    ],
    ids=range(7),
)
def test_alerts_cite_web_links_only(monitor, url, is_cited):
    found = monitor.observe(post("1", f"{STRUGGLE}. {CRISIS}", url=url))
    for alert in (found.alert, found.acute):
        assert alert.writing_url == alert.evidence.writings[0].url == (url if is_cited else None)


def test_a_deleted_writing_is_never_shown_or_counted_again_but_its_risk_stays(monitor):
    before = monitor.observe_many([post("1", STRUGGLE, url="https://a.example/1"), post("2", STRUGGLE)])[-1]
    after = monitor.observe(post("1", action="delete"))
    assert (after.k, after.risk, after.duplicate) == (2, before.risk, False)
    evidence = monitor.explain("u")
    assert ([own.id for own in evidence.writings], evidence.terms, evidence.deleted) == (["2"], [], 1)
    late = [post("1", CRISIS, action="edit"), post("3", action="delete"), post("3", CRISIS)]
    assert [own.duplicate for own in monitor.observe_many(late)] == [True, False, True]


@pytest.mark.parametrize("later", [6, 100])
def test_no_deleted_writings_words_are_shown_or_taught_though_it_was_not_cited(trained, later):
    engine = trained.engine("fixed@0.000001")
    feed = [post(str(n), STRUGGLE) for n in range(later + 1)] + [post("never-seen", action="delete")]
    step = engine.step({}, feed)
    (state,) = step.states.values()
    assert "0" not in [own[3] for own in state.cited]
    assert explain(engine.model, state).terms
    assert step.standing(feed) == step.raised()

    feed += [post("0", action="delete"), *(post(f"new-{n}", STRUGGLE) for n in range(later))]
    step = engine.step({}, feed)
    (state,) = step.states.values()
    shown = [explain(engine.model, state), *(alert.evidence for _, alert in step.standing(feed))]
    assert {(len(own.terms), own.deleted) for own in shown} == {(0, 1)}
    closed = review(state, None, at_risk=False, read_to=state.k)
    assert from_verdict("u", closed.review).features == b""
    assert state.without_evidence().deleted == 0


def test_a_cited_writing_is_deleted_though_its_digest_was_lost(trained):
    engine = trained.engine("fixed@0.000001")
    first = engine.step({}, [post("1", STRUGGLE)])
    deletion = [post("1", action="delete")]
    second = engine.step({"u": first.states["u"]._replace(recent_ids=b"")}, deletion)
    alert = redacted(first.alerts[0], second.writings_deleted(deletion)["u"])
    for evidence in (alert.evidence, explain(engine.model, second.states["u"])):
        assert (evidence.writings, evidence.terms, evidence.deleted) == ([], [], 1)


def test_a_deleted_writing_teaches_nothing_when_it_is_read_again(monitor, trained):
    monitor.observe_many([post("1", STRUGGLE), post("1", action="delete")])
    monitor.learn_one(post("1", STRUGGLE), False)
    other = post("1", STRUGGLE, user="other")
    assert monitor.observe(other).risk == Monitor(trained).observe(other).risk


def test_an_undated_deletion_of_an_account_is_told_by_its_id(monitor):
    history = [post("1", CALM), post("1", action="delete-account"), post("2", STRUGGLE)]
    assert [own.k for own in monitor.observe_many(history)] == [1, 0, 1]
    assert all(own.duplicate for own in monitor.observe_many(history))
    assert as_it_stands(history * 2) == history[2:]
    assert monitor.observe(post("2", action="delete-account")).k == 0


def test_a_deleted_account_is_forgotten_and_its_old_writings_stay_out(monitor):
    old = [post("1", STRUGGLE), post(None, CRISIS, time=START)]
    monitor.observe_many([*old, post(None, action="delete-account", time=START + timedelta(1))])
    assert all(own.duplicate for own in monitor.observe_many(old))
    with pytest.raises(MonitorError):
        monitor.explain("u")
    anew = monitor.observe(post("2", STRUGGLE))
    assert (anew.k, anew.alert.reason, len(anew.alert.evidence.writings)) == (1, "threshold", 1)


def test_replay_leaves_out_deleted_accounts_and_quotes_no_deleted_writing(trained):
    feed = [
        post("1", CRISIS, user="gone"),
        post("1", CRISIS, user="back"),
        *(post(None, user=user, action="delete-account") for user in ("gone", "back")),
        post("9", user="unknown", action="delete"),
        post("2", CALM, user="back"),
        post("0", action="delete"),
        post("1", f"{STRUGGLE} canary. {CRISIS}"),
        post("2", STRUGGLE),
        post("1", action="delete"),
    ]
    corpus = Corpus(feed, {"u": False, "back": True})
    (run,) = replay(trained, corpus, ["fixed@0+delay@2"])
    assert run.delays == {"back": 0, "u": 2}
    assert [(own.user, own.writing_id) for own in run.trajectories.acute] == [("u", None)]
    (case,) = costliest_errors(run, corpus.labels, corpus.histories())[2].cases
    assert (case.quotes, case.terms, case.writings) == ([(2, STRUGGLE)], [], 2)
    assert replay(trained, Corpus(feed[2:5]))[0].delays == {}


def test_training_reads_each_writing_as_it_stands(invented_train):
    history = [
        post("0", "before"),
        post(None, action="delete-account"),
        post("1", "A first writing with a tpyo"),
        post("2", "soon deleted"),
        post("3", "first try"),
        post("1", "Another one that has its id"),
        post("1", "A first writing with a typo"),
        post("3", "wholly rewritten", action="edit"),
        post("2", action="delete"),
    ]
    assert as_it_stands(history + history[2:]) == [history[6], history[7], history[5]]
    gone = invented_train.writings[0].user
    corpus = Corpus(
        [*invented_train.writings, post(None, user=gone, action="delete-account")], invented_train.labels
    )
    assert set(Examples.of(corpus).users) == invented_train.labels.keys() - {gone}
