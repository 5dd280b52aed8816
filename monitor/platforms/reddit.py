"""Reddit: the API's listings, the dumps, and the tables that scrapers write. A user is their name."""

from typing import Any

from monitor.platforms.base import NO_ONE, Found, Platform, Reader, Record, at, each, first, is_set
from monitor.platforms.markup import MARKDOWN_QUOTE, unescaped, without_quotes

_SHAPES = (
    *("author subreddit", "author selftext", "author created_utc", "author link_id"),
    # Watchful1's tables, from two scripts, and RedditExtractoR's.
    *("author score created link", "author score date link body", "author score date url title"),
    *("author score url comment comment_id", "comment_author comment subreddit"),
)
_TEXTS = ("text", "body", "selftext", "content", "comment")
_REMOVED = ("[removed]", "[ Removed by Reddit ]")
# Tables without these may number each thread's comments from 1, so that an id names no one writing.
_MARKS_OF_TRUE_IDS = ("permalink", "link_id", "subreddit_id")


def _unwrap(record: Record) -> Found:
    kind, data = record["kind"], record["data"]
    if kind == "Listing":
        return each(_unwrap, data["children"])
    if kind == "more":
        return []
    if kind not in ("t1", "t3"):
        return None
    return (_writing(data) or []) + (_unwrap(data["replies"]) or [] if data.get("replies") else [])


def _writing(post: Record) -> Found:
    # Where a table has each comment beside its post, `author` and `title` are the post's.
    author = post.get("user") or post["author" if "author" in post else "comment_author"]
    if isinstance(author, dict) or post.keys().isdisjoint(_TEXTS):
        return None
    name = str(author).removeprefix("/").removeprefix("u/")
    if name == "AutoModerator" or name.endswith("-ModTeam"):
        return []
    if "crosspost_parent" in post and is_set(post["crosspost_parent"]):
        # The words, and as a rule the title, are the original's, which counts if it is the same author's.
        is_own = at(post, "crosspost_parent_list.0.author") == author
        return _writing(post["crosspost_parent_list"][0]) if is_own else []
    title, text = _own_words(post)
    values = {"user": author or None, "id": post.get("id"), "time": first(post, "created_utc")}
    if values["time"] is None and "date_utc" in post:
        values["time"] = first(post, "timestamp", "time_stamp", "date_utc")
    is_deleted = text == "[deleted]" and (name == NO_ONE or not title)
    if is_deleted and values["id"] and first(post, *_MARKS_OF_TRUE_IDS):
        return [values | {"user": NO_ONE if name == NO_ONE else author, "action": "delete"}]
    # A moderator's removal is not the writer's deletion, and takes nothing back.
    is_gone = text == "[deleted]" or text in _REMOVED
    values["title"] = unescaped(title) if title else None
    values["text"] = "" if is_gone else without_quotes(unescaped(text), MARKDOWN_QUOTE)
    values["url"] = _link(post)
    values["action"] = "edit" if (edited := post.get("edited")) and is_set(edited) and not is_gone else None
    return [values]


def _own_words(post: Record) -> tuple[str | None, str]:
    """The title and the text. A comment's row may have its post's title, and a post's row a comment."""
    title = _filled(post.get("title"))
    source, *others = filter(post.__contains__, _TEXTS)
    if title and (source == "comment" or is_set(post.get("link_id"))):
        title = None
    text = _filled(post[source])
    for other in others:
        if not text and not (title and other == "comment"):
            text = _filled(post[other])
    return title, text or ""


def _filled(value: Any) -> Any:
    """R writes NA, and pandas NaN, in the columns that a row does not have."""
    return None if value == "NA" or value != value or str(value).isspace() else value


def _link(post: Record) -> str | None:
    """A post's `url` may be the page that it links to. A comment's is its own."""
    link = post.get("permalink")
    if not link or link != link:
        threads = (post[key] for key in ("link", "url") if "/comments/" in str(post.get(key)))
        link = next(threads, None if "title" in post else post.get("url"))
    return f"https://www.reddit.com{link}" if str(link).startswith(("/r/", "/u/", "/user/")) else link


PLATFORM = Platform(
    "reddit",
    "Reddit",
    Reader(_writing, _SHAPES),
    Reader(_unwrap, ("kind data",)),
    deletions_name_no_author=True,
)
