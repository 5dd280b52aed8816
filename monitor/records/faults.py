"""Why a record is rejected."""

from monitor.errors import MonitorError
from monitor.messages import MAX_ID_LENGTH, MAX_USER_LENGTH

# Twice Reddit's longest post with every character escaped, and half of Kafka's default message limit.
MAX_RECORD_BYTES = 512 * 1024

CAUSES = {
    "too_large": f"the record is over {MAX_RECORD_BYTES // 1024} KiB",
    "not_utf8": "the record is not UTF-8",
    "not_json": "the record is not JSON",
    "framed_binary": "the record has Schema Registry's prefix, but holds Avro or Protobuf and not JSON",
    "not_object": "the record is not a JSON object",
    "no_user": "the record names no user",
    "deleted_user": "the author is [deleted] or [removed], which names no one person",
    "bad_user": f"the user is not a whole number or one line of at most {MAX_USER_LENGTH} characters",
    "no_text": "the record has no text or title",
    "bad_text": "the text or title is not a string",
    "bad_id": f"the id is not a whole number or a string of at most {MAX_ID_LENGTH} characters",
}
REASONS = tuple(CAUSES)


class BadRecord(MonitorError, ValueError):  # noqa: N818
    """A record that is no writing. Neither the reason nor the message holds anything from the record."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return CAUSES[self.reason]
