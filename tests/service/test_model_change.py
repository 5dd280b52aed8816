"""Restarting with another model."""

from dataclasses import replace

import pytest

from monitor.errors import MonitorError
from monitor.service.store.inspection import explain_user, stored_alerts
from monitor.service.store.store import open_store
from tests.service.harness import comparable, lines, save, serve_input, serving_pipe, stored_states


@pytest.fixture(scope="module")
def foreign(trained):
    """The same model, but for the name of its feature space."""

    class Foreign(type(trained.trained)):
        space = "other features"

    manifest = trained.manifest.model_copy(update={"space": Foreign.space})
    parts = {name: getattr(trained.trained, name) for name in trained.trained.__dataclass_fields__}
    return replace(trained, manifest=manifest, trained=Foreign(**parts))


def test_a_retrained_model_carries_the_evidence_over(url, trained, retrained, engine, writings, tmp_path):
    cut = len(writings) - 30
    serve_input(trained, save(tmp_path / "in", writings[:cut]), url)
    serve_input(retrained, save(tmp_path / "in", writings), url)
    before = engine.step({}, writings[:cut])
    after = retrained.engine().step(before.states, writings[cut:])
    assert stored_states(url, before.states | after.states) == before.states | after.states
    assert comparable(stored_alerts(url)) == comparable([*before.alerts.values(), *after.alerts.values()])
    with open_store(url) as store:
        silent = next(user for user in before.states if user not in after.states)
        assert explain_user(store, silent).model == trained.version
        assert explain_user(store, writings[-1].user).model == retrained.version != trained.version


def test_a_model_with_other_features_needs_a_reset(url, trained, foreign, engine, alerted, tmp_path):
    user, again = alerted[0].user, [writing.model_copy(update={"id": None}) for writing in alerted]
    serve_input(trained, save(tmp_path / "first", alerted), url)
    second = save(tmp_path / "second", [alerted[-1], *again])
    with pytest.raises(MonitorError, match="--reset-evidence"):
        serve_input(foreign, second, url)
    assert stored_states(url, [user]) == engine.step({}, alerted).states

    totals = serve_input(foreign, second, url, reset_evidence=True)
    state, afresh = stored_states(url, [user])[user], engine.step({}, again).states[user]
    assert (state.evidence, state.risk) == (afresh.evidence, afresh.risk)
    assert (state.k, totals.duplicates) == (2 * len(alerted), 1)
    assert [alert.reason for alert in stored_alerts(url)].count("threshold") == 1
    serve_input(foreign, second, url)


@pytest.mark.servers
def test_a_worker_left_running_through_a_reset_stops(postgres_url, trained, foreign, writings, tmp_path):
    with (
        pytest.raises(MonitorError, match="another worker has moved this store"),
        serving_pipe(trained, tmp_path / "pipe", store=postgres_url) as (service, send),
    ):
        serve_input(foreign, save(tmp_path / "in", writings[:10]), postgres_url)
        send(lines(writings[10:20]))
        service.wait_for("writings_total", 10)
    states = stored_states(postgres_url, {writing.user for writing in writings[:20]})
    assert sum(state.k for state in states.values()) == 10
