"""Platforms' records through files, the service and `Monitor`."""

import json

import pytest

from monitor.api import Monitor
from monitor.corpora.read import read_corpus, stream_writings
from monitor.errors import MonitorError
from monitor.service.run import serve_file
from tests.corpora.formats import lines, put
from tests.platforms import samples
from tests.platforms.samples import ISO, OWN, THEIRS, UNIX

RETWEET = samples.V2 | {"text": f"RT @a: {THEIRS}"}
LIKE = samples.v1("commit", samples.commit(collection="app.bsky.feed.like", record=samples.LIKE))
PAGE = {
    "data": [
        samples.V2 | {"id": "10", "edit_history_tweet_ids": ["10"], "created_at": samples.LATER},
        samples.V2,
    ]
}
MIXED = [samples.STATUS, LIKE, PAGE, RETWEET, samples.COOKED, {"user": "wren", "text": OWN}]
USERS = ["wren@a.example", "77", "77", "discourse:wren", "wren"]


def test_a_mixed_feed_reads_the_same_everywhere(trained, tmp_path):
    path = put(tmp_path / "feed.jsonl", lines(*MIXED))
    corpus = read_corpus(path)
    assert [writing.user for writing in corpus.writings] == USERS
    assert [writing.id for writing in corpus.writings[1:3]] == ["9", "10"]
    assert list(stream_writings(path)) == corpus.writings
    assert corpus.notes[-1].startswith("Ignored 2 records")

    totals = serve_file(trained, path, tmp_path / "store.db")
    assert (totals.writings, totals.ignored, totals.rejects) == (5, 2, {})
    assert serve_file(trained, path, tmp_path / "store.db").writings == 0

    assessments = Monitor(trained).observe_many(MIXED)
    assert [own.ignored for own in assessments] == [False, True, False, False, True, False, False]
    assert [own.user for own in assessments if not own.ignored] == USERS


def test_a_retweet_is_ignored_in_a_plain_feed_too(trained, tmp_path):
    records = [{"user": "a", "text": f"RT @b: {THEIRS}"}, {"user": "b", "text": "RT @ noon"}]
    path = put(tmp_path / "feed.jsonl", lines(*records))
    assert [own.user for own in read_corpus(path).writings] == ["b"]
    assert len(read_corpus(path, platform="none").writings) == 2
    assert serve_file(trained, path, tmp_path / "store.db").ignored == 1
    assert [own.ignored for own in Monitor(trained).observe_many(records)] == [True, False]


def test_observe_takes_one_writing_or_none(trained):
    monitor = Monitor(trained)
    assert monitor.observe(samples.STATUS).user == "wren@a.example"
    assert (monitor.observe(LIKE).ignored, monitor.observe(LIKE).alert) == (True, None)
    with pytest.raises(MonitorError, match="observe_many"):
        monitor.observe(PAGE)


@pytest.mark.parametrize("indent", [None, 2])
def test_an_export_may_be_larger_than_a_record(indent, tmp_path):
    messages = [samples.EXPORTED | {"id": number, "text": "x" * 10_000} for number in range(60)]
    path = put(tmp_path / "result.json", json.dumps(samples.GROUP | {"messages": messages}, indent=indent))
    assert len(read_corpus(path).writings) == 60


TABLES = {
    "twarc-csv": (
        "id,referenced_tweets.retweeted.id,author_id,created_at,text,author.username,__twarc.version\n"
        f"8,1,5,{ISO},{THEIRS},a,2\n9,,77,{ISO},Rain\\nagain,wren,2\n",
        ("77", "Rain\nagain"),
    ),
    "twint": (
        "id,conversation_id,date,time,user_id,username,tweet,retweet\n"
        f"8,8,2024-03-05,10:00:00,5,a,{THEIRS},True\n9,9,2024-03-05,10:00:00,77,wren,{OWN},False\n",
        ("77", OWN),
    ),
    "Watchful1": (
        "author,score,created,link,body\nu/AutoModerator,1,2024-03-05 10:00,,Rules\n"
        f'u/wren,3,2024-03-05 10:00,https://www.reddit.com/r/a/comments/b/_/c/,"> {THEIRS}\n\n{OWN}"\n',
        ("u/wren", OWN),
    ),
    "RedditExtractoR 2": (
        f"subreddit,author,user,comment,title,timestamp\nrain,other,wren,{OWN},{THEIRS},{UNIX}\n",
        ("wren", OWN),
    ),
    **{
        f"RedditExtractoR 2, under a post by {author}": (
            f"subreddit,author,user,comment,timestamp\nrain,{author},wren,{OWN},{UNIX}\n"
            f"rain,other,AutoModerator,Rules,{UNIX}\n",
            ("wren", OWN),
        )
        for author in ("[deleted]", "AutoModerator")
    },
    "RedditExtractoR's threads and comments together": (
        f"author,timestamp,title,text,subreddit,comment\nwren,{UNIX},NA,NA,NA,{OWN}\n",
        ("wren", OWN),
    ),
    "RedditExtractoR's comments of a user": (
        "date_utc,subreddit,thread_author,comment_author,thread_title,comment\n"
        f"{ISO},rain,other,wren,{THEIRS},{OWN}\n",
        ("wren", OWN),
    ),
    "DiscordChatExporter": (
        f"AUTHORID,Author,Date,Content,Attachments\n"
        f"5,Deleted User#0000,{ISO},{THEIRS},\n77,wren,{ISO},{OWN},\n",
        ("wren", OWN),
    ),
    "Data Explorer": (
        f"Username,Raw,Created At,deleted_at\nwren,[quote]{THEIRS}[/quote]{OWN},{ISO},NULL\n",
        ("discourse:wren", OWN),
    ),
    "flattened statuses": (
        f"id,created_at,account.acct,content,reblog,edited_at\n5,{ISO},wren@a.example,<p>{OWN}</p>,NA,NA\n",
        ("wren@a.example", OWN),
    ),
}


@pytest.mark.parametrize("tool", TABLES)
def test_tools_tables(tool, tmp_path):
    content, expected = TABLES[tool]
    [writing] = read_corpus(put(tmp_path / "w.csv", content)).writings
    assert (writing.user, writing.text) == expected
    assert (writing.time.timestamp(), writing.title, writing.score, writing.action) == (
        UNIX,
        None,
        None,
        None,
    )


def test_a_person_has_one_id_in_rows_with_and_without_a_title(tmp_path):
    path = put(tmp_path / "w.csv", "user_id,title,raw\n7,Today,Wet\n7,,Dry\n")
    assert [(own.user, own.text) for own in read_corpus(path).writings] == [("7", "Wet"), ("7", "Dry")]


@pytest.mark.parametrize("item", [{"author_id": 7, "body": OWN}, {"user": 7, "tweet_id": 1, "text": OWN}])
def test_a_list_named_data_is_not_always_a_page_of_x(item, tmp_path):
    [writing] = read_corpus(put(tmp_path / "w.json", json.dumps({"data": [item]}))).writings
    assert (writing.user, writing.text) == ("7", OWN)


def test_a_dump_of_mastodons_server_sent_events(trained, tmp_path):
    edit = samples.STATUS | {"edited_at": samples.LATER, "content": "Dry"}
    events = [("update", json.dumps(samples.STATUS)), ("status.update", json.dumps(edit)), ("delete", 5)]
    dump = ":)\n" + "".join(f"event: {name}\ndata: {data}\n\n:thump\n" for name, data in events)
    path = put(tmp_path / "stream.txt", dump)
    assert [(own.user, own.id, own.action) for own in read_corpus(path).writings] == [
        ("wren@a.example", "5", action) for action in (None, "edit", "delete")
    ]
    totals = serve_file(trained, path, tmp_path / "store.db")
    assert (totals.ignored, totals.rejects) == (7, {})


@pytest.mark.parametrize(
    ("text", "reason"), [("I was diagnosed with #depression", "threshold"), ("#IWantToDie", "acute")]
)
def test_hashtags_are_heard_on_every_platform(text, reason):
    skeet = samples.VIEW | {"record": {"text": text}}
    records = [samples.STATUS | {"content": text}, skeet, samples.V2 | {"text": text}]
    assert [own.alert.reason for own in Monitor.load("starter").observe_many(records)] == [reason] * 3


def test_unread_columns_are_named_in_a_platforms_table_too(tmp_path):
    titles = put(tmp_path / "a.csv", "author,subreddit,title,post_text\nwren,rain,Today,Wet\n")
    assert '"post_text" looks like a text' in read_corpus(titles).notes[-1]
    undated = put(tmp_path / "b.csv", "author,subreddit,body,comm_date\nwren,rain,Wet,2024-03-05\n")
    assert '"comm_date" looks like a time' in read_corpus(undated).notes[-1]


def test_a_file_of_reposts_replays_to_no_alert(call_monitor, tmp_path):
    path, decisions = put(tmp_path / "w.jsonl", lines(RETWEET)), tmp_path / "run.txt"
    result = call_monitor("replay", path, "--model", "starter", "--decisions", decisions)
    assert decisions.read_text() == ""
    assert "Ignored 1 record" in result.stderr


def test_an_edit_is_heard_and_a_deleted_account_is_forgotten():
    edit = samples.STATUS | {
        "edited_at": samples.LATER,
        "content": "I was diagnosed with #depression last week",
    }
    monitor = Monitor.load("starter")
    *_, heard = monitor.observe_many([samples.STATUS, edit])
    assert heard.alert.user == "wren@a.example"
    monitor.observe(samples.v2("commit", samples.commit()))
    monitor.observe(samples.v2("account", {"active": False, "status": "deleted"}))
    assert not monitor.forget(samples.DID)
