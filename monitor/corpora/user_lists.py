"""Files with one line for each user: labels, counts, decisions and rankings."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from monitor.corpora.files import open_lines
from monitor.corpora.tables import DELIMITERS, MOST_LINES_ABOVE_HEADER, TOTAL
from monitor.errors import MonitorError
from monitor.messages import SPACES, NoOneError, user_id
from monitor.records import MAX_RECORD_BYTES, USUAL_NAMES, plain_name

Value = TypeVar("Value")
_Line = tuple[int, str]
_Row = tuple[int, list[str]]

_WHOLE = re.compile(r"(\d{1,15})(?:\.0{1,2})?")
USER_HEADINGS = tuple(map(plain_name, (*USUAL_NAMES["user"], "subject", "id", "name")))
_LABELS = dict.fromkeys(("1", "1.0", "true", "yes", "positive", "pos", "risk"), True) | dict.fromkeys(
    ("0", "0.0", "false", "no", "negative", "neg", "no-risk", "control"), False
)
# Spelled as `plain_name` gives them.
DECISION_NAMES = (
    *("decision", "alert", "alerted", "isalert", "flag", "flagged", "isflagged"),
    *("prediction", "predicted", "pred"),
)
_SYNONYMS = {"decision": DECISION_NAMES}

_ESCAPE = re.compile(r"\\u\{([0-9a-f]{1,5}|10[0-9a-f]{4})\}")
# An id may hold these, but `str.split` and `str.strip` take them for spaces.
_FALSE_SPACES = re.compile(r"[\x1c-\x1f]")
_ALWAYS_ESCAPED = re.compile(r'"|\\(?=u\{)')
_DELIMITER = re.compile(f"[{DELIMITERS}]")


class _Header(NamedTuple):
    number: int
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
    rows = list(_rows(_distinct_lines(path), headings, path))
    for number, (name, *cells) in _without_total(rows) if headings else rows:
        try:
            if len(cells) < len(headings) or not all([name, *cells]):
                raise ValueError("a value is missing")
            user, value = user_id(_ESCAPE.sub(lambda code: chr(int(code[1], 16)), name)), convert(*cells)
            if values.setdefault(user, value) != value:
                raise ValueError(f"{user} is listed again, with another value")
        except NoOneError:
            continue
        except MonitorError as error:
            raise MonitorError(f"{path}, line {number}: {error}") from None
        except ValueError as error:
            raise MonitorError(f"{path}, line {number}: {error}. Each line is {shape}.") from None
    return values


def user_line(user: str, *values: int, separator: str = " ") -> str:
    r"""A line that `read_user_list` reads back. What would be unsafe or misread in the id is escaped.

    >>> print(user_line("auth0|ann", 1, 5), user_line("ann\x1b", 0), user_line("Total", 1), sep=" / ")
    auth0|ann 1 5 / ann\u{1b} 0 / \u{54}otal 1
    """
    name, cells = _ALWAYS_ESCAPED.sub(_escaped, user), list(map(str, values))
    if not name.isprintable():
        name = "".join(each if each.isprintable() else _escaped(each) for each in name)
    if len(pieces := _DELIMITER.split(name)) > 1:
        splits_wrongly = _loose_cells(separator.join([name, *cells]), len(cells)) != [name, *cells]
        if splits_wrongly or any(_heading(piece) in USER_HEADINGS for piece in pieces):
            name = _DELIMITER.sub(_escaped, name)
    if TOTAL.fullmatch(name):
        name = _escaped(name[0]) + name[1:]
    return separator.join([name, *cells])


def _escaped(character: str | re.Match[str]) -> str:
    return f"\\u{{{ord(character[0]):x}}}"


def _distinct_lines(path: Path) -> list[_Line]:
    """Empty and repeated lines say nothing, and are not held."""
    first: dict[str, int] = {}
    with open_lines(path) as lines:
        for number, line in enumerate(lines, 1):
            if line.strip(f'{DELIMITERS} "\r\n'):
                first.setdefault(line[:MAX_RECORD_BYTES].lstrip("\ufeff").rstrip("\r\n"), number)
    return [
        (number, _FALSE_SPACES.sub(_escaped, line)) for line, number in first.items() if line.strip(SPACES)
    ]


def _without_total(rows: list[_Row]) -> list[_Row]:
    """A first or last row that sums or counts the rest is no user. Otherwise "Total" is a name like any."""
    for edge, rest in (rows[-1:], rows[:-1]), (rows[:1], rows[1:]):
        for _, (name, *cells) in edge:
            if rest and TOTAL.fullmatch(name):
                total = sum(amount(other[1]) or 0 for _, other in rest if len(other) > 1)
                if not any(cells) or amount(cells[0]) in (total, len(rest)):
                    return rest
    return rows


def amount(cell: str) -> int | None:
    """The whole number or the label in a cell."""
    whole = _WHOLE.fullmatch(cell)
    return int(whole[1]) if whole else _LABELS.get(cell.lower())


def _rows(lines: list[_Line], headings: Sequence[str], path: Path) -> Iterator[_Row]:
    header = _find_header(lines, headings, path)
    for number, line in lines:
        if header and header.delimiter != " " and number > header.number:
            row = _split(line, header.delimiter)
            yield number, [row[column] if column < len(row) else "" for column in header.columns]
            continue
        cells = _loose_cells(line, len(headings))
        if header is None:
            yield number, cells
        elif number > header.number:
            places = map(sorted(header.columns).index, header.columns)
            yield number, [cells[place] for place in places if place < len(cells)]
        # Above the header may stand a title, or users from a file that was joined to this one.
        elif number < header.number and len(cells) > 1 and " " not in cells[0] and _is_value(cells[1]):
            yield number, cells


def _find_header(lines: list[_Line], headings: Sequence[str], path: Path) -> _Header | None:
    for number, line in lines[:MOST_LINES_ABOVE_HEADER]:
        for delimiter in f"{DELIMITERS} ":
            names = list(map(_heading, _split(line, delimiter)))
            user = next((names.index(name) for name in USER_HEADINGS if name in names), None)
            if user is None or any(map(_is_value, names)):
                continue
            others = [column for column, name in enumerate(names) if name and column != user]
            named = {}
            for heading in headings:
                own = [column for column in others if names[column] in _SYNONYMS.get(heading, [heading])]
                if len(own) > 1:
                    raise MonitorError(
                        f"{path}, line {number}: two columns could hold the {heading}. Rename or remove one."
                    )
                if own:
                    named[heading] = own[0]
            # A column that is not named for a heading counts only where there is no other choice.
            rest = (column for column in others if column not in named.values())
            if len(others) == len(headings) or (len(named) == len(headings) and delimiter != " "):
                columns = [named[heading] if heading in named else next(rest) for heading in headings]
                return _Header(number, delimiter, [user, *columns])
    return None


def _heading(cell: str) -> str:
    return plain_name(cell.strip().lstrip("#"))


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
