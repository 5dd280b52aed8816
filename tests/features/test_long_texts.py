"""Work follows a text's length. In quadratic time, these texts would far outlast the tests' timeout."""

import tracemalloc

import pytest

from monitor.features.tokenizer import tokenize
from monitor.models.starter.phrases import SIGNS
from monitor.models.starter.signs import find_signs
from monitor.records import RecordParser

LENGTH = 2_000_000


def repeated(piece):
    return piece * (LENGTH // len(piece))


@pytest.mark.parametrize(
    ("start", "piece", "end", "sign"),
    [
        ("I was diagnosed with ", "anxiety and ", "depression", "diagnosis of depression"),
        ("I was diagnosed with ", "anxiety and anxiety, ", "major depression", "diagnosis of depression"),
        ("I have ", "anxiety and ", "depression", "own depression"),
        ("I feel ", "so ", "hopeless", "hopelessness"),
        ("I wish I ", "could just ", "die in my sleep", "suicide plan or attempt"),
    ],
)
def test_a_phrase_of_any_length_is_found_or_given_up(start, piece, end, sign):
    assert not find_signs(start + repeated(piece))
    assert [SIGNS[found].name for found in find_signs(start + repeated(piece) + end)] == [sign]


@pytest.mark.parametrize("piece", [" \t", "\n ", '1"', "&#1", "a.", "a@b.c", "u/", "\u0301\u0316", "\u0f73"])
def test_the_end_of_a_repetitive_text_is_read(piece):
    text = f"{repeated(piece)}\nI am depressed"
    tokens = tokenize([text])
    assert tokens.spell(len(tokens.hashes) - 1) == "depressed"
    assert find_signs(text)


def test_a_character_reference_of_any_length_is_read():
    content = f"<p>&#{'0' * 5000}65; &#{'9' * 5000}; &#0;</p>"
    assert (
        RecordParser({"html": "content"}).build({"user": "a", "content": content}).text == "A \ufffd \ufffd"
    )


def test_the_names_in_very_wide_records_are_not_kept():
    parser, wide = RecordParser(), dict.fromkeys(map(str, range(300)), 0) | {"user": "a", "text": "b"}
    tracemalloc.start()
    try:
        for shape in range(20):
            parser.build({f"{shape}-{name}": 0 for name in wide} | wide)
        assert tracemalloc.get_traced_memory()[0] < 250_000
    finally:
        tracemalloc.stop()
