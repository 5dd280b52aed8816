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
_RETWEET_FLAGS = ("retweet", "is_retweet")
_RETWEET_TEXT = re.compile(r"RT @\w+:")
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
        return each(_tweet, data) if data[0].keys() & {"author_id", *_OWN_KEYS} else None
    return _notice(record)


def _bare_tweet(record: Record) -> Found:
    user = record.get("user")
    is_twints = "conversation_id" in record and "tweet" in record
    if is_twints or not _OWN_KEYS.isdisjoint(record) or (type(user) is dict and "screen_name" in user):
        return _tweet(record)
    # Any table of texts may be tweets, and this mark has no other meaning.
    return (
        [] if _RETWEET_TEXT.match(record.get("text") or record.get("tweet") or record["full_text"]) else None
    )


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
        or any(is_set(tweet.get(key)) for key in _RETWEETS + _RETWEET_FLAGS if key in tweet)
        or (isinstance(references, list) and any(own["type"] == "retweeted" for own in references))
    ):
        return []
    if not text and "text" not in tweet:
        return None
    if "__twarc.version" in tweet:
        text = text.replace("\\n", "\n")
    own_id = first(tweet, "id_str", "id", "tweet_id", "status_id")
    # Each edit is a tweet with a new id, and lists the first one's.
    first_id = first(tweet, "edit_history_tweet_ids.0", "edit_history.initial_tweet_id") or own_id
    name = first(tweet, "user.screen_name", "user.username")
    return [
        {
            "user": first(tweet, "author_id", "author.id") or named("x", name),
            "id": first_id,
            "text": unescaped(text),
            "time": first(tweet, "timestamp_ms", "created_at"),
            "url": own_id and f"https://x.com/i/status/{own_id}",
            "action": None if str(first_id) == str(own_id) else "edit",
        }
    ]


PLATFORM = Platform(
    "x",
    "X",
    Reader(_bare_tweet, ("text", "tweet", "full_text", "raw_content", "content retweet_count")),
    Reader(_unwrap, ("data", "statuses", "meta", "delete", "user_delete", *_NOTICES)),
    deletions_name_no_author=True,
)
