"""The records in a request's body: plain JSON, or one of Discourse's webhooks."""

import logging
from collections.abc import Collection, Mapping

from pydantic_core import to_json

from monitor.errors import MonitorError
from monitor.messages import DELETIONS, Writing
from monitor.platforms.base import at
from monitor.records import BadRecord, RecordParser, decode, to_record
from monitor.records.wire import load_json

log = logging.getLogger(__name__)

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


class Webhooks:
    """Discourse's. They do not say whether a category is restricted, so only the `categories` are taken."""

    def __init__(self, categories: Collection[int]) -> None:
        self.categories = set(categories)
        self._parser, self._left_out = RecordParser(platform="discourse"), set[int]()

    def read(self, body: bytes, headers: Mapping[str, str]) -> list[Posted]:
        """Discourse names the event and the forum only in headers, so they are added to the record."""
        try:
            record = decode(body)
        except BadRecord as error:
            return [(body, [error])]
        record |= {"event": headers.get("x-discourse-event"), "instance": headers.get("x-discourse-instance")}
        # A webhook can be set to send events of any kind, and only these are about writings.
        found = self._parser.read(record) if "post" in record or record["event"] == "user_destroyed" else []
        match found:
            # In any category, since the post may have been moved there.
            case [Writing() as deletion] if deletion.action in DELETIONS:
                # The webhook has the deleted text, or the deleted user's email address.
                return [(to_record(deletion), found)]
            case [Writing()] if at(record, "post.hidden") or not self._takes(at(record, "post.category_id")):
                found = []
        return [(to_json(record), found)]

    def _takes(self, category: object) -> bool:
        if not isinstance(category, int):
            return False
        if category not in self.categories and category not in self._left_out:
            self._left_out.add(category)
            log.warning("Posts in Discourse's category %d are left out. --category takes them.", category)
        return category in self.categories
