"""A replay that scores writings as they are read, against one that holds them all."""

import os
import threading
import tracemalloc
from datetime import timedelta

import numpy as np
import pytest

from monitor.corpora.corpus import Corpus
from monitor.corpora.read import CorpusReader, read_corpus
from monitor.corpora.save import save_corpus
from monitor.evaluation import tracing
from monitor.evaluation.tracing import trace
from monitor.messages import Writing
from tests.corpora.formats import FORMATS


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(tracing, "BATCH_WRITINGS", 300)


def assert_same(model, reader, corpus, protocol="writing"):
    streamed, held = (trace(model, source, protocol) for source in (reader, corpus))
    assert (streamed.users, reader.labels, reader.notes) == (held.users, corpus.labels, corpus.notes)
    np.testing.assert_equal(*([own.bounds, own.charged, *own.scores] for own in (streamed, held)))


@pytest.mark.parametrize("layout", FORMATS)
def test_every_format(trained, invented_test, layout, tmp_path):
    users = list(invented_test.labels)[:12]
    writings = [own for own in invented_test.writings if own.user in users]
    path = FORMATS[layout](
        Corpus(writings, {user: invented_test.labels[user] for user in users}), tmp_path / "c"
    )
    for protocol in "writing", "chunk":
        assert_same(trained.model, CorpusReader(path), read_corpus(path), protocol)


def test_a_last_line_that_belongs_first(trained, invented_test, tmp_path):
    first = invented_test.writings[0]
    late = Writing(user=first.user, text="I feel like a burden.", time=first.time - timedelta(days=1))
    path = save_corpus(Corpus([*invented_test.writings, first, late], invented_test.labels), tmp_path / "c")
    corpus = read_corpus(path)
    assert corpus.writings[0] == late
    assert_same(trained.model, CorpusReader(path), corpus)


def test_a_pipe_is_read_once_although_it_needs_sorting(trained, invented_test, tmp_path):
    file = save_corpus(Corpus(invented_test.writings[::-1]), tmp_path / "c") / "writings.jsonl"
    os.mkfifo(pipe := tmp_path / "feed")
    threading.Thread(target=pipe.write_bytes, args=[file.read_bytes()], daemon=True).start()
    corpus = read_corpus(file)
    corpus.notes = corpus.notes[:1]
    assert_same(trained.model, CorpusReader(pipe), corpus)


def test_the_texts_are_not_held(trained, tmp_path):
    writings = [Writing(user=f"u{n % 5}", text=f"{n} " + "zq" * 2000) for n in range(6000)]
    path = save_corpus(Corpus(writings), tmp_path / "c")
    trace(trained.model, Corpus(writings[:2]))
    tracemalloc.start()
    try:
        assert trace(trained.model, CorpusReader(path)).counts.tolist() == [1200] * 5
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 6000 * 4000 * 0.75
