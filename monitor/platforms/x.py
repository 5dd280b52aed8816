"""X: both versions of the API, with their streams and compliance events, and the tables of scrapers.

A user is their number, but `x:NAME` in version 1.1 and in snscrape's records.
"""

import re

from monitor.platforms.base import Found, Platform, Reader, Record, each, first, is_set, named
from monitor.platforms.markup import unescaped

# The longest first: `text` is cut wherever one of the others is there.
_TEXTS = (
    *("note_tweet.text", "extended_tweet.full_text", "full_text", "raw_content"),
    *("text", "tweet", "content"),
)
# twarc-csv puts the original's text in a retweet's row, so only these marks tell the two apart.
_RETWEETS = ("retweeted_status", "retweeted_status.id", "retweeted_tweet", "referenced_tweets.retweeted.id")
RETWEET_MARK = "RT @"
_RETWEET_TEXT = re.compile(r"RT @\w+:")
# Before quote tweets, people put their remark in front of a retweet.
_QUOTED = re.compile(r"\sRT @\w+:.*", re.DOTALL)
# A tweet's id begins with its time, in milliseconds since this moment. Ids before 2010 are smaller.
_EPOCH, _SMALLEST_DATED_ID = 1288834974657, 10**15
_OWN_KEYS = {
    *("id_str", "tweet_id", "edit_history_tweet_ids", "referenced_tweets", "note_tweet", "extended_tweet"),
    *("public_metrics", "retweet_count", "retweets_count", "is_retweet", *_RETWEETS),
}
_NOTICES = (
    *("limit", "scrub_geo", "status_withheld", "withheld", "drop", "undrop", "tweet_edit", "user_withheld"),
    *("user_undelete", "user_protect", "user_unprotect", "user_suspend", "user_unsuspend"),
    "user_profile_modification",
)


def _unwrap(record: Record) -> Found:
    if "data" in record or "statuses" in record:
        data = first(record, "data", "statuses")
        if isinstance(data, dict):
            return _notice(data) if len(data) == 1 else _tweet(data) if "author_id" in data else None
        is_ours = first(data[0], "author_id", "user.screen_name") and first(data[0], "text", "full_text")
        return each(_tweet, data) if is_ours else None
    return _notice(record)


def _bare_tweet(record: Record) -> Found:
    user = record.get("user")
    is_twints = "conversation_id" in record and "tweet" in record
    if is_twints or not _OWN_KEYS.isdisjoint(record) or (type(user) is dict and "screen_name" in user):
        return _tweet(record)
    # Any table of texts may be tweets, and this mark has no other meaning.
    return [] if _RETWEET_TEXT.match(first(record, "text", "tweet", "full_text", "content")) else None


def _notice(record: Record) -> Found:
    ((kind, event),) = record.items()
    time = first(event, "event_at", "timestamp_ms")
    if kind == "delete" and (tweet := first(event, "tweet", "status")):
        # Version 1.1 gives the author's number, so their name has to come from the tweet itself.
        return [
            {
                "user": tweet.get("author_id"),
                "id": first(tweet, "id_str", "id"),
                "time": time,
                "action": "delete",
            }
        ]
    if kind == "user_delete":
        return [{"user": first(event, "user.id", "id"), "time": time, "action": "delete-account"}]
    return [] if kind in _NOTICES or (kind == "meta" and event["result_count"] == 0) else None


def _tweet(tweet: Record) -> Found:
    text = first(tweet, *_TEXTS) or ""
    references = tweet.get("referenced_tweets")
    if (
        _RETWEET_TEXT.match(text)
        or any(is_set(tweet.get(key)) for key in (*_RETWEETS, "is_retweet") if key in tweet)
        # Some tables count a tweet's retweets under this name.
        or str(tweet.get("retweet")).strip().lower() == "true"
        or (isinstance(references, list) and any(own["type"] == "retweeted" for own in references))
    ):
        return []
    if not text and "text" not in tweet:
        return None
    if "__twarc.version" in tweet:
        text = text.replace("\\n", "\n")
    own_id = first(tweet, "id_str", "id", "tweet_id", "status_id")
    number = str(first(tweet, "tweet_id", "status_id") or own_id).strip().removesuffix(".0")
    time = first(tweet, "timestamp_ms", "created_at")
    # Version 2 gives the time only on request, and puts the newest first.
    if time is None and "author_id" in tweet and number.isdecimal() and int(number) >= _SMALLEST_DATED_ID:
        time = (int(number) >> 22) + _EPOCH
    # Each edit is a tweet with a new id, and lists the first one's.
    first_id = first(tweet, "edit_history_tweet_ids.0", "edit_history.initial_tweet_id") or own_id
    name = first(tweet, "user.screen_name", "user.username")
    return [
        {
            "user": first(tweet, "author_id", "author.id") or named("x", name),
            "id": first_id,
            "text": unescaped(_QUOTED.sub("", text) if RETWEET_MARK in text else text),
            "time": time,
            "url": f"https://x.com/i/status/{number}"
            if number.isdecimal()
            else first(tweet, "permalink", "url"),
            "action": None if str(first_id).strip() == str(own_id).strip() else "edit",
        }
    ]


PLATFORM = Platform(
    "x",
    "X",
    Reader(_bare_tweet, ("text", "tweet", "full_text", "raw_content", "content")),
    Reader(_unwrap, ("data", "statuses", "meta", "delete", "user_delete", *_NOTICES)),
    deletions_name_no_author=True,
)
