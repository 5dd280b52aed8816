"""Replay against the engine, under both protocols and in cross-validation."""

from copy import copy
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from monitor.corpora.corpus import Corpus
from monitor.corpora.read import read_corpus
from monitor.errors import MonitorError
from monitor.evaluation import tracing
from monitor.evaluation.folds import cross_validate
from monitor.evaluation.replay import USUAL_POLICIES, remarks, replay
from monitor.evaluation.results import evaluate
from tests.corpora.formats import FORMATS


def alerted(run):
    return {user: k for user, k in run.delays.items() if k}


def test_replay_gives_the_engines_alerts(trained, invented_test, monkeypatch):
    monkeypatch.setattr(tracing, "BATCH_WRITINGS", 37)
    runs = replay(trained, invented_test)
    assert tuple(run.name for run in runs) == USUAL_POLICIES
    for run in runs:
        alerts = trained.engine(run.name).step({}, invented_test.writings).alerts.values()
        assert alerted(run) == {own.user: own.k for own in alerts if own.reason == "threshold"} != {}


def test_repeats_do_not_count_even_when_they_fill_a_batch(trained, invented_test, monkeypatch):
    monkeypatch.setattr(tracing, "BATCH_WRITINGS", 2)
    first, second = next(iter(invented_test.histories().values()))[:2]
    [run] = replay(trained, Corpus([first] * 4 + [second]), ["fixed@0.5"])
    assert run.trajectories.scores.k.tolist() == [1, 2]


def test_chunk_decisions_fall_at_the_first_chunk_end_over_the_threshold(trained, invented_test):
    [by_writing], [by_chunk] = (
        replay(trained, invented_test, ["fixed@0.5"], p) for p in ("writing", "chunk")
    )
    paths, checked = by_writing.trajectories, 0
    for user, start, n in zip(paths.users, paths.bounds, paths.counts, strict=False):
        if n >= 10 and paths.scores.informative[start]:
            ends = [n // 10 * chunk for chunk in range(1, 10)] + [n]
            expected = next((k for k in ends if paths.scores.risk[start + k - 1] >= 0.5), 0)
            assert by_chunk.delays[user] == expected
            checked += expected > 0
    assert checked >= 3


def test_real_chunks_decide_what_is_seen_and_the_official_rule_what_is_charged(trained, invented_test):
    history = next(own for own in invented_test.histories().values() if len(own) >= 25)[:25]
    user = history[0].user
    corpus = Corpus(history, chunk_ends={user: [0, 7, 9, 11, 13, 15, 17, 19, 21, 25]})
    [run] = replay(trained, corpus, ["fixed@0.000001"], "chunk")
    assert run.trajectories.scores.k.tolist() == corpus.chunk_ends[user]
    assert run.delays == {user: 4}


def test_users_without_writings_or_without_labels(trained, invented_test):
    unlabelled, *others = invented_test.labels
    corpus = replace(
        invented_test, labels={user: invented_test.labels[user] for user in others} | {"ghost": True}
    )
    runs = replay(trained, corpus, ["erde@50"])
    results = evaluate(corpus.labels, runs)
    assert unlabelled in runs[0].delays
    assert unlabelled not in results.users
    assert results.rows[0].delays[results.users.index("ghost")] == 0
    assert sum("never alerted" in line or "left out" in line for line in remarks(corpus, runs)) == 2


@pytest.fixture(scope="module")
def small_corpus(invented_test):
    """Whole seconds, which every format can hold."""
    start = datetime(2024, 1, 1, tzinfo=UTC)
    histories = list(invented_test.histories().values())[:30]
    writings = [
        writing.model_copy(update={"time": start + timedelta(minutes=k)})
        for history in histories
        for k, writing in enumerate(history[:43])
    ]
    return Corpus(writings, {own[0].user: invented_test.labels[own[0].user] for own in histories})


@pytest.mark.parametrize("layout", FORMATS)
def test_every_format_gives_the_same_decisions(layout, trained, small_corpus, tmp_path):
    corpus = read_corpus(FORMATS[layout](small_corpus, tmp_path / "corpus"))
    for protocol in ("writing", "chunk"):
        expected = [alerted(run) for run in replay(trained, small_corpus, protocol=protocol)]
        assert any(expected)
        assert [alerted(run) for run in replay(trained, corpus, protocol=protocol)] == expected


@pytest.mark.parametrize("protocol", ["writing", "chunk"])
def test_each_fold_is_decided_by_a_model_that_never_saw_it(protocol, trained, invented_test):
    fitted = []

    def fit(corpus):
        assert corpus.histories().keys() == corpus.labels.keys()
        fitted.append((replace(trained, trained=copy(trained.trained)), corpus.labels))
        return fitted[-1][0]

    runs = cross_validate(fit, invented_test, 4, protocol=protocol)
    saw = {id(model_file.model): labels for model_file, labels in fitted}
    assert len(saw) == 4
    for user, model in zip(runs[0].trajectories.users, runs[0].models, strict=True):
        assert user not in saw[id(model)]
    at_risk = [sum(labels.values()) for labels in saw.values()]
    assert max(at_risk) - min(at_risk) <= 1
    assert [run.delays for run in runs] == [
        run.delays for run in replay(trained, invented_test, None, protocol)
    ]


def test_too_many_folds(invented_test):
    with pytest.raises(MonitorError, match="Use fewer folds"):
        cross_validate(None, invented_test, 70)
