"""Values to a writing. A blemish in a value that the writing can do without costs only that value."""

import math
from collections.abc import Callable
from datetime import datetime
from typing import Any, get_args

from pydantic import ValidationError

from monitor.messages import DELETIONS, WRITING, Action, Writing, web_link
from monitor.platforms.base import Record
from monitor.platforms.x import RETWEET_MARK
from monitor.records.faults import MAX_RECORD_BYTES, BadRecord
from monitor.records.times import coarsened, day_orders, read_time
from monitor.records.wire import to_record

# Escaping makes a character at most six bytes, so a shorter writing cannot reach the limit.
SURELY_SMALL = MAX_RECORD_BYTES // 8

BLEMISHES = {
    "bad_time": "the time is unreadable",
    "ambiguous_time": "the time is ambiguous, since day and month could be either way round",
    "worded_deletion": "the action is a deletion but there is a text, so nothing is deleted "
    "(to delete, give --field action=action)",
}

_MOST_NANOSECONDS = 1 << 64
_ACTIONS = get_args(Action)
_validate = WRITING.validator.validate_python


def plain_writing(record: Record) -> Writing | None:
    """The writing in a record that has only a writing's own fields, if it needs no closer look."""
    get = record.get
    if type(get("user")) is type(get("text")) is type(get("id", "-")) is type(get("title", "")) is str:
        try:
            writing: Writing = _validate(record)
        except ValidationError:
            return None
        size = len(writing.text) + len(writing.title or "") + len(writing.url or "")
        if (
            size <= SURELY_SMALL
            and writing.action not in DELETIONS
            and not writing.text.startswith(RETWEET_MARK)
        ):
            return writing
    return None


def own_action(values: Record, blemish: Callable[[str], None]) -> str | None:
    """Other feeds have an `action` too, such as what a moderator did. Only a wordless deletion is ours."""
    action = values.get("action")
    if action not in DELETIONS:
        return "edit" if action == "edit" else None
    if values.get("text") or values.get("title"):
        blemish("worded_deletion")
        return None
    return None if action == "delete" and values.get("id") is None else str(action)


def checked(
    values: Record, day_first: Callable[[], bool | None], blemish: Callable[[str], None]
) -> Writing | BadRecord:
    """`values["time"]` is a list of spellings, of which the first that can be read counts."""
    get = values.get
    text, title, url, action = get("text"), get("title"), get("url"), get("action")
    if get("user") is None:
        return BadRecord("no_user")
    if action in DELETIONS:
        text = title = url = None
    elif text is None and not title:
        return BadRecord("no_text")
    time, score = times[0] if (times := get("time")) else None, get("score")
    fields = {
        "user": values["user"],
        "action": action if action in _ACTIONS else None,
        "text": "" if text is None else text,
        "id": get("id"),
        # A failed validation would cost as much as all the rest of reading a Jetstream event.
        "time": coarsened(time) if type(time) is int and time < _MOST_NANOSECONDS else time,
        "title": title,
        "url": web_link(url) if type(url) is str else None,
        "score": None if score is None else _number(score),
    }
    try:
        writing: Writing = _validate(fields)
    except ValidationError:
        try:
            writing = _validate(fields | {"time": None})
        except ValidationError as error:
            return BadRecord(_reason(error))
        writing.time = _moment(values["time"], day_first, blemish)
    if len(writing.text) + len(writing.title or "") > SURELY_SMALL:
        return writing if len(to_record(writing)) <= MAX_RECORD_BYTES else BadRecord("too_large")
    return writing


def _moment(
    times: list[Any], day_first: Callable[[], bool | None], blemish: Callable[[str], None]
) -> datetime | None:
    if moment := next(filter(None, map(read_time, times)), None):
        return moment
    ambiguous = [time for time in times if len(day_orders(time)) > 1]
    if ambiguous and (moment := read_time(ambiguous[0], day_first())):
        return moment
    blemish("ambiguous_time" if ambiguous else "bad_time")
    return None


def _number(score: Any) -> float | None:
    try:
        return float(score) if math.isfinite(float(score)) else None
    except (TypeError, ValueError, OverflowError):
        return None


def _reason(error: ValidationError) -> str:
    faults = error.errors(include_url=False, include_input=False)
    # A union reports each of its types, and the last is the most general.
    fault = [own for own in faults if own["loc"][0] == faults[0]["loc"][0]][-1]
    field = fault["loc"][0]
    return (
        "deleted_user"
        if fault["type"] == "deleted_user"
        else f"bad_{field if field in ('user', 'id') else 'text'}"
    )
