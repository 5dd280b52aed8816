import math
import pickle
import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor import Monitor
from monitor.alerting import explain
from monitor.checks.invariants import (
    assert_batching_changes_nothing,
    assert_no_look_ahead,
    assert_one_by_one_changes_nothing,
    run,
)
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.policies.costs import Costs
from monitor.state import UserState
from tests.strategies import UNKNOWN_TEXTS, feeds
from tests.wide import wide_text

POLICIES = ["budget@0.05", "erde@5", "erde@50", "f-latency", "fixed@0.5"]
STRUGGLE = "Lately I feel empty most days. I feel like a burden. Honestly I can't sleep at night 😞"
CALM = "Any tips for the sourdough?"


@pytest.fixture(scope="module")
def engines(trained):
    return {policy: trained.engine(policy) for policy in POLICIES}


def history(*texts, user="u"):
    return [Writing(user=user, id=f"w{k}", text=text) for k, text in enumerate(texts, 1)]


@given(feeds, st.lists(st.integers(0, 50)), st.randoms(), st.sampled_from(POLICIES))
def test_batching_changes_nothing(engines, feed, cuts, chance, policy):
    assert_batching_changes_nothing(engines[policy], feed, cuts, chance)


@settings(max_examples=15)
@given(st.integers(0, 1000), st.lists(st.integers(0, 120), min_size=1))
def test_batching_changes_nothing_once_terms_displace_each_other(wide_model, seed, cuts):
    chance = random.Random(seed)
    feed = [Writing(user=chance.choice("ab"), text=wide_text(chance, True)) for _ in range(120)]
    assert_batching_changes_nothing(wide_model.engine(), feed, cuts, chance)


@given(feeds, st.integers(1, 20), st.sampled_from(POLICIES))
def test_no_look_ahead(engines, feed, length, policy):
    assert_no_look_ahead(engines[policy], feed, length)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.integers(1100, 2500))
def test_state_has_a_bound_however_long_the_history(wide_model, seed, length):
    chance = random.Random(seed)
    feed = history(*(wide_text(chance, True) for _ in range(length)))
    state = run(wide_model.engine(), feed)[2]["u"]
    assert state.k == length
    assert len(state.evidence) == 4104
    assert len(state.pack()) < 5500


@given(feeds, st.sampled_from(UNKNOWN_TEXTS) | st.from_regex(r"\A(zq[a-z]{3,8}[ .!]){1,200}\Z"))
def test_no_evidence_no_alert(trained, feed, unknown):
    user = feed[0].user
    before = run(trained.engine("fixed@1"), feed)[2][user]
    step = trained.engine("fixed@0").step({user: before}, [Writing(user=user, text=unknown)])
    assert step.states[user] == before._replace(k=before.k + 1)
    assert not step.alerts


def test_a_user_with_no_evidence_stands_at_the_base_rate(engines):
    assert run(engines["erde@5"], history("zzqx"))[2]["u"].risk == pytest.approx(0.25)


def test_a_user_is_scored_on_after_an_alert(engines):
    rows, alerts, states = run(
        engines["budget@0.05"], history(*[STRUGGLE] * 20, *[CALM] * 400), cuts=range(30)
    )
    assert alerts["u"].k <= 20
    assert states["u"].k == 420
    assert rows["u", 420][0] < 0.5 < alerts["u"].risk


def test_the_default_policy_still_alerts_after_a_long_calm(engines):
    _, alerts, _ = run(engines["budget@0.05"], history(*[CALM] * 5000, *[STRUGGLE] * 30))
    assert 5000 < alerts["u"].k <= 5030


def test_an_alert_names_the_writings_and_terms_behind_it(trained, engines):
    alert = run(engines["budget@0.05"], history(*[CALM] * 6, *[STRUGGLE] * 9))[1]["u"]
    assert alert.risk >= alert.threshold
    assert (alert.model, alert.policy, alert.writing_id) == (trained.version, "budget@0.05", f"w{alert.k}")
    assert all(cited.k > 6 and cited.id == f"w{cited.k}" for cited in alert.evidence.writings)
    assert alert.evidence.writings[0].k == alert.k
    assert len(alert.evidence.terms) == 10
    assert all(word in STRUGGLE.lower() for entry in alert.evidence.terms for word in entry.term.split())


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 300), st.integers(1, 200)), max_size=6),
    st.data(),
)
def test_an_id_counts_once_however_it_is_sent_again(engines, stretches, data):
    sent = [(user, str(n)) for user, start, length in stretches for n in range(start, start + length)]
    feed = [Writing(user=user, id=name, text="") for user, name in sent]
    states = run(engines["erde@5"], feed, data.draw(st.lists(st.integers(0, len(feed)), max_size=4)))[2]
    assert {user: state.k for user, state in states.items()} == Counter(user for user, _ in set(sent))


@pytest.mark.parametrize("policy", POLICIES)
def test_one_by_one_agrees_on_a_long_history_and_at_another_base_rate(trained, policy):
    feed = history(*[CALM, "zzqx"] * 600, *[STRUGGLE] * 30)
    feed += [feed[0], feed[-1]]
    engine = ModelFile.from_bytes(trained.to_bytes(), Costs(base_rate=0.02)).engine(policy)
    assert run(engine, feed)[2]["u"].k == len(feed) - 2
    assert_one_by_one_changes_nothing(engine, feed)


@given(st.lists(st.sampled_from([-1.0, 0.0, 0.5, 1.0, 2.0, 4.0]), max_size=70), st.integers(0, 70))
def test_the_cited_are_the_five_of_highest_rank_however_they_came(weights, cut):
    feed = history(*[CALM] * len(weights))
    state = (
        UserState()
        .after(feed[:cut], weights[:cut], (b"", b""), b"", 0)
        .after(feed[cut:], weights[cut:], (b"", b""), b"", 0)
    )
    ranked = sorted((math.log2(weight) + k / 20, k) for k, weight in enumerate(weights, 1) if weight > 0)
    assert [name for *_, name, _ in state.cited] == [f"w{k}" for _, k in ranked[::-1][:5]]


def test_ids_belong_to_their_user_and_writings_without_one_all_count(engines):
    feed = [*history(CALM, user="a"), *history(CALM, user="b"), *[Writing(user="a", text=CALM)] * 2]
    assert {user: state.k for user, state in run(engines["erde@5"], feed)[2].items()} == {"a": 3, "b": 1}


def test_alert_ids_differ_by_user_episode_and_record(trained):
    engine = trained.engine("fixed@0")
    cases = [
        ({}, Writing(user="a", id="1", text=CALM)),
        ({}, Writing(user="b", id="1", text=CALM)),
        ({}, Writing(user="a", id="2", text=CALM)),
        ({}, Writing(user="a", text=CALM)),
        ({}, Writing(user="a", text=STRUGGLE)),
        ({"a": UserState(episode=1)}, Writing(user="a", id="1", text=CALM)),
    ]
    assert len({engine.step(states, [writing]).alerts[0].id for states, writing in cases}) == len(cases)


def test_a_step_leaves_the_given_states_alone(engines):
    states = run(engines["erde@5"], history(CALM))[2]
    copy = dict(states)
    engines["erde@5"].step(states, history(CALM, STRUGGLE))
    assert states == copy


def test_an_engine_in_use_can_be_sent_to_another_process(engines):
    (writing,) = history(f"{STRUGGLE}. I am going to kill myself tonight")
    result = engines["erde@5"].step_one(UserState(), writing)
    assert pickle.loads(pickle.dumps(engines["erde@5"])).step_one(UserState(), writing) == result


def test_a_title_is_evidence(trained, engines):
    state = run(engines["erde@5"], [Writing(user="u", title=STRUGGLE, text="")])[2]["u"]
    assert state.risk == run(engines["erde@5"], history(STRUGGLE))[2]["u"].risk
    assert explain(trained.model, state).terms


def test_a_retrained_model_reads_evidence_as_if_it_had_gathered_it(trained, retrained):
    retrained = retrained.engine()
    feed = history(STRUGGLE, CALM, STRUGGLE, CALM)
    carried = retrained.step(run(trained.engine(), feed[:3])[2], feed[3:])
    assert np.isclose(carried.states["u"].risk, run(retrained, feed)[2]["u"].risk, atol=0.01)


def test_freshly_compiled_code_rounds_as_cached_code_does(model_path, invented_test, write_corpus, tmp_path):
    """The loops that cut text into terms are slow to compile and hold no float, so they stay cached."""
    program = """
import sys, numba
njit, exact = numba.njit, [f"monitor.features.{name}" for name in ("characters", "tokenizer", "vocabulary")]
if sys.argv[3] == "fresh":
    numba.njit = lambda cache, **options: lambda own: njit(cache=own.__module__ in exact, **options)(own)
import monitor
from monitor.models.linear.tally import add_terms
writings = map(monitor.Writing.model_validate_json, open(sys.argv[2], "rb"))
print([own.risk for own in monitor.Monitor.load(sys.argv[1]).observe_many(writings)])
assert bool(add_terms.stats.cache_hits) == (sys.argv[3] == "cached")
"""
    feed = write_corpus(invented_test, tmp_path) / "writings.jsonl"
    Monitor.load(model_path).observe_many(invented_test.writings)  # Fills the cache.
    fresh, cached = (
        subprocess.check_output([sys.executable, "-c", program, model_path, feed, code])
        for code in ("fresh", "cached")
    )
    assert fresh == cached
