import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.platforms import PLATFORMS
from monitor.records import REASONS, RecordParser, authors, to_record
from tests.platforms import samples
from tests.platforms.samples import SAMPLES, deleted

CASES = [
    pytest.param(name, *case, id=f"{name}-{number}")
    for name, cases in SAMPLES.items()
    for number, case in enumerate(cases)
]


def read(parser, record):
    found = parser.read_raw(record if isinstance(record, bytes) else json.dumps(record).encode())
    return [own if isinstance(own, Writing) else own.reason for own in found]


def test_every_platform_has_samples():
    assert SAMPLES.keys() == PLATFORMS.keys()


@pytest.mark.parametrize(("platform", "record", "expected"), CASES)
def test_a_record_gives_its_writings_by_shape_and_by_name_and_survives_publishing(platform, record, expected):
    for parser in (RecordParser(), RecordParser(platform=platform)):
        assert read(parser, record) == expected
        assert [getattr(own, "reason", own) for own in parser.read(record)] == expected
        for writing in expected:
            if isinstance(writing, Writing):
                assert read(parser, to_record(writing)) == [writing]


def test_platforms_share_no_user():
    users = [
        {own.user for record, _ in cases[:3] for own in RecordParser().writings(record)}
        for cases in SAMPLES.values()
    ]
    assert len(set().union(*users)) == sum(map(len, users))


@pytest.mark.parametrize(
    ("post", "deletion", "writing"),
    [
        (samples.STATUS, {"event": "delete", "payload": "5"}, samples.TOOT),
        (samples.MESSAGE, {"op": 0, "t": "MESSAGE_DELETE_BULK", "d": {"ids": ["4", "404"]}}, samples.CHAT),
        (
            samples.V1 | {"text": "a"},
            {"delete": {"status": {"id_str": "9", "user_id": 77}}},
            samples.OLD_TWEET,
        ),
    ],
)
def test_a_deletion_with_no_author_finds_a_recent_one(post, deletion, writing, monkeypatch):
    parser = RecordParser()
    assert read(parser, deletion) == []
    read(parser, post)
    assert read(parser, deletion) == [deleted(writing)]
    monkeypatch.setattr(authors, "REMEMBERED", 1)
    read(parser, samples.STATUS | {"id": "6"})
    assert read(parser, deletion) == []


def test_a_worker_with_a_full_memory_keeps_the_authors_of_what_it_takes_over(monkeypatch):
    monkeypatch.setattr(authors, "REMEMBERED", 2)
    parser = RecordParser()
    status = {name: json.dumps(samples.STATUS | {"id": name}).encode() for name in "12345"}
    parser.authors.note_skipped("taken over", lambda: [status["1"], status["2"]])
    parser.authors.note_skipped("expired", list)
    for live, gone in ("34", "1"), ("5", "2"):
        for name in live:
            parser.read_raw(status[name])
        assert [own.action for own in parser.read({"event": "delete", "payload": gone})] == ["delete"]


def test_reddit_hides_the_author_of_what_was_deleted():
    parser, hidden = RecordParser(), {"author": "[deleted]", "body": "[deleted]"}
    read(parser, samples.COMMENT)
    assert read(parser, samples.COMMENT | hidden | {"body": "[removed]"}) == ["deleted_user"]
    assert read(parser, samples.COMMENT | hidden) == [deleted(samples.REDDITOR, samples.ISO)]
    # This table's ids start again in each thread.
    row = {"id": 1, "subreddit": "rain", "author": "wren", "body": "Wet"}
    read(parser, row)
    assert read(parser, row | hidden) == ["deleted_user"]


def test_a_like_is_passed_over_undecoded():
    like = samples.commit(collection="app.bsky.feed.like", record=samples.LIKE)
    for event in (samples.v1, samples.v2):
        assert RecordParser().passes_over(json.dumps(event("commit", like)).encode())


def test_a_post_that_names_another_collection_inside_it_is_read():
    record = {"text": "Hello", "source": {"collection": "com.example.note", "rkey": "1"}}
    assert len(read(RecordParser(), samples.v1("commit", samples.commit(record=record)))) == 1


def test_a_mapping_overrides_single_values_and_a_mapped_text_turns_platforms_off():
    parser = RecordParser({"user": "account.acct", "url": ""})
    assert read(parser, samples.STATUS) == [samples.TOOT.model_copy({"user": "wren", "url": None})]
    retweet = {"author_id": 7, "text": "RT @a: b"}
    for parser in (RecordParser({"text": "text"}), RecordParser(platform="none")):
        assert read(parser, retweet) == [Writing(user="7", text="RT @a: b")]


def test_an_unknown_platform_is_refused():
    with pytest.raises(MonitorError, match='no "myspace"'):
        RecordParser(platform="myspace")


LOOK_ALIKES = [
    {"event": "delete", "data": "x"},
    {"event": "delete", "payload": "5"},
    {"event": "user_destroyed", "instance": "https://a.example"},
    {"event": "update", "stream": "main"},
    {"type": "event_callback", "event": {"type": "click"}},
    {"kind": "more", "data": {}},
    {"update_id": 3},
    {"op": 1, "d": 2},
    {"messages": []},
    {"data": [{"author_id": 1, "text": "x"}]},
    {"raw": "<p>b</p>", "username": "c"},
    {"type": "comment", "ts": "1709632800.5"},
    {"ok": True, "result": []},
]


@pytest.mark.parametrize("others", LOOK_ALIKES, ids=str)
def test_a_feed_of_ones_own_is_read_whatever_other_fields_it_has(others):
    [writing] = read(RecordParser(), {"user": "a", "text": "b"} | others)
    assert (writing.user, writing.text, writing.action) == ("a", "b", None)


OWN_FEED = {"user": "a", "id": "1", "title": "b", "url": "https://f.example/1"}


@pytest.mark.parametrize(
    "others",
    [
        {"text": "1 < 2 | 3 > 0", "ts": 1709632800.5, "subtype": "diary"},
        {"text": "c", "ts": 1709632800.5, "type": "message"},
        {"comment": "c", "raw": "{}", "user_id": 7},
        {"text": "c", "tweet_id": "t1", "retweet": 3},
        {"posts": []},
    ],
    ids=str,
)
def test_a_feed_of_ones_own_keeps_its_values(others):
    record = OWN_FEED | others
    assert read(RecordParser(), record) == read(RecordParser(platform="none"), record)


def test_a_feed_of_ones_own_keeps_its_deletions_and_its_links():
    post = {"author": "a", "created_utc": 1, "id": "1", "body": "b", "url": "https://f.example/1"}
    assert read(RecordParser(), post)[0].url == post["url"]
    assert read(RecordParser(), post | {"body": None, "action": "delete"})[0].action == "delete"
    flat = {"did": "did:plc:a", "rkey": "3k", "operation": "create", "user": "a", "text": "b"}
    assert read(RecordParser(), flat) == [Writing(user="a", text="b")]


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@settings(max_examples=600)
@given(st.sampled_from(CASES), st.data())
def test_a_damaged_record_is_read_or_rejected_and_never_raises(case, data):
    record = copy.deepcopy(case.values[1])
    holder, key = data.draw(st.sampled_from(list(places(record))))
    holder[key] = data.draw(st.sampled_from([None, "", "[", 0, 1e999, 10**30, True, [], [[]], {}, {"a": 1}]))
    for own in read(RecordParser(), record):
        assert own in REASONS or json.loads(to_record(own))["user"]
