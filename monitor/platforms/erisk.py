"""eRisk's threads, from 2025 on. A thread is one round, and so one writing: the target's own words in it."""

from collections.abc import Collection
from typing import Any

from monitor.errors import MonitorError
from monitor.messages import user_id
from monitor.platforms.base import Found, Platform, Reader, Record, first


def _discussion(record: Record) -> Found:
    """An item of the lab's discussions names its target. A thread on disk may mark the target's comments."""
    marked = marked_authors(record)
    target = record.get("target_subject") or min(marked, default=None)
    if target is None:
        return None
    # The round's number is the order, and a date would override it.
    is_numbered = isinstance(record.get("number"), int)
    return [thread_values(record, name(target), marked) | ({"time": None} if is_numbered else {})]


def thread_values(thread: Record, target: str | None, marked: Collection[str]) -> Record:
    """`marked` are other ids of the target."""
    submission, *_ = everything = posts(thread)
    own = [
        post
        for post in everything
        if post.get("target") is True or _author(post) in marked or _author(post) == target
    ]
    return {
        "user": target,
        "text": "\n".join(str(post["body"]) for post in own if post.get("body")),
        "title": submission.get("title") if own and own[0] is submission else None,
        "id": first(submission, "submission_id", "submissionId"),
        "time": submission.get("created_utc", submission.get("date")),
    }


def posts(thread: Record) -> list[Record]:
    return [thread.get("submission", thread), *(thread.get("comments") or ())]


def marked_authors(thread: Record) -> set[str]:
    """A submission carries no mark of its own, but the target's comments show the id to look for."""
    return {_author(post) for post in posts(thread) if post.get("target") is True} - {"", "[deleted]"}


def name(value: Any) -> str:
    """The user's id. What is none stays as it is, for the parser to refuse."""
    try:
        return user_id(value)
    except MonitorError:
        return str(value)


def _author(post: Record) -> str:
    return name(post.get("user_id", post.get("author")) or "")


PLATFORM = Platform(
    "erisk",
    "the eRisk lab",
    Reader(_discussion, ("target_subject", "submission comments")),
    takes_usual_names=False,
)
