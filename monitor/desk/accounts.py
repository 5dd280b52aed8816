"""Reviewers and API tokens. The store keeps only hashes of their secrets."""

import hashlib
import secrets
import time
import unicodedata
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Delete, Row, Update, delete, insert, select, update

from monitor.desk.passwords import hash_password
from monitor.errors import MonitorError
from monitor.service.store.schema import reviewers, tokens
from monitor.service.store.store import Store

LONGEST_NAME = 58
# Marks a token's acts in a case's history. No reviewer's name has a colon.
TOKEN_MARK = "token:"

Kind = Literal["reviewers", "tokens"]
_TABLES = {"reviewers": reviewers, "tokens": tokens}


class Reviewer(NamedTuple):
    """Whoever makes a request: a person, or a program with a token."""

    name: str
    admin: bool


def folded(name: str) -> str:
    """A name as it is compared, since phones add capitals and spaces.

    >>> folded("Ana ")
    'ana'
    """
    return unicodedata.normalize("NFKC", name).strip().casefold()


def digest(secret: str) -> bytes:
    """A quick hash is enough for a secret that was drawn at random."""
    return hashlib.sha256(secret.encode()).digest()


def add_reviewer(store: Store, name: str, password: str, admin: bool = False) -> None:
    _add(store, "reviewers", name, admin, _password_columns(password))


def set_password(store: Store, name: str, password: str) -> None:
    """This ends the reviewer's sessions."""
    _change(store, "reviewers", name, update(reviewers).values(_password_columns(password)))


def set_admin(store: Store, name: str, admin: bool) -> None:
    _change(store, "reviewers", name, update(reviewers).values(admin=admin))


def find_reviewer(store: Store, name: str) -> Row[Any] | None:
    if not _is_name(name):
        return None
    with store.reading() as transaction:
        return transaction.execute(select(reviewers).where(reviewers.c.folded_name == folded(name))).first()


def add_token(store: Store, name: str, admin: bool = False) -> str:
    # The prefix lets a scanner of leaked secrets know one.
    token = f"erisk_{secrets.token_hex(32)}"
    _add(store, "tokens", name, admin, {"digest": digest(token)})
    return token


def token_holder(store: Store, token: str) -> Reviewer | None:
    with store.reading() as transaction:
        found = transaction.execute(select(tokens).where(tokens.c.digest == digest(token))).first()
    return Reviewer(TOKEN_MARK + found.name, found.admin) if found else None


def listed(store: Store, kind: Kind) -> Sequence[Row[str, bool, float]]:
    table = _TABLES[kind]
    query = select(table.c.name, table.c.admin, table.c.added_at).order_by(table.c.folded_name)
    with store.reading() as transaction:
        return transaction.execute(query).all()


def remove(store: Store, kind: Kind, name: str) -> None:
    _change(store, kind, name, delete(_TABLES[kind]))


def check_name(name: str) -> None:
    if not _is_name(name):
        raise MonitorError(f"NAME: give 1 to {LONGEST_NAME} printable characters, with no colon.")


def _is_name(name: str) -> bool:
    return 0 < len(name.strip()) <= LONGEST_NAME and name.strip().isprintable() and ":" not in folded(name)


def _password_columns(password: str) -> dict[str, str]:
    return {"password_hash": hash_password(password), "stamp": secrets.token_hex(16)}


def _add(store: Store, kind: Kind, name: str, admin: bool, secret: dict[str, Any]) -> None:
    check_name(name)
    table = _TABLES[kind]
    row = {"folded_name": folded(name), "name": name.strip(), "admin": admin, "added_at": time.time()}
    with store.writing() as transaction:
        if transaction.execute(select(table.c.name).where(table.c.folded_name == folded(name))).first():
            raise MonitorError(f"{name}: that name is taken. Choose another, or see `monitor {kind} --help`.")
        transaction.execute(insert(table).values(row | secret))


def _change(store: Store, kind: Kind, name: str, change: Update | Delete) -> None:
    check_name(name)
    table = _TABLES[kind]
    with store.writing() as transaction:
        if not transaction.execute(change.where(table.c.folded_name == folded(name))).rowcount:
            raise MonitorError(f"{name}: there is no such name. `monitor {kind} list` shows them.")
