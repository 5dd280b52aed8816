"""Where each served feed is and how it was parsed, so that its writings can be read again."""

import os
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from pydantic import BaseModel
from sqlalchemy import insert, select, update

from monitor.service.settings import Settings
from monitor.service.store.database import ConflictError, Transaction
from monitor.service.store.schema import feeds
from monitor.service.store.store import Store


class Feed(BaseModel):
    """It holds no login, and no input file's name, which can be a user's id."""

    fields: dict[str, str]
    platform: str | None
    mapping: str
    acute: str | None
    kafka: str | None
    security_protocol: str
    quoted_folder: str | None
    """As in a URL, since a path need not be valid text."""

    @property
    def folder(self) -> Path | None:
        return Path(os.fsdecode(unquote_to_bytes(self.quoted_folder))) if self.quoted_folder else None


def folder_of(given: str) -> Path:
    """An input that is a folder, or else the folder that it is in."""
    path = Path(given).resolve()
    return path if path.is_dir() else path.parent


def register(store: Store, settings: Settings) -> int:
    """The number of the topic, file or folder that these settings serve."""
    description = Feed(
        fields=dict(sorted(settings.fields.items())),
        platform=settings.platform,
        mapping=settings.mapping,
        acute=str(Path(settings.acute).resolve())
        if settings.acute and settings.acute != "off"
        else settings.acute,
        kafka=settings.kafka,
        security_protocol=settings.security_protocol,
        quoted_folder=settings.input and quote(bytes(folder_of(settings.input))),
    ).model_dump_json()
    again = update(feeds).where(feeds.c.description == description).values(served_at=time.time())
    new = insert(feeds).values(description=description, served_at=time.time())
    while True:
        with suppress(ConflictError), store.writing() as transaction:
            known = transaction.execute(again.returning(feeds.c.id)).scalars().all()
            return int(min(known) if known else transaction.execute(new.returning(feeds.c.id)).scalar_one())


def listed(transaction: Transaction) -> dict[int, Feed]:
    """By number, with the one that was last served first."""
    rows = transaction.execute(select(feeds).order_by(feeds.c.served_at.desc()))
    return {row.id: Feed.model_validate_json(row.description) for row in rows}
