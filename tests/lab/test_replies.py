"""Odd items in a round."""

import json

from hypothesis import given
from hypothesis import strategies as st

from monitor.corpora.read import read_corpus
from monitor.evaluation.replay import replay
from monitor.lab.replies import Roster, read_items
from monitor.records import RecordParser, to_record
from tests.rig.local_lab import LocalLab

SAD = "I feel hopeless and empty, and I was diagnosed with depression"
ODD = [
    {"content": None, "title": None},
    {"content": {"a": 1}, "title": 7, "date": "yesterday", "id": [1]},
    {"content": "half \ud83d of it\0", "date": "2001-01-01 10:00:00", "id": 1},
    {"content": "half \ud83d of it\0", "date": "2000-01-01 10:00:00", "id": 1},
    {"content": "RT @someone: tea"},
    {"content": "\x01 tea" * 150_000},
    {"content": " I don #39;t  amp; won #39;t "},
    {"content": SAD, "date": "1999-01-01T10:00:00.000+0000", "id": 1},
]
NICKS = ["ann", " ann ", 12, "[deleted]", "two\nlines", "", "x" * 300, "\ud83d"]


def test_every_item_counts_and_the_kept_corpus_replays_alike(enter, trained, tmp_path):
    rounds = [
        [{"nick": nick, "number": number} | (odd if nick == "ann" else {"content": "tea"}) for nick in NICKS]
        for number, odd in enumerate(ODD)
    ]
    rounds[1] += [None, "text", {"content": "no nick", "number": 9}, rounds[1][0], {"nick": "newcomer"}]
    rounds += [[{"nick": "ann", "content": f"{SAD} {word}"}] for word in ("today", "again")]
    enter(lab := LocalLab(rounds, 1), ["fixed@0.6"])

    assert [[own["nick"] for own in posts[0]] for posts in lab.posts] == [NICKS] * len(rounds)
    kept = read_corpus(tmp_path / "lab.jsonl")
    assert [len(own) for own in kept.histories().values()] == [10, *[8] * 7, 1]
    assert kept.histories()["ann"][6].text == "I don't & won't"
    [run] = replay(trained, kept, ["fixed@0.6"])
    assert [posts[0][0]["score"] for posts in lab.posts] == run.trajectories.scores.risk[:10].tolist()
    assert all(path.stat().st_mode & 0o077 == 0 for path in tmp_path.glob("lab.*"))


def test_bytes_that_are_not_quite_json_cost_no_round():
    reply = b'\xef\xbb\xbf[{"nick": "a", "content": "caf\xe9\x01\n", "date": NaN}]'
    assert Roster().writings(read_items(reply))[0].text == "caf\ufffd\x01\n"


TEXTS = st.text(st.characters(exclude_categories=()) | st.sampled_from("\ud83d1-/: "), max_size=12)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | TEXTS | st.datetimes().map(str)
POSTS = st.dictionaries(st.sampled_from(["author", "body", "target", "user_id"]), SCALARS)
KEYS = [
    "title",
    "content",
    "date",
    "id",
    "number",
    "targetSubject",
    "author",
    "body",
    "comments",
    "submissionId",
]
ITEMS = st.dictionaries(st.sampled_from(KEYS), SCALARS | st.lists(POSTS | SCALARS, max_size=2), min_size=5)


@given(st.lists(st.builds(lambda nick, item: {"nick": nick} | item, SCALARS, ITEMS), max_size=6))
def test_any_item_gives_a_writing_that_reads_back_as_it_was_scored(items):
    for writing in Roster().writings(read_items(json.dumps(items).encode()) or []):
        assert RecordParser().parse(to_record(writing)) == writing
