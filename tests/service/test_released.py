"""What a release wrote opens whole, and goes on as it would have. See tests/released/record.py."""

import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from sqlalchemy import NullPool, create_engine, select, text

from monitor import Monitor, review
from monitor.errors import MonitorError
from monitor.messages import Verdict, Writing
from monitor.model_file import ModelFile
from monitor.service.settings import Settings
from monitor.service.sources.file import family_of, path_key
from monitor.service.store import erasure, progress, schema, verdicts, versions
from monitor.service.store.inspection import explain_user, stored_alerts
from monitor.service.store.store import open_store
from monitor.service.trainer import learn_now
from tests.service.harness import save, serve_input, stored_states


def unpacked(name, folder):
    with tarfile.open(Path(__file__).parents[1] / "released" / f"{name}.tar.xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpacked("4d11b0a", tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def old_feed(released):
    return list(map(Writing.model_validate_json, (released / "feed.jsonl").read_bytes().splitlines()))


@pytest.fixture
def expected(released, url, request):
    """Puts the release's store at `url`, and gives what the release found in it."""
    if url.startswith("sqlite"):
        shutil.copy(released / "store.db", url.removeprefix("sqlite:///"))
    else:
        psql = [request.getfixturevalue("postgres").programs / "psql", "--set=ON_ERROR_STOP=1"]
        subprocess.run([*psql, "--file", released / "store.sql", url], check=True, capture_output=True)
    return json.loads((released / "expected.json").read_text())[url.partition(":")[0]]


@pytest.fixture
def serve(released, url, tmp_path):
    model_file = ModelFile.load(released / "default.model")
    return lambda writings: serve_input(model_file, save(tmp_path / "feed.jsonl", writings), url)


def as_recorded(message, recorded):
    added = {"evidence": {"deleted": True, "writings": {"__all__": {"url"}}}}
    return message.model_dump(mode="json", include=set(recorded), exclude=added)


def test_model_files_decide_as_they_did(released, old_feed):
    recorded = json.loads((released / "expected.json").read_text())["models"]
    assert len(recorded) == 9
    for name, rows in recorded.items():
        found = [own[2:4] for own in Monitor.load(released / name).observe_many(old_feed[: len(rows)])]
        assert found == [pytest.approx(row) for row in rows], name


def test_the_starters_versions_keep_their_names_and_decide_as_they_did(tmp_path):
    folder = unpacked("4d11b0a-starter", tmp_path)
    feed = list(map(Writing.model_validate_json, (folder / "trial.jsonl").read_bytes().splitlines()))
    for name, recorded in json.loads((folder / "expected.json").read_text()).items():
        assert ModelFile.load(folder / name).version == recorded["version"]
        risks = [own.risk for own in Monitor.load(folder / name).observe_many(feed)]
        assert risks == pytest.approx(recorded["risks"])


def test_a_store_of_the_releases_starter_goes_on_under_the_trained_one(tmp_path):
    url = f"sqlite:///{unpacked('4d11b0a-starter', tmp_path) / 'store.db'}"
    feed = [Writing(user=user, text="I have depression") for user in ("low", "new")]
    serve_input(ModelFile.starter(), save(tmp_path / "feed.jsonl", feed), url)
    states = stored_states(url, ["low", "new"])
    assert states["low"].k == 2 and states["low"].risk > states["new"].risk
    with open_store(url) as store:
        assert "antidepressants" in [own.term for own in explain_user(store, "calm").evidence.terms]


def test_a_store_opens_whole(url, expected, released):
    before = expected["before"]
    assert [as_recorded(alert, before["alerts"][0]) for alert in stored_alerts(url)] == before["alerts"]
    with open_store(url) as store:
        in_use = versions.listed(store)[-1].version
        for user, recorded in before["users"].items():
            found = explain_user(store, user)
            assert not found.damaged
            assert (found.k, found.risk, found.model) == (recorded["k"], recorded["risk"], in_use)
            assert (found.open_alert, found.verdict) == (recorded["open_alert"], recorded["verdict"])
            assert (
                as_recorded(found, ["evidence"])["evidence"]["writings"] == recorded["evidence"]["writings"]
            )
        assert [each.serving for each in versions.listed(store)] == [False, True]
        with store.reading() as transaction:
            outbox = transaction.execute(select(schema.alerts.c.payload)).scalars()
            assert {json.loads(payload)["reason"] for payload in outbox} == {"threshold"}
        assert erasure.count(store, schema.users.c.forgotten_at.is_not(None)) == 1


def test_a_store_goes_on_as_the_release_would_have(url, expected, serve, old_feed):
    before, after = expected["before"], expected["after"]
    assert serve(old_feed).writings > 0
    states = stored_states(url, after["users"])
    for user, recorded in after["users"].items():
        assert (states[user].k, states[user].risk) == (recorded["k"], pytest.approx(recorded["risk"] or 0))
    firsts = [(own.user, own.k, own.episode) for own in stored_alerts(url) if own.reason == "threshold"]
    assert firsts == [(own["user"], own["k"], own["episode"]) for own in after["alerts"]]
    assert len(after["alerts"]) > len(before["alerts"]) > 0

    assert serve(old_feed[1:]).writings == 0
    again = [Writing(user="busy", id=str(number), text="coffee") for number in range(76, 1100)]
    assert serve(again).duplicates == len(again)


def test_a_store_gets_its_cases_with_their_verdicts(url, expected, call_monitor):
    before = expected["before"]
    with open_store(url) as store:
        cases = review.queue(store, status=None, limit=500).cases
        assert sorted((own.user, own.episode) for own in cases) == sorted(
            (own["user"], own["episode"]) for own in before["alerts"]
        )
        assert {own.status for own in cases} == {"open", "watching", "closed"}
        for case in cases:
            page, user = (
                review.open_case(store, case.id, review.Actor("ana", "desk")),
                before["users"][case.user],
            )
            assert (page.alerts[-1].id == user["open_alert"]) == (case.status != "closed")
            given = [own.verdict for own in page.history + page.other_history]
            assert user["verdict"] in given if given else user["verdict"] is None
    listed = call_monitor("alerts", "--json", "--store", url).stdout.splitlines()
    assert listed == [own.model_dump_json(ensure_ascii=True) for own in stored_alerts(url)]


def test_verdicts_go_on_from_the_releases(url, expected):
    users = expected["before"]["users"].values()
    confirmed = next(own for own in users if own["open_alert"] and own["verdict"] == "risk")
    with open_store(url) as store:
        given = {"user": confirmed["user"], "alert": confirmed["open_alert"]}
        assert verdicts.give(store, Verdict(verdict="risk", **given)).effect == "repeated"
        assert verdicts.give(store, Verdict(verdict="no-risk", **given)).effect == "corrected"
        assert explain_user(store, confirmed["user"]).open_alert != confirmed["open_alert"]


def test_the_releases_verdicts_and_kept_writings_still_teach(url, expected):
    # One later writing by each reviewed user, with no signs and one term, as the release would have kept it.
    kept = "INSERT INTO monitor_sketches SELECT user_key, 9999, model, :terms FROM monitor_verdicts"
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool)
    with engine.begin() as connection:
        connection.execute(text(kept), {"terms": bytes(4) + b"term"})
    with open_store(url) as store:
        with store.reading() as transaction:
            rows = transaction.execute(select(schema.examples).order_by("number")).all()
        version, remark = learn_now(store)
    given = [own["verdict"] for own in expected["before"]["users"].values()]
    assert version and {(row.at_risk, row.features) for row in rows[1::2]} == {(None, b"term")}
    assert remark == f"Learned from {given.count('risk')} risk and {given.count('no-risk')} no-risk verdicts."


def test_an_earlier_copy_of_the_releases_file_waits_until_that_was_served(expected, serve, old_feed):
    with pytest.raises(MonitorError, match="an earlier release counted this file"):
        serve(old_feed[:100])
    assert serve(old_feed[: expected["counted"]]).writings == serve(old_feed[:100]).writings == 0


def test_the_releases_file_gets_a_checkpoint_under_its_own_name(url, expected, serve, old_feed, tmp_path):
    counted = old_feed[: expected["counted"]]
    path = save(tmp_path / "feed.jsonl", counted)
    with open_store(url) as store, store.writing() as transaction:
        family = family_of(store, path)
        own = schema.progress.update().where(schema.progress.c.source.startswith(family))
        name = family + path_key(store, path, Settings().mapping)
        assert transaction.execute(own.values(source=name)).rowcount == 1
    assert serve(counted).writings == 0
    with open_store(url) as store:
        assert progress.known_positions(store, name)[0].checkpoint


def test_a_worker_of_the_release_cannot_write_to_the_migrated_store(url, expected):
    with (
        open_store(url) as store,
        pytest.raises(MonitorError, match="newest_ids"),
        store.writing() as transaction,
    ):
        transaction.execute(text("SELECT user_key, model, newest_ids, state FROM monitor_users"))
