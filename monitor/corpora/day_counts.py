"""Dates as a spreadsheet holds them: the number of days since the end of 1899."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from functools import cache

from monitor.corpora.entries import Entry
from monitor.records import Record

_NUMBER = re.compile(r"\s*(\d+(?:[.,]\d+)?)\s*")
_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
# From 1990 to 2099. As Unix times these would all lie in the first day of 1970.
_FIRST, _END = 32_874, 73_051


def with_dates(
    entries: Iterable[Entry], columns: list[str], again: Callable[[], Iterable[Entry]]
) -> Iterator[Entry]:
    """Writes out the dates in each of these columns whose numbers are all day counts, as `again` shows."""

    @cache
    def counts_days(column: str) -> bool:
        numbers = (_number(record, column) for _, record in again() if isinstance(record, dict))
        return all(_FIRST <= number < _END for number in numbers if number)

    for entry in entries:
        if isinstance(record := entry[1], dict):
            for column in columns:
                # Nearly every other time has something else after its fifth character.
                if record.get(column, "").strip()[5:6] not in ("", ".", ","):
                    continue
                if _FIRST <= (days := _number(record, column)) < _END and counts_days(column):
                    moment = _DAY_ZERO + timedelta(seconds=round(days * 86_400))
                    record[column] = str(moment).removesuffix(" 00:00:00")
        yield entry


def _number(record: Record, column: str) -> float:
    """0 where the cell holds none."""
    number = _NUMBER.fullmatch(record.get(column, ""))
    return float(number[1].replace(",", ".")) if number else 0
