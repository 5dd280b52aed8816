"""A collection of writings in memory."""

from dataclasses import dataclass, field
from typing import Protocol

from monitor.messages import Writing


class Outline(Protocol):
    """What is known of a corpus beside its writings."""

    labels: dict[str, bool]
    notes: list[str]
    chunk_ends: dict[str, list[int]]


@dataclass
class Corpus:
    writings: list[Writing]
    """In feed order, which keeps each user's own order."""
    labels: dict[str, bool] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What was skipped or does not match, one line each, for the person who gave the files."""
    chunk_ends: dict[str, list[int]] = field(default_factory=dict)
    """For users who came in chunk files, the count of writings up to the end of each of the ten chunks."""

    def histories(self) -> dict[str, list[Writing]]:
        by_user: dict[str, list[Writing]] = {}
        for writing in self.writings:
            by_user.setdefault(writing.user, []).append(writing)
        return by_user

    def subset(self, users: set[str]) -> "Corpus":
        return Corpus(
            [writing for writing in self.writings if writing.user in users],
            {user: label for user, label in self.labels.items() if user in users},
            chunk_ends={user: ends for user, ends in self.chunk_ends.items() if user in users},
        )
