"""Files of eRisk's threads, each of which holds one subject's history."""

from collections.abc import Iterator
from typing import Any

from monitor.corpora.entries import Entry
from monitor.platforms import erisk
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

    marked = {author for _, thread in usable for author in erisk.marked_authors(thread)}
    seen = set()
    for place, thread in usable:
        record = erisk.thread_values(thread, erisk.name(thread.get("targetSubject") or subject), marked)
        if numbered:
            # The round's number is the order, and a date would override it.
            del record["time"]
        if (key := (record["user"], str(record["id"]))) in seen:
            record["id"] = None
        seen.add(key)
        yield place, record


def _is_well_formed(thread: Record) -> bool:
    comments = thread.get("comments") or []
    return isinstance(comments, list) and all(isinstance(post, dict) for post in erisk.posts(thread))
