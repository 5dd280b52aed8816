"""One pass over a corpus's files, whatever their formats, with notes on all that is skipped."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from monitor.corpora.entries import Entry, Incidents, NoWritings, counted, some_of
from monitor.corpora.erisk_xml import xml_entries
from monitor.corpora.files import plain_path
from monitor.corpora.frames import frame_entries
from monitor.corpora.json_files import json_document, json_lines
from monitor.corpora.labels import OwnLabels
from monitor.corpora.layout import TABLES, XML, Layout, kind
from monitor.corpora.tables import table_entries
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.policies.base import CHUNKS
from monitor.progress import Progress, silent
from monitor.records import BadRecord, Record, RecordParser
from monitor.records.checks import BLEMISHES
from monitor.records.recognition import NO_PLATFORM
from monitor.records.times import day_orders

_BLOCK = 256
# A file with only these faults is some other program's, such as a run's results.
_FOREIGN = {"not_json", "not_object", "no_user", "no_text"}
_FAULTS_OF_FORM = ("not_utf8", "ambiguous_time")
_WAYS_OUT = {
    "not_utf8": "Save the file as UTF-8.",
    "not_json": "Give one JSON object a line, in UTF-8, or name a table .csv or .tsv.",
    "ambiguous_time": "Write the times in ISO 8601, or keep the file's order with --field time=",
    "ragged_row": "Put each text in quotes, and give each column a name.",
    "broken_row": "Put each text in quotes.",
}
_MAP_FIELDS = "Say where the values are with --field user=PATH --field text=PATH."
_REPEAT = "the user has an earlier writing with this id and text"
_OVERLAP = "an earlier file has this writing, with the same user, time and text"
_CHUNK_NUMBERS = {str(number) for number in range(1, CHUNKS + 1)}


class Scan:
    """Iterates over the writings in blocks, each from one file. Notes and labels are whole once that ends."""

    def __init__(
        self,
        layout: Layout,
        fields: Mapping[str, str] | None,
        platform: str | None,
        progress: Progress = silent,
    ) -> None:
        self.layout = layout
        self.notes: list[str] = []
        self.parser = RecordParser(fields, platform, self.notes)
        self._erisk_parser = RecordParser(platform=NO_PLATFORM, notes=[])
        self._blemishes: list[str] = []
        self.parser.on_blemish = self._erisk_parser.on_blemish = self._blemishes.append
        self.own_labels = OwnLabels()
        self.chunk: int | None = None
        """The chunk that the present file is a part of."""
        self._xml_files: dict[str, dict[int | None, Path]] = {}
        self._progress = progress
        self._incidents = Incidents()
        self._seen: set[int] = set()
        self._unfilled = [name for name, path in (fields or {}).items() if path and name != "html"]
        self._read = self._ignored = 0

    def __iter__(self) -> Iterator[list[Writing]]:
        files = self.layout.files
        foreign = []
        for done, path in enumerate(files, 1):
            try:
                yield from self._file(path)
            except NoWritings as error:
                if len(files) == 1:
                    raise
                foreign.append(f"{path.name} ({error.cause})")
            if len(files) > 1:
                self._progress("Reading files", done, len(files))
        if not self._read and not self._ignored:
            raise MonitorError(
                f"{self.layout.root}: no file holds a writing: {some_of(foreign)}. {_MAP_FIELDS}"
            )
        if foreign:
            self.notes.append(
                f"Skipped {counted(len(foreign), 'file')} with no writings: {some_of(foreign)}."
            )
        if unread := [path.name for path in self.layout.unread]:
            self.notes.append(
                f"Skipped {counted(len(unread), 'file')} not named as XML, JSON, JSON Lines, CSV or TSV: "
                f"{some_of(unread)}."
            )
        if self._unfilled:
            self.notes.append(
                f"No record has a value at the path that --field gives for {some_of(self._unfilled)}."
            )
        if self._ignored:
            self.notes.append(
                f"Ignored {counted(self._ignored, 'record')} with no person's own words, "
                "such as likes, reposts and bots' posts."
            )
        self.notes += self._incidents.notes()

    def _file(self, path: Path) -> Iterator[list[Writing]]:
        unit, parser, entries = self._open(path, self.notes)
        parser.day_first = cache(lambda: self._day_order(path))
        before, ignored_before, seen = self._read, self._ignored, self._seen
        self._incidents.enter(path, unit)
        folder_label = self.layout.folder_label(path)
        may_overlap = len(self.layout.files) > 1 and parser is self.parser and not self.layout.chunk(path)
        copies = Counter[int]()
        block: list[Writing] = []
        for place, record in entries:
            found, label = (
                ((record,), None) if type(record) is Writing else self._parse(parser, record, place)
            )
            if label is None:
                label = folder_label
            for writing in found:
                # Hashes stand in for ids and texts, so that a stream does not hold them all.
                key = None
                if (name := writing.id) and (not writing.action or writing.action == "edit"):
                    key = hash((writing.user, name, writing.title, writing.text))
                elif may_overlap and writing.time and not writing.action:
                    # Within one file, a second copy is a person saying the same thing twice.
                    content = hash((writing.user, writing.time, writing.title, writing.text, writing.url))
                    copies[content] += 1
                    key = hash((content, copies[content]))
                if key in seen:
                    self._incidents.add("Skipped", "repeat", _REPEAT if name else _OVERLAP, place)
                    continue
                if key is not None:
                    seen.add(key)
                if label is not None:
                    self.own_labels.add(writing.user, label, path, unit, place)
                block.append(writing)
            if len(block) >= _BLOCK:
                yield self._counted(block, path, before)
                block = []
        if block:
            yield self._counted(block, path, before)
        self._judge(path, self._read - before, self._ignored - ignored_before)

    def _parse(
        self, parser: RecordParser, record: Record | BadRecord | None, place: int
    ) -> tuple[list[Writing], Any]:
        """A record's writings and its label. All else about it is counted for the notes."""
        found: Sequence[Writing | BadRecord]
        if isinstance(record, dict):
            found, label = parser.read(record), self.parser.label(record)
            if self._unfilled and parser is self.parser:
                self._unfilled = parser.unfilled(record, self._unfilled)
        else:
            found, label = [record] if record else [], None
        self._ignored += not found
        while self._blemishes:
            blemish = self._blemishes.pop()
            self._incidents.add("Kept", blemish, BLEMISHES[blemish], place)
        writings = []
        for own in found:
            if isinstance(own, Writing):
                writings.append(own)
            else:
                self._incidents.add("Skipped", own.reason, str(own), place)
        return writings, label

    def _day_order(self, path: Path) -> bool | None:
        """Whether the day comes first, where only one order fits all of a file's dates."""
        orders = {False, True}
        if self.layout.frame or path.is_file():
            _, parser, entries = self._open(path, [])
            for _, record in entries:
                for time in parser.times(record) if isinstance(record, dict) else ():
                    orders &= day_orders(time) or orders
        return orders.pop() if len(orders) == 1 else None

    def _open(self, path: Path, notes: list[str]) -> tuple[str, RecordParser, Iterator[Entry]]:
        """What a file's places count, its parser, and its entries."""
        if self.layout.frame is not None:
            return "row", self.parser, frame_entries(self.layout.frame, self.parser)
        if kind(path) in XML:
            return "line", self._erisk_parser, xml_entries(path)
        if kind(path) in TABLES:
            return "line", self.parser, table_entries(path, self.parser, notes)
        if (document := json_document(path, self.parser)) is None:
            return "line", self.parser, json_lines(path, self.parser)
        threads, entries = document
        return ("thread", self._erisk_parser, entries) if threads else ("item", self.parser, entries)

    def _counted(self, block: list[Writing], path: Path, read_before_file: int) -> list[Writing]:
        if self._read == read_before_file:
            self._enter(path, block[0].user)
        self._read += len(block)
        if len(self.layout.files) == 1:
            self._progress("Reading writings", self._read, None)
        return block

    def _enter(self, path: Path, user: str) -> None:
        """XML writings have no ids, so only the files show a copy, or another edition's user of this name."""
        self.chunk = self.layout.chunk(path)
        if kind(path) not in XML:
            return
        number = plain_path(path).stem.removeprefix(f"{user}_")
        if self.chunk is None and number != plain_path(path).stem and number in _CHUNK_NUMBERS:
            self.chunk = int(number)
        earlier = self._xml_files.setdefault(user, {})
        if clashes := [other for chunk, other in earlier.items() if self.chunk in (chunk, None) or not chunk]:
            raise MonitorError(f"{clashes[0]} and {path} both hold {user}. Give one copy of one collection.")
        earlier[self.chunk] = path

    def _judge(self, path: Path, read: int, ignored: int) -> None:
        """Refuse a file whose faults lie in its form, not in a few records."""
        alone, reasons = len(self.layout.files) == 1, self._incidents.reasons
        # A short history leaves some of its ten chunks empty.
        if not (read or ignored or reasons) and (alone or self.layout.chunk(path) is None):
            raise NoWritings(path, "it holds no writings", "Give a file with at least one.")
        for reason, count in reasons.most_common():
            others = read - count if reason in BLEMISHES else read
            if reason != "repeat" and count > others and (reason in _FAULTS_OF_FORM or not read + ignored):
                way_out = _WAYS_OUT.get(reason, _MAP_FIELDS)
                if alone or (reason not in _FOREIGN and count > 1 and reason != "deleted_user"):
                    first = self._incidents.first[reason]
                    raise MonitorError(f"{path}, {first}, as in {counted(count, 'record')}. {way_out}")
