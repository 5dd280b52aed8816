"""Which files an input stands for, and whether one can be read yet."""

import glob
import logging
import re
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from monitor.corpora.files import line_blocks, open_bytes, plain_path
from monitor.errors import MonitorError
from monitor.records import MAX_RECORD_BYTES
from monitor.service.sources.lines import is_whole

log = logging.getLogger(__name__)

# What logrotate and its kind add to a name: a number or a date, and a compression.
_ROTATED = r"([.-]\d[\d_-]*)?(\.gz|\.zstd?)?"
_IN_FOLDER = re.compile(rf"([^.].*\.(?:jsonl|ndjson)){_ROTATED}", re.IGNORECASE)


class Version(NamedTuple):
    inode: int
    size: int
    changed_at: int


def list_files(path: Path) -> dict[Path, Version]:
    """A folder's JSON Lines files by name, or one file. Each has its rotated copies before it."""
    if path.is_dir():
        names, candidates = _IN_FOLDER, path.rglob("*")
    else:
        names, candidates = (
            re.compile(f"({re.escape(path.name)}){_ROTATED}"),
            path.parent.glob(f"{glob.escape(path.name)}*"),
        )
    found = []
    for file in candidates:
        with suppress(FileNotFoundError):
            if (name := names.fullmatch(file.name)) and file.is_file():
                status = file.stat()
                order = name[1], name[1] == file.name, status.st_mtime_ns
                found.append((order, file, Version(status.st_ino, status.st_size, status.st_mtime_ns)))
    return {file: version for _, file, version in sorted(found)}


def is_ready(path: Path) -> bool:
    """Whether an archive is complete, or a plain file has its first line, by which the store will know it."""
    try:
        with open_bytes(path) as file:
            if plain_path(path) != path:
                deque(line_blocks(file), maxlen=0)
                return True
            while (line := file.readline(MAX_RECORD_BYTES + 1)).isspace():
                pass
    except MonitorError as error:
        log.warning("%s It is left until it changes.", error)
        return False
    return line.endswith(b"\n") or len(line) > MAX_RECORD_BYTES or is_finished(line)


def is_finished(line: bytes) -> bool:
    """Whether to wait no longer for a line feed: the record is whole, or the file's lines end in CR."""
    return is_whole(line) or b"\r" in line.strip()
