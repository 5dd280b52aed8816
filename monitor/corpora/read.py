"""A corpus from its path: whole, or as a stream."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

from monitor.arguments import as_path, wrong
from monitor.corpora.corpus import Corpus
from monitor.corpora.entries import counted, some_of
from monitor.corpora.frames import FRAME, frame_columns, labels_from
from monitor.corpora.labels import choose_labels, refuse_mixed_splits
from monitor.corpora.layout import Layout, locate
from monitor.corpora.order import TimeOrder
from monitor.corpora.scan import Scan
from monitor.corpora.user_lists import read_truth
from monitor.garbage import gc_paused
from monitor.messages import Writing
from monitor.policies.base import CHUNKS
from monitor.progress import Progress, silent


class MustBeHeldError(Exception):
    """The writings need sorting, or come through a pipe and might. `CorpusReader.whole` reads them."""


class CorpusReader:
    """Reads a file or folder in any supported format. It is the corpus's `Outline` once a pass has ended."""

    def __init__(
        self,
        source: Any,
        truth: Any = None,
        fields: Mapping[str, str] | None = None,
        platform: str | None = None,
    ) -> None:
        """`source` and `truth` are paths or data frames, and `truth` may be a dict too."""
        if fields and not (
            isinstance(fields, Mapping) and all(isinstance(own, str) for own in fields.values())
        ):
            raise wrong("fields", fields, 'a dict of names, such as {"user": "account"}')
        self._fields, self._platform = fields, platform
        if isinstance(source, str | os.PathLike):
            self.path = as_path(source, "corpus")
            self._layout = layout = locate(self.path)
        else:
            self.path, frame = FRAME, frame_columns(source, "corpus", "a path or a data frame")
            self._layout = layout = Layout(FRAME, [FRAME], frame=frame)
        self._given = None if truth is None else given_labels(truth)
        if truth is None and layout.frame is None:
            refuse_mixed_splits(layout)
        elif len(layout.files) > 1 and isinstance(truth, str | os.PathLike):
            layout.files = [file for file in layout.files if not file.samefile(truth)]
        self.labels: dict[str, bool] = {}
        self.notes: list[str] = []
        self.chunk_ends: dict[str, list[int]] = {}

    @property
    def has_truth_file(self) -> bool:
        return self._given is not None or bool(self._layout.truth_files)

    def may_have_labels(self) -> bool:
        """Reads no further than the first label. A pipe can be read only once, so it may always have some."""
        if self.has_truth_file or not _can_be_read_again(self._layout):
            return True
        scan = Scan(self._layout, self._fields, self._platform)
        return any(scan.own_labels.labels or scan.own_labels.fault for _ in scan)

    def whole(self, progress: Progress = silent) -> Corpus:
        order = TimeOrder()
        with gc_paused():
            writings = list(chain.from_iterable(self._blocks(order, progress)))
            return Corpus(list(order.restored(writings, writings)), self.labels, self.notes, self.chunk_ends)

    def as_they_come(self, progress: Progress = silent) -> Iterator[list[Writing]]:
        """The writings of `whole` in blocks, of which none is held, or else a `MustBeHeldError`."""
        if not _can_be_read_again(self._layout):
            raise MustBeHeldError
        order = TimeOrder()
        for block in self._blocks(order, progress):
            if order.unordered:
                raise MustBeHeldError
            yield block

    def _blocks(self, order: TimeOrder, progress: Progress) -> Iterator[list[Writing]]:
        scan = Scan(self._layout, self._fields, self._platform, progress)
        has_words: dict[str, bool] = {}
        chunk_sizes: dict[str, list[int]] = {}
        unchunked: set[str] = set()
        for block in scan:
            order.check(block)
            users = [writing.user for writing in block]
            if not all(map(has_words.get, users)):
                for user, writing in zip(users, block, strict=True):
                    has_words[user] = has_words.get(user) or bool(
                        writing.text.strip() or writing.title or writing.action
                    )
            if scan.chunk:
                for user, count in Counter(users).items():
                    chunk_sizes.setdefault(user, [0] * CHUNKS)[scan.chunk - 1] += count
            elif len(self._layout.files) > 1:
                unchunked.update(users)
            yield block

        self.notes = notes = scan.notes + order.notes()
        if alike := _alike(has_words):
            notes.append(
                f"Ids that differ only in case or accents' form are different users: {some_of(alike)}."
            )
        if wordless := [user for user, has_any in has_words.items() if not has_any]:
            notes.append(f"{counted(len(wordless), 'user')} with only empty writings: {some_of(wordless)}.")
        self.labels = choose_labels(self._layout, self._given, scan.own_labels, has_words, notes)
        self.chunk_ends = {
            user: list(accumulate(sizes)) for user, sizes in chunk_sizes.items() if user not in unchunked
        }
        totals = map(sum, zip(*chunk_sizes.values(), strict=True))
        if absent := [chunk for chunk, total in enumerate(totals, 1) if not total]:
            notes.append(f"{self.path}: found no writings for chunk {some_of(absent)}.")


def given_labels(truth: Any) -> dict[str, bool]:
    return read_truth(as_path(truth, "truth")) if isinstance(truth, str | os.PathLike) else labels_from(truth)


def read_corpus(
    path: Path | str,
    truth: Path | str | None = None,
    fields: Mapping[str, str] | None = None,
    platform: str | None = None,
) -> Corpus:
    """Read a file or folder in any supported format. With no labels to be found, `labels` is empty."""
    return CorpusReader(path, truth, fields, platform).whole()


def stream_writings(
    path: Path | str,
    fields: Mapping[str, str] | None = None,
    notes: list[str] | None = None,
    platform: str | None = None,
) -> Iterable[Writing]:
    """The writings that `read_corpus` gives, in the same order, holding only histories that need sorting.

    The files are checked before this returns, so `notes` is whole and a faulty corpus has yielded nothing.
    """
    layout = locate(Path(path))
    first, order = Scan(layout, fields, platform), TimeOrder()
    held = None if _can_be_read_again(layout) else list(first)

    def writings(scan: Scan | None = None) -> Iterable[Writing]:
        return chain.from_iterable((scan or Scan(layout, fields, platform)) if held is None else held)

    order.check(writings(first))
    if notes is not None:
        notes += first.notes + order.notes()
    return order.restored(writings(), writings())


def _can_be_read_again(layout: Layout) -> bool:
    """A pipe cannot."""
    return all(file.is_file() for file in layout.files)


def _alike(users: Iterable[str]) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for user in users:
        spellings.setdefault(unicodedata.normalize("NFKC", user).casefold(), []).append(user)
    return [" / ".join(group) for group in spellings.values() if len(group) > 1]
