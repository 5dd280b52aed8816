"""Raw records to writings. Files and the service share this code, so they agree on every record."""

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

from pydantic import ConfigDict, Field, Json, TypeAdapter, ValidationError
from pydantic_core import from_json

from monitor.errors import MonitorError
from monitor.messages import MAX_ID_LENGTH, MAX_USER_LENGTH, SPACES, WRITING, Writing
from monitor.times import respell_time

# Twice Reddit's longest post with every character escaped, and half of Kafka's default message limit.
MAX_RECORD_BYTES = 512 * 1024

CAUSES = {
    "too_large": f"the record is over {MAX_RECORD_BYTES // 1024} KiB",
    "not_utf8": "the record is not UTF-8",
    "half_emoji": "the record holds half of an emoji's \\u escape",
    "not_json": "the record is not JSON",
    "not_object": "the record is not a JSON object",
    "no_user": "the record names no user",
    "deleted_user": "the author is [deleted] or [removed], which names no one person",
    "bad_user": f"the user is not a whole number or one line of at most {MAX_USER_LENGTH} characters",
    "no_text": "the record has no text or title",
    "bad_text": "the text or title is not a string",
    "bad_id": f"the id is not a whole number or a string of at most {MAX_ID_LENGTH} characters",
    "bad_time": "the time is unreadable or ambiguous (2024-01-31T09:30:00Z and Unix times are not)",
}
REASONS = tuple(CAUSES)

# In order of preference. `post_id` is no id: in a table of comments it names the thread, and repeats.
# There, too, `post` is someone else's words or a number, so `comment` comes first.
USUAL_NAMES = {
    "user": ("user", "user_id", "author", "author_id", "username", "screen_name", "subject_id", "nick"),
    "text": ("text", "body", "selftext", "content", "full_text", "message", "comment", "post", "tweet"),
    "id": ("id", "writing_id", "comment_id", "message_id", "tweet_id"),
    "time": ("time", "created_utc", "created_at", "timestamp", "datetime", "date"),
    "title": ("title",),
    "label": ("label",),
}
MAPPABLE = (*USUAL_NAMES, "html")

Record = dict[str, Any]

_REDDIT_TEXTS = ("body", "selftext")
_OWN_NAMES = frozenset(Writing.__dataclass_fields__)
_validate = WRITING.validator.validate_python
_validate_each = TypeAdapter(
    list[Annotated[Json[Writing] | Any, Field(union_mode="left_to_right")]],
    config=ConfigDict(hide_input_in_errors=True),
).validator.validate_python
# Escaping makes a character at most six bytes, so a shorter writing cannot reach the limit.
_SURELY_SMALL = MAX_RECORD_BYTES // 8
# A record can have 60,000 fields, and the names of 256 such would fill a gigabyte.
_WIDE = 500
_SEPARATORS = re.compile(r"[\s_-]+")
_CLOCK_ALONE = re.compile(r"\s*\d\d?:\d\d")
_CLOCK_WITHOUT_COLON = re.compile(r"\s*(\d{1,6})(?:\.0)?\s*")
_LINE_BREAK_TAG = re.compile(r"<(?:br|/p|/li|/div|/blockquote|/h\d)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
# `html.unescape` fails on thousands of digits. Eight are beyond Unicode already.
_LONG_REFERENCE = re.compile(r"&#0*([0-9]{1,8})[0-9]*")


class BadRecord(MonitorError, ValueError):  # noqa: N818
    """A record that is no writing. Neither the reason nor the message holds anything from the record."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return CAUSES[self.reason]


class RecordParser:
    """Reads a writing from a record, by the usual names or by `fields`.

    `fields` maps any of `MAPPABLE` to a dotted path, or to "" to ignore that field. `html` stands in for
    `text` where the text is marked up.

    >>> RecordParser().parse(b'{"Author": 7, "body": "Hello"}') == Writing(user="7", text="Hello")
    True
    >>> parser = RecordParser({"user": "account.id", "html": "content"})
    >>> parser.parse(b'{"account": {"id": "a"}, "content": "<p>Tea &amp; toast</p>"}').text
    'Tea & toast'
    """

    def __init__(self, fields: Mapping[str, str] | None = None) -> None:
        self._paths = dict(fields or {})
        for name in self._paths:
            if name not in MAPPABLE:
                raise MonitorError(f'A writing has no field "{name}". Map any of {", ".join(MAPPABLE)}.')
        self._is_html = "html" in self._paths
        if self._is_html:
            if "text" in self._paths:
                raise MonitorError('"text" and "html" both give a writing\'s text. Map only one of them.')
            self._paths["text"] = self._paths.pop("html")
        self._usual_sources = lru_cache(maxsize=256)(self._sources)
        self._wide_sources = lru_cache(maxsize=2)(self._sources)
        # A feed keeps to one shape, and only a plain record can be validated straight from its bytes.
        self._looks_plain = not self._paths

    def parse(self, raw: bytes) -> Writing:
        return self.build(decode(raw))

    def take_plain(self, raws: Sequence[bytes | None]) -> Sequence[Writing | bytes | None]:
        """Writings in place of the plain records, which have no other field. The rest are for `parse`."""
        if not self._looks_plain or max(map(len, filter(None, raws)), default=0) > _SURELY_SMALL:
            return raws
        taken: list[Writing | bytes | None] = _validate_each(list(raws), strict=True, extra="forbid")
        self._looks_plain = Writing in map(type, taken)
        return taken

    def build(self, record: Record) -> Writing:
        """The writing in a decoded record, or in a table's row."""
        writing = None
        if (
            not self._paths
            and _OWN_NAMES.issuperset(record)
            and type(record.get("user")) is type(record.get("text")) is type(record.get("id", "-")) is str
            and type(record.get("title", "")) is str
        ):
            try:
                writing = _validate(record)
            except ValidationError:
                pass
            else:
                self._looks_plain = True
        if writing is None:
            writing = _checked(self._gather(record))
        size = len(writing.text) + len(writing.title or "")
        if size > _SURELY_SMALL and len(to_record(writing)) > MAX_RECORD_BYTES:
            raise BadRecord("too_large")
        return writing

    def label(self, record: Record) -> Any:
        """The record's label as it was written, or None."""
        if not self._paths and _OWN_NAMES.issuperset(record):
            return None
        return _first_filled(record, self.sources(tuple(record))["label"])

    def unfilled(self, record: Record, names: Iterable[str]) -> list[str]:
        """Those of the fields `names` for which this record has no value."""
        sources = self.sources(tuple(record))
        return [name for name in names if _first_filled(record, sources[name], blank=True) is None]

    def sources(self, keys: tuple[str, ...]) -> dict[str, list[list[str]]]:
        """For each field, the paths that may hold it in a record with these keys, best first."""
        return self._usual_sources(keys) if len(keys) < _WIDE else self._wide_sources(keys)

    def _sources(self, keys: tuple[str, ...]) -> dict[str, list[list[str]]]:
        sources = {}
        for name, usual in USUAL_NAMES.items():
            path = self._paths.get(name)
            if path is None:
                sources[name] = [[key] for key in _matching(keys, usual)]
            elif whole := _matching(keys, [path] if path else []):
                sources[name] = [whole[:1]]
            else:
                first, *rest = path.split(".")
                sources[name] = [[key, *rest] for key in _matching(keys, [first] if path else [])[:1]]
        # Falling back from one column to another could give one person two names, or take another's words.
        # Tables that mix Reddit's posts and comments need it, though: each row fills one of two columns.
        texts = sources["text"][:1] + [
            path for path in sources["text"][1:] if plain_name(path[0]) in _REDDIT_TEXTS
        ]
        return sources | {"user": sources["user"][:1], "id": sources["id"][:1], "text": texts}

    def _gather(self, record: Record) -> Record:
        sources = self.sources(tuple(record))
        user = _first_filled(record, sources["user"])
        if user is None:
            raise BadRecord("no_user")
        title = _first_filled(record, sources["title"], blank=True)
        text = _first_filled(record, sources["text"], blank=True)
        if text is None:
            if not title:
                raise BadRecord("no_text")
            text = ""
        if self._is_html and isinstance(text, str):
            text = _TAG.sub("", _LINE_BREAK_TAG.sub("\n", text))
            text = html.unescape(_LONG_REFERENCE.sub(r"&#\1", text)).strip()
        time = _first_filled(record, sources["time"])
        if isinstance(time, str) and _CLOCK_ALONE.match(time):
            time = f"{_first_filled(record, sources['time'][1:])} {time.strip()}"
        elif len(sources["time"]) > 1 and (clock := _CLOCK_WITHOUT_COLON.fullmatch(str(time))):
            # Beside a date, 0900 and 090000 are nine o'clock, and not moments in 1970.
            date = _first_filled(record, sources["time"][1:])
            if isinstance(date, str):
                digits = clock[1].zfill(6) if len(clock[1]) > 4 else f"{clock[1]:0>4}00"
                time = f"{date} {digits[:2]}:{digits[2:4]}:{digits[4:]}"
        writing_id = _first_filled(record, sources["id"])
        return {
            "user": user,
            "text": text,
            "id": writing_id,
            "time": time,
            "title": title,
        }


def decode(raw: bytes) -> Record:
    """The JSON object in `raw`."""
    if len(raw) > MAX_RECORD_BYTES:
        raise BadRecord("too_large")
    try:
        # orjson would turn ids beyond 64 bits into floats, and refuses the NaN that Python writes for a gap.
        record = from_json(raw.removeprefix(b"\xef\xbb\xbf"), cache_strings="keys")
    except ValueError as error:
        raise BadRecord(_why_not_json(raw, str(error))) from None
    if type(record) is not dict:
        raise BadRecord("not_object")
    return record


def to_record(writing: Writing) -> bytes:
    """A writing as it goes on a topic. What a parser gave stays within `MAX_RECORD_BYTES`."""
    return WRITING.serializer.to_json(writing, exclude_none=True)


def plain_name(name: str) -> str:
    """A column's name without its case and separators.

    >>> plain_name(" User ID") == plain_name("user_id") == plain_name("userId")
    True
    """
    return _SEPARATORS.sub("", name).casefold()


def _matching(keys: tuple[str, ...], names: Iterable[str]) -> list[str]:
    """The keys that spell any of `names`, in the order of the names, exact spellings first."""
    by_name: dict[str, list[str]] = {}
    for key in keys:
        by_name.setdefault(plain_name(key), []).append(key)
    return [key for name in names for key in sorted(by_name.get(plain_name(name), ()), key=name.__ne__)]


def _first_filled(record: Record, paths: list[list[str]], blank: bool = False) -> Any:
    """The first value that is not null, NaN or blank. With `blank`, a blank string is the last resort."""
    found = None
    for path in paths:
        value = record[path[0]] if len(path) == 1 else _follow(record, path)
        if type(value) is str:
            if value.strip(SPACES):
                return value
            if blank:
                found = value
        elif value is not None and value == value:
            return value
    return found


def _follow(value: Any, path: list[str]) -> Any:
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def _checked(values: Record) -> Writing:
    respelled = False
    while True:
        try:
            writing: Writing = _validate(values)
        except ValidationError as error:
            faults = error.errors(include_url=False, include_input=False)
            # A union reports each of its types, and the last is the most general.
            fault = [own for own in faults if own["loc"][0] == faults[0]["loc"][0]][-1]
        else:
            return writing
        field = "text" if fault["loc"][0] == "title" else fault["loc"][0]
        if field != "time" or respelled or isinstance(values["time"], bool):
            raise BadRecord("deleted_user" if fault["type"] == "deleted_user" else f"bad_{field}")
        values["time"], respelled = respell_time(values["time"]), True


def _why_not_json(raw: bytes, complaint: str) -> str:
    try:
        raw.decode()
    except UnicodeDecodeError:
        return "not_utf8"
    return "half_emoji" if "surrogate" in complaint or "hex escape" in complaint else "not_json"
