"""The argument and options of every command that takes a corpus."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.errors import MonitorError

if TYPE_CHECKING:
    from monitor.corpora.read import CorpusReader

CorpusPath = Annotated[
    Path,
    typer.Argument(
        metavar="CORPUS", help="A file or folder: JSON Lines, CSV, TSV, or eRisk's XML or threads."
    ),
]
TruthPath = Annotated[
    Path | None,
    typer.Option("--truth", metavar="FILE", help="The users' labels. [default: found in or beside CORPUS]"),
]
Fields = Annotated[
    list[str] | None,
    typer.Option(
        "--field",
        metavar="NAME=PATH",
        help="Where records keep their user, text, html, id, time, title, url, action, score or label, "
        "such as user=account.id.",
    ),
]
PlatformName = Annotated[
    str | None,
    typer.Option(
        "--platform",
        metavar="NAME",
        help="bluesky, mastodon, reddit, x, discourse, discord, telegram, slack, erisk or none. "
        "[default: by each record's shape]",
    ),
]


def field_mapping(fields: list[str] | None) -> dict[str, str]:
    """
    >>> field_mapping(["user=account.id", "time="])
    {'user': 'account.id', 'time': ''}
    """
    mapping = {}
    for field in fields or ():
        name, equals, path = field.partition("=")
        if not equals:
            raise MonitorError(f'--field "{field}" has no "=". Write NAME=PATH, such as user=account.id.')
        mapping[name.strip().lower()] = path.strip()
    return mapping


def open_corpus(
    path: Path, truth: Path | None = None, fields: list[str] | None = None, platform: str | None = None
) -> "CorpusReader":
    from monitor.corpora.read import CorpusReader

    return CorpusReader(path, truth, field_mapping(fields), platform)
