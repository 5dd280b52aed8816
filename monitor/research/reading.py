"""A corpus from whatever a program has: a path, a data frame, or a corpus already."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from monitor.corpora.corpus import Corpus, Outline
from monitor.corpora.invented import INVENTED, is_invented
from monitor.corpora.read import CorpusReader
from monitor.errors import MonitorError
from monitor.progress import Progress, silent
from monitor.research.wording import Note, warn


def read(
    corpus: Any,
    truth: Any = None,
    fields: Mapping[str, str] | None = None,
    platform: str | None = None,
    *,
    progress: Progress = silent,
    note: Note = warn,
) -> Corpus:
    """Read a file, a folder, or a pandas or polars data frame with a row for each writing.

    A frame is read as its own file would be. `truth` gives the labels, as a path, a frame or a dict, where
    they are in no `label` column and in no truth file nearby. `fields` names columns that are not recognised,
    as in `{"user": "account"}`. What was skipped goes to `note`, which by default logs a warning.

    >>> import pandas
    >>> read(pandas.DataFrame({"user": ["a", "a", "b"], "text": ["Hi", "Yes", "No"], "label": [1, 1, 0]}))
    <Corpus of 3 writings by 2 users, 2 labelled, 1 at risk>
    """
    source = opened(corpus, truth, fields, platform)
    if isinstance(source, Corpus):
        return source
    whole = source.whole(progress)
    tell_notes(whole, note)
    return whole


def opened(
    corpus: Any, truth: Any = None, fields: Mapping[str, str] | None = None, platform: str | None = None
) -> Corpus | CorpusReader:
    """As `read`, but nothing is read yet."""
    if not isinstance(corpus, Corpus | CorpusReader):
        return CorpusReader(corpus, truth, fields, platform)
    if truth is not None or fields or platform:
        raise MonitorError("This corpus has been read already. Give its truth and fields to monitor.read.")
    return corpus


def tell_notes(corpus: Outline, note: Note) -> None:
    for line in corpus.notes + [INVENTED] * is_invented(corpus.labels):
        note(line)


def name_of(corpus: Any) -> str:
    """A report names its corpus, but not the folders far above it."""
    path = corpus.path if isinstance(corpus, CorpusReader) else corpus
    return str(Path(*Path(path).parts[-2:])) if isinstance(path, str | os.PathLike) else "the corpus"
