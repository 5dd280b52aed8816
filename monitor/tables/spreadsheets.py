"""CSV that is safe to open in a spreadsheet. Every CSV file that we write follows this one rule."""

import csv
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, TextIO

_MONTH = r"(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sept?|oct|nov|dec)(?:ember|ober|r?uary|ust|ch|il|e|y)?"
# Past eleven digits a spreadsheet shows 1.23457E+11, and saves that.
_SAFE_NUMBER = re.compile(r"0|[1-9][0-9]{0,10}")
_NUMBER_OR_DATE = re.compile(
    rf"(?=\D*\d)(?:[\d\s.,:/%$€£¥()+-]|(?<=[\d.])[etz]|[ap]m|{_MONTH})++", re.IGNORECASE
)
# What a spreadsheet or pandas takes for a truth value or a missing one. A leading apostrophe gets another.
_OTHER_VALUE = re.compile(
    r"\s*(?:true|false|n/?a|<na>|nan|null|none|inf|infinity|[#'].*)\s*", re.I | re.DOTALL
)
# Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
_FORMULA_START = re.compile(r"^(?=\t)|(?:^|(?<=[;\t\n]))(?=[ \"]*+[=+\-@＝＋－＠])|^(?=\s++[=+\-@])")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ROWS_AT_ONCE = 1 << 14


def as_text(cell: str) -> str:
    """With an apostrophe in front, if a spreadsheet would run the text or turn it into another value.

    >>> print(*map(as_text, ["subject12", "4711", "3f2a", "=1+1", "007", "1234567890123456789", "mar-1"]))
    subject12 4711 3f2a '=1+1 '007 '1234567890123456789 'mar-1
    """
    cell = _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", cell)
    if _SAFE_NUMBER.fullmatch(cell):
        return cell
    is_value = _NUMBER_OR_DATE.fullmatch(cell) or _OTHER_VALUE.fullmatch(cell)
    return _FORMULA_START.sub("'", f"'{cell}" if is_value else cell)


def write_csv(file: TextIO, columns: Mapping[str, Any]) -> None:
    """Numbers keep every digit, and an undefined one leaves its cell empty."""
    guarded = lru_cache(maxsize=_ROWS_AT_ONCE)(as_text)

    def cells(part: Any) -> Iterable[Any]:
        values = part.tolist() if hasattr(part, "tolist") else part
        return [guarded(own) if isinstance(own, str) else own if own == own else None for own in values]

    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(as_text, columns))
    for start in range(0, max(map(len, columns.values()), default=0), _ROWS_AT_ONCE):
        parts = [cells(column[start : start + _ROWS_AT_ONCE]) for column in columns.values()]
        writer.writerows(zip(*parts, strict=True))
