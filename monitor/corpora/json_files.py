"""JSON Lines, and JSON documents that hold a list of records or of threads."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from monitor.corpora.entries import Entry, NoWritings
from monitor.corpora.files import line_blocks, open_bytes, plain_path
from monitor.corpora.layout import kind
from monitor.corpora.threads import is_thread, thread_entries
from monitor.errors import MonitorError
from monitor.records import BadRecord, decode

_BOM = b"\xef\xbb\xbf"
_HEAD = 4096


def json_lines(path: Path, take: Callable[[list[bytes]], Sequence[Any]] = list) -> Iterator[Entry]:
    """Each line's record, or the writing that `take` has made of it already."""
    first = 1
    with open_bytes(path) as file:
        for lines in line_blocks(file):
            for number, line in enumerate(take(lines), first):
                if type(line) is not bytes:
                    yield number, line
                elif line.removeprefix(_BOM).strip():
                    try:
                        yield number, decode(line.removesuffix(b"\r"))
                    except BadRecord as error:
                        yield number, error
            first += len(lines)


def json_document(path: Path) -> tuple[bool, Iterator[Entry]] | None:
    """Whether the document holds threads, and its entries. None for JSON Lines, whatever the file's name."""
    if not path.is_file():
        return None
    with open_bytes(path) as file:
        head = file.read(_HEAD)
        start = head.removeprefix(_BOM).lstrip()
        if not start.startswith(b"[") and start.partition(b"\n")[0].strip() != b"{":
            return None
        try:
            # Unlike the records' decoder, this one does not refuse a whole file for half an emoji.
            items = json.loads(head + file.read())
        except (ValueError, RecursionError) as error:
            if kind(path) != ".json":
                return None
            raise MonitorError(
                f"{path}: not JSON in UTF-8: {error}. Give one list of records, or name JSON Lines .jsonl."
            ) from None
    if is_thread(items):
        items = [items]
    if not isinstance(items, list):
        raise NoWritings(path, "it holds one object", "Give a list of records, or one record a line.")
    if any(map(is_thread, items)):
        return True, _vetted(thread_entries(items, subject=plain_path(path).stem))
    return False, _vetted(enumerate(items, 1))


def _vetted(entries: Iterable[tuple[int, Any]]) -> Iterator[Entry]:
    """Each item as it would fare on a line of its own."""
    for place, item in entries:
        try:
            yield place, item if isinstance(item, BadRecord) else decode(json.dumps(item).encode())
        except BadRecord as error:
            yield place, error
