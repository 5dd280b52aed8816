"""Mastodon: statuses, the streaming API's events, and an archive's outbox. A user is `name@server`."""

import json
import re
from typing import Any
from urllib.parse import urlsplit

from monitor.platforms.base import Found, Platform, Reader, Record, at, each, first, is_set, lines, named
from monitor.platforms.markup import html_text

_OTHER_EVENTS = (
    *("notification", "filters_changed", "conversation", "announcement", "encrypted_message"),
    *("account.", "report."),
)
_WEBHOOKS = ("status.created", "status.updated")
_STREAM_FRAMING = re.compile(rb"(?:event: ?[a-z_.]+|:thump|:\))\s*")
_PROFILE = re.compile(r"/@([^/@]+)/")


def is_stream_framing(line: bytes) -> bool:
    """Whether this is an event's name or a heartbeat, in a dump of server-sent events."""
    return _STREAM_FRAMING.fullmatch(line) is not None


def stream_data(data: bytes) -> bytes:
    """The JSON for what follows `data:` in such a dump. It shows its own kind: a deletion is a bare id."""
    return b'{"event": "delete", "payload": "%b"}' % data.strip() if data.strip().isdigit() else data


def _unwrap(record: Record) -> Found:
    if "event" in record:
        return _event(record["event"], first(record, "payload", "data", "object"))
    return each(_activity, record["ordered_items"]) if "ordered_items" in record else _activity(record)


def _event(event: str, payload: Any) -> Found:
    # The server spells a payload out as JSON, and so does polars where payloads differ in type.
    if isinstance(payload, str) and payload.lstrip().startswith("{"):
        payload = json.loads(payload)
    if event == "delete":
        if isinstance(payload, dict):
            # The server sends the id alone, and `monitor collect` adds the account.
            return [{"user": _user(payload), "id": payload["id"], "action": "delete"}]
        return [{"id": payload, "action": "delete"}] if payload else None
    if event in ("update", "status.update", *_WEBHOOKS):
        # An administrator's webhooks also carry the private messages between members.
        if event in _WEBHOOKS and payload.get("visibility") == "direct":
            return []
        return _status(payload, edited=event.startswith("status.update"))
    return [] if event.startswith(_OTHER_EVENTS) else None


def _user(status: Record) -> str | None:
    user: str = at(status, "account.acct").strip()
    # A server leaves its own domain out, and two servers' users of one name are two people.
    if user and "@" not in user:
        home = urlsplit(first(status, "account.url", "account.uri", "uri", "url") or "").hostname
        return f"{user}@{home}" if home else named("mastodon", user)
    return user or None


def _status(status: Record, edited: bool = False) -> Found:
    user = _user(status)
    if is_set(first(status, "reblog", "reblog.id")) or is_set(at(status, "account.bot")):
        return []
    edited_at = status["edited_at"] if is_set(status.get("edited_at")) else None
    return [
        {
            "user": user,
            "id": status.get("id"),
            "title": first(status, "spoiler_text"),
            "text": _words(status["content"], status.get("media_attachments"), "description"),
            "time": edited_at or status.get("created_at"),
            "url": first(status, "url", "uri"),
            "action": "edit" if edited or edited_at else None,
        }
    ]


def _activity(activity: Record) -> Found:
    actor, note = urlsplit(activity["actor"]), activity["object"]
    if not actor.hostname:
        return None
    if activity["type"] != "Create":
        return []
    # A newer account's address ends in a number, and only its posts' links have its name.
    profile = _PROFILE.match(urlsplit(note.get("url") or "").path)
    return [
        {
            "user": f"{profile[1] if profile else actor.path.rpartition('/')[2]}@{actor.hostname}",
            "id": note["id"].rpartition("/")[2],
            "title": first(note, "summary"),
            "text": _words(note["content"], note.get("attachment"), "name"),
            "time": note.get("published"),
            "url": first(note, "url", "id"),
        }
    ]


def _words(content: str | None, media: object, description: str) -> str:
    descriptions = [own.get(description) for own in media] if isinstance(media, list) else []
    return lines(html_text(content or ""), *descriptions)


PLATFORM = Platform(
    "mastodon",
    "Mastodon",
    Reader(_status, ("account content",)),
    Reader(
        _unwrap,
        ("event payload", "event data", "event stream", "event object", "ordered_items", "actor type object"),
    ),
    deletions_name_no_author=True,
)
