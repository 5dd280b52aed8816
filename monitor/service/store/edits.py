"""Keeps the places of edits to cited writings, so that a reviewer reads what those say now."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from monitor.messages import Writing
from monitor.service.store import alerts, trails
from monitor.service.store.database import Transaction
from monitor.steps import Step


def keep_places(
    transaction: Transaction,
    keys: Mapping[str, bytes],
    whole_trails: Mapping[str, bytes],
    step: Step,
    writings: Sequence[Writing],
) -> None:
    """Call after the step's alerts are added. An edit to one of the latest writings is among them itself."""
    if not step.edits:
        return
    gone = step.accounts_deleted(writings)
    edits = {at: writings[at] for at in step.edits if at > gone.get(writings[at].user, -1)}
    cited: defaultdict[bytes, set[str | None]] = defaultdict(set)
    for user in {own.user for own in edits.values()}:
        state = step.states[user]
        cited[keys[user]].update(name for _, _, _, name, _ in state.cited)
        if state.acute and state.acute.latest:
            cited[keys[user]].add(state.acute.latest.id)
    for key, (*_, alert) in alerts.of_users(transaction, list(cited)):
        cited[key].update([alert.writing_id], (own.id for own in alert.evidence.writings))
    k_at = dict(zip(step.positions, step.scores.k.tolist(), strict=True))
    kept = [(own.user, k_at[at]) for at, own in edits.items() if own.id in cited[keys[own.user]]]
    trails.keep_edits(transaction, [(keys[user], k, whole_trails[user]) for user, k in kept])
