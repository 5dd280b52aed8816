"""One rule says what an id is, wherever one is read."""

import json
import sys

import pytest

from monitor import Monitor
from monitor.errors import MonitorError
from monitor.messages import SPACES, Writing, user_id
from monitor.records import BadRecord, RecordParser
from monitor.service.verdict_records import parse_verdict

CHARACTERS = [chr(code) for code in range(sys.maxunicode) if code < 0xA1 or chr(code).isspace()]
IDS = [form.format(odd) for odd in [*CHARACTERS, "\u200b", "\ufeff"] for form in ("{}", "a{}", "{}a", "a{}b")]
NUMBERS = [7, 7.0, 7.5, 2**70, 1e17, True, None, "7.0", "[deleted]", " [Removed] ", "a" * 257]


def or_none(read, *arguments):
    try:
        return read(*arguments)
    except MonitorError:
        return None


def test_only_spaces_at_the_ends_are_dropped():
    assert {odd for odd in CHARACTERS if or_none(user_id, f"{odd}a{odd}") == "a"} == set(SPACES)
    assert {odd for odd in CHARACTERS if or_none(user_id, f"a{odd}b") != f"a{odd}b"} == set("\0\r\n")


def test_both_parsers_and_verdicts_follow_the_rule():
    for value in IDS + NUMBERS:
        plain = json.dumps({"user": value, "text": "a"}).encode()
        other = json.dumps({"user": value, "text": "a", "verdict": "risk"}).encode()
        [taken] = RecordParser().take_plain([plain])
        parse = RecordParser().parse
        read = [or_none(parse, plain), or_none(parse, other), or_none(parse_verdict, other)]
        read += [taken] if isinstance(taken, Writing) else []
        assert {each and each.user for each in read} == {or_none(user_id, value)}, repr(value)


def test_both_parsers_agree_on_a_writings_id():
    for value in IDS:
        for extra in ({}, {"likes": 1}):
            record = {"user": "a", "text": "b", "id": value} | extra
            if "\0" in value:
                with pytest.raises(BadRecord):
                    RecordParser().build(record)
            else:
                assert RecordParser().build(record).id == (value.strip(SPACES) or None)


def test_forgetting_one_user_spares_another_whose_id_differs_by_a_control_character(trained):
    monitor = Monitor(trained)
    monitor.observe_many({"user": user, "text": "Hello"} for user in ("ann", "ann\x1c", "\x1c"))
    assert [monitor.forget(user) for user in ("ann\x1c", "ann\x1c", "\x1c")] == [True, False, True]
    assert monitor.observe({"user": "ann\x85", "text": "Hello"}).k == 2
