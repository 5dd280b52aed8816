"""Times in the spellings that exports use beside ISO 8601 and Unix seconds or milliseconds."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import Any

from pydantic import TypeAdapter

from monitor.messages import Time

_LONGEST_TIME = 100
# With dots the day comes first everywhere. With these marks, that depends on the country.
_YEAR_LAST = re.compile(r"(?<![\d/:-])(\d\d?)[/-](\d\d?)[/-]\d\d(?:\d\d)?(?![\d/])")
_DOTTED = re.compile(r"(?<![\d.:])\d\d?\.\d\d?\.\d\d")
# dateutil reads GMT+1 as POSIX does, an hour behind. JavaScript adds the zone's name in brackets.
_ZONE_WORDS = re.compile(r"(?:UTC|GMT)(?=[+-])| \(.*\)$| UTC$")
# The names of RFC 2822, and others that only one zone has.
_ZONE_HOURS = {
    **{"UTC": 0, "UT": 0, "GMT": 0, "Z": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3},
    **{"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
    **{"MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
_NO_YEAR = datetime(4, 1, 1)  # noqa: DTZ001
_validate: Callable[[Any], datetime] = TypeAdapter(Time).validator.validate_python


def read_time(time: Any, day_first: bool | None = None) -> datetime | None:
    """The moment, or None unless it has exactly one reading. `day_first` settles dates such as 01/02/2024.

    >>> print(read_time("10/17/2023 9:15 AM"), read_time("01/02/2024"), read_time(1709632800000000))
    2023-10-17 09:15:00+00:00 None 2024-03-05 10:00:00+00:00
    """
    with suppress(ValueError):
        return _validate(time)
    with suppress(ValueError, TypeError, ArithmeticError):
        return None if isinstance(time, bool) else _validate(_respelled(time, day_first))
    return None


def day_orders(time: Any) -> set[bool]:
    """The values of `day_first` under which a date with its year last is a date. Empty for any other time.

    >>> day_orders("17/10/2023"), day_orders("01/02/2024"), day_orders("2024-01-02")
    ({True}, {False, True}, set())
    """
    if not isinstance(time, str) or not (date := _YEAR_LAST.search(time[:_LONGEST_TIME])):
        return set()
    return {day_first for day_first, month in ((False, date[1]), (True, date[2])) if 1 <= int(month) <= 12}


def coarsened(number: float) -> float:
    """Microseconds or nanoseconds as milliseconds, which pydantic reads. Any other number stays as it is."""
    # A number of 14 or 17 digits is a date with a clock time, such as 20240131093005.
    if number >= 1e17:
        return number / 1e6
    return number / 1e3 if 1e14 <= number < 1e16 else number


def _respelled(time: Any, day_first: bool | None) -> float | datetime | None:
    with suppress(ValueError):
        return coarsened(float(time))
    if len(time) > _LONGEST_TIME:
        return None
    spelled = _ZONE_WORDS.sub("", time.strip())
    with suppress(ValueError):
        return datetime.fromisoformat(spelled)
    date = _YEAR_LAST.search(spelled)
    if date and day_first is None and len(day_orders(spelled)) > 1 and int(date[1]) != int(date[2]):
        return None
    day_first = bool(_DOTTED.search(spelled) or (day_first and date))

    from dateutil.parser import parse

    moment = parse(spelled, default=_NO_YEAR, dayfirst=day_first, tzinfos=_zone)
    return None if moment.year == _NO_YEAR.year else moment


def _zone(name: str | None, seconds: int | None) -> timezone:
    if seconds is None and name and name not in _ZONE_HOURS:
        raise ValueError("The zone's name has several meanings, or none")
    return timezone(timedelta(seconds=seconds or 3600 * _ZONE_HOURS.get(name or "UTC", 0)))
