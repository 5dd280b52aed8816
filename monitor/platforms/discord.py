"""Discord: the API's messages, the gateway's events, and DiscordChatExporter's JSON and CSV."""

import re

from monitor.platforms.base import NO_ONE, Found, Platform, Reader, Record, at, each, first, named
from monitor.platforms.markup import CHAT_QUOTE, without_quotes

# The API's numbers and the exporter's names for a message and a reply. The rest are joins, pins and such.
_WRITTEN = (None, 0, 19, "Default", "Reply")
_DELETED_USER = re.compile(r"\s*Deleted\sUser(?:#0000)?\s*")
_DELETED_USERS_ID = "discord:456226577798135808"


def _unwrap(record: Record) -> Found:
    if "op" in record:
        return _event(record.get("t"), record["d"]) if isinstance(record["op"], int) else None
    # The exporter's id for direct messages is 0.
    guild = record["guild"]["id"]
    place = {"guild_id": None if guild == "0" else guild, "channel_id": record["channel"]["id"]}
    return each(lambda message: _message(place | message), record["messages"])


def _message_or_row(record: Record) -> Found:
    if "author_id" in record and "attachments" in record:
        author = {"id": record["author_id"], "name": record["author"]}
        return _message({"author": author, "content": record["content"]})
    return _message(record)


def _event(name: str | None, data: Record) -> Found:
    if name == "MESSAGE_CREATE":
        return _message(data)
    # Discord also sends an update when it has fetched a link's preview.
    if name == "MESSAGE_UPDATE" and data.get("edited_timestamp") and "content" in data:
        return _message(data | {"timestamp": data["edited_timestamp"]})
    if name in ("MESSAGE_DELETE", "MESSAGE_DELETE_BULK"):
        return [{"id": message, "action": "delete"} for message in data.get("ids") or [data["id"]]]
    return []


def _message(message: Record) -> Found:
    author = message["author"]
    user, name = named("discord", author["id"]), first(author, "username", "name") or ""
    if user == _DELETED_USERS_ID or _DELETED_USER.fullmatch(name):
        user = NO_ONE
    is_forward = message.get("message_snapshots") or at(message, "reference.type") == "Forward"
    if first(author, "bot", "isBot") or message.get("webhook_id") or (is_forward and not message["content"]):
        return []
    if message.get("type") not in _WRITTEN:
        return [] if message.keys() & {"channel_id", "is_pinned"} else None
    guild, channel = message.get("guild_id"), message.get("channel_id")
    return [
        {
            "user": user,
            "id": message.get("id"),
            "text": without_quotes(message["content"], CHAT_QUOTE),
            "time": message.get("timestamp"),
            "url": guild and f"https://discord.com/channels/{guild}/{channel}/{message.get('id')}",
            "action": "edit"
            if first(message, "edited_timestamp", "timestampEdited", "timestamp_edited")
            else None,
        }
    ]


PLATFORM = Platform(
    "discord",
    "Discord",
    Reader(
        _message_or_row,
        (
            "author_id author content attachments",
            "author content channel_id",
            "author content timestamp is_pinned",
        ),
    ),
    Reader(_unwrap, ("op d", "guild channel messages")),
    deletions_name_no_author=True,
)
