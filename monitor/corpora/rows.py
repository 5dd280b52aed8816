"""A table's lines as rows, and the rows that a line break has cut in two."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

from monitor.errors import MonitorError

Row = tuple[int, list[str], bool]
"""A row's first line, its cells, and whether a lone carriage return ends it."""

# In words.
_LONGEST_NAME = 3


def split_rows(path: Path, lines: Iterable[str], first: int, delimiter: str, unquoted: bool) -> Iterator[Row]:
    last = ""
    rows = csv.reader(
        (last := text for text in lines),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    line = first
    try:
        for cells in rows:
            yield line, cells, last.endswith("\r")
            line = first + rows.line_num
    except csv.Error as error:
        raise MonitorError(
            f"{path}, line {line}: the quotes do not pair up ({error}). "
            'Put such a cell in quotes, and double each " inside it.'
        ) from None


def whole_rows(
    rows: Iterator[Row], width: int, user_column: int, ends_in_return: bool
) -> Iterator[tuple[int, list[str] | None]]:
    """Each row with its line. None stands for a broken row, in which half of a text could pass for a user."""
    start, cells, stray_return, broken = 0, list[str](), False, False
    for line, following, returned in rows:
        if not following:
            stray_return = stray_return and returned
            continue
        if cells and _goes_on(cells, following, width, user_column, stray_return):
            cells, broken = cells + following[1:], True
        else:
            if cells:
                yield start, None if broken else cells
            start, cells, broken = line, following, False
        stray_return = returned and not ends_in_return
    if cells:
        yield start, None if broken else cells


def _goes_on(
    cells: list[str], following: list[str], width: int, user_column: int, stray_return: bool
) -> bool:
    """pandas leaves a lone carriage return unquoted. A short row may also just lack its empty last cells."""
    if not stray_return and len(cells) >= width:
        return False
    fits = len(cells) + len(following) - 1 <= width
    user_is_prose = user_column < len(following) and len(following[user_column].split()) > _LONGEST_NAME
    return (fits or user_is_prose) if stray_return else (fits and user_is_prose)
