"""Which of Bluesky's accounts and languages to collect."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from monitor.errors import MonitorError
from monitor.platforms.base import at


class PostFilter:
    """With no accounts it passes all of them, and likewise with no languages."""

    def __init__(self, accounts: Collection[str], languages: Collection[str]) -> None:
        self._accounts, self._languages = set(accounts), set(map(_language, languages))
        for account in accounts:
            _check_account(account, "--account")
        if not all(re.fullmatch("[a-z]{2,3}", language) for language in self._languages):
            raise MonitorError("--language: give each language as its code, such as en or pt.")

    def passes(self, event: dict[str, Any]) -> bool:
        """A post that names no language may be in any, and so may one that is deleted."""
        named = at(event, "record.langs") if self._languages else None
        if isinstance(named, list) and named and self._languages.isdisjoint(map(_language, named)):
            return False
        return not self._accounts or event["did"] in self._accounts


def read_accounts(path: Path) -> list[str]:
    """From a file with one DID a line."""
    lines = [line.strip() for line in path.read_text("utf-8-sig", "replace").split("\n")]
    for number, line in enumerate(lines, 1):
        if line:
            _check_account(line, f"{path}, line {number}")
    if not any(lines):
        raise MonitorError(f"{path}: it names no account. Write one DID a line.")
    return list(filter(None, lines))


def _check_account(account: str, place: str) -> None:
    """A handle will not do, since it can change hands."""
    if not re.fullmatch(r"did:[a-z]+:[A-Za-z0-9_.:%-]+", account):
        raise MonitorError(
            f"{place}: give each account as its DID alone, such as did:plc:abc123, and a file as UTF-8. "
            "docs/collectors.md says how to find a DID."
        )


def _language(tag: object) -> str:
    """
    >>> _language("pt-BR")
    'pt'
    """
    return str(tag).strip().lower().partition("-")[0]
