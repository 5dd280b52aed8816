import json
import random
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from river.linear_model import LogisticRegression
from scipy.stats import mannwhitneyu

from monitor import Monitor
from monitor.checks import check_model
from monitor.corpora.invented import invent_corpus
from monitor.evaluation.replay import replay
from monitor.learning import replay as replaying
from monitor.learning import versions
from monitor.learning.budget import moved, needed_lift
from monitor.learning.examples import Example
from monitor.learning.replay import Simulation, replay_learning
from monitor.learning.versions import Learning, Survey
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.training.train import train


@pytest.fixture(scope="module")
def feed():
    return invent_corpus(users=200, seed=5)


@pytest.fixture(scope="module")
def unseen():
    return invent_corpus(users=400, seed=6)


@pytest.fixture(scope="module")
def baseline(small, unseen):
    """A model by its name here, and its figures on unseen users before any verdict."""
    makers = {
        "small": lambda: small,
        "starter": ModelFile.starter,
        "loose default": lambda: loosened(small),
        "loose ss3": lambda: loosened(train(invent_corpus(users=40, seed=7), "ss3")),
    }

    @cache
    def named(name):
        model_file = makers[name]()
        return model_file, measured(model_file, unseen)

    return named


def played(base, feed, audit_share, labels=None, delay=10):
    simulation = Simulation(base, None, labels or feed.labels, delay, audit_share, "off")
    list(simulation.play(feed.writings))
    return simulation


def reviewed_afterwards(base, feed, labels):
    """Everyone who has a label is reviewed once the feed has ended."""
    simulation = Simulation(base, None, labels, 0, 0, "off")
    simulation.score(feed.writings)
    for user in labels:
        simulation.review(user)
    simulation.publish()
    return simulation.serving


def alerted_users(model_file, corpus):
    (run,) = replay(model_file, corpus, [model_file.default_policy])
    return [user for user, k in run.delays.items() if k]


def loosened(model_file):
    """As if the feed's controls looked far more at risk than training's."""
    loose = moved(model_file.manifest.policies["writing"], -1.5, 1, (0, 0))
    return model_file.revised(model_file.trained, policies={"writing": loose})


def measured(model_file, corpus):
    (run,) = replay(model_file, corpus, [model_file.default_policy])
    labels = np.array([corpus.labels[user] for user in run.trajectories.users])
    alerted, risk = np.array(list(run.delays.values())) > 0, run.trajectories.risk_after(50)
    return {
        "auc": mannwhitneyu(risk[labels], risk[~labels]).statistic / labels.sum() / (~labels).sum(),
        "alerted": alerted.mean(),
        "recall": alerted[labels].mean(),
        "false": alerted[~labels].mean(),
        "brier": ((risk - labels) ** 2).mean(),
    }


def test_verdicts_improve_ranking_and_risks_within_the_budget(baseline, feed, unseen):
    small, before = baseline("small")
    version = ModelFile.from_bytes(played(small, feed, 1).serving.to_bytes())
    after = measured(version, unseen)
    assert after["auc"] > before["auc"] + 0.01
    assert after["brier"] < before["brier"]
    assert after["recall"] / after["false"] > before["recall"] / before["false"] and after["recall"] > 0.35
    assert 0.005 < after["false"] < 0.08
    check_model(version)


@pytest.mark.parametrize("recipe", ["default", "ss3"])
@pytest.mark.parametrize("verdicts", ["on every alert", "no-risk alone"])
def test_verdicts_on_alerts_bring_a_broken_budget_back(recipe, verdicts, baseline, feed, unseen):
    loose, before = baseline(f"loose {recipe}")
    labels = {user: feed.labels[user] for user in alerted_users(loose, feed)}
    if verdicts == "no-risk alone":
        labels = {user: False for user, at_risk in labels.items() if not at_risk}
    after = measured(reviewed_afterwards(loose, feed, labels), unseen)
    assert before["false"] > 0.2
    assert after["false"] < 0.08
    assert after["alerted"] > 0.02


def test_a_few_rejections_raise_no_threshold(small, feed):
    loose = loosened(small)
    version = reviewed_afterwards(loose, feed, dict.fromkeys(alerted_users(loose, feed)[:2], False))
    assert version.learned.lift == 0


def test_the_budget_gives_way_where_most_alerts_are_confirmed():
    peaks = np.concatenate([np.zeros(100), np.linspace(0.1, 5, 100)])
    assert needed_lift(peaks, np.where(peaks > 0, 0.3, 1), 0.05) == 0
    assert needed_lift(peaks, np.where(peaks > 0, 0.7, 1), 0.05) > 4


def test_reviewers_who_only_dismiss_do_not_silence_a_forum(trained):
    forum, unseen = (invent_corpus(users=600, seed=seed) for seed in (8, 9))
    at_risk = [user for user in forum.labels if forum.labels[user]]
    forum = forum.subset({*at_risk, *[user for user in forum.labels if not forum.labels[user]][:150]})
    loose = loosened(trained)
    dismissed = {user: False for user in alerted_users(loose, forum) if not forum.labels[user]}
    assert len(dismissed) >= 30
    assert measured(reviewed_afterwards(loose, forum, dismissed), unseen)["recall"] > 0.7


def test_peaks_under_another_model_or_budget_raise_no_threshold(small, feed):
    loose = loosened(small)
    simulation = Simulation(loose, None, feed.labels, 0, 0, "off")
    for user in {alert.user for alert in simulation.score(feed.writings).alerts.values()}:
        simulation.review(user)

    def lift(base, budget):
        return Learning(base).version(Survey.of(simulation.states, simulation.reviews, budget)).learned.lift

    assert lift(loose, 0.05) > 0 == lift(loose, 0.04) == lift(small, 0.05)


def test_no_risk_alone_pushes_look_alikes_down(small, feed):
    def risks(model_file):
        (run,) = replay(model_file, feed, ["fixed@0.5"])
        return dict(zip(run.trajectories.users, run.trajectories.risk_after(10_000), strict=True))

    rejected = alerted_users(small, feed)
    before, after = risks(small), risks(reviewed_afterwards(small, feed, dict.fromkeys(rejected[::2], False)))
    assert np.mean([after[user] < before[user] for user in rejected[1::2]]) > 0.8


@pytest.mark.parametrize("base", ["small", "starter"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda label, place, chance: True,
        lambda label, place, chance: False,
        lambda label, place, chance: not label,
        lambda label, place, chance: chance.random() < 0.5,
        lambda label, place, chance: place < 100,
    ],
    ids=["all risk", "all no-risk", "reversed", "random", "in two runs"],
)
def test_careless_verdicts_neither_wreck_nor_silence_nor_flood(base, baseline, feed, unseen, spoil):
    (model_file, before), chance = baseline(base), random.Random(1)
    users = chance.sample(sorted(feed.labels), len(feed.labels))
    labels = {user: spoil(feed.labels[user], place, chance) for place, user in enumerate(users)}
    after = measured(reviewed_afterwards(model_file, feed, labels), unseen)
    assert after["auc"] > before["auc"] - 0.06
    assert 0.015 < after["alerted"] < 1.5 * before["alerted"]


def test_no_verdicts_keep_the_starter_from_hearing_a_plain_disclosure():
    texts = ["A good day in the garden."] * 40 + ["I was diagnosed with depression."]
    monitor = Monitor(ModelFile.starter())
    for number in range(100):
        monitor.learn_one({"user": number, "text": texts[-1 - number % 2]}, False)
    *calm, last = monitor.observe_many({"user": "u", "text": text} for text in texts)
    assert calm[-1].risk < Monitor.load("starter").observe({"user": "u", "text": texts[0]}).risk
    assert last.alert


def test_each_example_reaches_river_once(small, feed, monkeypatch):
    calls, learn_one = [], LogisticRegression.learn_one
    monkeypatch.setattr(LogisticRegression, "learn_one", lambda *given: calls.append(learn_one(*given)))
    simulation = played(small, replace(feed, writings=feed.writings[:3000]), 0.3)
    assert len(calls) == len(simulation.learning.log) > 2 * len(simulation.reviews)


def test_a_full_log_loses_its_oldest_examples(small, monkeypatch):
    monkeypatch.setattr(versions, "MOST_EXAMPLES", 8)
    monkeypatch.setattr(versions, "AFTER_TRIMMING", 6)
    trimmed, fresh = Learning(small), Learning(small)
    (features,) = fresh.learner.features([Writing(user="u", text="so tired and alone")])
    log = [own for user in "abcde" for own in (Example(user, user < "c", b""), Example(user, None, features))]
    trimmed.extend(log)
    fresh.extend(log[4:])
    assert trimmed.version(Survey()).version == fresh.version(Survey()).version != small.version


def test_features_are_bounded_and_keep_no_order(small):
    texts = ("tired coffee", "coffee tired", "tired " * 9999)
    one, other, long = small.trained.learner().features([Writing(user="u", text=text) for text in texts])
    assert one == other != b""
    assert len(long) <= 4096


def test_with_no_verdicts_it_is_plain_replay(small, feed):
    simulation = Simulation(small, None, {}, 10, 0.2)
    alerts = [alert for _, step, _ in simulation.play(feed.writings) for alert in step.alerts.values()]
    plain = small.engine().step({}, feed.writings).alerts.values()
    assert {alert.id: alert for alert in alerts} == {alert.id: alert for alert in plain}
    assert simulation.serving is small


@pytest.mark.parametrize("delay", [0, 7])
def test_a_verdict_comes_after_just_the_stated_writings(small, feed, delay, monkeypatch):
    def reviews():
        simulation = Simulation(small, None, feed.labels, delay, 0, "off")
        simulation.publish = lambda: None
        return simulation, [step for _, step, _ in simulation.play(feed.writings[:4000])]

    simulation, steps = reviews()
    alerts = [alert for step in steps for alert in step.alerts.values()]
    raised = Counter(alert.user for alert in alerts)
    once = [own for own in alerts if raised[own.user] == 1 and not simulation.reviews[own.user].state.episode]
    assert once
    for alert in once:
        assert simulation.reviews[alert.user].state.k == min(alert.k + delay, simulation.states[alert.user].k)
    monkeypatch.setattr(replaying, "BATCH", 37)
    assert reviews()[0].reviews == simulation.reviews


def test_a_replayed_verdict_that_opens_a_case_is_followed_by_another():
    texts = ["I was diagnosed with depression."] * 3
    simulation = Simulation(ModelFile.starter(), None, {"u": False}, len(texts) - 1, 0)
    list(simulation.play([Writing(user="u", text=text) for text in texts]))
    assert simulation.reviews["u"].state.episode == 1


def test_replay_unlearns_a_deleted_account(small, feed):
    some = replace(feed, writings=feed.writings[:1500])
    user = next(iter(played(small, some, 1, delay=0).reviews))
    some = replace(some, writings=[*some.writings, Writing(user=user, action="delete-account")])
    assert user not in {own.user for own in played(small, some, 1, delay=0).learning.log}
    assert user not in replay_learning(small, some, None, 0, 1).run.delays


def test_replay_learns_and_saves_its_last_version(call_monitor, write_corpus, small, invented_test, tmp_path):
    small.save(tmp_path / "small.model")
    corpus, out = write_corpus(invented_test, tmp_path / "corpus"), tmp_path / "learned.model"
    options = ["--learn", "--verdict-delay", 5, "--audit-share", 0.5, "--out", out, "--json"]
    done = call_monitor("replay", corpus, "--model", tmp_path / "small.model", *options)
    learned = replay_learning(small, invented_test, None, 5, 0.5)
    assert ModelFile.load(out).version == learned.last.version != small.version
    assert learned.run.delays != replay(small, invented_test, ["budget@0.05"])[0].delays
    assert json.loads(done.stdout)
    assert (
        "go with --learn"
        in call_monitor("replay", corpus, "--model", "starter", "--out", out, ok=False).stderr
    )
