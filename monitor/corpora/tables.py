"""CSV and TSV, as programs and spreadsheets write them.

These change nothing: a byte-order mark, CRLF, empty rows, a repeated header, up to 30 lines above the header,
R's row numbers, and a `Total` row with no words. A row is skipped if it has more cells than the header, or if
a line break outside quotes has cut it in two. Unpaired quotes, two columns of one name and rounded ids stop
the run.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Any

from monitor.corpora.day_counts import with_dates
from monitor.corpora.entries import Entry, NoWritings
from monitor.corpora.files import LONGEST_LINE, open_lines
from monitor.corpora.rows import split_rows, whole_rows
from monitor.errors import MonitorError
from monitor.messages import SPACES
from monitor.records import MAX_RECORD_BYTES, USUAL_NAMES, BadRecord, Record, RecordParser

MOST_LINES_ABOVE_HEADER = 30
DELIMITERS = "\t;,|"
_ROUNDED_ID = re.compile(r"\d[.,]\d+[Ee]\+\d\d|\d[Ee]\+\d\d")
# How R, Python, SQL and spreadsheets write a missing value. As a name, one would pool many people.
_GAPS = frozenset(("NA", "N/A", "<NA>", "None", "nan", "NaN", "NaT", "null", "NULL", "\\N", "#N/A", "#NAME?"))
_WHOLE_FLOAT = re.compile(r"(\d+)\.0")
TOTAL = re.compile(rf"(?:(?:grand |sub-?)?totals?|sum|count)[\s:{DELIMITERS}]*", re.IGNORECASE)
_NO_WORDS = re.compile(r"[\s\d]*")
_R_QUOTE = '\\"'

# The default is 128 KiB.
csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))


_ROW_FAULTS = {
    "ragged_row": "the row has more cells than the header "
    "(is a text's delimiter left unquoted, or a column of row names left unnamed?)",
    "broken_row": "the row is broken by a line break in a text that is not in quotes",
    "total_row": "the row is a total, and no one's writing",
}


class BadRow(BadRecord):
    def __str__(self) -> str:
        return _ROW_FAULTS[self.reason]


def table_entries(path: Path, parser: RecordParser, notes: list[str]) -> Iterator[Entry]:
    times: list[str] = []
    entries = _entries(path, parser, notes, times)
    return with_dates(entries, times, lambda: _entries(path, parser, [], [])) if path.is_file() else entries


def _entries(path: Path, parser: RecordParser, notes: list[str], times: list[str]) -> Iterator[Entry]:
    """The names of the columns of times are added to `times`, before the first entry comes."""
    with open_lines(path) as file:
        head = list(islice(file, MOST_LINES_ABOVE_HEADER + 1))
        above, delimiter, header = _find_header(path, head, parser)
        if any(line.strip(f'{DELIMITERS} "\r\n') for line in head[:above]):
            notes.append(f"{path}: skipped what stands above the header on line {above + 1}.")
        sources = parser.sources(tuple(header))
        times += sources["time"]
        lines: Iterable[str] = chain(head[above + 1 :], file)
        unquoted = False
        if _has_row_names(head[above:], delimiter, header):
            header = ["", *header]
            lines = (line.replace(_R_QUOTE, '""') for line in lines)
        elif delimiter == "\t" and path.is_file():
            unquoted = _is_unquoted(path, above, len(header))
        record = record_maker(path, "line", header, parser)
        rows = split_rows(path, lines, above + 2, delimiter, unquoted)
        user_column = min((header.index(name) for name in sources["user"] if name in header), default=0)
        for line, row in whole_rows(rows, len(header), user_column, head[above].endswith("\r")):
            if row is None:
                yield line, BadRow("broken_row")
            elif len(row) > len(header) and "".join(row[len(header) :]).strip():
                yield line, BadRow("ragged_row")
            elif "".join(row).strip(SPACES) and not _repeats(row, header):
                yield line, record(line, row)


def record_maker(
    path: Path, unit: str, header: list[str], parser: RecordParser
) -> Callable[[int, Sequence[Any]], Record | BadRow]:
    """What turns the row at a place into a record."""
    sources, columns = parser.sources(tuple(header)), Counter(header)
    for name in chain(*sources.values()):
        if columns[name] > 1:
            raise MonitorError(f'{path}: two columns are named "{name}". Rename or remove one.')
    names, words = sources["user"] + sources["id"], sources["text"] + sources["title"]
    gappy = names + sources["time"] + sources["label"]
    user = next(iter(sources["user"]), header[0])

    def make(place: int, row: Sequence[Any]) -> Record | BadRow:
        record = dict(zip(header, row, strict=False))
        for name in gappy:
            if record.get(name) in _GAPS:
                record[name] = ""
        _check_names(path, unit, place, record, names)
        # Someone may be named Total, but then they have written something.
        is_total = TOTAL.fullmatch(str(record.get(user, ""))) and _is_wordless(record, words)
        return BadRow("total_row") if is_total else record

    return make


def _is_wordless(record: dict[str, str], columns: list[str]) -> bool:
    return bool(columns) and all(_NO_WORDS.fullmatch(record.get(column, "")) for column in columns)


def _has_row_names(head: list[str], delimiter: str, header: list[str]) -> bool:
    """R's `write.table` begins each row with its number in quotes, and gives that column no name."""
    top, *below = head
    # A remark or a row of units may stand under the header.
    lines = list(dropwhile(lambda line: not re.match(rf'"\d+"{re.escape(delimiter)}', line), below))
    if not (lines and top.startswith('"')):
        return False
    cells = next(csv.reader((line.replace(_R_QUOTE, '""') for line in lines), delimiter=delimiter))
    last_named = max(at for at, name in enumerate(header) if name)
    return len(cells) == len(header) + 1 and any(cells[last_named + 1 :])


def _find_header(path: Path, head: list[str], parser: RecordParser) -> tuple[int, str, list[str]]:
    for above, line in enumerate(head):
        for delimiter in DELIMITERS:
            header = next(csv.reader([line[:MAX_RECORD_BYTES]], delimiter=delimiter, skipinitialspace=True))
            if parser.knows_header(tuple(header)):
                return above, delimiter, header
    users, texts = (", ".join(USUAL_NAMES[name][:3]) for name in ("user", "text"))
    raise NoWritings(
        path,
        f"no header names a column of users ({users}, ...) and one of texts ({texts}, ...)",
        "Add a header, or name the columns with --field user=COLUMN --field text=COLUMN.",
    )


def _repeats(row: list[str], header: list[str]) -> bool:
    """Files that were joined repeat their header, and its byte-order mark."""
    return row[0].lstrip("\ufeff") == header[0] and row[1:] == header[1:]


def _check_names(path: Path, unit: str, place: int, record: dict[str, str], columns: list[str]) -> None:
    for column in columns:
        value = record.get(column, "")
        if "+" in value and _ROUNDED_ID.fullmatch(value):
            # R writes 100000 as 1e+05, and rounds only past 15 digits. A spreadsheet rounds to what it shows.
            number = float(value.replace(",", "."))
            if "E" in value or number >= 1e15 or not number.is_integer():
                raise MonitorError(
                    f'{path}, {unit} {place}: "{column}" is {value}, an id that a spreadsheet has rounded '
                    "(or R, or pandas), so ids may have merged. Export the column again as text."
                )
            record[column] = str(int(number))
        if value.endswith(".0") and (whole := _WHOLE_FLOAT.fullmatch(value)):
            record[column] = whole[1]


def _is_unquoted(path: Path, above: int, width: int) -> bool:
    """Whether quotes in this TSV file are plain characters: each line is a row, and some do not pair up."""
    unpaired = False
    with open_lines(path) as file:
        for line in islice(file, above + 1, None):
            if line.strip() and line.count("\t") != width - 1:
                return False
            unpaired = unpaired or ('"' in line and not _parses([line]))
    return unpaired


def _parses(lines: Iterable[str]) -> bool:
    try:
        list(csv.reader(lines, delimiter="\t", skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True
