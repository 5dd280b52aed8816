"""Driving an engine as a service would, for the invariants that bind every model."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from random import Random
from typing import Any

from monitor.engine import Engine
from monitor.messages import Alert, Writing
from monitor.state import UserState

Rows = dict[tuple[str, int], tuple[Any, ...]]
Alerts = dict[str | tuple[str, int], Alert]
Outcome = tuple[Rows, Alerts, dict[str, UserState]]


def run(engine: Engine, feed: Sequence[Writing], cuts: Iterable[int] = ()) -> Outcome:
    """Rows by (user, k), alerts by user and final states, with every state saved and reloaded at each cut."""
    states: dict[str, Any] = {}
    rows: Rows = {}
    alerts: Alerts = {}
    for start, end in pairwise([0, *sorted(min(cut, len(feed)) for cut in cuts), len(feed)]):
        batch = feed[start:end]
        step = engine.step(states, batch)
        for row, position in enumerate(step.positions):
            key = batch[position].user, int(step.scores.k[row])
            assert key not in rows
            rows[key] = step.scores.risk[row], step.scores.informative[row], step.thresholds[row]
        for alert in step.alerts.values():
            _keep(alerts, alert)
        states |= {
            user: UserState.unpack(state.pack(), state.older_ids) for user, state in step.states.items()
        }
    return rows, alerts, states


def _keep(alerts: Alerts, alert: Alert) -> None:
    """A user's first alert goes under their name, and a later one under their name and its k."""
    assert (alert.reason == "threshold") == (alert.user not in alerts)
    alerts[alert.user if alert.reason == "threshold" else (alert.user, alert.k)] = alert


def run_one_by_one(engine: Engine, feed: Sequence[Writing]) -> Outcome:
    """As `run`, but through `step_one`, whose rows do not say whether a writing was informative."""
    states: dict[str, UserState] = {}
    rows: Rows = {}
    alerts: Alerts = {}
    for writing in feed:
        before = states.get(writing.user, UserState())
        state, threshold, alert, _ = engine.step_one(before, writing)
        if state is not before:
            states[writing.user], rows[writing.user, state.k] = state, (state.risk, threshold)
        if alert:
            _keep(alerts, alert)
    return rows, alerts, states


def assert_one_by_one_changes_nothing(engine: Engine, feed: Sequence[Writing]) -> None:
    rows, alerts, states = run(engine, feed)
    expected = {key: row[::2] for key, row in rows.items()}, alerts, states
    assert run_one_by_one(engine, feed) == expected, (
        "One writing at a time gives another result than a batch."
    )


def reinterleaved(feed: Sequence[Writing], random: Random) -> list[Writing]:
    """The same histories, with the users taking turns in another order."""
    turns = [writing.user for writing in feed]
    random.shuffle(turns)
    queues = {user: iter([writing for writing in feed if writing.user == user]) for user in set(turns)}
    return [next(queues[user]) for user in turns]


def assert_batching_changes_nothing(
    engine: Engine, feed: Sequence[Writing], cuts: Iterable[int], random: Random
) -> None:
    in_other_batches = run(engine, reinterleaved(feed, random), cuts)
    assert in_other_batches == run(engine, feed), "The result depends on how the feed is cut into batches."
    assert_one_by_one_changes_nothing(engine, feed)


def assert_no_look_ahead(engine: Engine, feed: Sequence[Writing], length: int) -> None:
    """What one user's first writings give alone is what they give inside the whole feed."""
    user = feed[0].user
    rows, alerts, _ = run(engine, feed)
    early_rows, early_alerts, _ = run(engine, [writing for writing in feed if writing.user == user][:length])
    assert early_rows.items() <= rows.items(), "A risk depends on later writings, or on other users'."
    seen = max(k for _, k in early_rows)
    assert early_alerts == {
        name: alert for name, alert in alerts.items() if alert.user == user and alert.k <= seen
    }
