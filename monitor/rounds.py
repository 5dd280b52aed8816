"""A batch with edits or deletions is scored in rounds. Each waits for its user's earlier writings."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise

import numpy as np

from monitor.arrays import Bools, Ints
from monitor.changes import admit, is_edit
from monitor.features.batches import Batch
from monitor.models.base import Model
from monitor.policies.base import join_scores
from monitor.state import UserState
from monitor.steps import Rows, Step, bounds_of


def step_in_rounds(
    model: Model,
    count: Callable[[dict[str, UserState], Rows], Step],
    before: dict[str, UserState],
    rows: Rows,
    changes: Bools,
) -> Step:
    """`count` scores rows that all count, given their users' states."""
    positions, (writings, bounds), _, checked = rows
    after: dict[str, UserState] = {}
    new_ids: dict[str, bytes] = {}
    scored, parts, deletions, edits = list(writings), [], [], []
    for turn, groups in enumerate(_rounds(list(before), bounds, changes, checked.counts)):
        for user, own in groups.items() if turn else ():
            row, earlier = own[0], after.get(user) or before[user]
            state, to_score, _, fingerprint, digest = admit(model, earlier, writings[row])
            if state is not earlier:
                after[user], new_ids[user] = state, new_ids.get(user, b"") + digest
            if to_score:
                scored[row], checked.fingerprints[row] = to_score, fingerprint
                if writings[row].id and is_edit(earlier, writings[row], fingerprint):
                    edits.append(positions[row])
                continue
            del own[0]
            if state is not earlier:
                deletions.append(positions[row])
        groups = {user: own for user, own in groups.items() if own}
        if groups or not turn:
            due = list(chain.from_iterable(groups.values()))
            part = count(
                {user: after.get(user) or before[user] for user in groups},
                Rows(
                    [positions[row] for row in due],
                    Batch([scored[row] for row in due], bounds_of(groups)),
                    [writings[row] for row in due],
                    checked.take(due),
                ),
            )
            after |= part.states
            new_ids |= {
                user: new_ids.get(user, b"") + own for user, own in zip(groups, part.new_ids, strict=True)
            }
            parts.append(part)
    return _joined(parts, after, [new_ids[user] for user in after], deletions)._replace(edits=sorted(edits))


def changes_in(states: Iterable[UserState], batch: Batch, maybe_edits: Bools) -> Bools:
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


def _rounds(users: Sequence[str], bounds: Ints, changes: Bools, counts: Bools) -> list[dict[str, list[int]]]:
    """Rows by user, to score together. In every round but the first, a user's first row is their one change.

    >>> _rounds(["a", "b"], np.array([0, 4, 5]), np.array([0, 1, 0, 0, 0]), np.array([1, 1, 0, 1, 1]))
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


def _joined(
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
