"""Files with one line for each user: labels, counts, decisions and rankings."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from monitor.corpora.files import open_text
from monitor.corpora.tables import DELIMITERS, MOST_LINES_ABOVE_HEADER
from monitor.errors import MonitorError
from monitor.records import MAX_RECORD_BYTES, USUAL_NAMES, plain_name

Value = TypeVar("Value")
_Row = tuple[int, list[str]]

_WHOLE = re.compile(r"(\d{1,15})(?:\.0{1,2})?")
_TOTAL = re.compile(rf"(?:(?:grand |sub-?)?totals?|sum|count)[\s:{DELIMITERS}]*", re.IGNORECASE)
_USER_HEADINGS = tuple(map(plain_name, (*USUAL_NAMES["user"], "subject", "id", "name")))
_LABELS = dict.fromkeys(("1", "1.0", "true", "yes", "positive", "pos", "risk"), True) | dict.fromkeys(
    ("0", "0.0", "false", "no", "negative", "neg", "no-risk", "control"), False
)


class _Header(NamedTuple):
    line: int
    delimiter: str
    columns: list[int]


def read_truth(path: Path) -> dict[str, bool]:
    return read_user_list(path, "a user id and a label", ["label"], to_label)


def read_counts(path: Path) -> dict[str, int]:
    shape = "a user id and a count of writings"
    return read_user_list(path, shape, ["count"], lambda cell: to_whole("count", cell))


def to_label(value: Any) -> bool:
    label = _LABELS.get(str(value).strip().lower())
    if label is None:
        raise ValueError(f'label "{str(value)[:40]}" is neither 0 nor 1')
    return label


def is_label(cell: str) -> bool:
    return cell.strip().lower() in _LABELS


def to_whole(name: str, cell: str) -> int:
    if not (whole := _WHOLE.fullmatch(cell)):
        raise ValueError(f'{name} "{cell[:40]}" is not a whole number')
    return int(whole[1])


def read_user_list(
    path: Path, shape: str, headings: Sequence[str], convert: Callable[..., Value]
) -> dict[str, Value]:
    """Each user's cells as `convert` reads them, in the file's order.

    A header is optional. Where it has further columns, `headings` picks. `shape` describes a line.
    """
    values: dict[str, Value] = {}
    with open_text(path) as file:
        lines = [line[:MAX_RECORD_BYTES] for line in file]
    rows = list(_rows(lines, headings))
    for number, (user, *cells) in _without_total(rows) if headings else rows:
        try:
            if len(cells) < len(headings) or not all([user, *cells]):
                raise ValueError("a value is missing")
            value = convert(*cells)
            if values.setdefault(user, value) != value:
                raise ValueError(f"{user} is listed again, with another value")
        except ValueError as error:
            raise MonitorError(f"{path}, line {number}: {error}. Each line is {shape}.") from None
    return values


def _without_total(rows: list[_Row]) -> list[_Row]:
    """A first or last row that sums or counts the rest is no user. Otherwise "Total" is a name like any."""
    for edge, rest in (rows[-1:], rows[:-1]), (rows[:1], rows[1:]):
        for _, (name, *cells) in edge:
            if rest and _TOTAL.fullmatch(name):
                total = sum(_amount(other[1]) or 0 for _, other in rest if len(other) > 1)
                if not any(cells) or _amount(cells[0]) in (total, len(rest)):
                    return rest
    return rows


def _amount(cell: str) -> int | None:
    whole = _WHOLE.fullmatch(cell)
    return int(whole[1]) if whole else _LABELS.get(cell.lower())


def _rows(lines: list[str], headings: Sequence[str]) -> Iterator[_Row]:
    header = _find_header(lines, headings)
    for number, line in enumerate(lines):
        if not line.strip(f'{DELIMITERS} "\r\n'):
            continue
        if header is None or (header.delimiter == " " and number > header.line):
            cells = _loose_cells(line, len(headings))
        elif number > header.line:
            row = _split(line, header.delimiter)
            cells = [row[column] if column < len(row) else "" for column in header.columns]
        else:
            # Above the header may stand a title, or users from a file that was joined to this one.
            cells = _loose_cells(line, len(headings))
            if " " in cells[0] or len(cells) < 2 or not _is_value(cells[1]):
                continue
        if header is None or line.lstrip("\ufeff") != lines[header.line]:
            yield number + 1, cells


def _find_header(lines: list[str], headings: Sequence[str]) -> _Header | None:
    for number, line in enumerate(lines[:MOST_LINES_ABOVE_HEADER]):
        for delimiter in f"{DELIMITERS} ":
            names = [plain_name(cell.lstrip("#")) for cell in _split(line, delimiter)]
            user = next((names.index(name) for name in _USER_HEADINGS if name in names), None)
            if user is None or any(map(_is_value, names)):
                continue
            others = [column for column, name in enumerate(names) if name and column != user]
            if set(headings) <= set(names) and (delimiter != " " or len(others) == len(headings)):
                others = list(map(names.index, headings))
            if len(others) == len(headings):
                return _Header(number, delimiter, [user, *others])
    return None


def _is_value(cell: str) -> bool:
    # "risk" is as likely to head a column of labels as to be one.
    return cell.lower() in _LABELS.keys() - {"risk"} or cell.isdecimal()


def _loose_cells(line: str, width: int) -> list[str]:
    """A user and `width` values, split by a delimiter or by any whitespace. A user id may hold spaces."""
    for delimiter in DELIMITERS:
        if delimiter in line:
            cells = list(filter(None, _split(line, delimiter)))
            if len(cells) == width + 1 and not any(len(cell.split()) > 1 for cell in cells[1:]):
                return cells
    return line.strip().rsplit(maxsplit=width)


def _split(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
