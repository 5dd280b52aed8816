import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor import Monitor, Writing
from monitor.corpora.invented import invent_corpus
from monitor.engine import score
from monitor.features import batches as module
from monitor.features.batches import batches
from monitor.training.train import train


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30))), st.integers(1, 9), st.integers(1, 99))
def test_batches_keep_the_order_and_both_limits(lengths, most, most_characters):
    writings = [Writing(user="u", title="t" * title, text="x" * text) for title, text in lengths]
    made = list(batches(writings, most, most_characters))
    assert [writing for batch in made for writing in batch] == writings
    for batch in made:
        assert 1 <= len(batch) <= most
        assert (
            len(batch) == 1 or sum(len(own.title or "") + len(own.text) for own in batch) <= most_characters
        )


def test_the_size_of_a_block_changes_no_model(monkeypatch):
    corpus = invent_corpus(users=24, seed=4)
    in_one_block = train(corpus).version
    monkeypatch.setattr(module, "BLOCK_CHARACTERS", 2000)
    assert train(corpus).version == in_one_block


@pytest.mark.parametrize("through", ["observe_many", "score"])
def test_long_writings_need_little_memory_beside_their_own(trained, invented_test, through):
    text = " ".join(writing.text for writing in invented_test.writings)[:50_000]
    writings = [Writing(user=f"u{number}", text=text) for number in range(100)]
    monitor = Monitor(trained)
    work = monitor.observe_many if through == "observe_many" else lambda own: score(trained.model, {}, own)
    work(writings[:2])
    tracemalloc.start()
    try:
        work(writings)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10 * len(text) * len(writings)
