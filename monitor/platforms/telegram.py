"""Telegram: the Bot API's updates, Telethon's messages, and Telegram Desktop's JSON export."""

import ast
import json
import re
from contextlib import suppress
from functools import partial
from typing import Any

from monitor.platforms.base import Found, Platform, Reader, Record, at, each, first, keyword, named

_NEW = ("message", "channel_post", "business_message")
_FORWARDED = frozenset(("forward_origin", "forward_date", "forwarded_from"))
_CHANNELS = 10**12
_QUOTES = ("blockquote", "expandable_blockquote", "MessageEntityBlockquote")
_SPELLED_OUT = re.compile(r"""[\[{].*["']type["']:""", re.DOTALL)


def _unwrap(record: Record) -> Found:
    if "result" in record:
        updates = record["result"]
        return each(_unwrap, updates) if not updates or "update_id" in updates[0] else None
    if "update_id" in record:
        if edited := first(record, *(f"edited_{kind}" for kind in _NEW)):
            return _message(edited | {"date": first(edited, "edit_date", "date")}, "edit")
        return _message(message) if (message := first(record, *_NEW)) else []
    if "chats" in record:
        return each(_unwrap, record["chats"]["list"] + (at(record, "left_chats.list") or []))
    if not record["type"].endswith(("_chat", "group", "_channel", "_messages", "replies", "_codes")):
        return None
    return each(partial(_exported, chat=record), record["messages"])


def _any_message(record: Record) -> Found:
    if "peer_id" in record:
        return _from_telethon(record)
    return _message(record) if "chat" in record else _exported(record, {})


def _message(message: Record, action: str | None = None) -> Found:
    chat, text = message["chat"], first(message, "text", "caption")
    # Someone who writes as a channel or as the group has a stand-in under `from`.
    author = message.get("sender_chat") or message.get("from") or chat
    if text is None or author.get("is_bot") or message.keys() & _FORWARDED:
        return []
    number = int(message["message_id"])
    link = f"https://t.me/{chat['username']}/{number}" if "username" in chat else _link(chat["id"], number)
    return [
        {
            "user": named("telegram", author["id"]),
            "id": f"{_bare(chat['id'])}/{number}",
            "text": _unquoted(text, first(message, "entities", "caption_entities")),
            "time": message.get("date"),
            "url": link if keyword(chat, "type") in ("supergroup", "channel") else None,
            "action": action,
        }
    ]


def _exported(message: Record, chat: Record) -> Found:
    if keyword(message, "type") == "service" or message.keys() & _FORWARDED:
        return []
    has_links = chat.get("type", "").endswith(("supergroup", "channel"))
    return [
        {
            "user": named("telegram", _author(message["from_id"])),
            "id": f"{int(chat['id'])}/{int(message['id'])}" if chat else message["id"],
            # Newer exports repeat the text as marked pieces alone, which a data frame keeps whole.
            "text": _own_words(message.get("text_entities") or message["text"]),
            # `date` is in the zone of whoever made the export.
            "time": first(message, "date_unixtime", "date"),
            "url": _link(chat["id"], message["id"]) if has_links else None,
            "action": "edit" if "edited" in message else None,
        }
    ]


def _own_words(text: Any) -> Any:
    """An export's text is a string, or a list of strings and marked pieces.

    A column has one type, so polars spells the lists out as JSON, and a CSV file from pandas as Python.

    >>> _own_words('[{"type": "blockquote", "text": "I give up"}, "Please stay"]')
    'Please stay'
    """
    if isinstance(text, list):
        return "".join(map(_own_words, text))
    if isinstance(text, dict):
        return "" if text.get("type") in _QUOTES else text["text"]
    if isinstance(text, str) and _SPELLED_OUT.match(text):
        for load in (partial(json.loads, strict=False), ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, KeyError, RecursionError, MemoryError):
                if isinstance(words := _own_words(load(text)), str):
                    return words
    return text


def _from_telethon(message: Record) -> Found:
    if message["_"] != "Message" or message.get("fwd_from"):
        return []
    sender = message.get("from_id") or message["peer_id"]
    chat, author = (first(peer, "user_id", "chat_id", "channel_id") for peer in (message["peer_id"], sender))
    # In a private chat, the account's own messages name no sender.
    if message.get("out") and not message.get("from_id"):
        return []
    return [
        {
            "user": named("telegram", _author(f"channel{author}") if "channel_id" in sender else author),
            "id": f"{int(chat)}/{int(message['id'])}",
            "text": _unquoted(message["message"], message.get("entities")),
            "time": message.get("date"),
            "url": _link(chat, message["id"]) if "channel_id" in message["peer_id"] else None,
            "action": "edit" if message.get("edit_date") else None,
        }
    ]


def _author(peer: Any) -> int:
    """The Bot API's id for an export's. A channel can have the same number as a user, so it is shifted.

    >>> _author("user77"), _author("channel77")
    (77, -1000000000077)
    """
    kind, _, channel = str(peer).strip().removesuffix(".0").partition("channel")
    return -_CHANNELS - int(channel) if channel else int(kind.removeprefix("user"))


def _bare(chat: Any) -> int:
    """A chat's number as exports and links have it."""
    number = int(chat)
    return -number - _CHANNELS if number < -_CHANNELS else abs(number)


def _link(chat: Any, number: Any) -> str:
    return f"https://t.me/c/{_bare(chat)}/{int(number)}"


def _unquoted(text: str, entities: list[Record] | None) -> str:
    if not (quotes := [own for own in entities or () if first(own, "type", "_") in _QUOTES]):
        return text
    # Offsets count UTF-16 code units.
    units = bytearray(text.encode("utf-16-le"))
    for start, length in sorted(((int(own["offset"]), int(own["length"])) for own in quotes), reverse=True):
        del units[2 * start : 2 * (start + length)]
    return units.decode("utf-16-le", "replace").strip()


PLATFORM = Platform(
    "telegram",
    "Telegram",
    Reader(
        _any_message, ("message_id chat date", "_ peer_id", "type from_id text", "type actor_id action date")
    ),
    Reader(_unwrap, ("update_id", "ok result", "chats", "type id messages")),
)
