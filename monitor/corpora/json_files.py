"""JSON Lines, and JSON documents: lists of records or of threads, platforms' exports and pandas' tables."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from monitor.corpora.entries import Entry, NoWritings
from monitor.corpora.files import line_blocks, open_bytes, plain_path
from monitor.corpora.layout import kind
from monitor.corpora.threads import is_thread, thread_entries
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.records import BadRecord, Record, RecordParser, decode
from monitor.records.wire import load_json

_BOM = b"\xef\xbb\xbf"
_HEAD = 4096


def json_lines(path: Path, parser: RecordParser | None = None) -> Iterator[Entry]:
    """Each line's record, or what a parser has made of it without decoding it."""
    first = 1
    with open_bytes(path) as file:
        for lines in line_blocks(file):
            taken = parser.take_plain(lines) if parser else lines
            entries = enumerate(taken, first)
            yield from (
                _decoded(entries, parser) if bytes in map(type, taken) else cast(Iterator[Entry], entries)
            )
            first += len(lines)


def _decoded(
    lines: Iterator[tuple[int, Writing | bytes | None]], parser: RecordParser | None
) -> Iterator[Entry]:
    for number, line in lines:
        if not isinstance(line, bytes):
            yield number, line
        elif parser and parser.passes_over(line):
            yield number, None
        elif line.removeprefix(_BOM).strip():
            try:
                yield number, decode(line.removesuffix(b"\r"))
            except BadRecord as error:
                yield number, error


def json_document(path: Path, parser: RecordParser | None = None) -> tuple[bool, Iterator[Entry]] | None:
    """Whether the document holds threads, and its entries. None for JSON Lines, whatever the file's name."""
    if not path.is_file() or (document := _load(path)) is None:
        return None
    if isinstance(document, list):
        items = document
    else:
        items = _items(path, document, parser) if parser else [document]
    if any(map(is_thread, items)):
        return True, thread_entries(items, subject=plain_path(path).stem)
    # Reddit gives a thread as a list of listings, and some tools save a list of an API's pages.
    records = (own for item in items for own in (item if _are_records(item) else [item]))
    return False, enumerate((own if type(own) is dict else BadRecord("not_object") for own in records), 1)


def _load(path: Path) -> list[Any] | Record | None:
    is_named_json = kind(path) == ".json"
    with open_bytes(path) as file:
        content = file.read(_HEAD).removeprefix(_BOM).lstrip()
        opens_document = content.startswith(b"[") or content.partition(b"\n")[0].strip() == b"{"
        if not opens_document:
            if not (is_named_json and content.startswith(b"{")):
                return None
            # An export may stand on one long line. A second line that opens an object is JSON Lines.
            content += file.readline() + file.read(_HEAD)
            if content.partition(b"\n")[2].lstrip(b"\r\n").startswith(b"{"):
                return None
        try:
            document: list[Any] | Record = load_json(content + file.read())
        except ValueError as error:
            if not (is_named_json and opens_document):
                return None
            raise MonitorError(
                f"{path}: not JSON in UTF-8: {error}. Give one list of records, or name JSON Lines .jsonl."
            ) from None
    return document


def _items(path: Path, document: Record, parser: RecordParser) -> list[Any]:
    """The records in a document that is one object."""
    if is_thread(document) or parser.is_one_record(document):
        return [document]
    for items in _tables(document):
        if _are_records(items) and parser.knows_header(tuple(items[0])):
            return items
    if parser.knows_header(tuple(document)):
        return [document]
    raise NoWritings(
        path,
        "it holds one object, in which no list of records has users and texts",
        "Say where each record has them with --field user=PATH --field text=PATH.",
    )


def _tables(document: Record) -> Iterator[list[Any]]:
    """Each way in which the object could hold records: as pandas' `to_json` lays them out, or under a key."""
    values = list(document.values())
    if {"columns", "data"} <= document.keys():
        with suppress(TypeError):
            yield [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
    objects = {name: value for name, value in document.items() if type(value) is dict}
    yield list(objects.values())
    rows: dict[str, Record] = {}
    for name, column in objects.items():
        for row, cell in column.items():
            rows.setdefault(row, {})[name] = cell
    # pandas numbers the rows as a rule. A record's own objects, such as its user, have names for keys.
    if all(row[:1].isdecimal() for row in rows) or len(objects) == len(document):
        yield list(rows.values())
    lists = [value for value in values if _are_records(value)]
    yield [item for items in lists for item in items]
    yield from lists
    if values and all(isinstance(column, list) and len(column) == len(values[0]) for column in values):
        yield [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]


def _are_records(items: Any) -> bool:
    return isinstance(items, list) and bool(items) and all(type(item) is dict for item in items)
