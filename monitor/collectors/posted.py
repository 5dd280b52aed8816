"""The records in a request's body: plain JSON, or one of Discourse's webhooks."""

from collections.abc import Mapping

from pydantic_core import to_json

from monitor.errors import MonitorError
from monitor.messages import DELETIONS, Writing
from monitor.platforms.base import at
from monitor.records import BadRecord, RecordParser, decode, to_record
from monitor.records.wire import load_json

MOST_RECORDS = 10_000

Posted = tuple[bytes, list[Writing | BadRecord]]
"""A record, and what the parser found in it."""


def read_json(body: bytes, parser: RecordParser) -> list[Posted]:
    """One record, a list of them, or JSON Lines."""
    body = body.removeprefix(b"\xef\xbb\xbf").strip()
    try:
        whole = load_json(body)
    except ValueError:
        # In a broken list, a line that happens to be whole must not pass for all that was sent.
        is_lines = not body.startswith(b"[")
        values = [line.strip() for line in body.split(b"\n") if line.strip()] if is_lines else [body]
    else:
        values = list(map(to_json, whole)) if isinstance(whole, list) else [body]
    if len(values) > MOST_RECORDS:
        raise MonitorError(f"Send at most {MOST_RECORDS:,} records at a time.")
    return [(value, parser.read_raw(value)) for value in values]


def read_webhook(body: bytes, headers: Mapping[str, str], parser: RecordParser) -> list[Posted]:
    """Discourse names the event and the forum only in headers, so they are added to the record."""
    try:
        record = decode(body)
    except BadRecord as error:
        return [(body, [error])]
    record |= {"event": headers.get("x-discourse-event"), "instance": headers.get("x-discourse-instance")}
    # A webhook can be set to send events of any kind, and only these are about writings.
    found = parser.read(record) if "post" in record or record["event"] == "user_destroyed" else []
    match found:
        case [Writing() as deletion] if deletion.action in DELETIONS:
            # The webhook has the deleted text, or the deleted user's email address.
            return [(to_record(deletion), found)]
    return [(to_json(record), [] if at(record, "post.hidden") else found)]
