import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.records import MAX_RECORD_BYTES, REASONS, BadRecord, RecordParser, to_record

MOMENT = datetime(2024, 3, 5, 10, 0, tzinfo=UTC)


def parse(record, fields=None):
    return RecordParser(fields).parse(record if isinstance(record, bytes) else json.dumps(record).encode())


BAD = [
    (b"canary", "not_json"),
    (b"", "not_json"),
    (b"\0\0\0\0\7\x0ccanary\xff", "framed_binary"),
    ({"user": "u/[deleted]", "text": "canary"}, "deleted_user"),
    ({"user": "canary", "action": "delete"}, "no_text"),
    ({"user": "canary", "id": 1, "action": "like"}, "no_text"),
    (b"[" * 100_000, "not_json"),
    (b'["canary"]', "not_object"),
    (b'{"user": "canary", "text": "caf\xe9"}', "not_utf8"),
    ({"user": "canary", "text": "a" * MAX_RECORD_BYTES}, "too_large"),
    ({"text": "canary"}, "no_user"),
    ({"user": None, "text": "canary"}, "no_user"),
    ({"user": "  ", "text": "canary"}, "no_user"),
    ({"user": "[deleted]", "text": "canary"}, "deleted_user"),
    ({"author": " [Removed]", "body": "canary"}, "deleted_user"),
    ({"user": "canary\0", "text": "a"}, "bad_user"),
    ({"user": "canary\n2", "text": "a"}, "bad_user"),
    ({"user": "canary" * 50, "text": "a"}, "bad_user"),
    ({"user": {"name": "canary"}, "text": "a"}, "bad_user"),
    ({"user": True, "text": "canary"}, "bad_user"),
    ({"user": 1.2345678901234568e17, "text": "canary"}, "bad_user"),
    ({"user": "canary"}, "no_text"),
    ({"user": "canary", "text": None}, "no_text"),
    ({"user": "a", "text": ["canary"]}, "bad_text"),
    ({"user": "a", "text": "b", "title": ["canary"]}, "bad_text"),
    ({"user": "a", "text": "b", "id": "canary\0"}, "bad_id"),
    ({"user": "a", "text": "b", "id": "canary" * 100}, "bad_id"),
]


@pytest.mark.parametrize(("record", "reason"), BAD, ids=[reason for _, reason in BAD])
def test_a_bad_record_gives_its_reason_and_nothing_of_itself(record, reason):
    with pytest.raises(BadRecord) as caught:
        parse(record)
    assert caught.value.reason == reason
    assert "canary" not in f"{caught.value} {caught.value!r} {caught.value.__cause__}"


def test_every_reason_has_a_case():
    assert {reason for _, reason in BAD} == set(REASONS)


@pytest.mark.parametrize(
    "record",
    [
        {"user": "7", "text": "Hello", "id": "1", "time": "2024-03-05T10:00:00Z"},
        {"user": " 7 ", "text": "Hello", "id": 1, "time": "2024-03-05 10:00:00", "likes": 3},
        {"user": 7.0, "text": "Hello", "id": 1.0, "time": 1709632800, "title": float("nan")},
        {"Author": 7, "BODY": "Hello", "Id": "1", "created_utc": "1709632800"},
        {"User ID": "7", "body": "", "selftext": "Hello", "id": 1, "createdAt": 1709632800.0},
        {"user": "7", "content": "Hello", "id": 1, "Date": "2024-03-05", "Time": "10:00"},
        {"user": "7", "content": "Hello", "id": 1, "Date": "2024-03-05", "Time": "1000"},
        {"user": "7", "content": "Hello", "id": 1, "Date": "2024-03-05", "Time": 1000},
        {"user": "7", "content": "Hello", "id": 1, "Date": "2024-03-05", "Time": "100000"},
        {"user": "7", "author": "someone else", "text": "Hello", "id": 1, "date": 1709632800000},
    ],
)
def test_usual_names_and_types_give_the_same_writing(record):
    assert parse(record) == Writing(user="7", text="Hello", id="1", time=MOMENT)


@pytest.mark.parametrize(
    "time",
    [
        "2024-03-05T11:00:00+01:00",
        "2024-03-05 10:00:00 UTC",
        "2024-03-05 05:00:00 -0500",
        "2024-03-05 10:00:00+00",
        " 2024/3/5 10:00 ",
        "05.03.2024 10:00",
        "5 March 2024 10:00",
        "Mar 5, 2024 10:00 AM",
        "Tue Mar 05 10:00:00 +0000 2024",
        "Tue, 05 Mar 2024 10:00:00 GMT",
        "Tue, 05 Mar 2024 09:00:00 -0100",
        "1709632800.0",
        "Tue Mar 05 02:00:00 PST 2024",
        "Tue Mar 05 2024 11:00:00 GMT+0100 (Central European Standard Time)",
        "05-Mar-24 10:00 AM",
        "Tuesday, March 5th, 2024 at 10am",
        "2024-03-05T10:00:00.000Z",
        1709632800000000,
        1709632800000000000,
    ],
)
def test_times(time):
    assert parse({"user": "a", "text": "b", "time": time}).time == MOMENT


@pytest.mark.parametrize("spell", [int, str, " {} ".format, "{}.0".format])
@pytest.mark.parametrize("year", [1999, 2024])
@pytest.mark.parametrize(
    ("digits", "clock"),
    [("", ()), ("0930", (9, 30)), ("093005", (9, 30, 5)), ("093005250", (9, 30, 5, 250_000))],
)
def test_a_date_in_bare_digits_is_no_unix_time(spell, year, digits, clock):
    record = {"user": "a", "text": "b", "time": spell(f"{year}0131{digits}")}
    moment = datetime(year, 1, 31, *clock, tzinfo=UTC)
    assert parse(record).time == parse(record | {"likes": 1}).time == Writing(**record).time == moment
    [taken] = RecordParser().take_plain([json.dumps(record).encode()])
    assert (taken if isinstance(taken, Writing) else parse(taken)).time == moment


@pytest.mark.parametrize("date", [20240305, "20240305", 20240305.0])
def test_a_clock_is_joined_to_a_date_in_bare_digits(date):
    assert parse({"user": "a", "text": "b", "date": date, "time": "10:00"}).time == MOMENT


@pytest.mark.parametrize("seconds", [0, 231 * 86_400, 1709632800, 2024013109])
def test_other_numbers_are_unix_times(seconds):
    assert parse({"user": "a", "text": "b", "time": seconds}).time.timestamp() == seconds


@pytest.mark.parametrize("time", ["13/03/2024", "3/13/24 12:00 AM", "13-03-2024", "13.3.24"])
def test_a_date_with_its_year_last_is_read_if_it_has_one_reading(time):
    assert parse({"user": "a", "text": "b", "time": time}).time == datetime(2024, 3, 13, tzinfo=UTC)


@pytest.mark.parametrize(
    "time",
    [
        *(
            "canary",
            "01/02/2024",
            "1-2-24",
            "0000-00-00 00:00:00",
            "10:00",
            "5 March",
            "2024-03-05 10:00 IST",
        ),
        *(20240231, "20243101", 20240131250000, 31012024, "01312024", 1312024, 31012024093005),
        *("0001-01-01T00:00:00+05:00", "9" * 5000, 10**400, ["2024"], {"a": 1}),
    ],
    ids=lambda time: str(time)[:25],
)
def test_a_time_with_no_one_reading_leaves_the_writing_undated(time, caplog):
    assert parse({"user": "a", "text": "b", "time": time}) == Writing(user="a", text="b")
    assert "the time is" in caplog.text
    assert "canary" not in caplog.text


def test_a_whole_time_is_taken_before_a_clock_is_joined_to_a_date():
    times = {"created_at": "2024-03-05 10:00:00 UTC", "date": "2024-03-05", "time": "11:00:00"}
    assert parse({"user": "a", "text": "b"} | times).time == MOMENT


@pytest.mark.parametrize(
    ("escaped", "text"),
    [(r"so \ud83d", "so \ufffd"), (r"\ude00 \ud83d\ude00 \\ud83d \uD83D\n", "\ufffd 😀 \\ud83d \ufffd\n")],
)
def test_half_an_emoji_costs_only_itself(escaped, text):
    assert parse(f'{{"user": "a", "text": "{escaped}"}}'.encode()).text == text


def test_schema_registrys_prefix_is_passed_over():
    assert parse(b'\0\0\1\xff{{"user": "a", "text": "b"}') == Writing(user="a", text="b")


@pytest.mark.parametrize("extra", [{}, {"likes": 1}])
@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({"url": "https://a.example/1", "score": "0.5"}, {"url": "https://a.example/1", "score": 0.5}),
        ({"url": ["a"], "score": "high", "action": "reply"}, {}),
        ({"url": 7, "score": float("inf"), "action": ["delete"]}, {}),
        ({"action": "edit"}, {"action": "edit"}),
        ({"action": "delete"}, {}),
        ({"action": "delete-account"}, {}),
        ({"action": "delete", "text": None}, {"action": "delete", "text": ""}),
        ({"action": "delete-account", "text": ""}, {"action": "delete-account", "text": ""}),
    ],
)
def test_another_feeds_url_score_or_action_rejects_and_deletes_nothing(given, kept, extra):
    record = {"user": "a", "text": "b", "id": "1"}
    raw = json.dumps(record | given | extra).encode()
    assert parse(raw) == Writing(**record | kept)
    assert RecordParser().take_plain([raw])[0] in (raw, parse(raw))


def test_a_mapped_action_deletes_whatever_else_the_record_holds():
    writing = parse({"user": "a", "text": "b", "id": "1", "op": "delete"}, {"action": "op"})
    assert to_record(writing) == b'{"user":"a","action":"delete","id":"1"}'


def test_fields_that_were_read_and_likely_ones_that_were_not_are_named_once():
    notes = []
    record = {
        "author": "a",
        "title": "b",
        "entry": {"words": "It was a very long day"},
        "when": 1709632800,
        "n": 3,
    }
    parser = RecordParser(notes=notes)
    for _ in range(2):
        parser.read(record)
    assert notes == [
        'Read user from "author", title from "title".',
        '"entry.words" looks like a text, and is not read. To read it, give --field "text=entry.words".',
        '"when" looks like a time, and is not read. To read it, give --field "time=when".',
    ]


@pytest.mark.parametrize("clock", ["093005", "93005", 93005, 93005.0])
def test_seconds_in_a_clock_time_with_no_colon(clock):
    record = {"user": "a", "text": "b", "date": "2024-03-05", "time": clock}
    assert parse(record).time == datetime(2024, 3, 5, 9, 30, 5, tzinfo=UTC)


def test_long_numeric_ids_stay_apart():
    assert parse({"user": 2**70 + 1, "text": ""}).user == str(2**70 + 1)


def test_a_title_alone_is_a_writing():
    assert parse({"user": "a", "title": "Look"}) == Writing(user="a", text="", title="Look")


def test_an_empty_text_is_not_filled_from_another_field():
    assert parse({"user": "a", "text": "", "comment": "A moderator's note"}).text == ""


def test_a_threads_id_is_not_taken_for_the_writings():
    assert parse({"user": "a", "text": "b", "post_id": "t1"}).id is None


def test_mastodon_status():
    status = {
        "id": "11",
        "created_at": "2024-03-05T10:00:00.000Z",
        "spoiler_text": "Long day",
        "account": {"id": "42", "acct": "a@example.org"},
        "content": '<p>I&#39;m <a href="https://example.org/tags/tired">#<span>tired</span></a></p><p>Bed</p>',
    }
    writing = parse(status, {"user": "account.id", "html": "content", "title": "spoiler_text"})
    assert writing == Writing(user="42", text="I'm #tired\nBed", id="11", time=MOMENT, title="Long day")


def test_bluesky_event():
    fields = {"user": "did", "text": "commit.record.text", "id": "commit.rkey", "time": "time_us"}
    event = {"did": "did:plc:a", "time_us": 1709632800000000, "commit": {"rkey": "3k", "record": {}}}
    with pytest.raises(BadRecord, match="no text"):
        parse(event, fields)
    event["commit"]["record"]["text"] = "Hello"
    assert parse(event, fields) == Writing(user="did:plc:a", text="Hello", id="3k", time=MOMENT)


def test_a_mapping_reaches_lists_and_flattened_keys_and_can_ignore_a_field():
    record = {"account.id": "a", "parts": [{"words": "b"}], "time": "soon"}
    fields = {"user": "account.id", "text": "parts.0.words", "time": ""}
    assert parse(record, fields) == Writing(user="a", text="b")


def test_an_unknown_field_is_refused():
    with pytest.raises(MonitorError, match='no field "author"'):
        RecordParser({"author": "name"})


def test_the_model_itself_refuses_a_deleted_author():
    with pytest.raises(ValidationError):
        Writing(user="[deleted]", text="a")


def test_a_row_that_would_outgrow_the_limit_on_a_topic_is_refused():
    with pytest.raises(BadRecord, match="over 512 KiB"):
        RecordParser().build({"user": "a", "text": "\x01" * (MAX_RECORD_BYTES // 5)})


VALUES = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=5), st.just(" "), st.just([])
)
RECORDS = st.fixed_dictionaries(
    {"user": st.just("a") | VALUES, "text": st.just("b") | VALUES},
    optional=dict.fromkeys(("id", "time", "title", "action", "score"), VALUES),
)


def outcome(record):
    try:
        return parse(record)
    except BadRecord as error:
        return error.reason


@given(RECORDS)
def test_an_ignored_field_and_a_trip_over_a_topic_change_nothing(record):
    result = outcome(record)
    assert outcome(record | {"likes": 1}) == result
    if isinstance(result, Writing):
        assert parse(to_record(result)) == result


TWO_IN_ONE = b'{"user": "a", "text": "b"},{"user": "a", "text": "c"}'
PLAIN = b'{"user": "a", "text": "b", "id": " ", "time": "2024-03-05T10:00:00Z"}'


@given(st.lists(RECORDS | st.sampled_from([TWO_IN_ONE, *(record for record, _ in BAD)]), max_size=8))
def test_records_taken_together_fare_as_each_does_alone(records):
    raws = [PLAIN, *(own if isinstance(own, bytes) else json.dumps(own).encode() for own in records)]
    *taken, tombstone = RecordParser().take_plain([*raws, None])
    assert [own if isinstance(own, Writing) else outcome(own) for own in taken] == list(map(outcome, raws))
    assert tombstone is None


def test_only_plain_records_are_taken():
    labelled = b'{"user": "a", "text": "b", "label": 1}'
    assert RecordParser().take_plain([PLAIN, labelled]) == [
        Writing(user="a", text="b", time=MOMENT),
        labelled,
    ]
    assert RecordParser({"time": ""}).take_plain([PLAIN]) == [PLAIN]
