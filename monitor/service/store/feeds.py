"""Where each served feed is and how it was parsed, so that its writings can be read again."""

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import select

from monitor.service.settings import Settings
from monitor.service.store.database import ConflictError, Transaction
from monitor.service.store.schema import feeds, progress
from monitor.service.store.store import Store


class Feed(BaseModel):
    """It holds no login, and no file's name, which can be a user's id."""

    fields: dict[str, str]
    platform: str | None
    folder: str | None = None
    """A URI, since a path need not be valid text. It is the input, or the folder that the input is in."""
    kafka: str | None = None
    security_protocol: str = "PLAINTEXT"


def register(store: Store, settings: Settings) -> int:
    """The number of the topic, file or folder that these settings serve."""
    feed = Feed(fields=dict(sorted(settings.fields.items())), platform=settings.platform)
    if settings.kafka:
        feed.kafka, feed.security_protocol = settings.kafka, settings.security_protocol
    else:
        path = Path(str(settings.input)).resolve()
        feed.folder = (path if path.is_dir() else path.parent).as_uri()
    description = feed.model_dump_json()
    query = select(feeds.c.id).where(feeds.c.description == description)
    while True:
        with suppress(ConflictError), store.writing() as transaction:
            if number := transaction.execute(query.limit(1)).scalar():
                return int(number)
            transaction.insert(feeds, ["description"], [[description]])


def find(transaction: Transaction, number: int, partition: int) -> tuple[Feed, str, int] | None:
    """The feed, and the source and the part that this row of progress stands for, unless that has gone."""
    feed = select(feeds.c.description).where(feeds.c.id == number).scalar_subquery()
    query = select(feed, progress.c.source, progress.c.part).where(progress.c.id == partition)
    row = transaction.execute(query).first()
    return (Feed.model_validate_json(row[0]), row[1], row[2]) if row and row[0] else None
