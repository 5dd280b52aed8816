"""Records as bytes, on a line or on a topic."""

import re
from typing import Any

from pydantic_core import from_json

from monitor.messages import DELETIONS, WRITING, Writing
from monitor.platforms import mastodon
from monitor.platforms.base import Record
from monitor.records.faults import MAX_RECORD_BYTES, BadRecord

# Schema Registry puts a zero byte and a schema's four-byte id before each value.
_FRAME = 5
# Other escapes and whole pairs are matched too, so that the search steps over them.
_ESCAPE = re.compile(rb"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2})|.)", re.IGNORECASE)


def decode(raw: bytes) -> Record:
    r"""The JSON object in `raw`. Half of an emoji, which cutting a text leaves, becomes U+FFFD.

    >>> decode(b'\0\0\0\0\7{"text": "so \\ud83d"}') == {"text": "so \ufffd"}
    True
    """
    if len(raw) > MAX_RECORD_BYTES:
        raise BadRecord("too_large")
    body = raw[_FRAME:] if raw.startswith(b"\0") else raw.removeprefix(b"\xef\xbb\xbf")
    if body.startswith(b"data:"):
        body = mastodon.stream_data(body.removeprefix(b"data:"))
    try:
        record = load_json(body)
    except ValueError:
        raise BadRecord(_why_not_json(raw)) from None
    if type(record) is not dict:
        raise BadRecord("not_object")
    return record


def to_record(writing: Writing) -> bytes:
    """A writing as it goes on a topic. What a parser gave stays within `MAX_RECORD_BYTES`."""
    # A deletion that has words would be read back as a writing.
    words = {"text", "title"} if writing.action in DELETIONS else None
    return WRITING.serializer.to_json(writing, exclude_none=True, exclude=words)


def load_json(body: bytes) -> Any:
    try:
        # orjson would turn ids beyond 64 bits into floats, and refuses the NaN that Python writes for a gap.
        return from_json(body, cache_strings="keys")
    except ValueError:
        return from_json(_ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], body))


def _why_not_json(raw: bytes) -> str:
    if raw.startswith(b"\0\0") and not raw[_FRAME:].startswith(b"{"):
        return "framed_binary"
    try:
        (raw[_FRAME:] if raw.startswith(b"\0") else raw).decode()
    except UnicodeDecodeError:
        return "not_utf8"
    return "not_json"
