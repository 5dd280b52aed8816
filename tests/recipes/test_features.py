import numpy as np
import pytest
from pytest import approx

from monitor.corpora.liwc import read_dictionary
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.models.composed.features.lexicon import Lexicon
from monitor.models.composed.features.units import terms_of
from monitor.odds import probability
from monitor.training.composed import (
    POSTING,
    READABILITY,
    Graphs,
    PostLabels,
    Retrieval,
    Statistics,
    WordLists,
)
from tests.recipes.inputs import batch_of, sample_of, values

DICTIONARY = "%\n1\tsad\n2\tself\n30\tsun\n%\ncry*\t1\nmy\t2\nmy fault\t1\t2\nsun\t30\n"
CATEGORIES = {"sad": ["cry*", "my fault"], "self": ["my", "my fault"], "sun": ["sun"]}


def test_no_term_or_phrase_spans_two_writings():
    batch = batch_of("let me", "down now", "", "let")
    terms = terms_of(batch, "ngrams")
    assert [terms.spell(at) for at in range(terms.bounds[-1])] == [
        *("let", "let me", "me", "down", "down now", "now", "let")
    ]
    assert terms.bounds.tolist() == [0, 3, 6, 6, 7]
    assert Lexicon({"a": ["me down", "let me"]})(batch)[:, 0].tolist() == [1, 0, 0, 0]


def test_hour_and_weekend_are_in_utc_and_belong_to_their_own_writing():
    late = Writing(user="u", text="hi", time="2024-01-05T23:30-02:00")
    terms = terms_of(batch_of("yo", late.model_copy(update={"text": ""}), late, "", late), "timed-ngrams")
    assert terms.bounds.tolist() == [0, 1, 1, 4, 4, 7]
    assert [terms.spell(at) for at in range(4)] == ["yo", "<hour 1>", "<weekend>", "hi"]


def test_hashes_that_model_files_hold_stay_as_they_are():
    batch = batch_of("so very sad")
    assert [int(terms_of(batch, unit).hashes[-2]) for unit in ("ngrams", "char3")] == [
        11118342203667869192,
        5006967871129503182,
    ]


def test_word_lists_give_the_root_of_each_share_of_the_words():
    rows = values(WordLists(CATEGORIES).reader, "My fault, I cry!", "Crying in the sun")
    assert rows**2 == approx(np.array([[2, 2, 0], [3, 2, 1]]) / [[4], [8]])


def test_statistics_by_hand():
    history = [
        Writing(user="u", text="Is it a banana?! Take www.example.org", time="2024-01-04T00:00"),
        Writing(user="u", text="", time="2024-03-01T00:00"),
        Writing(user="u", text="now", title="Go.", time="2024-01-01T00:00"),
    ]
    reader = Statistics(READABILITY | POSTING).reader
    assert dict(zip(reader.names, np.expm1(values(reader, *history)[-1]), strict=True)) == approx(
        {
            "words per sentence": 7 / 4,
            "syllables per word": 9 / 7,
            "letters per word": 20 / 7,
            "long words": 1 / 7,
            "words per writing": 7 / 2,
            "sentences per writing": 2,
            "questions": 1 / 4,
            "exclamations": 1 / 4,
            "links": 1 / 2,
            "writings with a title": 1 / 2,
            "writings per day": 2 / 4,
        }
    )


def test_graph_similarities_by_hand():
    # The prototypes are {a-b: 1} and {a-b: 2, b-a: 1, b-c: 1}; the user's graph ends as {a-b: 3, b-a: 1}.
    reader = Graphs().fit(sample_of([["a b a b c"]] * 5, [["a b"]] * 5))
    first, last = values(reader, "a b", "a b a b")
    assert first == approx([1, 1, 1, 1, 0.5 / 3, 0.5])
    assert last == approx([1, 1 / 3 / 2, 1 / 3, 1, (2 / 3 + 1) / 3, (2 / 3 + 1) / 2])


def test_each_writing_is_labelled_by_itself():
    reader = PostLabels().fit(sample_of([["sad"]] * 5, [["sun"]] * 5))
    assert values(reader, "sun sun sun sun", "sad", "unheard", "sad", "sun")[-1] == approx(
        [2 / 4, 1 / 3, 2 / 3]
    )


def test_the_nearest_training_users_vote():
    sample = sample_of([["sad night"]] * 6 + [["sun day"]], [["sun day"]] * 9)
    # "night" finds the first six. With "day", the ten others come next, and fill the last two places.
    reader = Retrieval(hits=8).fit(sample)
    assert probability(values(reader, "night", "day")[-1, 0]) in (approx(6 / 8), approx(7 / 8))
    assert probability(values(reader, "day")[0, 0]) < 1.01 / 8


@pytest.mark.parametrize(
    "text",
    [
        DICTIONARY,
        "\ufeff" + DICTIONARY.replace("\n", "\r\n"),
        DICTIONARY.replace("\n", "\t\t\r"),
        DICTIONARY.replace("\t", "  ").replace("\n", "\n\n"),
        DICTIONARY.replace("my\t2", "my\t(01 30)1/2 <of>30") + "(i) like*\t1\n",
        "My own dictionary\n" + DICTIONARY.replace("30\tsun", "030\tsun\n4\tunused"),
    ],
)
def test_a_dictionary_as_people_save_it(text, tmp_path):
    (tmp_path / "own.dic").write_bytes(text.encode())
    assert read_dictionary(tmp_path / "own.dic") == CATEGORIES


@pytest.mark.parametrize(
    "data, cause",
    [
        (b"", "found no entry"),
        (b"cry*\t1\n", "found no entry"),
        (b"%\n1\tsad\ncry*\t1\n", "line 3: a category is a number and a name"),
        (b"%\n1\tsad\n1\tsun\n%\ncry\t1\n", "line 3: a second category"),
        (b"%\n1\tsad\n%\ncry*\t2\n", "line 4: category 2 is not listed"),
        (b"%\n1\tsad\n%\ncry*\n", "line 4: an entry is a word"),
        (b"%\n1\tsad\n%\ncry*\tsad\n", "line 4: an entry is a word"),
        (DICTIONARY.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_dictionary_is_refused(data, cause, tmp_path):
    (tmp_path / "own.dic").write_bytes(data)
    with pytest.raises(MonitorError, match=cause):
        read_dictionary(tmp_path / "own.dic")
