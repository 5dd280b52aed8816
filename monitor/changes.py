"""What becomes of a writing later: edits, deletions, and the deletion of its writer's account."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice

import numpy as np

from monitor.messages import DELETIONS, Alert, Evidence, Writing
from monitor.models.base import Model
from monitor.repeats import (
    HEAD_BITS,
    ID_BITS,
    TAIL_BITS,
    WEIGHT_BITS,
    as_bits,
    check_one,
    deletion_digest,
    versions_of,
    weight_in,
    without_weights,
)
from monitor.state import DELETED, ID_DIGEST, MOST_FINGERPRINTS, UserState

LEAST_GAIN, SURE_GAIN = 0.5, 2.0
"""An edit counts as a whole writing, so it must add more weight than has counted, within these limits."""


Deleted = Mapping[str, bool]
"""The ids of a user's deleted writings, and whether each is known to have counted. A feed may name any."""
Admitted = tuple[UserState, Writing | None, int, int, bytes]
"""What one record does before anything is scored: the state, the writing to score if any, its digest and
fingerprint, and what a deletion has added to the seen ids. A repeat gets the very state that was given."""


def admit(model: Model, state: UserState, writing: Writing) -> Admitted:
    """Carry out a deletion, drop a repeat, and put a blank in place of an edit that tells nothing new."""
    if state.account_deleted_at and _precedes_deletion(state, writing):
        return state, None, 0, 0, b""
    if writing.action in DELETIONS:
        state, new_ids = (_delete if writing.action == "delete" else _delete_account)(state, writing)
        return state, None, 0, 0, new_ids
    counts, id_is_known, digest, fingerprint = check_one(state, writing)
    if not counts:
        return state, None, 0, 0, b""
    if id_is_known and (earlier := _earlier_weight(state, writing, fingerprint)) > -math.inf:
        _, _, _, weight, _ = model.accumulate_one(state.evidence, writing)
        if weight <= max(0, earlier + min(max(LEAST_GAIN, earlier), SURE_GAIN)):
            blank = Writing(user=writing.user, text="", time=writing.time)
            return state, blank, digest, fingerprint | as_bits(earlier), b""
        state = state.citing(own for own in state.cited if own[3] != writing.id)
    return state, writing, digest, fingerprint, b""


def is_edit(state: UserState, writing: Writing, fingerprint: int) -> bool:
    """Whether it is a later version of a writing that has counted, and not one that only has its id."""
    return writing.action == "edit" or _earlier_weight(state, writing, fingerprint) > -math.inf


def is_version_of(earlier: Writing, later: Writing) -> bool:
    first, second = (check_one(UserState(), own)[3] for own in (earlier, later))
    return bool(later.id) and later.id == earlier.id and _is_version(first, second, later)


def is_deleted(state: UserState, writing: Writing) -> bool:
    """Whether the record is a deletion, or a writing that one has covered."""
    is_named = writing.id is not None and not deletion_digest(state, writing.id)
    return writing.action in DELETIONS or is_named or _precedes_deletion(state, writing)


def _precedes_deletion(state: UserState, writing: Writing) -> bool:
    deleted_at = state.account_deleted_at
    return bool(deleted_at and writing.time and writing.time.timestamp() <= deleted_at)


def _is_version(earlier: int, fingerprint: int, writing: Writing) -> bool:
    """Whether a writing is another version of the one with the earlier fingerprint.

    Some feeds use one id for several writings. So unless a record says that it is an edit, it is taken for
    one only if its text begins or ends as the other did.
    """
    differing = earlier ^ fingerprint
    return not differing & ID_BITS and bool(
        writing.action or not differing & HEAD_BITS or not differing & TAIL_BITS
    )


def _earlier_weight(state: UserState, writing: Writing, fingerprint: int) -> float:
    """Of the weightiest version of this writing that has counted, or -inf if none is on record."""
    if writing.action and writing.id:
        weights = [weight_in(own) for own in versions_of(state, writing.id) if own & WEIGHT_BITS]
        # A store of the first release has the weights of cited writings only.
        weights += [weight for _, _, weight, name, _ in state.cited if name == writing.id]
    else:
        recent = np.frombuffer(state.fingerprints, ID_DIGEST).tolist()
        weights = [weight_in(own) for own in recent if _is_version(own, fingerprint, writing)]
    return max(weights, default=-math.inf)


def _delete(state: UserState, deletion: Writing) -> tuple[UserState, bytes]:
    if not (deletion.id and (new_ids := deletion_digest(state, deletion.id))):
        return state, b""
    return without_writings(state, counted(state, [deletion.id])).having_seen(new_ids), new_ids


def _delete_account(state: UserState, deletion: Writing) -> tuple[UserState, bytes]:
    """Leaves only what keeps the old writings from counting again, should they be sent again."""
    new_ids = b""
    if (name := _undated_name(deletion)) and not (new_ids := deletion_digest(state, name)):
        return state, b""
    recent_ids, older_ids = (
        without_weights(np.frombuffer(own, ID_DIGEST)).tobytes()
        for own in (state.recent_ids, state.older_ids)
    )
    left = UserState(
        id_blocks=state.id_blocks,
        recent_ids=recent_ids,
        older_ids=older_ids,
        account_deleted_at=deletion.time.timestamp() if deletion.time else state.account_deleted_at,
    )
    return left.having_seen(new_ids), new_ids


def _undated_name(deletion: Writing) -> str | None:
    """Tells a repeat of an account's deletion that has no time. No writing's id can be the same."""
    return f"\0{deletion.id}" if deletion.id and not deletion.time else None


def counted(state: UserState, ids: Iterable[str]) -> Deleted:
    return {name: bool(versions_of(state, name)) for name in ids}


def _behind(deleted: Deleted, cited: Collection[str | None]) -> set[str]:
    # A cited writing's digest is missing if it is from long before an upgrade, or the state was damaged.
    return {name for name, has_counted in deleted.items() if has_counted or name in cited}


def without_writings(state: UserState, deleted: Deleted) -> UserState:
    """The state with no id or link of these writings. The risk stays: people in crisis often delete."""
    gone = _behind(deleted, [own[3] for own in state.cited]) if state.evidence or state.cited else set()
    cited = ((*own[:3], DELETED, None) if own[3] in gone else own for own in state.cited)
    acute = state.acute
    if acute and acute.latest and acute.latest.id in deleted:
        acute = acute._replace(latest=acute.latest._replace(id=DELETED, url=None))
    return state.citing(cited)._replace(acute=acute, deleted=state.deleted + len(gone))


def redacted(alert: Alert, deleted: Deleted) -> Alert:
    """The alert with nothing of these writings. The model's terms go too, since any may be their words."""
    evidence, is_acute = alert.evidence, alert.reason == "acute"
    cited = {alert.writing_id, *(own.id for own in evidence.writings)}
    gone = cited.intersection(deleted) if is_acute else _behind(deleted, cited)
    if not gone:
        return alert
    left = Evidence(
        writings=[own for own in evidence.writings if own.id not in gone],
        terms=evidence.terms if is_acute else [],
        deleted=evidence.deleted + len(gone),
    )
    trigger = {"writing_id": None, "writing_url": None} if alert.writing_id in gone else {}
    return alert.model_copy(update={"evidence": left, **trigger})


def as_counted(history: Sequence[Writing]) -> list[Writing]:
    """Those of one user's records that count in k. An edit does, and so does a writing deleted later."""
    return [writing for writing, _ in _counted_and_deleted(history)[0]]


def as_it_stands(history: Sequence[Writing]) -> list[Writing]:
    """One user's whole history, less repeats and what was deleted. An edit takes its writing's place."""
    versions, deleted = _counted_and_deleted(history)
    standing: dict[int, Writing] = {}
    # For each id, the fingerprints of the writings that have it, by their places in the history.
    with_id: dict[str, dict[int, int]] = {}
    for place, (writing, fingerprint) in enumerate(versions):
        if not writing.id:
            standing[place] = writing
        elif writing.id not in deleted:
            others = with_id.setdefault(writing.id, {})
            latest = islice(reversed(others.items()), MOST_FINGERPRINTS)
            first = next((at for at, own in latest if _is_version(own, fingerprint, writing)), place)
            standing[first], others[first] = writing, fingerprint
    return list(standing.values())


def _counted_and_deleted(history: Sequence[Writing]) -> tuple[list[tuple[Writing, int]], set[str | None]]:
    """The writings that count, each with its fingerprint if it has an id, and the ids that were deleted."""
    nothing_seen = UserState()
    versions: list[tuple[Writing, int]] = []
    seen, deleted, account_deleted_at = set[int](), set[str | None](), -math.inf
    for writing in history:
        if writing.time and writing.time.timestamp() <= account_deleted_at:
            continue
        if writing.action == "delete-account":
            if (name := _undated_name(writing)) and name in deleted:
                continue
            deleted.add(name)
            versions = []
            account_deleted_at = writing.time.timestamp() if writing.time else account_deleted_at
        elif writing.action == "delete":
            deleted.add(writing.id)
        elif not writing.id:
            versions.append((writing, 0))
        elif writing.id not in deleted and (checked := check_one(nothing_seen, writing))[2] not in seen:
            _, _, digest, fingerprint = checked
            seen.add(digest)
            versions.append((writing, fingerprint))
    return versions, deleted
