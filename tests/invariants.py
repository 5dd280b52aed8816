"""Driving an engine as a service would, for the invariants that bind every recipe."""

from itertools import pairwise

from monitor.state import UserState


def run(engine, feed, cuts=()):
    """Rows by (user, k), alerts by user and final states, with every state saved and reloaded at each cut."""
    states, rows, alerts = {}, {}, {}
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


def _keep(alerts, alert):
    """A user's first alert goes under their name, and a later one under their name and its k."""
    assert (alert.reason == "threshold") == (alert.user not in alerts)
    alerts[alert.user if alert.reason == "threshold" else (alert.user, alert.k)] = alert


def run_one_by_one(engine, feed):
    """As `run`, but through `step_one`, whose rows do not say whether a writing was informative."""
    states, rows, alerts = {}, {}, {}
    for writing in feed:
        before = states.get(writing.user, UserState())
        state, threshold, alert = engine.step_one(before, writing)
        if state is not before:
            states[writing.user], rows[writing.user, state.k] = state, (state.risk, threshold)
        if alert:
            _keep(alerts, alert)
    return rows, alerts, states


def assert_one_by_one_changes_nothing(engine, feed):
    rows, alerts, states = run(engine, feed)
    assert run_one_by_one(engine, feed) == ({key: row[::2] for key, row in rows.items()}, alerts, states)


def reinterleaved(feed, random):
    """The same histories, with the users taking turns in another order."""
    turns = [writing.user for writing in feed]
    random.shuffle(turns)
    queues = {user: iter([writing for writing in feed if writing.user == user]) for user in set(turns)}
    return [next(queues[user]) for user in turns]


def assert_batching_changes_nothing(engine, feed, cuts, random):
    assert run(engine, reinterleaved(feed, random), cuts) == run(engine, feed)
    assert_one_by_one_changes_nothing(engine, feed)


def assert_no_look_ahead(engine, feed, length):
    """What one user's first writings give alone is what they give inside the whole feed."""
    user = feed[0].user
    rows, alerts, _ = run(engine, feed)
    early_rows, early_alerts, _ = run(engine, [writing for writing in feed if writing.user == user][:length])
    assert early_rows.items() <= rows.items()
    seen = max(k for _, k in early_rows)
    assert early_alerts == {
        name: alert for name, alert in alerts.items() if alert.user == user and alert.k <= seen
    }
