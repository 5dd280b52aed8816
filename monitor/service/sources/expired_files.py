"""A collector deletes its old files, read or not. It leaves an empty mark, by which a service sees a loss."""

import logging
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import NamedTuple

from monitor.service.sources.file import path_key
from monitor.service.sources.lines import FIRST_LINE
from monitor.service.store import progress
from monitor.service.store.store import Store

log = logging.getLogger(__name__)

_MARK = re.compile(r"\.(collected-(\d{4}-\d\d-\d\d)\.jsonl)\.(\d+)-lines-expired")


class Expired(NamedTuple):
    file: Path
    day: date
    lines: int

    @property
    def mark(self) -> Path:
        return self.file.with_name(f".{self.file.name}.{self.lines}-lines-expired")


def expired_files(folder: Path) -> Iterator[Expired]:
    """In the folder and below it, each folder's oldest first."""
    for mark in sorted(folder.rglob(".*-lines-expired")):
        if name := _MARK.fullmatch(mark.name):
            yield Expired(mark.with_name(name[1]), date.fromisoformat(name[2]), int(name[3]))


def report_unread(folder: Path, store: Store, mapping: str, group: str) -> int:
    """Log each file that expired before it was read to its end, once. Returns the lines that were lost."""
    lost, files = 0, [own for own in expired_files(folder) if not own.file.exists()]
    counted = progress.starting_with(store, "file:") if files else {}
    for file, day, lines in files:
        # The offset of this row is the last day that was looked into.
        source = f"expired:{path_key(store, file.parent, '')}"
        checked = progress.positions(store, source, {0: 0})[0]
        if day.toordinal() <= checked.offset:
            continue
        ending = path_key(store, file, mapping) + group
        offsets = (own.offset for name, own in counted.items() if name.endswith(ending))
        if (unread := lines + FIRST_LINE - max(offsets, default=FIRST_LINE)) > 0:
            lost += unread
            log.error(
                "%s expired with %d of its records unread. They are lost. "
                "Keep the service running, or raise the collector's --keep-days.",
                file,
                unread,
            )
        with store.writing() as transaction:
            progress.move(transaction, [checked._replace(offset=day.toordinal())])
    return lost
