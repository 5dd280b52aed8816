import json
import random
from collections import Counter

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from monitor.corpora.invented import invent_corpus
from monitor.evaluation.replay import replay
from monitor.learning import rehearsal
from monitor.learning.pupil import Pupil
from monitor.learning.rehearsal import Rehearsal
from monitor.learning.replay import replay_learning
from monitor.learning.reviews import FRESH_WRITINGS
from monitor.learning.versions import learn
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.odds import log_odds


@pytest.fixture(scope="module")
def feed():
    return invent_corpus(users=300, seed=5)


@pytest.fixture(scope="module")
def unseen():
    return invent_corpus(users=400, seed=6)


def gathered(base, feed, audit_share, labels=None):
    played = Rehearsal(base, None, labels or feed.labels, 10, audit_share)
    list(played.play(feed.writings, learning=False))
    return played.subjects()


@pytest.fixture(scope="module")
def everyone(small, feed):
    return gathered(small, feed, 1)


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


def test_verdicts_improve_ranking_and_risks_within_the_budget(small, everyone, unseen):
    version = learn(small, everyone).version
    before, after = measured(small, unseen), measured(ModelFile.from_bytes(version.to_bytes()), unseen)
    assert after["auc"] > before["auc"] + 0.03
    assert after["brier"] < before["brier"]
    assert after["recall"] > before["recall"]
    assert 0.005 < after["false"] < 0.08
    assert (version.trained.kind, version.trained.space) == (small.trained.kind, small.trained.space)


def test_the_order_of_the_users_changes_nothing(small, everyone):
    shuffled = random.Random(0).sample(everyone, len(everyone))
    assert learn(small, shuffled).version.to_bytes() == learn(small, everyone).version.to_bytes()


def test_the_audit_restores_a_budget_that_the_feed_has_broken(small, feed, unseen):
    fits = small.manifest.policies["writing"]
    budget = fits.budget.model_copy(update={"peaks": [peak - 1.5 for peak in fits.budget.peaks]})
    policies = {"writing": fits.model_copy(update={"budget": budget})}
    loose = ModelFile(small.manifest.model_copy(update={"policies": policies}), small.trained)
    assert measured(loose, unseen)["false"] > 0.2
    assert measured(learn(loose, gathered(loose, feed, 0.4)).version, unseen)["false"] < 0.1


@pytest.mark.parametrize("base", ["small", "starter"])
def test_alerted_users_alone_keep_the_share_of_alerts(base, small, feed, unseen):
    model_file = small if base == "small" else ModelFile.starter()
    subjects = gathered(model_file, feed, 0.1)
    version = learn(model_file, [each._replace(draw=None, history=()) for each in subjects]).version
    assert 0.5 < measured(version, unseen)["alerted"] / measured(model_file, unseen)["alerted"] < 1.5


@pytest.mark.parametrize(
    ("spoil", "remark"),
    [
        (lambda label, chance: True, "of each"),
        (lambda label, chance: False, "of each"),
        (lambda label, chance: not label, "run against the model"),
        (lambda label, chance: chance.random() < 0.5, "cannot yet be told apart"),
    ],
    ids=["all risk", "all no-risk", "reversed", "random"],
)
def test_worthless_verdicts_make_no_version(small, everyone, spoil, remark):
    chance = random.Random(1)
    ordered = sorted(everyone, key=lambda each: each.draw)
    lesson = learn(small, [each._replace(at_risk=spoil(each.at_risk, chance)) for each in ordered])
    assert remark in lesson.remark
    assert lesson.version is None


@pytest.mark.parametrize("share_called_risk", [0.05, 0.85])
def test_lopsided_verdicts_that_do_teach_neither_silence_nor_flood(small, feed, unseen, share_called_risk):
    (run,) = replay(small, feed, ["budget@0.05"])
    risks = run.trajectories.risk_after(50)
    labels = dict(
        zip(run.trajectories.users, (risks > np.quantile(risks, 1 - share_called_risk)).tolist(), strict=True)
    )
    version = learn(small, gathered(small, feed, 1, labels)).version
    assert 0.04 < measured(version, unseen)["alerted"] < 2 * measured(small, unseen)["alerted"] + 0.1


def test_the_starter_becomes_calibrated_and_gets_a_budget(feed, unseen):
    starter = ModelFile.starter()
    version = ModelFile.from_bytes(learn(starter, gathered(starter, feed, 1)).version.to_bytes())
    assert (version.default_policy, version.cautions()) == ("budget@0.05", [])
    before, after = measured(starter, unseen), measured(version, unseen)
    assert after["brier"] < before["brier"]
    assert after["false"] < 0.08
    assert after["recall"] > 0.6


@pytest.mark.parametrize("base", ["small", "starter"])
def test_a_version_scores_as_learning_took_it_to(base, small, feed):
    model_file = small if base == "small" else ModelFile.starter()
    pupil, history = Pupil.of(model_file.trained), max(feed.histories().values(), key=len)
    chance = np.random.default_rng(0)
    weights, mix = chance.normal(size=len(pupil.words.tallier.scales)), chance.uniform(0.2, 1, 7)
    model = pupil.taught(weights, mix)
    scored = ModelFile(model_file.manifest, model).engine().step({}, history)
    columns = np.tile(weights[:, None], 3), np.array([0])
    standing = pupil.standing([scored.states[history[0].user].evidence], *columns).log_odds(mix)
    assert standing[0] == pytest.approx(log_odds(scored.scores.risk[-1]), abs=1e-3)
    # Sketches lose the order of terms, which decides only who gets the last slot of a full row.
    following = pupil.following([pupil.sketch(history)], *columns).log_odds(mix)
    assert np.median(abs(following - log_odds(scored.scores.risk))) < 0.1


def test_a_sketch_is_bounded_and_keeps_no_order():
    pupil = Pupil.of(ModelFile.starter().trained)
    one, other, long = pupil.sketch(
        [Writing(user="u", text=t) for t in ("cat dog", "dog cat", "cat " * 9999)]
    )
    assert one == other
    assert len(long) <= 4100


def test_with_no_verdicts_it_is_plain_replay(small, feed):
    played = Rehearsal(small, None, {}, 10, 0.2)
    alerts = [alert for each in played.play(feed.writings) for alert in each.step.alerts.values()]
    plain = small.engine().step({}, feed.writings).alerts.values()
    assert {alert.id: alert for alert in alerts} == {alert.id: alert for alert in plain}
    assert not played.lessons


@pytest.mark.parametrize("delay", [0, 7])
def test_a_verdict_comes_after_just_the_stated_writings(small, feed, delay, monkeypatch):
    def reviews():
        played = Rehearsal(small, None, feed.labels, delay, 0)
        steps = [each.step for each in played.play(feed.writings[:6000], learning=False)]
        return played, {alert.user: alert.k for step in steps for alert in step.alerts.values()}, steps

    played, alerted_at, steps = reviews()
    lengths = {user: state.k for step in steps for user, state in step.states.items()}
    raised = Counter(alert.user for step in steps for alert in step.alerts.values())
    once = [user for user in raised if raised[user] == 1 and played.reviews[user].state.episode == 0]
    assert once
    for user in once:
        assert played.reviews[user].state.k == min(alerted_at[user] + delay, lengths[user])
    assert max(len(each.fresh) for each in played.subjects()) <= FRESH_WRITINGS
    monkeypatch.setattr(rehearsal, "BATCH", 37)
    assert reviews()[0].reviews == played.reviews


def test_a_replayed_verdict_that_opens_a_case_is_followed_by_another():
    texts = ["I was diagnosed with depression."] * 3
    played = Rehearsal(ModelFile.starter(), None, {"u": False}, len(texts) - 1, 0)
    list(played.play([Writing(user="u", text=text) for text in texts], learning=False))
    assert played.reviews["u"].state.episode == 1


def test_replay_learns_and_saves_its_last_version(run_monitor, write_corpus, small, invented_train, tmp_path):
    small.save(tmp_path / "small.model")
    corpus, out = write_corpus(invented_train, tmp_path / "corpus"), tmp_path / "learned.model"
    options = ["--learn", "--verdict-delay", 5, "--audit-share", 0.5, "--out", out, "--json"]
    done = run_monitor("replay", corpus, "--model", tmp_path / "small.model", *options)
    learned = replay_learning(small, invented_train, None, 5, 0.5)
    assert ModelFile.load(out).version == learned.last.version != small.version
    assert learned.run.delays != replay(small, invented_train, ["budget@0.05"])[0].delays
    assert json.loads(done.stdout)
    assert (
        "go with --learn"
        in run_monitor("replay", corpus, "--model", "starter", "--out", out, ok=False).stderr
    )
