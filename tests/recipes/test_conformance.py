"""What holds for every recipe."""

import io
import zipfile
from datetime import UTC

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.checks import check_folds_do_not_leak, check_model
from monitor.checks.invariants import (
    assert_batching_changes_nothing,
    assert_no_look_ahead,
    assert_one_by_one_changes_nothing,
    run,
)
from monitor.checks.models import FOREIGN
from monitor.corpora.corpus import Corpus
from monitor.errors import MonitorError
from monitor.evaluation.replay import replay
from monitor.evaluation.tracing import trace
from monitor.messages import Writing
from monitor.policies.rules import NEVER
from monitor.service.store.inspection import stored_alerts
from monitor.training.recipes import RECIPES
from monitor.training.train import train
from tests.recipes.inputs import corpus_of, shortened, tiny
from tests.service.harness import assert_store_equals_replay, save, serve_input
from tests.strategies import feeds

pytestmark = pytest.mark.parametrize("recipe", RECIPES)


def own_policy(recipe):
    return "erde@50" if recipe == "default" else "paper"


def test_the_shipped_checks_pass(recipe, model_of, invented_test):
    check_model(model_of(recipe), invented_test.writings[:100], own_policy(recipe))


def test_the_file_holds_no_pickle_no_id_and_no_word_of_few_users(recipe, small_train):
    users = sorted(small_train.labels, key=small_train.labels.get)
    kept = {*users[:10], *users[-10:]}
    writings = [writing for writing in shortened(small_train).writings if writing.user in kept]
    writings += [Writing(user=user, text="zqxjk zqxjk zqxjk") for user in users[-4:]]
    corpus = Corpus(writings, small_train.labels)
    data = train(corpus, tiny(recipe)).to_bytes()
    assert data == train(corpus, tiny(recipe)).to_bytes()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in archive.namelist():
            member = archive.read(name)
            assert b"invented-" not in member and b'"zqx' not in member and b"zqxjk" not in member
            if name != "manifest.json":
                assert np.load(io.BytesIO(member), allow_pickle=False).dtype.kind in "biuf"


@settings(max_examples=12)
@given(feed=feeds, cuts=st.lists(st.integers(0, 50), max_size=8), chance=st.randoms(), data=st.data())
def test_batching_changes_nothing(recipe, model_of, feed, cuts, chance, data):
    times = st.none() | st.datetimes(timezones=st.just(UTC))
    feed = [writing.model_copy(update={"time": data.draw(times)}) for writing in feed]
    policy = data.draw(st.sampled_from(["fixed@0.3", own_policy(recipe)]))
    assert_batching_changes_nothing(model_of(recipe).engine(policy), feed, cuts, chance)


def test_one_writing_at_a_time_equals_one_batch_on_whole_histories(recipe, model_of, invented_test):
    users = sorted(invented_test.labels, key=invented_test.labels.get)[-3:]
    feed = [writing for writing in invented_test.writings if writing.user in users]
    engine = model_of(recipe).engine(own_policy(recipe))
    assert run(engine, feed, range(len(feed))) == run(engine, feed)
    assert_one_by_one_changes_nothing(engine, feed)


@settings(max_examples=12)
@given(feed=feeds, length=st.integers(1, 20))
def test_no_look_ahead(recipe, model_of, feed, length):
    assert_no_look_ahead(model_of(recipe).engine(own_policy(recipe)), feed, length)


def test_foreign_text_gives_no_evidence(recipe, model_of):
    assert (
        not model_of(recipe)
        .engine("fixed@0")
        .step({}, [Writing(user="u", text=text) for text in FOREIGN])
        .alerts
    )


def test_it_learns_and_its_alerts_show_evidence(recipe, model_of, invented_test):
    model_file = model_of(recipe)
    paths = trace(model_file.model, invented_test)
    risk, at_risk = paths.risk_after(1000), np.array([invented_test.labels[user] for user in paths.users])
    assert (risk[at_risk, None] > risk[~at_risk]).mean() > 0.6
    alerts = model_file.engine("budget@0.1").step({}, invented_test.writings).alerts.values()
    assert alerts and all(alert.evidence.writings for alert in alerts)
    assert any(alert.evidence.terms for alert in alerts)


@pytest.mark.parametrize("protocol", ["writing", "chunk"])
def test_it_replays_under_every_policy(recipe, model_of, invented_test, protocol):
    policies = ["budget@0.05", "erde@5", "erde@50", "f-latency", "fixed@0.5", own_policy(recipe)]
    runs = replay(model_of(recipe), invented_test, policies, protocol)
    for one in runs:
        is_no_risk = (one.thresholds == NEVER) & (protocol == "chunk") & (one.name == "paper")
        assert ((one.thresholds >= 0) & (one.thresholds <= 1) | is_no_risk).all()
    assert 0 < np.count_nonzero(list(runs[-1].delays.values())) < len(invented_test.labels)


def test_the_service_raises_replays_alerts(recipe, model_of, invented_test, sqlite_url, migrated, tmp_path):
    model_file, policy, url = model_of(recipe), own_policy(recipe), sqlite_url
    users = sorted(invented_test.labels, key=invented_test.labels.get)
    corpus = invented_test.subset({*users[:10], *users[-15:]})
    serve_input(model_file, save(tmp_path / "feed.jsonl", corpus.writings), url, policy=policy)
    assert_store_equals_replay(url, model_file.engine(policy), corpus.writings)
    (replayed,) = replay(model_file, corpus, [policy])
    served = {alert.user: alert.k for alert in stored_alerts(url) if alert.reason == "threshold"}
    assert served == {user: k for user, k in replayed.delays.items() if k} != {}


def test_out_of_fold_risk_does_not_know_the_users_own_label(recipe, small_train):
    check_folds_do_not_leak(tiny(recipe), shortened(small_train, 12))


def test_the_smallest_corpus_trains_and_a_wordless_one_is_refused(recipe):
    smallest = corpus_of([["I feel so sad today"]] * 5, [["I feel so glad today"]] * 5)
    assert (
        len(train(smallest, tiny(recipe)).engine(own_policy(recipe)).step({}, smallest.writings).positions)
        == 10
    )
    with pytest.raises(MonitorError, match="more writings"):
        train(corpus_of([[""]] * 5, [["123"]] * 5), tiny(recipe))


def test_the_size_of_a_block_changes_nothing(recipe, model_of, invented_test, monkeypatch):
    engine, feed = model_of(recipe).engine(own_policy(recipe)), invented_test.writings[:300]
    in_one_block = run(engine, feed)
    monkeypatch.setattr("monitor.models.composed.model.BLOCK_WRITINGS", 7)
    assert run(engine, feed) == in_one_block
