"""What the engine takes and gives for a batch."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Sized
from itertools import accumulate, chain
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from monitor.acute import Heard
from monitor.arrays import Floats, Ints
from monitor.changes import Deleted, counted, redacted
from monitor.features.batches import Batch
from monitor.messages import Alert, Writing
from monitor.models.base import Accumulated
from monitor.policies.base import Scores
from monitor.repeats import Checked
from monitor.state import UserState

Scored = dict[int | None, tuple[Accumulated, dict[int, Heard]]]
"""What the model and the acute screen made of each round of a batch, by the position of its first row."""


class Rows(NamedTuple):
    """Writings, grouped by user."""

    positions: list[int]
    """Each row's index among the writings given."""
    batch: Batch
    """What the model reads. It has a blank for an edit that tells nothing new."""
    given: Sequence[Writing]
    checked: Checked


class Step(NamedTuple):
    """A batch after scoring and deciding. Rows are grouped by user, and a repeat or a deletion has none."""

    states: dict[str, UserState]
    """Each state that has changed. The i-th user owns rows `bounds[i]:bounds[i + 1]`, which may be none."""
    bounds: Ints
    positions: list[int]
    """Each row's index among the writings given."""
    scores: Scores
    thresholds: Floats
    alerts: dict[int, Alert]
    """The policy's, by the position of the triggering writing, ascending."""
    acute: dict[int, Alert]
    """The acute screen's, likewise. One writing can raise both."""
    new_ids: list[bytes]
    """For each of those users, the digests that were added to their seen ids."""
    deletions: list[int]
    """The positions of the deletions of writings and accounts that took effect, ascending."""
    edits: Sequence[int] = ()
    """The positions of the writings that are later versions of one that has counted, ascending."""

    def raised(self) -> list[tuple[int, Alert]]:
        """Both kinds of alert with their positions, in the order in which they were raised."""
        return sorted([*self.alerts.items(), *self.acute.items()], key=itemgetter(0))

    def accounts_deleted(self, writings: Sequence[Writing]) -> dict[str, int]:
        """For each user who deleted their account, the position at which they last did."""
        return {writings[at].user: at for at in self.deletions if writings[at].action == "delete-account"}

    def writings_deleted(self, writings: Sequence[Writing]) -> dict[str, Deleted]:
        """Of each user who deleted any."""
        return {user: counted(self.states[user], ids) for user, ids in self._deleted_at(writings).items()}

    def standing(self, writings: Sequence[Writing]) -> list[tuple[int, Alert]]:
        """`raised`, less what later deletions in the batch have taken out."""
        gone, deleted_at, found = self.accounts_deleted(writings), self._deleted_at(writings), []
        for at, alert in self.raised():
            if at > gone.get(alert.user, -1):
                later = (name for name, place in deleted_at.get(alert.user, {}).items() if place > at)
                found.append((at, redacted(alert, counted(self.states[alert.user], later))))
        return found

    def _deleted_at(self, writings: Sequence[Writing]) -> dict[str, dict[str, int]]:
        found: dict[str, dict[str, int]] = {}
        for at in self.deletions:
            if (writing := writings[at]).action == "delete" and writing.id:
                found.setdefault(writing.user, {})[writing.id] = at
        return found


def by_user(writings: Sequence[Writing]) -> tuple[list[str], list[int], Batch]:
    """The users, the position of each row's writing, and those rows."""
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for position, writing in enumerate(writings):
        groups[writing.user].append(position)
    positions = list(chain.from_iterable(groups.values()))
    return list(groups), positions, Batch([writings[at] for at in positions], bounds_of(groups))


def bounds_of(groups: Mapping[str, Sized]) -> Ints:
    return np.array([0, *accumulate(map(len, groups.values()))])
