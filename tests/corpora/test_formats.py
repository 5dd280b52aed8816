"""One corpus in each format reads the same."""

from datetime import UTC, datetime, timedelta

import pytest

from monitor.corpora.corpus import Corpus
from monitor.corpora.read import read_corpus, stream_writings
from monitor.messages import Writing
from tests.corpora.formats import FORMATS

TEXTS = [
    'She said "no", twice; then left',
    "two\nlines\tand a tab",
    "",
    "fish & chips <3 😀",
    "日本語",
    "007",
]
START = datetime(2024, 1, 1, tzinfo=UTC)
CORPUS = Corpus(
    [
        Writing(
            user=user, text=TEXTS[k % 6], title=None if k % 5 else f"Day {k}", time=START + timedelta(hours=k)
        )
        for k in range(25)
        for user, length in (("subject1", 25), ("subject2", 12), ("subject10", 3))
        if k < length
    ],
    {"subject1": True, "subject2": False, "subject10": False},
)


def words(corpus):
    return {user: [(w.title or "", w.text) for w in own] for user, own in corpus.histories().items()}


@pytest.mark.parametrize("layout", FORMATS)
def test_every_format_gives_the_same_histories_and_labels(layout, tmp_path):
    path = FORMATS[layout](CORPUS, tmp_path / "corpus")
    corpus = read_corpus(path)
    assert words(corpus) == words(CORPUS)
    assert corpus.labels == CORPUS.labels
    assert not [note for note in corpus.notes if "Skipped" in note or "no label" in note]

    notes = []
    assert list(stream_writings(path, notes=notes)) == corpus.writings
    assert notes == corpus.notes
