"""Options of the service's commands. None means not given, so that a variable or the TOML file can say."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from monitor.service.settings import Settings

Config = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A TOML file of settings. Options and MONITOR_* variables override it."
    ),
]
Store = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help="The database: an SQLite file, or a postgresql:// URL. [default: sqlite:///monitor.db]",
    ),
]
Kafka = Annotated[str | None, typer.Option(metavar="HOSTS", help="Kafka's brokers, as HOST:PORT,HOST:PORT.")]
WritingsTopic = Annotated[
    str | None, typer.Option(metavar="NAME", help="The topic of writings. [default: writings]")
]
Partitions = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="How many partitions the writings topic gets, if it must be created. [default: 12]"
    ),
]


def settings_from(config: Path | None, **options: Any) -> "Settings":
    from monitor.service.settings_loader import load_settings

    return load_settings(options, config)
