"""One pass over a corpus's files, whatever their formats, with notes on all that is skipped."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from monitor.corpora.entries import MOST_NAMED, Entry, NoWritings, counted, some_of
from monitor.corpora.erisk_xml import xml_entries
from monitor.corpora.files import plain_path
from monitor.corpora.json_files import json_document, json_lines
from monitor.corpora.labels import OwnLabels
from monitor.corpora.layout import TABLES, XML, Layout, kind
from monitor.corpora.tables import table_entries
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.policies.base import CHUNKS
from monitor.progress import Progress, silent
from monitor.records import BadRecord, RecordParser

_BLOCK = 256
# A file with only these faults is some other program's, such as a run's results.
_FOREIGN = {"not_json", "not_object", "no_user", "no_text"}
_WAYS_OUT = {
    "not_utf8": "Save the file as UTF-8.",
    "not_json": "Give one JSON object a line, in UTF-8, or name a table .csv or .tsv.",
    "other_text": "If these ids are not the writings' own, ignore them with --field id=",
    "bad_time": "Write the times in ISO 8601, or keep the file's order with --field time=",
}
_MAP_FIELDS = "Say where the values are with --field user=PATH --field text=PATH."
_REPEAT = "the user has an earlier writing with this id"
_CHUNK_NUMBERS = {str(number) for number in range(1, CHUNKS + 1)}
_ERISK_PARSER = RecordParser()


class Scan:
    """Iterates over the writings in blocks, each from one file. Notes and labels are whole once that ends."""

    def __init__(self, layout: Layout, fields: Mapping[str, str] | None, progress: Progress = silent) -> None:
        self.layout = layout
        self.parser = RecordParser(fields)
        self.notes: list[str] = []
        self.own_labels = OwnLabels()
        self.chunk: int | None = None
        """The chunk that the present file is a part of."""
        self._xml_files: dict[str, dict[int | None, Path]] = {}
        self._progress = progress
        self._counts: Counter[str] = Counter()
        self._places: dict[str, list[str]] = {}
        self._seen: dict[int, int] = {}
        self._unfilled = [name for name, path in (fields or {}).items() if path and name != "html"]
        self._read = 0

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
        if not self._read:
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
        for cause, count in self._counts.items():
            places = some_of(self._places[cause], count)
            self.notes.append(f"Skipped {counted(count, 'record')} where {cause}: {places}.")

    def _file(self, path: Path) -> Iterator[list[Writing]]:
        unit, parser, entries = self._open(path)
        before, seen, folder_label = self._read, self._seen, self.layout.folder_label(path)
        reasons: Counter[str] = Counter()
        first: dict[str, str] = {}
        block: list[Writing] = []
        for place, record in entries:
            label = folder_label
            if isinstance(record, Writing):
                writing = record
            else:
                try:
                    if isinstance(record, BadRecord):
                        raise record
                    writing = parser.build(record)
                except BadRecord as error:
                    reasons[error.reason] += 1
                    first.setdefault(error.reason, f"{unit} {place}: {error}")
                    self._skip(str(error), path, unit, place)
                    continue
                if self._unfilled and parser is self.parser:
                    self._unfilled = parser.unfilled(record, self._unfilled)
                if (own_label := self.parser.label(record)) is not None:
                    label = own_label
            if name := writing.id:
                # Hashes stand in for ids and texts, so that a stream does not hold them all.
                words = hash((writing.title, writing.text))
                if (key := hash((writing.user, name))) in seen:
                    if seen[key] != words:
                        reasons["other_text"] += 1
                        first.setdefault("other_text", f"{unit} {place}: {_REPEAT}, and another text")
                    self._skip(_REPEAT, path, unit, place)
                    continue
                seen[key] = words
            if label is not None:
                self.own_labels.add(writing.user, label, path, unit, place)
            block.append(writing)
            if len(block) == _BLOCK:
                yield self._counted(block, path, before)
                block = []
        if block:
            yield self._counted(block, path, before)
        self._judge(path, self._read - before, reasons, first)

    def _open(self, path: Path) -> tuple[str, RecordParser, Iterator[Entry]]:
        """What a file's places count, its parser, and its entries."""
        if kind(path) in XML:
            return "line", _ERISK_PARSER, xml_entries(path)
        if kind(path) in TABLES:
            return "line", self.parser, table_entries(path, self.parser, self.notes)
        if (document := json_document(path)) is None:
            return "line", self.parser, json_lines(path, self.parser.take_plain)
        threads, entries = document
        return ("thread", _ERISK_PARSER, entries) if threads else ("item", self.parser, entries)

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

    def _skip(self, cause: str, path: Path, unit: str, place: int) -> None:
        self._counts[cause] += 1
        if len(places := self._places.setdefault(cause, [])) < MOST_NAMED:
            places.append(f"{path.name} {unit} {place}")

    def _judge(self, path: Path, read: int, reasons: Counter[str], first: dict[str, str]) -> None:
        """Refuse a file whose faults lie in its form, not in a few records."""
        alone = len(self.layout.files) == 1
        # A short history leaves some of its ten chunks empty.
        if not read and not reasons and (alone or self.layout.chunk(path) is None):
            raise NoWritings(path, "it holds no writings", "Give a file with at least one.")
        for reason, count in reasons.most_common():
            if count > read and (reason in ("bad_time", "not_utf8", "other_text") or not read):
                way_out = _WAYS_OUT.get(reason, _MAP_FIELDS)
                if alone or (reason not in _FOREIGN and count > 1 and reason != "deleted_user"):
                    raise MonitorError(
                        f"{path}, {first[reason]}, as in {counted(count, 'record')}. {way_out}"
                    )
