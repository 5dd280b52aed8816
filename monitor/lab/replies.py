"""A reply of the lab's server, read as a round. An odd item costs only what is odd in it."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from xxhash import xxh3_64_hexdigest

from monitor.corpora.erisk_xml import mend
from monitor.errors import MonitorError
from monitor.messages import MAX_ID_LENGTH, Writing, user_id
from monitor.platforms.erisk import name, thread_values
from monitor.platforms.x import RETWEET_MARK
from monitor.records import MAX_RECORD_BYTES, Record, to_record
from monitor.records.times import read_time

# At six bytes a character, a title and a text of this length still fit in one record of a corpus.
_LONGEST_PART = MAX_RECORD_BYTES // 13
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def read_items(reply: bytes) -> list[Record] | None:
    """The items, each once. None if the reply is no round, as when a proxy sends its own page."""
    try:
        # Of the JSON readers at hand, only this one takes control characters and halves of emoji.
        found = json.loads(reply.decode("utf-8-sig", "replace"), strict=False)
    except (ValueError, RecursionError):
        return None
    if not isinstance(found, list):
        return None
    items = list({repr(item): item for item in found if isinstance(item, dict)}.values())
    is_round = any("number" in item or _nick(item) is not None for item in items)
    return items if is_round or not found else None


def round_number(items: list[Record], expected: int) -> int | None:
    """The number that most items give, or None if none gives any.

    >>> round_number([{"number": 7}, {"number": "7"}, {"number": None}, {"number": 0}], expected=8)
    7
    """
    written = (str(item.get("number")).removesuffix(".0") for item in items)
    votes = Counter(int(number) for number in written if number.isdecimal() and len(number) < 10)
    return max(votes, key=lambda number: (votes[number], number == expected), default=None)


def contents(items: list[Record]) -> set[str]:
    """What tells one round from another, whatever the items' order."""
    return {repr((_nick(item), _values(item))) for item in items}


class Roster:
    """The task's users. Each item becomes a writing that counts in k, and that `replay` reads back alike."""

    def __init__(self) -> None:
        self.nicks: dict[str, Any] = {}
        """For each user of the first round, the nick exactly as the server spells it."""
        self.oddities: Counter[str] = Counter()
        """Of the latest round."""
        self._users: dict[str, str] = {}
        self._taken: set[str] = set()
        self._latest: dict[str, datetime] = {}
        self._ids: set[int] = set()

    def knows_any(self, items: list[Record]) -> bool:
        return any(self._users.get(str(_nick(item))) in self.nicks for item in items)

    def writings(self, items: list[Record]) -> list[Writing]:
        is_first, found = not self.nicks, []
        self.oddities.clear()
        for item in items:
            if (nick := _nick(item)) is None:
                self.oddities["no nick, so left out"] += 1
                continue
            user = self._users.get(str(nick)) or self._new_user(nick)
            if is_first:
                self.nicks[user] = nick
            elif user not in self.nicks:
                self.oddities["a user who was not in the first round, so kept but not answered for"] += 1
            found.append(self._writing(user, item))
        return found

    def _new_user(self, nick: Any) -> str:
        """A nick that is no user id, or would be another nick's, gets a stand-in."""
        user = None
        with suppress(MonitorError):
            user = user_id(_string(nick))
        if user is None or user in self._taken:
            user = f"nick-{xxh3_64_hexdigest(ascii(nick).encode())}"
        self._taken.add(user)
        self._users[str(nick)] = user
        return user

    def _writing(self, user: str, item: Record) -> Writing:
        # Only `monitor lab-server` marks an item so, where its corpus needs no repair.
        values, is_verbatim = _values(item), item.get("verbatim") is True
        text, title = _string(values["text"]), _string(values["title"])
        if not is_verbatim:
            text, title = _mended(text), _mended(title)
        # A corpus's reader would take this for a retweet, and leave it out.
        text = f" {text}" if text.startswith(RETWEET_MARK) else text
        # The rounds are the order. A corpus is sorted by time, so a time that goes back is left out.
        time = read_time(values["time"]) if isinstance(values["time"], str | int | float) else None
        if time and time >= self._latest.get(user, time):
            self._latest[user] = time
        else:
            time = None
        # The engine would take a second writing with one id for a repeat or an edit.
        own_id = _string(values["id"]).replace("\0", "").strip()[:MAX_ID_LENGTH]
        is_new = (key := hash((user, own_id))) not in self._ids
        self._ids.add(key)
        kept_id = own_id if is_new or is_verbatim else None
        writing = Writing(user=user, text=text, title=title or None, id=kept_id, time=time)
        if is_verbatim and item.get("edit"):
            writing.action = "edit"
        if len(text) + len(title) > _LONGEST_PART and len(to_record(writing)) > MAX_RECORD_BYTES:
            self.oddities["too long a text, so cut"] += 1
            return replace(writing, text=text[:_LONGEST_PART], title=title[:_LONGEST_PART] or None)
        return writing


def _nick(item: Record) -> Any:
    nick = item.get("targetSubject", item.get("nick"))
    return nick if isinstance(nick, str | int | float) and nick == nick else None


def _values(item: Record) -> Record:
    if "targetSubject" not in item:
        get = item.get
        return {"text": get("content"), "title": get("title"), "id": get("id"), "time": get("date")}
    comments = item.get("comments")
    posts = [own for own in comments if isinstance(own, dict)] if isinstance(comments, list) else []
    return thread_values(item | {"submission": item, "comments": posts}, name(item["targetSubject"]), ())


def _string(value: Any) -> str:
    if isinstance(value, str):
        return _HALF_CHARACTER.sub("\ufffd", value)
    return str(value) if type(value) in (int, float) and value == value else ""


def _mended(text: str) -> str:
    """The lab's texts have spaces for ampersands. They are mended as in its XML, which models train on."""
    return mended if "&" not in text and (mended := mend(text)) != text.strip() else text
