"""A collection of writings in memory."""

from dataclasses import dataclass, field
from typing import Protocol

from monitor.corpora.entries import counted
from monitor.messages import Writing
from monitor.tables import Table


class Outline(Protocol):
    """What is known of a corpus beside its writings."""

    labels: dict[str, bool]
    notes: list[str]
    chunk_ends: dict[str, list[int]]


@dataclass(repr=False)
class Corpus:
    writings: list[Writing]
    """In feed order, which keeps each user's own order."""
    labels: dict[str, bool] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What was skipped or does not match, one line each, for the person who gave the files."""
    chunk_ends: dict[str, list[int]] = field(default_factory=dict)
    """For users who came in chunk files, the count of writings up to the end of each of the ten chunks."""

    def __repr__(self) -> str:
        """Counts only, so that a notebook shows no one's words by accident."""
        users = len({writing.user for writing in self.writings})
        labels = f"{len(self.labels):,} labelled, {sum(self.labels.values()):,} at risk"
        return f"<Corpus of {counted(len(self.writings), 'writing')} by {counted(users, 'user')}, {labels}>"

    def table(self) -> Table:
        """A row for each writing, with its user's label. Columns that would be empty are left out."""
        names = Writing.__dataclass_fields__
        columns = {name: [getattr(writing, name) for writing in self.writings] for name in names}
        columns["label"] = [self.labels.get(writing.user) for writing in self.writings]
        filled = {name: values for name, values in columns.items() if values.count(None) < len(values)}
        return Table("writings", filled, private=True)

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
