"""What the engine gives for a batch, and how it cuts a batch at edits and deletions."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.features.batches import Batch
from monitor.messages import Alert, Writing
from monitor.policies.base import Scores, join_scores
from monitor.state import UserState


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

    def raised(self) -> list[tuple[int, Alert]]:
        """Both kinds of alert with their positions, in the order in which they were raised."""
        return sorted([*self.alerts.items(), *self.acute.items()], key=itemgetter(0))

    def accounts_deleted(self, writings: Sequence[Writing]) -> dict[str, int]:
        """For each user who deleted their account, the position at which they last did."""
        return {writings[at].user: at for at in self.deletions if writings[at].action == "delete-account"}


def by_user(writings: Sequence[Writing]) -> tuple[list[str], list[int], Batch]:
    """The users, the position of each row's writing, and those rows."""
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for position, writing in enumerate(writings):
        groups[writing.user].append(position)
    positions = list(chain.from_iterable(groups.values()))
    return list(groups), positions, Batch([writings[at] for at in positions], bounds_of(groups))


def bounds_of(groups: Mapping[str, Sequence[int]]) -> Ints:
    return np.array([0, *accumulate(map(len, groups.values()))])


def changes_in(states: Sequence[UserState], batch: Batch, maybe_edits: Bools) -> Bools:
    """The rows whose effect depends on how the user's earlier rows turned out."""
    changes = maybe_edits.copy()
    leaving = {owner for owner, state in enumerate(states) if state.account_deleted_at}
    for row in [row for row, writing in enumerate(batch.writings) if writing.action]:
        changes[row] = True
        if batch.writings[row].action == "delete-account":
            leaving.add(int(batch.bounds.searchsorted(row, "right")) - 1)
    for owner in leaving:
        changes[batch.bounds[owner] : batch.bounds[owner + 1]] = True
    return changes


def rounds(users: Sequence[str], bounds: Ints, changes: Bools, counts: Bools) -> list[dict[str, list[int]]]:
    """Rows by user, to score together. In every round but the first, a user's first row is their one change.

    >>> rounds(["a", "b"], np.array([0, 4, 5]), np.array([0, 1, 0, 0, 0]), np.array([1, 1, 0, 1, 1]))
    [{'a': [0], 'b': [4]}, {'a': [1, 3]}]
    """
    found: list[dict[str, list[int]]] = [{}]
    is_change, is_counted = changes.tolist(), counts.tolist()
    for user, (start, end) in zip(users, pairwise(bounds.tolist()), strict=True):
        turn = 0
        for row in range(start, end):
            if is_change[row] and (turn := turn + 1) == len(found):
                found.append({})
            if is_change[row] or is_counted[row]:
                found[turn].setdefault(user, []).append(row)
    return found


def joined(
    parts: Sequence[Step], states: dict[str, UserState], new_ids: list[bytes], deletions: list[int]
) -> Step:
    """The rounds of a batch as one step, which ends in these states."""
    numbers = {user: number for number, user in enumerate(states)}
    owners = np.concatenate(
        [
            np.array([numbers[user] for user in own.states], np.int64).repeat(np.diff(own.bounds))
            for own in parts
        ]
    )
    order = np.argsort(owners, kind="stable")
    return Step(
        states,
        owners[order].searchsorted(np.arange(len(states) + 1)),
        np.array([at for own in parts for at in own.positions], np.int64)[order].tolist(),
        join_scores([own.scores for own in parts]).take(order),
        np.concatenate([own.thresholds for own in parts])[order],
        dict(sorted(pair for own in parts for pair in own.alerts.items())),
        dict(sorted(pair for own in parts for pair in own.acute.items())),
        new_ids,
        sorted(deletions),
    )
