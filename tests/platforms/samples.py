"""Invented records in each platform's layouts, and the writings that each should give."""

import json
from datetime import UTC, datetime

from monitor.messages import Writing

ISO, UNIX, LATER = "2024-03-05T10:00:00.000Z", 1709632800, "2024-03-05T11:00:00Z"
OWN, THEIRS = "Rain again & no bus", "Their words"
ESCAPED = OWN.replace("&", "&amp;")


def wrote(user, id, url=None, **others):
    return Writing(
        **{"text": OWN, "time": datetime(2024, 3, 5, 10, tzinfo=UTC)} | others, user=user, id=id, url=url
    )


def edited(writing, time=LATER):
    return writing.model_copy({"action": "edit", "time": time})


def deleted(writing, time=None):
    return Writing(user=writing.user, id=writing.id, action="delete", time=time)


def gone(user, time=None, account=None):
    return Writing(user=user, action="delete-account", time=time, id=account)


DID = "did:plc:wren"
SKEET = wrote(DID, "3k", f"https://bsky.app/profile/{DID}/post/3k")
POST = {"$type": "app.bsky.feed.post", "text": OWN, "createdAt": ISO}
VIEW = {"uri": f"at://{DID}/app.bsky.feed.post/3k", "author": {"did": DID}, "record": POST}
LIKE = {"subject": {"uri": VIEW["uri"]}}


def commit(operation="create", collection="app.bsky.feed.post", record=POST):
    return {"operation": operation, "collection": collection, "rkey": "3k"} | (
        {"record": record} if record else {}
    )


def v1(kind, body):
    return {"did": DID, "time_us": UNIX * 10**6, "kind": kind, kind: body}


def v2(kind, body):
    event = {"$type": f"network.bsky.jetstream.subscribeEvents#{kind}", "seq": 1, "did": DID, "time": ISO}
    return {"$type": "message", "payload": event | (body if kind == "commit" else {kind: body})}


PICTURE = {"record": {"record": {"uri": "at://other"}}, "media": {"images": [{"alt": "A wet street"}]}}
BLUESKY = [
    *(
        case
        for event in (v1, v2)
        for case in (
            (event("commit", commit()), [SKEET]),
            (event("commit", commit("update")), [edited(SKEET, ISO)]),
            (event("commit", commit("delete", record=None)), [deleted(SKEET, ISO)]),
            (
                event("commit", commit(record={"text": "So #tired", "embed": PICTURE})),
                [SKEET.model_copy({"text": "So #tired\nA wet street"})],
            ),
            (event("commit", commit(collection="app.bsky.feed.like", record=LIKE)), []),
            (event("commit", commit("delete", "app.bsky.feed.like", None)), []),
            (event("commit", commit(collection="app.bsky.feed.postgate")), []),
            (event("account", {"active": False, "status": "deleted"}), [gone(DID, ISO)]),
            (event("account", {"active": False, "status": "deactivated"}), []),
            (event("identity", {"handle": "wren.example"}), []),
        )
    ),
    ({"$type": "error", "error": "ConsumerTooSlow"}, []),
    (VIEW, [SKEET]),
    ({"feed": [{"post": VIEW, "reason": {"by": {"did": "did:plc:other"}}}]}, [SKEET]),
    ({"feed": [], "cursor": "3k"}, []),
    ({"records": [{"uri": VIEW["uri"], "value": POST}]}, [SKEET]),
    ({"thread": {"post": VIEW, "parent": {"post": VIEW}, "replies": [{"blocked": True}]}}, [SKEET] * 2),
    ({"post": VIEW, "replies": [{"post": VIEW, "replies": [{"post": VIEW}]}]}, [SKEET] * 3),
]

TOOT = wrote("wren@a.example", "5", "https://a.example/@wren/5")
STATUS = {
    "id": "5",
    "created_at": ISO,
    "url": TOOT.url,
    "account": {"acct": "wren", "url": "https://a.example/@wren", "bot": False},
    "content": f"<blockquote><p>{THEIRS}</p></blockquote><p>{ESCAPED}</p>",
    "spoiler_text": "",
    "reblog": None,
}
NOTE = {
    "id": "https://a.example/users/wren/statuses/5",
    "url": TOOT.url,
    "published": ISO,
    "content": ESCAPED,
}
ACTOR = "https://a.example/users/wren"
MASTODON = [
    (STATUS, [TOOT]),
    (
        STATUS | {"spoiler_text": "Mood", "content": '<a class="hashtag">#<span>tired</span></a>'},
        [TOOT.model_copy({"title": "Mood", "text": "#tired"})],
    ),
    (STATUS | {"account": {"acct": "wren@b.example"}}, [TOOT.model_copy({"user": "wren@b.example"})]),
    (STATUS | {"reblog": STATUS, "content": ""}, []),
    (STATUS | {"account": {"acct": "news", "bot": True}}, []),
    ({"stream": ["public"], "event": "update", "payload": json.dumps(STATUS)}, [TOOT]),
    ({"event": "status.update", "payload": STATUS | {"edited_at": LATER}}, [edited(TOOT)]),
    ({"event": "delete", "payload": {"id": "5", "account": STATUS["account"]}}, [deleted(TOOT)]),
    ({"event": "delete", "payload": "404"}, []),
    ({"stream": ["user"], "event": "filters_changed"}, []),
    ({"event": "status.created", "object": STATUS | {"visibility": "public"}}, [TOOT]),
    ({"event": "status.created", "object": STATUS | {"visibility": "direct"}}, []),
    ({"event": "account.created", "object": {"id": "1", "username": "wren"}}, []),
    ({"type": "Create", "actor": "https://a.example/ap/users/1150", "object": NOTE}, [TOOT]),
    (STATUS | {"account": {"acct": "wren"}, "url": None}, [wrote("mastodon:wren", "5")]),
    (
        {
            "orderedItems": [
                {"type": "Create", "actor": ACTOR, "object": NOTE},
                {"type": "Announce", "actor": ACTOR, "object": "https://b.example/1"},
            ]
        },
        [TOOT],
    ),
]

REDDITOR = wrote("wren", "c1", "https://www.reddit.com/r/rain/comments/p1/_/c1/")
COMMENT = {
    "id": "c1",
    "author": "wren",
    "subreddit": "rain",
    "body": f"&gt; {THEIRS}\n\n{ESCAPED}",
    "created_utc": UNIX,
    "permalink": "/r/rain/comments/p1/_/c1/",
    "score": 12,
    "edited": False,
}
LINK_POST = {"id": "p1", "author": "wren", "title": OWN, "selftext": "[removed]", "created_utc": UNIX}


def listing(*children):
    return {"kind": "Listing", "data": {"children": list(children)}}


REDDIT = [
    (COMMENT, [REDDITOR]),
    (COMMENT | {"edited": UNIX + 9}, [edited(REDDITOR, ISO)]),
    (COMMENT | {"body": "[deleted]"}, [deleted(REDDITOR, ISO)]),
    (COMMENT | {"body": "[removed]", "edited": UNIX}, [REDDITOR.model_copy({"text": ""})]),
    (COMMENT | {"link_id": "t3_p1", "title": THEIRS}, [REDDITOR]),
    (COMMENT | {"author": "[deleted]", "body": "[deleted]", "id": "c2"}, ["deleted_user"]),
    (COMMENT | {"author": "AutoModerator"}, []),
    (COMMENT | {"author": ""}, ["no_user"]),
    (COMMENT | {"text": OWN, "body": THEIRS}, [REDDITOR]),
    (LINK_POST | {"selftext": "", "comment": THEIRS}, [wrote("wren", "p1", text="", title=OWN)]),
    (COMMENT | {"author": "u/[deleted]"}, ["deleted_user"]),
    (LINK_POST | {"url": "https://news.example/"}, [wrote("wren", "p1", text="", title=OWN)]),
    *(
        (LINK_POST | {"crosspost_parent": "t3_p0", "crosspost_parent_list": [original]}, expected)
        for original, expected in (
            (LINK_POST | {"id": "p0", "author": "other", "selftext": THEIRS}, []),
            (LINK_POST | {"id": "p0", "selftext": OWN}, [wrote("wren", "p0", title=OWN)]),
        )
    ),
    (
        listing(
            {"kind": "t1", "data": COMMENT | {"created_utc": UNIX + 3600}},
            {"kind": "t1", "data": COMMENT | {"author": "[deleted]"}},
            {"kind": "t1", "data": COMMENT},
        ),
        [REDDITOR, "deleted_user", REDDITOR.model_copy({"time": LATER})],
    ),
    (
        listing(
            {
                "kind": "t1",
                "data": COMMENT
                | {"author": "[deleted]", "replies": listing({"kind": "t1", "data": COMMENT})},
            },
            {"kind": "more", "data": {}},
        ),
        ["deleted_user", REDDITOR],
    ),
]

TWEET = wrote("77", "9", "https://x.com/i/status/9")
OLD_TWEET = TWEET.model_copy({"user": "x:wren"})
V2 = {"id": "9", "author_id": "77", "created_at": ISO, "text": ESCAPED, "edit_history_tweet_ids": ["9"]}
V1 = {
    "id_str": "9",
    "created_at": "Tue Mar 05 10:00:00 +0000 2024",
    "user": {"id": 77, "screen_name": "wren"},
}
MINTED = str((UNIX * 1000 - 1288834974657) * 2**22 + 5)
X = [
    (V2, [TWEET]),
    ({"data": V2 | {"text": "Rain…", "note_tweet": {"text": OWN}}}, [TWEET]),
    ({"data": [V2, V2 | {"text": f"RT @a: {THEIRS}"}], "includes": {"tweets": [V2]}}, [TWEET]),
    (V2 | {"referenced_tweets": [{"type": "retweeted", "id": "1"}]}, []),
    (
        V2 | {"referenced_tweets": [{"type": "quoted", "id": "1", "text": THEIRS}], "author": {"id": "77"}},
        [TWEET],
    ),
    (V2 | {"edit_history_tweet_ids": ["8", "9"]}, [edited(TWEET, ISO).model_copy({"id": "8"})]),
    ({"data": {"delete": {"tweet": {"id": "9", "author_id": "77"}, "event_at": ISO}}}, [deleted(TWEET, ISO)]),
    ({"data": {"user_delete": {"user": {"id": "77"}, "event_at": ISO}}}, [gone("77", ISO)]),
    ({"data": {"user_suspend": {"user": {"id": "77"}}}}, []),
    (
        V1 | {"text": "Rain…", "extended_tweet": {"full_text": OWN}, "quoted_status": {"text": THEIRS}},
        [OLD_TWEET],
    ),
    (V1 | {"full_text": THEIRS, "retweeted_status": V1}, []),
    ({"limit": {"track": 3}}, []),
    (V1 | {"text": f"{OWN} RT @a: {THEIRS}"}, [OLD_TWEET]),
    (V2 | {"retweet": 12}, [TWEET]),
    (
        {"id": 1, "tweet_id": 9.0, "user": "77", "text": OWN, "date": ISO},
        [TWEET.model_copy({"id": "1"})],
    ),
    (
        {"data": [{"id": MINTED, "author_id": "77", "text": OWN}]},
        [wrote("77", MINTED, f"https://x.com/i/status/{MINTED}")],
    ),
    (
        {"id": 9, "date": ISO, "rawContent": OWN, "user": {"username": "wren"}, "retweetedTweet": None},
        [OLD_TWEET],
    ),
    ({"username": "wren", "text": f"RT @a: {THEIRS}"}, []),
    ({"username": "wren", "content": f"RT @a: {THEIRS}"}, []),
]

FORUM = {"instance": "https://f.example"}
REPLY = wrote("discourse:wren", "3")
HOOKED = wrote("discourse:wren@f.example", "3", "https://f.example/p/3")
ASIDE = f'<aside class="quote"><div>a:</div><blockquote><aside>{THEIRS}</aside>{THEIRS}</blockquote></aside>'
BARE = {"id": 3, "user_id": 7, "username": "wren", "created_at": ISO, "updated_at": LATER, "post_number": 2}
COOKED = BARE | {"cooked": f"{ASIDE}<p>{ESCAPED}</p>", "topic_title": THEIRS, "post_type": 1, "score": 4.2}
DISCOURSE = [
    (COOKED, [REPLY]),
    (COOKED | {"post_number": 1, "topic_title": "Mine"}, [REPLY.model_copy({"title": "Mine"})]),
    (BARE | {"raw": f'[quote="a, post:1"]\n[quote]{THEIRS}[/quote]{THEIRS}\n[/quote]\n{OWN}'}, [REPLY]),
    (BARE | {"raw": OWN, "title": THEIRS}, [REPLY.model_copy({"user": "7"})]),
    ({"title": THEIRS, "user_id": 1, "post_stream": {"posts": [COOKED]}}, [REPLY]),
    (COOKED | {"username": " wren", "post_number": 1.0, "topic_title": None, "version": 1.0}, [REPLY]),
    ({"post": COOKED}, [REPLY]),
    (FORUM | {"event": "post_edited", "post": COOKED}, [edited(HOOKED)]),
    (FORUM | {"event": "post_destroyed", "post": COOKED}, [deleted(HOOKED, LATER)]),
    (
        FORUM | {"event": "user_destroyed", "user": {"id": 7, "username": "wren"}},
        [gone(HOOKED.user, account="7")],
    ),
    (FORUM | {"event": "post_liked", "like": {"post": COOKED}}, []),
    (COOKED | {"user_id": -1}, []),
    (COOKED | {"post_type": 4}, []),
    (COOKED | {"topic_archetype": "private_message"}, []),
    (COOKED | {"username": None, "user_id": None}, ["deleted_user"]),
]

CHAT = wrote("discord:77", "4", "https://discord.com/channels/1/2/4")
SAID = {"id": "4", "timestamp": ISO, "content": f"> {THEIRS}\n{OWN}", "author": {"id": "77", "name": "wren"}}
MESSAGE = SAID | {"type": 19, "guild_id": "1", "channel_id": "2", "referenced_message": {"content": THEIRS}}
DISCORD = [
    (MESSAGE, [CHAT]),
    ({"op": 0, "t": "MESSAGE_CREATE", "d": MESSAGE}, [CHAT]),
    ({"op": 0, "t": "MESSAGE_UPDATE", "d": MESSAGE | {"edited_timestamp": LATER}}, [edited(CHAT)]),
    ({"op": 0, "t": "MESSAGE_UPDATE", "d": {"id": "4", "embeds": []}}, []),
    ({"op": 11, "d": None}, []),
    (MESSAGE | {"author": {"id": "5", "bot": True}}, []),
    (MESSAGE | {"author": {"id": "5", "username": "Deleted User"}}, ["deleted_user"]),
    (
        {
            "guild": {"id": "1"},
            "channel": {"id": "2"},
            "messages": [SAID | {"type": "GuildMemberJoin"}, 5, SAID],
        },
        ["no_user", CHAT],
    ),
    (
        {"AuthorID": "77", "Author": "wren", "Date": ISO, "Content": OWN, "Attachments": ""},
        [wrote("wren", None)],
    ),
]

TELEGRAM_POST = wrote("telegram:77", "1234567890/6", "https://t.me/c/1234567890/6")
SENT = {
    "message_id": 6,
    "from": {"id": 77},
    "chat": {"id": -1001234567890, "type": "supergroup"},
    "date": UNIX,
}
QUOTED = {"text": f"😀 {THEIRS}\n{OWN}", "entities": [{"type": "blockquote", "offset": 0, "length": 14}]}
PIECES = [{"type": "blockquote", "text": THEIRS}, "Rain ", {"type": "bold", "text": "again"}, " & no bus"]
EXPORTED = {
    "id": 6,
    "type": "message",
    "date": LATER,
    "date_unixtime": str(UNIX),
    "from_id": "user77",
    "text": PIECES,
}
GROUP = {
    "type": "private_supergroup",
    "id": 1234567890,
    "messages": [{"id": 5, "type": "service"}, EXPORTED, EXPORTED | {"forwarded_from": None}],
}
PEERS = {"peer_id": {"channel_id": 1234567890}, "from_id": {"user_id": 77}}
TELEGRAM = [
    ({"update_id": 1, "message": SENT | QUOTED}, [TELEGRAM_POST]),
    ({"ok": True, "result": [{"update_id": 1, "message": SENT | {"caption": OWN}}]}, [TELEGRAM_POST]),
    (
        {"update_id": 1, "edited_message": SENT | {"text": OWN, "edit_date": UNIX + 3600}},
        [edited(TELEGRAM_POST)],
    ),
    ({"update_id": 1, "message": SENT | {"text": THEIRS, "forward_origin": {}}}, []),
    ({"update_id": 1, "message": SENT | {"text": OWN, "from": {"id": 5, "is_bot": True}}}, []),
    ({"update_id": 1, "message_reaction": {}}, []),
    (SENT | {"message_id": 6.0, "text": OWN}, [TELEGRAM_POST]),
    (GROUP | {"messages": [EXPORTED | {"id": 6.0, "from_id": " user77"}]}, [TELEGRAM_POST]),
    (GROUP, [TELEGRAM_POST]),
    (
        GROUP | {"messages": [EXPORTED | {"from_id": "channel77"}]},
        [TELEGRAM_POST.model_copy({"user": "telegram:-1000000000077"})],
    ),
    ({"chats": {"list": [GROUP]}}, [TELEGRAM_POST]),
    (PEERS | {"_": "Message", "id": 6, "date": ISO, "message": OWN}, [TELEGRAM_POST]),
]

TS = f"{UNIX}.000000"
SLACKED = wrote("U07", TS)
IN_CHANNEL = wrote("U07", TS, f"https://slack.com/archives/C1/p{UNIX}000000")
TYPED = {
    "type": "message",
    "user": "U07",
    "ts": TS,
    "text": f"&gt; {THEIRS}\n<https://a.example|Rain> again &amp; no bus",
}
CHANGE = {"type": "message", "channel": "C1", "ts": f"{UNIX + 3600}.000000", "previous_message": TYPED}
SLACK = [
    (TYPED, [SLACKED]),
    (TYPED | {"type": "message ", "subtype": "NA", "ts": float(UNIX), "channel": "C1"}, [IN_CHANNEL]),
    (
        {"ok": True, "messages": [TYPED, TYPED | {"subtype": "channel_join"}, TYPED | {"bot_id": "B1"}]},
        [SLACKED],
    ),
    ({"type": "event_callback", "event": TYPED | {"channel": "C1"}}, [IN_CHANNEL]),
    (CHANGE | {"subtype": "message_changed", "message": TYPED | {"text": OWN}}, [edited(IN_CHANNEL)]),
    (CHANGE | {"subtype": "message_changed", "message": TYPED}, []),
    (CHANGE | {"subtype": "message_deleted", "deleted_ts": TS}, [deleted(SLACKED, LATER)]),
    ({"type": "event_callback", "event": {"type": "reaction_added", "user": "U07"}}, []),
]

DISCUSSION = {"submissionId": "s1", "author": "other", "date": ISO, "title": THEIRS, "body": THEIRS}
ERISK = [
    (DISCUSSION | {"targetSubject": "s7", "comments": [{"author": "s7", "body": OWN}]}, [wrote("s7", "s1")]),
    (DISCUSSION | {"targetSubject": "s7", "number": 3}, [wrote("s7", "s1", text="", time=None)]),
]

SAMPLES = {
    "bluesky": BLUESKY,
    "mastodon": MASTODON,
    "reddit": REDDIT,
    "x": X,
    "discourse": DISCOURSE,
    "discord": DISCORD,
    "telegram": TELEGRAM,
    "slack": SLACK,
    "erisk": ERISK,
}
