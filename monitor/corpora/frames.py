"""Data frames of pandas, polars and the like, read as the file that they would be saved as."""

from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from monitor.arguments import wrong
from monitor.corpora.day_counts import with_dates
from monitor.corpora.entries import Entry
from monitor.corpora.tables import record_maker
from monitor.corpora.user_lists import USER_HEADINGS, to_label
from monitor.errors import MonitorError
from monitor.messages import NoOneError, user_id
from monitor.records import RecordParser, plain_name

FRAME = Path("the data frame")
"""Stands for a file's name in errors and notes. Its rows are counted from 0, as a frame's are."""

Columns = dict[str, list[Any]]
"""The values under each heading, with None for a missing one."""


def frame_columns(frame: object, name: str, wanted: str) -> Columns:
    """A named index counts as a column. Anything but a frame is refused as the argument `name`."""
    import narwhals.stable.v2 as nw
    from narwhals.exceptions import DuplicateError

    try:
        table = nw.from_native(frame, pass_through=True)
    except DuplicateError:
        raise MonitorError(f"{name}: two columns have one name. Rename or remove one.") from None
    if isinstance(table, nw.LazyFrame):
        table = table.collect()
    if not isinstance(table, nw.DataFrame):
        raise wrong(name, frame, wanted)
    index = nw.maybe_get_index(table)
    if levels := [level for level in getattr(index, "names", ()) if level and level not in table.columns]:
        table = nw.from_native(table.to_native().reset_index(levels), eager_only=True)
    return {
        str(column.name): list(map(_plain, column.to_list(), column.is_null().to_list()))
        for column in table.iter_columns()
    }


def frame_entries(columns: Columns, parser: RecordParser) -> Iterator[Entry]:
    """A flat table is read as CSV is. Any other frame holds a platform's records, and is read as JSON is."""
    header = list(columns)
    if not parser.knows_header(tuple(header)) or any(dict in map(type, own) for own in columns.values()):
        rows = zip(*columns.values(), strict=True)
        # A column with nothing in it was null in the records themselves, and may be what marks a platform.
        nulls = {name: None for name, own in columns.items() if own.count(None) == len(own)}
        return enumerate(nulls | _as_json(dict(zip(header, row, strict=True))) for row in rows)
    sources = parser.sources(tuple(header))
    read = {name for names in sources.values() for name in names}
    cells = [
        list(map(_as_cell, values)) if name in read else ["" if own is None else own for own in values]
        for name, values in columns.items()
    ]
    record = record_maker(FRAME, "row", header, parser)

    def entries() -> Iterator[Entry]:
        rows = enumerate(zip(*cells, strict=True))
        return ((number, record(number, row)) for number, row in rows if row.count("") < len(row))

    return with_dates(entries(), sources["time"], entries)


def labels_from(truth: Any) -> dict[str, bool]:
    """From a mapping or a pandas series of labels by user, or a frame with a column of each."""
    if isinstance(truth, Mapping) or (hasattr(truth, "items") and not hasattr(truth, "columns")):
        pairs = truth.items()
    else:
        columns = frame_columns(truth, "truth", "a path, a data frame, or a dict of labels by user")
        names = {plain_name(name): name for name in columns}
        users = next((names[name] for name in USER_HEADINGS if name in names), None)
        users = users or next(
            (name for name in columns if len(columns) == 2 and name != names.get("label")), None
        )
        others = [name for name in columns if name != users]
        if not users or not (label := others[0] if len(others) == 1 else names.get("label")):
            raise MonitorError('truth: it has no columns "user" and "label". Rename them.')
        pairs = zip(columns[users], columns[label], strict=True)
    labels: dict[str, bool] = {}
    for row, (name, value) in enumerate(pairs):
        # An empty line of a file becomes an empty row.
        if value is None and not _as_cell(name).strip():
            continue
        try:
            user, at_risk = user_id(name.item() if hasattr(name, "item") else name), to_label(value)
            if labels.setdefault(user, at_risk) != at_risk:
                raise ValueError(f"{user} is listed again, with another value")
        except NoOneError:
            continue
        except (MonitorError, ValueError) as error:
            raise MonitorError(f"truth, row {row}: {str(error).removesuffix('.')}.") from None
    return labels


def _plain(value: Any, is_null: bool) -> Any:
    """polars tells NaN from null, and pandas keeps lists as arrays."""
    if is_null or (isinstance(value, float) and value != value):
        return None
    return value.tolist() if isinstance(value, np.ndarray) else value


def _as_cell(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def _as_json(value: Any) -> Any:
    """A frame gives each record the fields of all the others, as nulls, which would hide its shape."""
    if isinstance(value, dict):
        return {key: _as_json(own) for key, own in value.items() if own is not None}
    if isinstance(value, list):
        return list(map(_as_json, value))
    return value.isoformat() if isinstance(value, date) else value
