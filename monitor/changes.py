"""What becomes of a writing later: edits, deletions, and the deletion of its writer's account."""

import math
from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from monitor.messages import Alert, Evidence, Writing
from monitor.models.base import Model
from monitor.repeats import HEAD_BITS, ID_BITS, TAIL_BITS, as_bits, check_one, deletion_digest, weight_in
from monitor.state import DELETED, ID_DIGEST, MOST_FINGERPRINTS, UserState

LEAST_GAIN, SURE_GAIN = 0.5, 2.0
"""An edit counts as a whole writing, so it must add more weight than has counted, within these limits."""


class Admitted(NamedTuple):
    """What one record does to a state before anything is scored."""

    state: UserState
    """The very state that was given, if the record is a repeat."""
    to_score: Writing | None = None
    digest: int = 0
    fingerprint: int = 0
    new_ids: bytes = b""
    """What a deletion has added to the state's seen ids."""


def admit(model: Model, state: UserState, writing: Writing) -> Admitted:
    """Carry out a deletion, drop a repeat, and put a blank in place of an edit that tells nothing new."""
    if state.account_deleted_at and writing.time and writing.time.timestamp() <= state.account_deleted_at:
        return Admitted(state)
    if writing.action == "delete-account":
        return Admitted(_without_account(state, writing))
    if writing.action == "delete":
        if not (writing.id and (new_ids := deletion_digest(state, writing.id))):
            return Admitted(state)
        return Admitted(without_writings(state, [writing.id]).having_seen(new_ids), new_ids=new_ids)

    counts, id_is_recent, digest, fingerprint = check_one(state, writing)
    if not counts:
        return Admitted(state)
    if (id_is_recent or writing.action) and (
        earlier := _earlier_weight(state, writing, fingerprint)
    ) > -math.inf:
        _, _, _, weight, _ = model.accumulate_one(state.evidence, writing)
        if weight <= max(0, earlier + min(max(LEAST_GAIN, earlier), SURE_GAIN)):
            blank = Writing(user=writing.user, text="", time=writing.time)
            return Admitted(state, blank, digest, fingerprint | as_bits(earlier))
        state = state._replace(cited=tuple(own for own in state.cited if own[3] != writing.id))
    return tuple.__new__(Admitted, (state, writing, digest, fingerprint, b""))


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
    if not writing.id:
        return -math.inf
    recent = np.frombuffer(state.fingerprints, ID_DIGEST).tolist()
    weights = [weight_in(own) for own in recent if _is_version(own, fingerprint, writing)]
    if writing.action:
        weights += [weight for _, _, weight, name, _ in state.cited if name == writing.id]
    return max(weights, default=-math.inf)


def _without_account(state: UserState, deletion: Writing) -> UserState:
    """Only what keeps the old writings from counting again, should they be sent again."""
    return UserState(
        id_blocks=state.id_blocks,
        recent_ids=state.recent_ids,
        older_ids=state.older_ids,
        account_deleted_at=deletion.time.timestamp() if deletion.time else state.account_deleted_at,
    )


def without_writings(state: UserState, deleted: Collection[str]) -> UserState:
    """The state with no id or link of these writings. The risk stays: people in crisis often delete."""
    cited = tuple((*own[:3], DELETED, None) if own[3] in deleted else own for own in state.cited)
    acute = state.acute
    if acute and acute.latest and acute.latest.id in deleted:
        acute = acute._replace(latest=acute.latest._replace(id=DELETED, url=None))
    return state._replace(cited=cited, acute=acute)


def redacted(alert: Alert, deleted: Collection[str]) -> Alert:
    """The alert with nothing of these writings. Its terms go too, since any of them may be their words."""
    evidence = alert.evidence
    gone = {alert.writing_id, *(own.id for own in evidence.writings)}.intersection(deleted)
    if not gone:
        return alert
    left = Evidence(
        writings=[own for own in evidence.writings if own.id not in gone],
        terms=evidence.terms if alert.reason == "acute" else [],
        deleted=evidence.deleted + len(gone),
    )
    trigger = {"writing_id": None, "writing_url": None} if alert.writing_id in gone else {}
    return alert.model_copy(update={"evidence": left, **trigger})


def as_it_stands(history: Sequence[Writing]) -> list[Writing]:
    """One user's whole history, less repeats and what was deleted. An edit takes its writing's place."""
    nothing_seen = UserState()
    standing: dict[int, Writing] = {}
    seen, deleted, account_deleted_at = set[int](), set[str | None](), -math.inf
    # For each id, the fingerprints of the writings that have it, by their places in the history.
    with_id: dict[str, dict[int, int]] = {}
    for place, writing in enumerate(history):
        if writing.time and writing.time.timestamp() <= account_deleted_at:
            continue
        if writing.action == "delete-account":
            standing, with_id = {}, {}
            account_deleted_at = writing.time.timestamp() if writing.time else account_deleted_at
        elif writing.action == "delete":
            deleted.add(writing.id)
        elif not writing.id:
            standing[place] = writing
        elif (checked := check_one(nothing_seen, writing))[2] not in seen:
            _, _, digest, fingerprint = checked
            seen.add(digest)
            others = with_id.setdefault(writing.id, {})
            latest = islice(reversed(others.items()), MOST_FINGERPRINTS)
            first = next((at for at, own in latest if _is_version(own, fingerprint, writing)), place)
            standing[first], others[first] = writing, fingerprint
    return [own for own in standing.values() if not (own.id and own.id in deleted)]
