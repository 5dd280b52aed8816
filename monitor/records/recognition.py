"""Finding the platform whose record this is."""

import re
from typing import NamedTuple

from monitor.errors import MonitorError
from monitor.platforms import PLATFORMS
from monitor.platforms.base import Platform, Reader, Record, attempt
from monitor.records.fields import Keys, cached_by_keys, plain_name

NO_PLATFORM = "none"

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\s-]+")
_SHAPES_KEYS = {
    plain_name(key): key
    for platform in PLATFORMS.values()
    for shape in platform.post.shapes
    for key in shape.split()
}


class Claim(NamedTuple):
    platform: Platform
    is_post: bool
    """Whether the record is itself the post, and no envelope."""
    found: list[Record]


class Recogniser:
    """Tries the platform that is named, or else each that has a shape which the record's keys fit."""

    def __init__(self, name: str | None) -> None:
        if name not in (None, NO_PLATFORM, *PLATFORMS):
            raise MonitorError(
                f'--platform: there is no "{name}". Give {", ".join(PLATFORMS)} or {NO_PLATFORM}.'
            )
        self._is_named = name is not None
        self._platforms = [platform for platform in PLATFORMS.values() if name in (None, platform.name)]
        self._candidates = cached_by_keys(self._find_candidates)

    def read(self, record: Record, keys: Keys, is_writing: bool) -> Claim | None:
        """None if no platform claims the record. One that `is_writing` by the usual names is no envelope."""
        candidates, respelled = self._candidates(keys)
        if respelled:
            record = dict(zip(respelled, record.values(), strict=True))
        for platform, reader in candidates:
            is_post = reader is platform.post
            if (is_post or not is_writing) and (found := attempt(reader.read, record)) is not None:
                return Claim(platform, is_post, found)
        return None

    def fits(self, keys: Keys) -> bool:
        """Whether a platform's posts have these keys. One key alone shows too little."""
        return any(_fits(platform.post, _snake_case(keys), least=2) for platform in self._platforms)

    def _find_candidates(self, keys: Keys) -> tuple[list[tuple[Platform, Reader]], Keys | None]:
        """With them come the keys in snake case, where a table or a tool spells them otherwise."""
        spelled = _snake_case(keys)
        candidates = [
            (platform, reader)
            for platform in self._platforms
            for reader in (platform.envelope, platform.post)
            if reader and (_fits(reader, spelled) or (self._is_named and reader is platform.post))
        ]
        return candidates, spelled if candidates and spelled != keys else None


def _snake_case(keys: Keys) -> Keys:
    names = (str(key).strip() for key in keys)
    return tuple(_SHAPES_KEYS.get(plain_name(name)) or _WORD_BREAK.sub("_", name).lower() for name in names)


def _fits(reader: Reader, keys: Keys, least: int = 1) -> bool:
    # A flattened record has "account.acct" for the object "account".
    present = {key.partition(".")[0] for key in keys}
    return any(len(shape) >= least and present.issuperset(shape) for shape in map(str.split, reader.shapes))
