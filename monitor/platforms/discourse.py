"""Discourse: the API's posts and topics, webhooks, and Data Explorer's tables.

A webhook names its event and its forum only in headers. A record carries them as `event` and `instance`.
"""

import re
from urllib.parse import urljoin, urlsplit

from monitor.platforms.base import NO_ONE, Found, Platform, Reader, Record, at, each, first, is_set, named
from monitor.platforms.markup import MARKDOWN_QUOTE, html_text, without_quotes

_QUOTE_TAG = re.compile(r"\[(/?)quote\b[^\[\]]*\]", re.IGNORECASE)
# Other types are moderators' actions, notices and whispers among staff.
_REGULAR = 1
_OTHER_TEXTS = {"text", "body", "selftext", "content", "full_text", "message", "comment", "post", "tweet"}


def _bare_post(record: Record) -> Found:
    # Any feed may keep a `raw` copy beside its text.
    is_raw = "raw" in record and not record.keys() & _OTHER_TEXTS
    return _post(record) if is_raw or "cooked" in record else None


def _unwrap(record: Record) -> Found:
    event, forum = record.get("event"), record.get("instance") or ""
    if "post_stream" in record:
        topic = {"topic_title": record.get("title"), "topic_archetype": record.get("archetype")}
        return each(lambda post: _post(topic | post), record["post_stream"]["posts"])
    if "latest_posts" in record:
        return each(_post, record["latest_posts"])
    if "post" in record and event in (
        None,
        "post_created",
        "post_edited",
        "post_destroyed",
        "post_recovered",
    ):
        post = record["post"]
        return _post(post, event, forum) if post.keys() & {"cooked", "raw"} else None
    if event == "user_destroyed":
        # The event has no time, and a name can be taken again. The account's number tells a repeat.
        user = record["user"]
        return [{"user": _user(user, forum), "id": user.get("id"), "action": "delete-account"}]
    is_webhook = (event and forum) or record.get("ping") == "OK" or at(record, "topic.fancy_title")
    return [] if is_webhook else None


def _post(post: Record, event: str | None = None, forum: str = "") -> Found:
    # The system's and bots' accounts have ids below zero.
    if str(post.get("user_id")).startswith("-") or _number(post, "post_type") not in (None, _REGULAR):
        return []
    if post.get("topic_archetype") == "private_message":
        return []
    values = {"user": _user(post, forum), "id": post.get("id"), "time": post.get("created_at")}
    if event == "post_destroyed" or is_set(post.get("deleted_at")) or is_set(post.get("user_deleted")):
        return [values | {"action": "delete", "time": first(post, "deleted_at", "updated_at")}]
    if event == "post_edited" or (_number(post, "version") or 1) > 1:
        values["action"] = "edit"
        if event == "post_edited":
            values["time"] = first(post, "updated_at", "created_at")
    # A topic's title is in the words of its first post's author.
    number = _number(post, "post_number")
    title = first(post, "title", "topic_title") if number == 1 else None
    cooked = first(post, "cooked")
    link = first(post, "post_url", "url") or (post.get("id") and f"/p/{post['id']}")
    return [
        values
        | {
            "title": first(post, "title") if number is None else title,
            "text": html_text(cooked) if cooked else _own_words(post.get("raw") or ""),
            "url": urljoin(f"{forum}/", link) if link else None,
        }
    ]


def _number(post: Record, key: str) -> float | None:
    return float(post[key]) if is_set(post.get(key)) else None


def _user(record: Record, forum: str) -> str | None:
    if (name := first(record, "username", "user_id")) is None:
        return NO_ONE if record.keys() & {"username", "user_id"} else None
    user, host = named("discourse", name), urlsplit(forum).hostname
    return f"{user}@{host}" if user and host else user


def _own_words(raw: str) -> str:
    start, *pieces = _QUOTE_TAG.split(raw)
    own, depth = [start], 0
    for closes, text in zip(pieces[::2], pieces[1::2], strict=True):
        depth = max(0, depth + (-1 if closes else 1))
        own.append("" if depth else text)
    # A quotation that is never closed shows as text.
    return without_quotes(raw if depth else "".join(own), MARKDOWN_QUOTE).strip()


PLATFORM = Platform(
    "discourse",
    "Discourse",
    Reader(_bare_post, ("cooked username", "cooked user_id", "raw username", "raw user_id")),
    Reader(_unwrap, ("post", "post_stream", "latest_posts", "event instance", "event user", "ping", "topic")),
)
