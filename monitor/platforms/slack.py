"""Slack: exports, a channel's history, and the events of the Events API. A user is their member id."""

import re
from decimal import Decimal

from monitor.platforms.base import Found, Platform, Reader, Record, at, each, first, is_set, keyword
from monitor.platforms.markup import unescaped

# The other subtypes are bots' messages, joins, topics and such.
_WRITTEN = (None, "thread_broadcast", "reply_broadcast", "file_share", "me_message")
_TS = re.compile(r"\s*\d{9,10}\.\d+\s*")
_MEMBER = re.compile(r"\s*[UW][A-Z0-9]{2,}\s*")
_QUOTE = re.compile(r"^ ?&gt;&gt;&gt;(?s:.*)|^ ?&gt;(?![_.:]\S).*\n?", re.MULTILINE)
# <@U01>, <#C01|general>, <!here>, <https://example.org|a label>
_REFERENCE = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")


def _unwrap(record: Record) -> Found:
    if "envelope_id" in record:
        return _unwrap(record["payload"]) if record["type"] == "events_api" else []
    if record.get("type") == "event_callback":
        return _event(record["event"])
    if record.get("type") == "url_verification":
        return []
    messages = record["messages"]
    return each(_event, messages) if not messages or _TS.fullmatch(messages[0]["ts"]) else None


def _bare_event(record: Record) -> Found:
    # Any feed may have a user, a text and a Unix time named `ts`.
    is_marked = "type" in record or _MEMBER.fullmatch(record["user"])
    return _event(record) if is_marked and _TS.fullmatch(str(first(record, "ts", "event_ts"))) else None


def _event(event: Record) -> Found:
    subtype, channel = keyword(event, "subtype"), event.get("channel")
    if keyword(event, "type") not in (None, "message"):
        return None if "text" in event and "event_ts" not in event else []
    if subtype not in ("message_changed", "message_deleted"):
        return _message(event, channel)
    before, after = event.get("previous_message") or {}, event.get("message") or {}
    # A deleted message that has replies is changed into a tombstone.
    if subtype == "message_deleted" or after.get("subtype") == "tombstone":
        deleted = event.get("deleted_ts") or after["ts"]
        values = {"user": before.get("user"), "id": deleted, "time": event.get("ts"), "action": "delete"}
        return [] if before.get("bot_id") else [values]
    if after["text"] == before.get("text"):
        return []
    return [own | {"action": "edit", "time": event.get("ts")} for own in _message(after, channel)]


def _message(message: Record, channel: object) -> list[Record]:
    if keyword(message, "subtype") not in _WRITTEN or is_set(message.get("bot_id")):
        return []
    if message.get("user") == "USLACKBOT":
        return []
    # A table or a data frame takes `ts` for a number, and drops its last zeros.
    ts, text = f"{Decimal(str(message['ts'])):.6f}", _QUOTE.sub("", message["text"]).strip()
    text = _REFERENCE.sub(lambda found: found[2] or found[1], text)
    return [
        {
            "user": message.get("user"),
            "id": first(message, "id") or ts,
            "text": unescaped(text),
            "time": ts,
            "url": f"https://slack.com/archives/{channel}/p{ts.replace('.', '')}"
            if channel
            else first(message, "permalink", "url"),
            "action": "edit" if at(message, "edited.ts") else None,
        }
    ]


PLATFORM = Platform(
    "slack",
    "Slack",
    Reader(_bare_event, ("type ts", "type event_ts", "user text ts")),
    Reader(_unwrap, ("type event", "type challenge", "type envelope_id", "messages")),
    deletions_name_no_author=True,
)
