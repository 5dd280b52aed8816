"""The acute screen's alerts: when they are raised, and what verdicts do to them."""

import json
from datetime import timedelta

import pytest

from monitor import Monitor
from monitor.learning.reviews import opens_case, review
from tests.service.harness import save
from tests.test_changes import CRISIS, START, post
from tests.test_engine import CALM, STRUGGLE

SELF_HARM = "I cut myself again last night"


def acute_at(engine, feed):
    return [alert.k for alert in engine.step({}, feed).acute.values()]


@pytest.fixture(scope="module")
def silent(trained):
    """An engine whose policy never alerts."""
    return trained.engine("fixed@1")


def test_a_statement_alerts_at_once_though_the_model_knows_none_of_its_words(trained, silent):
    feed = [post("1", "Quiero suicidarme")]
    assert not silent.step({}, feed).scores.informative.any()
    alert = Monitor(trained, "fixed@1").observe(*feed).alert
    assert (alert.reason, alert.concern, alert.k, alert.evidence.writings[0].id) == (
        "acute",
        "suicide",
        1,
        "1",
    )
    assert Monitor(trained, acute="off").observe(*feed).alert is None


def test_the_screen_changes_none_of_the_policys_alerts(trained):
    feed = [post(None, text) for text in (CRISIS, CALM, f"{STRUGGLE}. {SELF_HARM}", STRUGGLE, STRUGGLE)]
    risks = trained.engine().step({}, feed).scores.risk
    on, off = (
        trained.engine(f"fixed@{risks[2] - 1e-9}", acute=acute).step({}, feed) for acute in (None, "off")
    )
    assert on.alerts == off.alerts
    assert [(at, alert.reason) for at, alert in on.raised()][:3] == [
        (0, "acute"),
        (2, "threshold"),
        (2, "acute"),
    ]
    assert on.alerts[2].id != on.acute[2].id


def test_repeated_statements_do_not_flood_but_a_new_kind_or_a_new_day_is_heard(silent):
    flood = [post(None, CRISIS, time=START)] * 1000
    assert acute_at(silent, flood) == [1, 2, 6, 22, 86, 342, 598, 854]
    assert acute_at(silent, [*flood, post(None, SELF_HARM)])[-1] == 1001
    for days in (1, -1):
        assert acute_at(silent, [*flood, post(None, CRISIS, time=START + timedelta(days))])[-1] == 1001


def test_an_edit_alerts_if_it_adds_a_statement_and_not_if_it_mends_one(silent):
    versions = ["Some news", f"Some news. {CRISIS}", f"Some news. {CRISIS}.", f"Some news: {CRISIS}."]
    assert acute_at(silent, [post("1", text, action="edit") for text in versions]) == [2]


@pytest.mark.parametrize("at_risk", [True, False])
def test_after_any_verdict_the_next_statement_is_heard(silent, at_risk):
    before = silent.step({}, [post(None, CRISIS)] * 22).states["u"]
    effect, after, _ = review(before, None, at_risk)
    assert (effect, after.evidence) == ("confirmed" if at_risk else "closed", before.evidence)
    assert silent.step({"u": after}, [post(None, CRISIS)]).acute[0].episode == (0 if at_risk else 1)


def test_no_risk_closes_no_statement_that_the_reviewer_was_not_shown(silent):
    state = silent.step({}, [post(name, CRISIS) for name in "123"]).states["u"]
    assert review(state, None, at_risk=False, read_to=1).effect == "superseded"
    reviewed = review(state, None, at_risk=False, read_to=2)
    assert opens_case(state, reviewed.state) and reviewed.state.acute.latest.id == "3"
    closed = review(reviewed.state, reviewed.review, at_risk=False)
    assert not closed.state.alert_k
    assert review(closed.state, closed.review, at_risk=True).state.alert_k == 3


def test_replay_lists_acute_alerts_apart_from_its_decisions(call_monitor, model_path, tmp_path):
    corpus = save(tmp_path / "feed.jsonl", [post("1", CALM), post("2", CRISIS), post("1", CALM, user="v")])
    (tmp_path / "labels").write_text("u 1\nv 0\n")
    options = ["--model", model_path, "--policy", "fixed@1", "--truth", tmp_path / "labels"]

    def replay(*more):
        return call_monitor("replay", corpus, *options, *more).stdout

    assert replay("--decisions", tmp_path / "run").splitlines()[-1].split()[:3] == ["u", "2", "suicide"]
    assert [line.split()[1] for line in (tmp_path / "run").read_text().splitlines()] == ["0", "0"]
    assert [own["writing"] for own in json.loads(replay("--json"))["acute"]] == ["2"]
    assert "acute" not in json.loads(replay("--json", "--acute", "off"))
