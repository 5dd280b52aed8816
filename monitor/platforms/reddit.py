"""Reddit: the API's listings, the dumps, and the tables that scrapers write. A user is their name."""

from monitor.platforms.base import Found, Platform, Reader, Record, each, first, is_set
from monitor.platforms.markup import MARKDOWN_QUOTE, unescaped, without_quotes

_SHAPES = (
    *("author subreddit", "author selftext", "author created_utc", "author link_id"),
    # Watchful1's tables, from two scripts, and RedditExtractoR's.
    *("author score created link", "author score date link body", "author score date url title"),
    "author score url comment comment_id",
)
_TEXTS = ("body", "selftext", "text", "comment", "content")
_GONE = ("[deleted]", "[removed]", "[ Removed by Reddit ]")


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
    author = post["author"]
    if isinstance(author, dict) or post.keys().isdisjoint(_TEXTS):
        return None
    name = str(author).removeprefix("/").removeprefix("u/")
    # A crosspost's title is as a rule the original's.
    if name == "AutoModerator" or name.endswith("-ModTeam") or is_set(post.get("crosspost_parent")):
        return []
    text, title = first(post, *_TEXTS) or "", first(post, "title")
    if "comment" in post and text == post["comment"]:
        # Beside a comment stands the title of someone else's post.
        title = None
    values = {"user": author, "id": post.get("id"), "time": first(post, "created_utc")}
    if text in _GONE:
        if values["id"] and not title:
            return [values | {"action": "delete"}]
        text = ""
    # A post's `url` is the page that it links to, and its `score` counts votes. Neither is read.
    threads = (post[key] for key in ("link", "url") if "/comments/" in str(post.get(key)))
    link = first(post, "permalink") or next(threads, None)
    return [
        values
        | {
            "title": title and unescaped(title),
            "text": without_quotes(unescaped(text), MARKDOWN_QUOTE),
            "url": f"https://www.reddit.com{link}" if str(link).startswith("/") else link,
            "action": "edit" if is_set(post.get("edited")) else None,
        }
    ]


PLATFORM = Platform("reddit", "Reddit", Reader(_writing, _SHAPES), Reader(_unwrap, ("kind data",)))
