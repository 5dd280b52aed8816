"""Which files make up a corpus, found from its path alone.

A table that is named like a truth file but has users and texts, such as `truth_social.csv`, is read as
writings. If it has labels too, its texts could be a labeller's remarks. It is then read as writings only
where the folder has no others, or where some user has several texts and the name does not end in `truth` or
`labels`.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from monitor.corpora.entries import some_of
from monitor.corpora.files import COMPRESSIONS, plain_path
from monitor.corpora.frames import Columns
from monitor.corpora.tables import table_entries
from monitor.corpora.user_lists import is_label
from monitor.errors import MonitorError
from monitor.policies.base import CHUNKS
from monitor.records import RecordParser

XML = (".xml",)
JSON = (".jsonl", ".ndjson", ".json")
TABLES = (".csv", ".tsv", ".tab")
_ARCHIVES = (".zip", ".tar", ".tgz", ".rar", ".7z", ".bz2", ".xz")
_OTHER_TABLES = (".xlsx", ".xls", ".ods", ".parquet")
_LISTS = (".txt", *TABLES)

_TRUTH = re.compile(r"(?<![a-z])(?:golden|ground)?truth(?![a-z])|^(?:(?:train|test|users?)[-_ ])?labels$")
_COUNTS = re.compile(r"writings[-_]per[-_]subject|writings[-_]all[-_]\w+[-_]users|^counts$")
_SURELY_TRUTH = re.compile(r"(?:truth|labels)$")
_ROWS_LOOKED_AT = 10_000
_NO_DATA = re.compile(r"^(?:readme|licen[cs]e|thumbs\.db|desktop\.ini)|\.(?:md|pdf|html|py|model)$")
_CHUNK_FOLDER = re.compile(r"chunk[ _-]?(\d+)")
_CLASS_FOLDER = re.compile(r"(pos|neg)(?:[ia]tive(?:[_ ]examples.*)?)?")
_SPLIT = re.compile(r"(?<![a-z])(train|test)(?:ing)?(?![a-z])")


@dataclass
class Layout:
    root: Path
    files: list[Path]
    """The files that may hold writings, in reading order: chunk by chunk, then by name."""
    truth_files: list[Path] = field(default_factory=list)
    """Those nearest to the writings: in the folder, else below it, else beside it."""
    unread: list[Path] = field(default_factory=list)
    """The folder's files of other kinds, any of which could be a part of the corpus."""
    frame: Columns | None = None
    """A data frame that is read in place of the one file."""

    def chunk(self, path: Path) -> int | None:
        numbers = [int(found[1]) for found in self._folders(path, _CHUNK_FOLDER)]
        return numbers[-1] if numbers and 1 <= numbers[-1] <= CHUNKS else None

    def folder_label(self, path: Path) -> bool | None:
        classes = self._folders(path, _CLASS_FOLDER)
        return classes[-1][1] == "pos" if classes else None

    def mixes_splits(self) -> bool:
        """Whether there is a training and a test split, or a training folder and writings outside it."""
        paths = [path.relative_to(self.root) for path in self.files]
        by_folder = [_splits(parent.parts) for parent in {path.parent for path in paths}]
        by_file = _splits(path.name for path in paths if len(path.parts) == 1 and kind(path) not in XML)
        return len(by_file.union(*by_folder)) > 1 or len({"train" in own for own in by_folder}) > 1

    def _folders(self, path: Path, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        names = (self.root.name, *path.parent.parts[len(self.root.parts) :])
        return [found for name in names if (found := pattern.fullmatch(name.lower()))]


def kind(path: Path) -> str:
    """The suffix that tells the format. Reddit's dumps are JSON Lines named only .zst."""
    suffix = plain_path(path).suffix.lower()
    if suffix in (*XML, *JSON, *_LISTS, *_ARCHIVES, *_OTHER_TABLES):
        return suffix
    return ".jsonl" if path.suffix.lower() in COMPRESSIONS else suffix


def locate(path: Path) -> Layout:
    if not path.exists():
        raise MonitorError(f"{path}: no such file or folder. Give a corpus's file or folder.")
    if not path.is_dir():
        if kind(path) in _ARCHIVES:
            raise MonitorError(f"{path}: an archive is not read. Unpack it first, and give what it held.")
        if kind(path) in _OTHER_TABLES:
            raise MonitorError(f"{path}: {kind(path)} is not read. Save the table as CSV in UTF-8.")
        return Layout(path.parent, [path], [other for other in _truth_in(path.parent) if other != path])

    everything = _walk(path)
    lists = list(filter(is_user_list, everything))
    files = list(filter(may_hold_writings, everything)) or list(filter(has_texts, lists))
    if not files:
        if tables := [each.name for each in lists if kind(each) in TABLES]:
            raise MonitorError(
                f"{path}: found no writings, and took {some_of(tables)} for labels or counts by name. "
                "To read writings from one, give the file itself."
            )
        raise MonitorError(
            f"{path}: no XML, JSON, JSON Lines, CSV or TSV file is in this folder or below it."
        )
    plain_paths: dict[Path, Path] = {}
    for file in files:
        if (twin := plain_paths.setdefault(plain_path(file), file)) != file:
            raise MonitorError(f"{path}: {twin.name} and {file.name} would count twice. Name one of them.")
    truth_files = _truth_in(path) or list(filter(_is_truth, everything)) or _truth_in(path.resolve().parent)
    truth_files = [each for each in truth_files if each not in files]
    layout = Layout(path, files, truth_files, list(filter(_is_unread, everything)))
    files.sort(key=lambda file: (layout.chunk(file) or 0, _natural(file)))
    return layout


def find_counts(*folders: Path) -> Path | None:
    """The file of writings per user in the first of these folders that has one."""
    for folder in folders:
        if found := [path for path in sorted(folder.iterdir()) if _is_named(path, _COUNTS)]:
            if len(found) > 1:
                raise MonitorError(
                    f"{folder}: {some_of([path.name for path in found])} all hold counts. Give --counts."
                )
            return found[0]
    return None


def _splits(names: Iterable[str]) -> set[str]:
    """Which of "train" and "test" these names of files or folders hold."""
    return {found[1] for name in names if "subject" not in name and (found := _SPLIT.search(name.lower()))}


def _walk(root: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    paths = []
    visited = set()
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        real = Path(folder).resolve()
        subfolders[:] = [] if real in visited else sorted(filter(_is_content, subfolders))
        paths += (
            [] if real in visited else [Path(folder, name) for name in sorted(filter(_is_content, names))]
        )
        visited.add(real)
    return paths


def _is_content(name: str) -> bool:
    return not name.startswith((".", "~$", "__MACOSX"))


def _truth_in(folder: Path) -> list[Path]:
    return list(filter(_is_truth, sorted(folder.glob("*"))))


def _is_truth(path: Path) -> bool:
    return _is_named(path, _TRUTH)


def may_hold_writings(path: Path) -> bool:
    return kind(path) in (*XML, *JSON, *TABLES) and not is_user_list(path)


def _is_unread(path: Path) -> bool:
    return not (may_hold_writings(path) or is_user_list(path) or _NO_DATA.search(path.name.lower()))


def is_user_list(path: Path) -> bool:
    """Whether this is a truth file or a count file: named as one, and no table of writings."""
    return _is_truth(path) or _is_named(path, _COUNTS)


def _is_named(path: Path, pattern: re.Pattern[str]) -> bool:
    return (
        kind(path) in _LISTS
        and _is_content(path.name)
        and bool(pattern.search(plain_path(path).stem.lower()))
        and not _is_table_of_writings(path)
    )


def _is_table_of_writings(path: Path) -> bool:
    """A truth file may have a column of remarks, but it has labels, and as a rule one row for each user."""
    rows = set(islice(_texts(path), _ROWS_LOOKED_AT))
    if not all(labelled for _, _, labelled in rows):
        return bool(rows)
    users = {user for user, _, _ in rows}
    return len(rows) > len(users) and not _SURELY_TRUTH.search(plain_path(path).stem.lower())


def has_texts(path: Path) -> bool:
    return any(text for _, text, _ in _texts(path))


def _texts(path: Path) -> Iterator[tuple[str, str, bool]]:
    """Each row's user and text, and whether it may be labelled. Faults are left to whoever reads the file."""
    if kind(path) in TABLES and path.is_file():
        parser = RecordParser()
        with suppress(MonitorError):
            for _, record in table_entries(path, parser, []):
                if isinstance(record, dict):
                    sources = parser.sources(tuple(record))
                    user = "".join(record[name] for name in sources["user"])
                    text = "".join(record[name] for name in sources["title"] + sources["text"])
                    yield user, text, bool(sources["label"]) or any(map(is_label, record.values()))


def _natural(path: Path) -> list[str]:
    """Sorts part2 before part10."""
    return [piece.zfill(20) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", str(path))]
