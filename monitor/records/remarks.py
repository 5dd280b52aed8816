"""Telling the operator how records were read, and what was left unread. Only fields' names are told."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from monitor.platforms.base import Record
from monitor.records.fields import Keys, Sources, plain_name
from monitor.records.times import read_time

# Looking costs more than reading, so it stops after so many records of a shape, and so many shapes.
_RECORDS, _SHAPES, _FIELDS = 100, 100, 200
_REMARKS = 200
_TEXT_NAME = re.compile(r"(?:text|body|content|message|comment|caption|description|html|raw|msg|tweet)$")
_TIME_NAME = re.compile(r"time|date|created|posted|published|when|utc|epoch")
_PROSE = re.compile(r"(?:\S+\s+){4}\S")
_YEAR_AND_MORE = re.compile(r"\d{4}\D|\D\d{4}|\d/\d\d?/\d")
# A key can be data, such as a user's id, which a log must not hold.
_NAME = re.compile(r"[^\W\d][\w .-]{0,60}")


class Remarks:
    """Says each thing once."""

    def __init__(self, say: Callable[[str], None], warn: Callable[[str], None]) -> None:
        self._say, self._warn = say, warn
        self._said: set[str] = set()
        self._looked: dict[int, int] = {}

    def once(self, remark: str, warning: bool = False) -> None:
        if remark not in self._said and len(self._said) < _REMARKS:
            self._said.add(remark)
            (self._warn if warning else self._say)(remark)

    def is_looking(self, keys: Keys) -> bool:
        """Whether too few records with these keys have been looked at."""
        looked = self._looked.get(hash(keys))
        return len(self._looked) < _SHAPES if looked is None else looked < _RECORDS

    def name_sources(self, sources: Sources) -> None:
        read = {name: paths[0] for name, paths in sources.items() if paths}
        if any(name != path for name, path in read.items()):
            self.once("Read " + ", ".join(f'{name} from "{path}"' for name, path in read.items()) + ".")

    def look_for(self, record: Record, sources: Sources, texts: bool, times: bool) -> None:
        """Name the record's unread fields that look like texts, or like times."""
        shape = hash(tuple(record))
        self._looked[shape] = self._looked.get(shape, 0) + 1
        used = {path for paths in sources.values() for path in paths}
        for path, value in islice(_leaves(record), _FIELDS):
            if path in used:
                continue
            name = plain_name(path)
            if texts and isinstance(value, str) and _is_likely_text(name, value.strip()):
                self._unread(path, "text")
            elif times and _is_likely_time(name, value):
                self._unread(path, "time")

    def _unread(self, path: str, field: str) -> None:
        if _NAME.fullmatch(path):
            way_out = f'To read it, give --field "{field}={path}".'
            self.once(f'"{path}" looks like a {field}, and is not read. {way_out}', warning=True)
        else:
            self.once(f"A field looks like a {field}, and is not read. See --field.", warning=True)


def _leaves(record: Record, above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if not isinstance(value, dict):
            yield f"{above}{key}", value
        elif above.count(".") < 3:
            yield from _leaves(value, f"{above}{key}.")


def _is_likely_text(name: str, value: str) -> bool:
    if _PROSE.match(value):
        return read_time(value) is None
    return bool(_TEXT_NAME.search(name)) and any(map(str.isalpha, value))


def _is_likely_time(name: str, value: Any) -> bool:
    if isinstance(value, str) and not value.replace(".", "", 1).isdecimal():
        return bool(_YEAR_AND_MORE.search(value[:100]) and read_time(value, day_first=False))
    return bool(_TIME_NAME.search(name) and (moment := read_time(value)) and 1990 < moment.year < 2100)
