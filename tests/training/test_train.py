import random
from dataclasses import replace

import numpy as np
import pytest

from monitor.checks.invariants import reinterleaved
from monitor.corpora.corpus import Corpus
from monitor.corpora.invented import invent_corpus
from monitor.errors import MonitorError
from monitor.evaluation import measures
from monitor.evaluation.replay import replay
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.training.train import FROM_INVENTED, NO_SIGNAL, train
from tests.wide import wide_corpus


@pytest.fixture(scope="module")
def unseen(trained):
    corpus = invent_corpus(users=800, seed=3)
    runs = {run.name: run for run in replay(trained, corpus)}
    paths = runs["erde@5"].trajectories
    labels = np.array([corpus.labels[user] for user in paths.users])
    return labels, {name: paths.delays(run.thresholds) for name, run in runs.items()}, paths


@pytest.fixture(scope="module")
def small():
    return invent_corpus(users=24, seed=4)


@pytest.mark.parametrize("o", [5, 50])
def test_erde_beats_both_trivial_rows_and_the_other_deadline(unseen, o):
    labels, delays, _ = unseen
    rivals = [np.ones(len(labels), int), np.zeros(len(labels), int), delays[f"erde@{55 - o}"]]
    assert measures.erde(labels, delays[f"erde@{o}"], o) < min(
        measures.erde(labels, rival, o) for rival in rivals
    )


def test_the_budget_holds_on_unseen_controls(unseen):
    labels, delays, _ = unseen
    assert 0.005 < measures.false_alert_rate(labels, delays["budget@0.05"]) < 0.09
    assert measures.recall(labels, delays["budget@0.05"]) > 0.35


@pytest.mark.parametrize("k", [1, 10, 40])
def test_the_risk_is_calibrated_on_unseen_users(unseen, k):
    labels, _, paths = unseen
    risk = paths.risk_after(k)
    for quarter in np.array_split(risk.argsort(), 4):
        assert risk[quarter].mean() == pytest.approx(labels[quarter].mean(), abs=0.12)


def test_labels_that_mean_nothing_give_risks_near_the_base_rate():
    corpus = wide_corpus(users=150, seed=1, writings=8)
    labels = list(corpus.labels.values())
    random.Random(0).shuffle(labels)
    model = train(replace(corpus, labels=dict(zip(corpus.labels, labels, strict=True))))
    risk = model.engine().step({}, wide_corpus(users=60, seed=2, writings=8).writings).scores.risk
    assert np.abs(risk - 1 / 3).mean() < 0.08
    assert model.cautions() == [NO_SIGNAL]


def test_a_model_says_whether_its_corpus_was_invented(model_path):
    assert ModelFile.load(model_path).cautions() == [FROM_INVENTED]
    labels = {f"u{number}": number < 10 for number in range(30)}
    writings = [Writing(user=user, text="so sad" if label else "so glad") for user, label in labels.items()]
    assert train(Corpus(writings, labels)).cautions() == []


def test_interleaving_repeats_and_unlabelled_users_do_not_change_the_file(small):
    extra = [*small.writings[:50], Writing(user="unlabelled", text="I feel so alone.")]
    shuffled = replace(small, writings=reinterleaved(small.writings, random.Random(0)) + extra)
    assert train(shuffled).to_bytes() == train(small).to_bytes() != train(small, seed=1).to_bytes()


def test_the_vocabulary_keeps_only_what_five_users_wrote(small):
    users = list(small.labels)
    extra = [Writing(user=user, text="quince " * 50) for user in users[:4]]
    extra += [Writing(user=user, text=f"medlar @{users[0]}") for user in users[:5]]
    spellings = train(replace(small, writings=small.writings + extra)).trained.tallier.vocabulary.spellings
    assert "medlar <mention>" in spellings
    assert not any("quince" in term or "invented" in term for term in spellings)


def test_single_writings_and_a_word_that_no_fold_can_keep_still_train():
    labels = {f"u{number}": number < 5 for number in range(10)}
    writings = [Writing(user=user, text="sad" if label else "") for user, label in labels.items()]
    assert ModelFile.from_bytes(train(Corpus(writings, labels)).to_bytes()).cautions()


@pytest.mark.parametrize(
    ("labels", "text", "cause"),
    [
        ({}, "same", "no labels"),
        ({f"u{n}": n < 4 for n in range(12)}, "same", "has 4 and 8"),
        ({f"u{n}": n < 6 for n in range(12)}, "word{}", "No word was written by 5"),
    ],
)
def test_a_corpus_that_cannot_teach_is_refused(labels, text, cause):
    with pytest.raises(MonitorError, match=cause):
        train(Corpus([Writing(user=f"u{n}", text=text.format(n)) for n in range(12)], labels))


def test_the_command_writes_the_model_and_keeps_its_costs(call_monitor, write_corpus, small, tmp_path):
    (tmp_path / "m").write_bytes(train(small).to_bytes()[:500])
    done = call_monitor(
        "train", write_corpus(small, tmp_path / "c"), "--out", tmp_path / "m", "--base-rate", 0.02
    )
    model = ModelFile.load(tmp_path / "m")
    assert model.version in done.stdout
    assert "needs 19 training controls" in done.stderr
    assert model.engine().step({}, [Writing(user="u", text="")]).scores.risk == pytest.approx([0.02])


@pytest.mark.parametrize(("rate", "said"), [(0.0, "cannot show how many"), (0.0042, "about 0.0042 false")])
def test_the_command_never_promises_no_false_alerts(
    call_monitor, write_corpus, small, tmp_path, monkeypatch, rate, said
):
    monkeypatch.setattr("monitor.training.train.late_false_alerts", lambda *_: rate)
    assert said in call_monitor("train", write_corpus(small, tmp_path / "c"), "--out", tmp_path / "m").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out", "c/writings.jsonl"], "not a model file"),
        (["--out", "missing/m"], "folder that exists"),
        (["--out", "m", "--base-rate", "5"], "--base-rate 5"),
        (["--out", "m", "--recipe", "nope"], "no recipe"),
    ],
)
def test_the_command_refuses_in_one_line(call_monitor, write_corpus, small, tmp_path, options, cause):
    before = (write_corpus(small, tmp_path / "c") / "writings.jsonl").read_bytes()
    [line] = call_monitor("train", "c", *options, ok=False, cwd=tmp_path).stderr.splitlines()
    assert cause in line
    assert (tmp_path / "c/writings.jsonl").read_bytes() == before
