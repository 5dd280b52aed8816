"""A table of results: values for programs, and rounded lines for people."""

import importlib
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TextIO

from monitor.arguments import PathLike, as_path
from monitor.errors import MonitorError, file_faults
from monitor.tables import formats
from monitor.tables.spreadsheets import write_csv

Format = Literal["text", "csv", "markdown", "latex"]
Spell = Callable[[str, float], str]
"""Spells a number for people, given its column's heading."""

MOST_ROWS_PREVIEWED = 60


def _four_digits(heading: str, value: float) -> str:
    return f"{value:.4g}"


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """CSV and data frames hold the exact values. Text, Markdown, LaTeX and notebooks show them rounded.

    Each `to_` method for a text format returns the text, or writes it to `path` if one is given.

    >>> table = Table.of_rows("results", [{"run": "=a_b", "F1": 2 / 3}])
    >>> print(table.to_csv(), end="")
    run,F1
    '=a_b,0.6666666666666666
    >>> table
    run       F1
    =a_b  0.6667
    """

    name: str
    columns: Mapping[str, Any]
    """A list or an array under each heading. An undefined value is NaN or None."""
    caption: str = ""
    lines: formats.Lines | None = None
    """The header and the rows as people see them, where that is more than each value rounded."""
    spell: Spell = _four_digits
    private: bool = False
    """Whether it names users, so that only the owner may read a file of it."""

    @classmethod
    def of_rows(cls, name: str, rows: Sequence[Mapping[str, Any]], caption: str = "", **more: Any) -> "Table":
        headings = dict.fromkeys(heading for row in rows for heading in row)
        return cls(name, {own: [row.get(own) for row in rows] for own in headings}, caption, **more)

    def __len__(self) -> int:
        return max(map(len, self.columns.values()), default=0)

    def rows(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*self.columns.values(), strict=True)]

    def to_csv(self, path: PathLike | None = None) -> str | None:
        """Text that a spreadsheet would run or change, such as `=x` or `007`, gets an apostrophe in front."""
        with io.StringIO() if path is None else self._open(path) as file:
            write_csv(file, self.columns)
            return file.getvalue() if isinstance(file, io.StringIO) else None

    def to_text(self, path: PathLike | None = None) -> str | None:
        return self._give(formats.text, path)

    def to_markdown(self, path: PathLike | None = None) -> str | None:
        return self._give(formats.markdown, path)

    def to_latex(self, path: PathLike | None = None) -> str | None:
        """A `tabular` that needs the package booktabs."""
        return self._give(formats.latex, path)

    def to_pandas(self) -> Any:
        return _library("pandas").DataFrame(dict(self.columns))

    def to_polars(self) -> Any:
        return _library("polars").DataFrame(dict(self.columns), strict=False).fill_nan(None)

    def __repr__(self) -> str:
        return formats.text(*self._preview()).rstrip()

    def _repr_html_(self) -> str:
        return formats.notebook_html(*self._preview())

    def _preview(self) -> tuple[formats.Lines, str]:
        if self.lines or len(self) <= MOST_ROWS_PREVIEWED:
            return self._lines(), self.caption
        return self._lines(10), f"{self.caption} The first 10 of {len(self):,} rows:".strip()

    def _lines(self, most: int | None = None) -> formats.Lines:
        if self.lines:
            return self.lines
        cells = ([self._cell(name, own) for own in column[:most]] for name, column in self.columns.items())
        return [list(self.columns) or [""], *zip(*cells, strict=True)]

    def _cell(self, heading: str, value: Any) -> str:
        if value is None or value != value:
            return "-"
        return self.spell(heading, value) if isinstance(value, float) else str(value)

    def _give(self, markup: Callable[[formats.Lines, str], str], path: PathLike | None) -> str | None:
        content = markup(self._lines(), self.caption)
        if path is None:
            return content
        with self._open(path) as file:
            file.write(content)
        return None

    @file_faults()
    def _open(self, path: PathLike) -> TextIO:
        path = as_path(path)
        if self.private and (path.is_file() or not path.exists()):
            path.touch(0o600)
            path.chmod(0o600)
        return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def render(tables: Sequence[Table], form: Format) -> str:
    """One after another. A CSV file holds one table, so several are stacked, and a column names each."""
    if form != "csv" or len(tables) == 1:
        return "\n".join(getattr(table, f"to_{form}")() for table in tables)
    rows = [{"table": table.name, **row} for table in tables for row in table.rows()]
    return render([Table.of_rows("tables", rows)], form)


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError:
        raise MonitorError(f"{name} is not installed. Run `pip install {name}`, or use to_csv().") from None
