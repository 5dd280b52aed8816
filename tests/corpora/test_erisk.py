"""The quirks of eRisk's XML and threads."""

import json

import pytest

from monitor.corpora.read import read_corpus
from monitor.errors import MonitorError
from tests.corpora.formats import put


def xml(*texts, above=""):
    writings = "".join(f"<WRITING><TITLE/><DATE> </DATE><TEXT>{text}</TEXT></WRITING>" for text in texts)
    return f"{above}<INDIVIDUAL><ID> s1 </ID>{writings}</INDIVIDUAL>"


def texts(path):
    return [writing.text for writing in read_corpus(path).writings]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("   ", ""),
        (" I don #8217;t  amp;amp; won #39;t ", "I don’t & won't"),
        ("a  lt; b, step #2; done", "a < b, step #2; done"),
        ("R&D &amp; more &#8217; <3", "R&D & more ’ <3"),
        ("bell\x07here", "bell here"),
        ("<![CDATA[a & <b>]]> & c", "a & <b> & c"),
        ("before <b>bold</b> after<!-- aside --> end", "before bold after end"),
    ],
)
def test_text(written, read, tmp_path):
    assert texts(put(tmp_path / "s1.xml", xml(written, "next"))) == [read, "next"]


def test_entities_are_never_resolved(tmp_path):
    secret = put(tmp_path / "secret.txt", "canary")
    outside = put(tmp_path / "outside.dtd", '<!ENTITY far "canary">')
    above = f'<!DOCTYPE INDIVIDUAL SYSTEM "{outside.as_uri()}" [<!ENTITY near SYSTEM "{secret.as_uri()}">]>'
    for rest in ("", " & bare"):
        [text] = texts(put(tmp_path / "s1.xml", xml(f"a &near; &far; b{rest}", above=above)))
        assert text == f"a &near; &far; b{rest}"


def test_a_file_that_was_cut_short_is_refused(tmp_path):
    put(tmp_path / "s0.xml", xml("whole"))
    put(tmp_path / "s1.xml", xml("one", "two")[:-30])
    with pytest.raises(MonitorError, match=r"s1\.xml: not XML"):
        read_corpus(tmp_path)


def test_real_chunk_boundaries_are_kept_and_a_missing_chunk_is_named(tmp_path):
    for chunk, size in ((1, 3), (2, 0), (10, 2), *((chunk, 1) for chunk in range(3, 9))):
        put(tmp_path / f"chunk {chunk}" / f"s1_{chunk}.xml", xml(*[chunk] * size))
    corpus = read_corpus(tmp_path)
    assert [writing.text for writing in corpus.writings] == [*"111345678", "10", "10"]
    assert corpus.chunk_ends == {"s1": [3, 3, 4, 5, 6, 7, 8, 9, 9, 11]}
    assert corpus.notes == [f"{tmp_path}: found no writings for chunk 2, 9."]


def test_chunk_files_in_one_folder(tmp_path):
    for chunk in range(1, 11):
        put(tmp_path / f"s1_{chunk}.xml", xml(chunk))
    assert texts(tmp_path) == [str(chunk) for chunk in range(1, 11)]
    assert read_corpus(tmp_path).chunk_ends == {"s1": list(range(1, 11))}


@pytest.mark.parametrize("other", ["2020/s1.xml", "s1 (copy).xml", "chunk 1/s1_1.xml"])
def test_one_user_in_two_collections_is_refused(other, tmp_path):
    for name in ("2019/s1.xml", other):
        put(tmp_path / name, xml("one"))
    with pytest.raises(MonitorError, match="both hold s1"):
        read_corpus(tmp_path)


def test_half_an_emoji_costs_no_thread(tmp_path):
    threads = [
        {"targetSubject": "s", "author": "s", "body": "own", "comments": [{"author": who, "body": "\ud83d"}]}
        for who in ("other", "s")
    ]
    corpus = read_corpus(put(tmp_path / "s.json", json.dumps(threads)))
    assert [writing.text for writing in corpus.writings] == ["own", "own\n\ufffd"]


def test_a_thread_is_one_round_of_the_targets_own_words(tmp_path):
    def thread(author, *comments):
        return {
            "submission": {"submission_id": "same", "user_id": author, "title": "Title", "body": "opening"},
            "comments": [{"user_id": who, "body": body, "target": who == "u7"} for who, body in comments],
        }

    threads = [
        thread("u7", ("x", "theirs")),
        thread("x", ("u7", "one"), ("y", "theirs"), ("u7", "two")),
        thread("x"),
    ]
    writings = read_corpus(put(tmp_path / "subject_a.json", json.dumps(threads))).writings
    assert [(w.user, w.title, w.text) for w in writings] == [
        ("subject_a", "Title", "opening"),
        ("subject_a", None, "one\ntwo"),
        ("subject_a", None, ""),
    ]


def test_numbered_rounds_keep_their_numbers_order(tmp_path):
    threads = [
        {
            "targetSubject": "s",
            "author": "s",
            "number": number,
            "date": f"2024-01-0{9 - number}",
            "body": str(number),
        }
        for number in (2, 1, 3)
    ]
    assert texts(put(tmp_path / "rounds.json", json.dumps(threads))) == ["1", "2", "3"]
