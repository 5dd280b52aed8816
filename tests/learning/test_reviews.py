import pytest

from monitor.learning.reviews import FRESH_WRITINGS, review
from monitor.messages import Writing
from monitor.model_file import ModelFile

DISCLOSURE, CALM = "I was diagnosed with depression.", "A good day in the garden."


@pytest.fixture(scope="module")
def write():
    engine = ModelFile.starter().engine()

    def after(state, *texts):
        step = engine.step({"u": state} if state else {}, [Writing(user="u", text=text) for text in texts])
        return step.states["u"], list(step.alerts.values())

    return after


def test_a_confirmed_user_is_heard_again_only_if_they_get_worse(write):
    confirmed = review(write(None, DISCLOSURE)[0], None, at_risk=True)
    assert confirmed.effect == "confirmed"
    state, alerts = write(confirmed.state, CALM, "I want to kill myself.", CALM)
    assert [(alert.k, alert.reason, alert.episode) for alert in alerts] == [(3, "worsened", 0)]
    again = review(state, confirmed.review, at_risk=True)
    assert (again.effect, state.case.worsenings, again.state.case.worsenings) == ("confirmed", 1, 0)


def test_after_no_risk_only_new_evidence_raises_another(write):
    state, (first,) = write(None, DISCLOSURE, CALM)
    closed = review(state, None, at_risk=False)
    state, alerts = write(closed.state, CALM, CALM)
    assert not alerts
    state, (second,) = write(state, DISCLOSURE)
    assert (second.episode, second.k, [each.k for each in second.evidence.writings]) == (1, 5, [5])
    assert second.id != first.id
    assert review(state, closed.review, at_risk=False).effect == "closed"


@pytest.mark.parametrize("at_risk", [False, True])
def test_a_verdict_given_twice_counts_once(write, at_risk):
    first = review(write(None, DISCLOSURE)[0], None, at_risk)
    state, _ = write(first.state, CALM)
    assert review(state, first.review, at_risk) == ("repeated", state, first.review)


@pytest.mark.parametrize("at_risk", [False, True])
def test_a_correction_gives_what_the_right_verdict_would_have(write, at_risk):
    state, _ = write(None, DISCLOSURE)
    wrong = review(state, None, not at_risk)
    assert review(wrong.state, wrong.review, at_risk)[1:] == review(state, None, at_risk)[1:]


@pytest.mark.parametrize("at_risk", [False, True])
def test_a_verdict_with_no_alert_cannot_prevent_one(write, at_risk):
    state, _ = write(None, "I feel so hopeless")
    noted = review(state, None, at_risk)
    assert (noted.effect, noted.state) == ("noted", state)


def test_a_stale_verdict_is_replaced_with_the_evidence_of_today(write):
    old = review(write(None, CALM)[0], None, at_risk=False)
    state, _ = write(old.state, *[CALM] * (FRESH_WRITINGS + 1))
    assert review(state, old.review, at_risk=True).review == (True, state)
