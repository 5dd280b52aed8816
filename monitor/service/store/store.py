"""Opens a store. The modules beside this one each read and write one part of it."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import URL, make_url, select
from sqlalchemy.exc import ArgumentError

from monitor.errors import MonitorError
from monitor.service.store import schema
from monitor.service.store.database import Database
from monitor.service.store.migrate import migrate
from monitor.service.store.sqlite import Sqlite
from monitor.state import STATE_SCHEMA

KEY_SIZE = 16
_HOST = r"(?:\[[^]/]+\]|[^][:@/?,]+)(?::\d+)?"
SEVERAL_HOSTS = re.compile(rf"[\w+]+://(?:[^@]*@)?({_HOST}(?:,{_HOST})+)(?=[/?]|$)")


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.name, self.reading, self.writing = database.name, database.reading, database.writing
        with self.reading() as transaction:
            identity = transaction.execute(select(schema.identity)).one()
        if identity.state_schema != STATE_SCHEMA:
            raise MonitorError(f"{self.name}: another release wrote these states. Upgrade erisk-monitor.")
        self.id: str = identity.id
        self._keyed = hashlib.blake2b(key=identity.secret, digest_size=KEY_SIZE)

    def key(self, name: str | bytes) -> bytes:
        """The keyed hash that stands for a user or a file in this store, and in no other."""
        digest = self._keyed.copy()
        digest.update(name.encode(errors="surrogateescape") if isinstance(name, str) else name)
        return digest.digest()


@contextmanager
def open_store(
    url: str | Path, *, as_worker: bool = False, create: bool = False, patience: float = 10
) -> Iterator[Store]:
    """Open the store at an SQLAlchemy URL or a path, and migrate it. A worker always may create one."""
    create = create or as_worker
    with closing(_database(str(url), create, patience)) as database:
        if as_worker:
            database.admit_worker()
        migrate(database, create)
        yield Store(database)


def is_shared(url: str) -> bool:
    """Whether the store at this URL can take several workers."""
    return "://" in url and not url.startswith("sqlite")


def _database(location: str, create: bool, patience: float) -> Database:
    # The location is never quoted, since a mistyped URL can have its password anywhere.
    unusable = MonitorError(
        "store: give a file's path, sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE, "
        "with any @ in the password written %40."
    )
    if "://" not in location:
        if not location or location == ":memory:" or "password=" in location or _has_login(location):
            raise unusable
        return Sqlite(Path(location).expanduser(), create)
    try:
        url = _parse(location)
    except (ArgumentError, ValueError):
        raise unusable from None
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:") and not url.host:
        return Sqlite(Path(url.database or "").expanduser(), create)
    if url.get_backend_name() in ("postgresql", "postgres") and not _has_stray_password(url, location):
        from monitor.service.store.postgres import Postgres

        with suppress(ArgumentError):
            return Postgres(url, patience)
    raise unusable


def _parse(location: str) -> URL:
    """SQLAlchemy takes libpq's list of hosts only in the query."""
    several = SEVERAL_HOSTS.match(location)
    if not several:
        return make_url(location)
    hosts = [make_url(f"postgresql://{host}") for host in several[1].split(",")]
    return make_url(location[: several.start(1)] + location[several.end(1) :]).update_query_dict(
        {
            "host": ",".join(str(each.host) for each in hosts),
            "port": ",".join(str(each.port or 5432) for each in hosts),
        }
    )


def _has_stray_password(url: URL, location: str) -> bool:
    """Whether a slip has put some of a password into a part of the URL that errors quote."""
    parts = f"{url.username} {url.password} {url.host} {url.database} {list(url.query.values())}"
    two_logins = "@" in f"{url.host}{url.database}" or re.search("://.*:.*@[^=]*@", location)
    return "password=" in parts or bool(two_logins)


def _has_login(location: str) -> bool:
    before, at, _ = location.removeprefix(Path(location).drive).rpartition("@")
    return bool(at) and ":" in before
