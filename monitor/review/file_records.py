"""Reads lines again from a file that was served, and may since have grown, moved or been rewritten."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from heapq import nlargest
from itertools import chain, filterfalse
from pathlib import Path

import numpy as np

from monitor.corpora.files import line_blocks, open_bytes, plain_path
from monitor.errors import MonitorError
from monitor.records import MAX_RECORD_BYTES
from monitor.service.sources.file import digest_lines, family_of, group_of, path_key
from monitor.service.sources.lines import CHUNK
from monitor.service.sources.listing import list_files
from monitor.service.store import progress
from monitor.service.store.feeds import Feed
from monitor.service.store.store import Store
from monitor.service.store.trails import Place, short_digests

MOST_SEARCHED_BYTES = 128 << 20
"""How far a rewritten file is searched for lines that are no longer in their places."""
_REMEMBERED_FILES = 1 << 16


class FileRecords:
    """The store has only hashes of a file's name and first line, so the file is looked for by those."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._last_found: dict[str, Path] = {}
        self._path_key = lru_cache(_REMEMBERED_FILES)(lambda path, mapping: path_key(store, path, mapping))
        self._family = lru_cache(_REMEMBERED_FILES)(lambda path, _version: family_of(store, path))

    def read(
        self, feed: Feed, source: str, places: Collection[Place], other_folders: Iterable[Path]
    ) -> dict[Place, bytes]:
        """The lines that are still there. `source` is the file's name in the store."""
        found: dict[Place, bytes] = {}
        tried: dict[Path, None] = {}
        assert feed.folder
        folders = dict.fromkeys([feed.folder, *other_folders])
        last = [self._last_found[source]] if source in self._last_found else []
        for path in chain(last, self._candidates(source, feed.mapping, folders)):
            if path not in tried:
                tried[path] = None
                found |= self._in_place(path, set(places) - found.keys())
                if len(found) == len(places):
                    self._last_found[source] = path
                    return found
        for path in tried | dict.fromkeys(self._newest_export(feed.mapping, folders)):
            found |= self._anywhere(path, set(places) - found.keys())
        if not found:
            _check_access(feed.folder, tried)
        return found

    def _candidates(self, source: str, mapping: str, folders: Iterable[Path]) -> Iterator[Path]:
        """In each folder: the file of that name, and then any that begin with the same line."""
        family = source[: source.index("-") + 1]
        names = progress.starting_with(self._store, family)
        keys, _, groups = zip(*(name.removeprefix(family).partition("@") for name in names), strict=True)
        for folder in folders:
            files = self._files(folder, {f"@{group}" for group in groups if group})
            yield from (path for path in files if self._path_key(path, mapping) in keys)
            for path in files:
                with suppress(OSError, MonitorError):
                    if self._family(path, _version(path)) == family:
                        yield path

    def _newest_export(self, mapping: str, folders: Iterable[Path]) -> list[Path]:
        """Of the files that were served by themselves. It may hold the lines of one that it has replaced."""
        keys = {name.partition("-")[2] for name in progress.starting_with(self._store, "file:")}
        files = (path for folder in folders for path in self._files(folder, ()))
        with suppress(OSError):
            return nlargest(
                1, (path for path in files if self._path_key(path, mapping) in keys), os.path.getmtime
            )
        return []

    def _files(self, folder: Path, groups: Collection[str]) -> list[Path]:
        """Plain ones first. Only a folder that was served as a whole is searched in depth."""
        files: list[Path] = []
        with suppress(OSError):
            for path in folder, *folder.iterdir():
                if path.is_file():
                    files.append(path)
                elif groups and group_of(self._store, path) in groups:
                    files += list_files(path)
        feeds = filterfalse(self._store.database.owns, set(files))
        return sorted(feeds, key=lambda path: (plain_path(path) != path, path))

    def _in_place(self, path: Path, places: Collection[Place]) -> dict[Place, bytes]:
        with suppress(OSError):
            return self._matching(_lines_at(path, {own.offset for own in places}), places)
        return {}

    def _anywhere(self, path: Path, places: Collection[Place]) -> dict[Place, bytes]:
        found: dict[Place, bytes] = {}
        searched = 0
        with suppress(OSError, MonitorError), open_bytes(path) as file:
            for lines in line_blocks(file):
                if len(found) == len(places) or searched > MOST_SEARCHED_BYTES:
                    break
                found = self._matching(lines, places) | found
                searched += sum(map(len, lines))
        return found

    def _matching(self, lines: list[bytes], places: Collection[Place]) -> dict[Place, bytes]:
        digests = short_digests(digest_lines(lines, self._store))
        wanted = np.isin(digests, np.array([place.digest for place in places], digests.dtype)).nonzero()[0]
        by_digest = {int(digests[at]): lines[at].rstrip(b"\r\n") for at in wanted}
        return {place: by_digest[place.digest] for place in places if place.digest in by_digest}


def _version(path: Path) -> object:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _lines_at(path: Path, offsets: Iterable[int]) -> list[bytes]:
    lines, at = [], 0
    # An archive that was cut short still has the lines before the cut.
    with suppress(MonitorError), open_bytes(path) as file:
        for offset in sorted(offsets):
            if file.seekable():
                at = file.seek(offset)
            # A packed file can only be unpacked from its start.
            while at < offset and (passed := file.read(min(CHUNK, offset - at))):
                at += len(passed)
            lines.append(file.readline(MAX_RECORD_BYTES + len(b"\r\n")))
            at += len(lines[-1])
    return lines


def _check_access(folder: Path, files: Iterable[Path]) -> None:
    """Lines that cannot be looked for may well be there still."""
    try:
        next(folder.iterdir(), None)
        for path in files:
            with suppress(FileNotFoundError):
                path.open("rb").close()
    except OSError as error:
        raise MonitorError(
            f"The file that was served cannot be opened from here ({error.strerror}). "
            "If it has moved, give the desk its place as MONITOR_INPUT."
        ) from None
