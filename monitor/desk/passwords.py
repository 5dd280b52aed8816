"""Passwords, hashed by Argon2id with the library's own costs."""

import secrets
import threading
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from monitor.errors import MonitorError

SHORTEST, LONGEST = 12, 1024
# No two of these look alike.
_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"

hasher = PasswordHasher()
# Each hash takes 64 MiB.
_turns = threading.Semaphore(2)


def new_password() -> str:
    """99 random bits, in a form that is easy to type on a phone."""
    return "-".join("".join(secrets.choice(_LETTERS) for _ in range(5)) for _ in range(4))


def check_password(password: str) -> None:
    if not SHORTEST <= len(typed := _as_meant(password)) <= LONGEST or not typed.isprintable():
        raise MonitorError(
            f"password: give {SHORTEST} to {LONGEST:,} printable characters, or none to have one made."
        )


def hash_password(password: str) -> str:
    check_password(password)
    return hasher.hash(_normal(password))


def matches(password: str, password_hash: str | None) -> bool:
    """With no hash it takes as long, so that the time does not tell which names exist."""
    with _turns:
        if password_hash is None:
            hasher.hash(_normal(password))
            return False
        try:
            return hasher.verify(password_hash, _normal(password))
        except VerifyMismatchError:
            return False


def _normal(password: str) -> bytes:
    return _as_meant(password).encode(errors="replace")


def _as_meant(password: str) -> str:
    r"""Keyboards differ in how they spell an accented letter, and phones and `echo` on Windows add a space.

    >>> _as_meant("cafe\u0301\xa0noir ") == "caf\xe9 noir"
    True
    """
    return unicodedata.normalize("NFKC", password).strip()
