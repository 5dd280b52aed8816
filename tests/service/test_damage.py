"""One damaged row costs no more than what it held."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select, text, update

from monitor.messages import Verdict, Writing
from monitor.model_file import ModelFile
from monitor.service import trainer
from monitor.service.store import alerts, audits, rejects, schema, verdicts
from monitor.service.store.inspection import explain_user, stored_alerts
from monitor.service.store.store import open_store
from monitor.state import UserState
from tests.service.harness import save, serve_input, stored_states

pytestmark = pytest.mark.usefixtures("migrated")

DISCLOSURE, CALM = "I was diagnosed with depression.", "A good day in the garden."


def flipped(data, bit):
    return data[: bit // 8] + bytes([data[bit // 8] ^ 1 << bit % 8]) + data[bit // 8 + 1 :]


def damage(url, column, user):
    with open_store(url) as store, store.writing() as transaction:
        own = column.table.c.user_key == store.key(user)
        sound = transaction.execute(select(column).where(own)).scalar_one()
        transaction.execute(update(column.table).where(own).values({column: flipped(sound, 3)}))


@pytest.fixture
def write(url, tmp_path):
    starter, so_far = ModelFile.starter(), []

    def more(*writings):
        so_far.extend(writings)
        return serve_input(starter, save(tmp_path / "in", so_far), url, audit_share=1)

    return more


@given(st.data())
def test_any_flipped_bit_or_cut_is_noticed(engine, alerted, data):
    packed = engine.step({}, alerted).states[alerted[0].user].pack()
    assert UserState.unpack(flipped(packed, data.draw(st.integers(0, 8 * len(packed) - 1)))) is None
    assert UserState.unpack(packed[: data.draw(st.integers(0, len(packed) - 1))]) is None


def test_a_damaged_user_starts_afresh_and_is_still_heard(url, write, caplog):
    history = [Writing(user="u", id=str(number), text=CALM) for number in range(64)]
    write(*history, Writing(user="u", text=DISCLOSURE), Writing(user="other", text=CALM))
    (first,) = stored_alerts(url)
    damage(url, schema.users.c.state, "u")
    with open_store(url) as store:
        found = explain_user(store, "u")
        assert (found.damaged, found.risk, found.open_alert) == (True, None, first.id)
        assert not audits.audit_requests(store)

    totals = write(Writing(user="other", text=CALM), history[0], Writing(user="u", text=DISCLOSURE))
    assert (totals.writings, totals.duplicates) == (2, 1)
    assert [(own.k, own.reason) for own in stored_alerts(url)] == [(65, "threshold"), (66, "worsened")]
    assert stored_states(url, ["other"])["other"].k == 2
    assert "evidence of 1 users was damaged" in caplog.text
    with open_store(url) as store:
        assert [(each.offset, each.reason) for each in rejects.listed(store)] == [(69, "damaged_state")]
        assert not explain_user(store, "u").damaged


@pytest.mark.parametrize("change", ["state = CAST(state AS TEXT)", "model = model + 2"])
def test_damage_beside_the_states_bytes_is_reported_too(sqlite_url, tmp_path, caplog, change):
    starter, writing = ModelFile.starter(), Writing(user="u", text=DISCLOSURE)
    serve_input(starter, save(tmp_path / "in", [writing]), sqlite_url)
    with open_store(sqlite_url) as store, store.writing() as transaction:
        transaction.execute(text(f"UPDATE monitor_users SET {change}"))
    assert serve_input(starter, save(tmp_path / "in", [writing] * 2), sqlite_url).writings == 1
    assert "evidence of 1 users was damaged" in caplog.text


def test_a_damaged_verdict_stops_neither_learning_nor_the_next_verdict(url, write):
    write(Writing(user="u", text=DISCLOSURE))
    with open_store(url) as store:
        verdicts.give(store, Verdict(user="u", verdict="risk"))
        damage(url, schema.verdicts.c.state, "u")
        assert "failed" not in trainer.learn_now(store)[1]
        assert verdicts.give(store, Verdict(user="u", verdict="no-risk")).effect == "closed"


def test_a_damaged_alert_holds_up_no_other(url, write):
    write(*(Writing(user=user, text=DISCLOSURE) for user in "abc"))
    damage(url, schema.alerts.c.payload, "b")
    with open_store(url) as store:
        assert [own.alert.user for page in alerts.outbox(store) for own in page] == ["a", "c"]
        assert alerts.backlog(store)[0] == 3
