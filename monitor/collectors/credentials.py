"""Secrets, and the addresses that they may be sent to."""

import os
import re
from pathlib import Path

import httpx
from pydantic import SecretStr

from monitor.errors import MonitorError


def read_secret(variable: str, file: Path | None) -> SecretStr | None:
    """From the file if one is given, and else from the environment. An option would show in `ps`."""
    secret = (file.read_text("utf-8-sig", "replace") if file else os.environ.get(variable, "")).strip()
    if not secret and not file:
        return None
    if not re.fullmatch(r"[ -~]+", secret):
        raise MonitorError(f"{file or variable}: it should hold the secret alone, as one line of ASCII.")
    return SecretStr(secret)


def read_address(given: str, option: str, schemes: tuple[str, str]) -> httpx.URL:
    """`schemes` are the one with TLS, which a bare host gets, and the one without.

    >>> str(read_address(" Social.Example/", "SERVER", ("https", "http")))
    'https://social.example/'
    """
    given = given.strip()
    try:
        url = httpx.URL(given if "://" in given else f"{schemes[0]}://{given}")
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    is_safe = url.scheme == schemes[0] or (url.scheme == schemes[1] and is_loopback(url.host))
    is_host = re.fullmatch(r"[\w:-]+(\.[\w-]+)*", url.host) and (url.port or 0) < 1 << 16
    if not (is_safe and is_host) or url.userinfo or url.query:
        raise MonitorError(f"{option}: write it as {schemes[0]}://HOST, with no login and no parameters.")
    return url


def is_loopback(host: str) -> bool:
    return host in ("localhost", "127.0.0.1", "::1")
