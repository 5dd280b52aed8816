"""eRisk's threads, from 2025 on. A thread is one round, and so one writing: the target's own words in it."""

from collections.abc import Iterator
from typing import Any

from monitor.corpora.entries import Entry
from monitor.errors import MonitorError
from monitor.messages import user_id
from monitor.records import BadRecord, Record


def is_thread(item: Any) -> bool:
    return isinstance(item, dict) and (
        "targetSubject" in item or (isinstance(item.get("submission"), dict) and "comments" in item)
    )


def thread_entries(threads: list[Any], subject: str) -> Iterator[Entry]:
    """`subject` is the target where a thread does not name one: the file's name, in the collection."""
    usable = []
    for place, thread in enumerate(threads, 1):
        if is_thread(thread) and _is_well_formed(thread):
            usable.append((place, thread))
        else:
            yield place, BadRecord("not_object")
    numbered = all(isinstance(thread.get("number"), int) for _, thread in usable)
    if numbered:
        usable.sort(key=lambda entry: entry[1]["number"])

    # A submission carries no mark of its own, but the target's comments show the id to look for.
    marked = {_author(post) for _, thread in usable for post in _posts(thread) if post.get("target") is True}
    marked -= {"", "[deleted]"}
    seen = set()
    for place, thread in usable:
        record = _record(thread, _name(thread.get("targetSubject") or subject), marked)
        if numbered:
            # The round's number is the order, and a date would override it.
            del record["time"]
        if (key := (record["user"], str(record["id"]))) in seen:
            record["id"] = None
        seen.add(key)
        yield place, record


def _record(thread: Record, target: str, marked: set[str]) -> Record:
    posts = _posts(thread)
    submission = posts[0]
    own = [
        post
        for post in posts
        if post.get("target") is True or _author(post) in marked or _author(post) == target
    ]
    return {
        "user": target,
        "text": "\n".join(str(post["body"]) for post in own if post.get("body")),
        "title": submission.get("title") if own and own[0] is submission else None,
        "id": submission.get("submission_id", submission.get("submissionId")),
        "time": submission.get("created_utc", submission.get("date")),
    }


def _is_well_formed(thread: Record) -> bool:
    comments = thread.get("comments") or []
    return isinstance(comments, list) and all(isinstance(post, dict) for post in _posts(thread))


def _posts(thread: Record) -> list[Record]:
    return [thread.get("submission", thread), *(thread.get("comments") or ())]


def _author(post: Record) -> str:
    return _name(post.get("user_id", post.get("author")) or "")


def _name(value: Any) -> str:
    """The user's id. What is none stays as it is, for the parser to refuse."""
    try:
        return user_id(value)
    except MonitorError:
        return str(value)
