"""Bluesky: Jetstream's events in both versions, and the API's feeds and threads. A user is their DID."""

import re

from monitor.platforms.base import Found, Platform, Reader, Record, at, each, first, lines

POSTS = "app.bsky.feed.post"

_EVENT_STARTS = (b'{"did":', b'{"$type":')
_OTHER_COLLECTION = re.compile(rf'"collection": ?"(?!{re.escape(POSTS)}")[\w.-]++", ?"rkey"'.encode())
_ACTIONS = {"update": "edit", "delete": "delete"}


def is_other_collection(raw: bytes) -> bool:
    """Whether this is Jetstream's event for a like, a follow or the like. Most are, so none is decoded."""
    found = raw.startswith(_EVENT_STARTS) and _OTHER_COLLECTION.search(raw)
    # Inside a post's record, its app may have put fields of any name.
    return raw.find(b'"record"', 0, found.start()) < 0 if found else False


def _unwrap(record: Record) -> Found:
    if "payload" in record or "error" in record:
        event = record.get("payload") or {}
        if record["$type"] != "error" and not event["$type"].startswith("network.bsky.jetstream."):
            return None
        return _event(event, event)
    if "did" in record:
        return _event(record, record.get("commit") or record) if record["did"].startswith("did:") else None
    if "post" in record or "thread" in record:
        item = record.get("thread", record)
        return _item(item) if item["post"]["uri"].startswith("at://") else None
    items = first(record, "feed", "posts", "records")
    if items == [] and record.keys() <= {"feed", "posts", "records", "cursor"}:
        return []
    is_ours = first(items[0], "uri", "post.uri").startswith("at://")
    return each(_item, items) if is_ours else None


def _item(item: Record) -> Found:
    """A post with the thread around it. In a repost, too, the post is credited to its own author."""
    # A blocked or missing post leaves a stub.
    around = (own for own in (item.get("parent") or {}, *(item.get("replies") or ())) if "post" in own)
    return each(_view, [item.get("post", item)]) + each(_item, around)


def _view(view: Record) -> Found:
    scheme, _, did, collection, key = view["uri"].split("/")
    if scheme != "at:":
        return None
    post = view.get("record") or view["value"]
    return [_post(did, key, post, first(post, "createdAt", "created_at"))] if collection == POSTS else []


def _event(event: Record, commit: Record) -> Found:
    # A post's own `createdAt` is whatever its app chose, so Jetstream's time is the surer.
    did, time = event.get("did"), first(event, "time_us", "time")
    if at(event, "account.status") == "deleted" and not at(event, "account.active"):
        return [{"user": did, "time": time, "action": "delete-account"}]
    if commit.get("collection") != POSTS:
        return []
    action = _ACTIONS.get(commit.get("operation", ""))
    post = {} if action == "delete" else commit["record"]
    return [_post(event["did"], commit["rkey"], post, time) | {"action": action}]


def _post(did: str, key: str, post: Record, time: object) -> Record:
    # A quoted post and a linked page lie under `embed` too, and are not the author's.
    media = at(post, "embed.media") or post.get("embed") or {}
    descriptions = [own.get("alt") for own in (media, *(media.get("images") or ()))]
    return {
        "user": did,
        "id": key,
        "text": lines(post.get("text"), *descriptions),
        "time": time,
        "url": f"https://bsky.app/profile/{did}/post/{key}",
    }


PLATFORM = Platform(
    "bluesky",
    "Bluesky",
    Reader(_view, ("uri record", "uri value")),
    Reader(
        _unwrap,
        (
            "did time_us kind",
            "did commit",
            "did seq $type",
            "$type payload",
            "$type error",
            *("post", "thread", "feed", "posts", "records"),
        ),
    ),
)
