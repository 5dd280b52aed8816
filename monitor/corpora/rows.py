"""A table's lines as rows, and the rows that a line break has cut in two."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path

from monitor.errors import MonitorError

Row = tuple[int, list[str], bool]
"""A row's first line, its cells, and whether a lone carriage return ends it."""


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
    rows: Iterator[Row], width: int, ends_in_return: bool
) -> Iterator[tuple[int, list[str] | None]]:
    """None stands for the pieces of a broken row, in which half of a text would be taken for a user."""
    held: Row | None = None
    broken = False
    for row in rows:
        _, cells, returned = row
        if held is None:
            held, broken = row, False
        elif not cells and not returned and len(held[1]) < width and not held[2]:
            continue
        elif _goes_on(held, cells, width, ends_in_return):
            held, broken = (held[0], held[1] + cells[1:], returned), True
        else:
            yield held[0], None if broken else held[1]
            held, broken = row, False
    if held:
        yield held[0], None if broken else held[1]


def _goes_on(row: Row, following: list[str], width: int, ends_in_return: bool) -> bool:
    _, cells, returned = row
    if not cells or (len(cells) + len(following) - 1 > width and len(following) >= width):
        return False
    # pandas leaves a lone carriage return unquoted. Rows may also just leave out their empty last cells.
    if returned and not ends_in_return:
        return True
    return len(cells) < width >= len(cells) + len(following) - 1 and len("".join(following[:1]).split()) > 3
