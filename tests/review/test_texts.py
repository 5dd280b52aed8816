"""Reading writings back from the feed that was served."""

import gzip
import json
import shutil
import subprocess
import sys
import threading
from contextlib import chdir, closing

import pytest
import zstandard
from kafka import TopicPartition
from sqlalchemy import select, update

from monitor import review
from monitor.messages import Verdict, Writing
from monitor.model_file import ModelFile
from monitor.review import feed_reader, file_records
from monitor.review.texts import Texts, risk_curve
from monitor.service import trailing
from monitor.service.settings import Settings
from monitor.service.store import erasure, schema, verdicts
from monitor.service.store.inspection import stored_alerts
from monitor.service.store.store import open_store
from tests.review.conftest import ANA, CALM, LOW
from tests.rig.service_process import wait_until
from tests.service.harness import SASL_PASSWORD, lines, save, serve_input, serving, serving_pipe

pytestmark = pytest.mark.usefixtures("migrated")

PLAN = "Long week. I am going to kill myself tonight. Bye"


def said(count, start=1, user="ann"):
    return [Writing(user=user, id=f"w{k}", text=f"Note {k} on the café") for k in range(start, start + count)]


def mixed(history):
    return [own for pair in zip(history, said(len(history), user="bob"), strict=True) for own in pair]


PLANNED = Writing(user="ann", id="plan", text=PLAN, url="https://forum.example/1")
HISTORY = [*said(2), PLANNED, *said(197, start=4)]


@pytest.fixture(scope="module")
def starter():
    return ModelFile.starter()


def read(url, user="ann", blind=False, **settings):
    with open_store(url) as store, closing(Texts(store, Settings(**settings))) as texts:
        return texts.writings(user, blind)


def text(shown):
    return "".join(own.text for own in shown.text)


def at(k, shown):
    return next(own for own in shown if own.k == k)


def statuses(found):
    return {own.status for own in found.cited + found.latest}


def assert_shows(found, history):
    assert [own.k for own in found.latest] == list(range(len(history), 0, -1))[:10]
    assert found.cited or PLANNED not in history
    for own in found.cited + found.latest:
        assert (own.status, text(own)) == ("shown", history[own.k - 1].text)


@pytest.fixture(scope="module")
def writings(invented_test):
    users = set(list(invented_test.histories())[:40])
    return [writing for writing in invented_test.writings if writing.user in users]


@pytest.mark.parametrize("batch_size", [1, 10_000])
def test_every_users_writings_and_risks_are_kept_in_a_bounded_row(
    url, trained, writings, tmp_path, batch_size
):
    serve_input(trained, save(tmp_path / "in.jsonl", writings), url, batch_size=batch_size)
    step = trained.engine(None).step({}, writings)
    with open_store(url) as store, closing(Texts(store)) as texts:
        for index, user in enumerate(step.states):
            rows = slice(*step.bounds[index : index + 2])
            history, risks = [own for own in writings if own.user == user], step.scores.risk[rows]
            curve = risk_curve(store, user)
            assert curve[-1].k == len(history)
            assert min(len(history), 20) <= len(curve) <= 80
            assert max(own.risk for own in curve) == pytest.approx(risks.max(), rel=1e-3)
            for own in curve:
                assert own.risk == pytest.approx(risks[own.k - 1], rel=1e-3, abs=1e-7)
                assert own.threshold == pytest.approx(min(step.thresholds[rows][own.k - 1], 1), rel=1e-3)
            if index % 4 == 0:
                assert_shows(texts.writings(user), history)
        with store.reading() as transaction:
            sizes = list(map(len, transaction.execute(select(schema.users.c.trail)).scalars()))
    assert max(sizes) <= trailing.MOST_BYTES


def test_an_alerts_citations_outlast_the_evidence(trained, writings, tmp_path, sqlite_url):
    user = next(iter(trained.engine(None).step({}, writings).alerts.values())).user
    alerted, path = [own for own in writings if own.user == user], tmp_path / "in.jsonl"
    serve_input(trained, save(path, alerted), sqlite_url)
    with open_store(sqlite_url) as store:
        verdicts.give(
            store, Verdict(user=user, verdict="no-risk", alert=list(stored_alerts(sqlite_url))[-1].id)
        )
    history = alerted + said(300, user=user)
    serve_input(trained, save(path, history), sqlite_url)
    found = read(sqlite_url, user)
    assert_shows(found, history)
    cited = {own.k for alert in stored_alerts(sqlite_url) for own in alert.evidence.writings}
    assert cited <= {own.k for own in found.cited}
    marked = {part.text.lower() for own in found.cited for part in own.text if part.mark == "term"}
    assert marked & set(found.terms)


def test_an_alert_that_a_verdict_raises_keeps_its_citations_too(starter, tmp_path, sqlite_url):
    # The third statement is held back, until the verdict on the second shows that no one has read it.
    history = [PLANNED.model_copy(update={"id": f"plan{k}"}) for k in (1, 2, 3)] + said(1, start=4)
    path, policy = tmp_path / "in.jsonl", "fixed@0.5+delay@1000"
    serve_input(starter, save(path, history), sqlite_url, policy=policy)
    with open_store(sqlite_url) as store:
        for _ in range(2):
            answered = list(stored_alerts(sqlite_url))[-1]
            verdicts.give(store, Verdict(user="ann", verdict="no-risk", alert=answered.id))
    assert [own.k for own in answered.evidence.writings] == [3]
    serve_input(starter, save(path, history + said(100, start=5)), sqlite_url, policy=policy)
    assert text(at(3, read(sqlite_url).cited)) == PLAN


def test_what_the_screen_heard_is_marked_but_not_for_the_audit(starter, tmp_path, sqlite_url):
    history = [*said(2), PLANNED]
    serve_input(starter, save(tmp_path / "in.jsonl", history), sqlite_url)
    shown = at(3, read(sqlite_url).cited)
    assert (shown.acute, shown.url) == (True, PLANNED.url)
    (heard,) = (own.text for own in shown.text if own.mark == "acute")
    assert "kill myself" in heard
    assert "week" not in heard
    blind = read(sqlite_url, blind=True)
    assert (blind.cited, blind.terms) == ([], [])
    assert [own.model_dump(exclude_defaults=True) for own in blind.latest[:1]] == [
        {"k": 3, "status": "shown", "id": "plan", "url": PLANNED.url, "text": [{"text": PLAN}]}
    ]


PACKERS = {"in.jsonl": bytes, "in.jsonl.gz": gzip.compress, "in.jsonl.zst": zstandard.compress}


@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize("as_folder", [False, True])
def test_each_line_is_read_at_its_place(starter, tmp_path, sqlite_url, name, as_folder, monkeypatch):
    monkeypatch.setattr(file_records, "MOST_SEARCHED_BYTES", -1)
    path = tmp_path / "feed" / "day" / name
    path.parent.mkdir(parents=True)
    odd = b"\n  \nnot json\n" + bytes(range(128, 256)) * 20_000 + b"\n"
    first = b"\xef\xbb\xbf" + lines(mixed(HISTORY[:195])).replace(b"\n", b"\r\n") + odd
    for content in first, first + lines(HISTORY[195:]).rstrip():
        path.write_bytes(PACKERS[name](content))
        with chdir(tmp_path):
            serve_input(starter, "feed" if as_folder else f"feed/day/{name}", sqlite_url, batch_size=50)
    assert_shows(read(sqlite_url), HISTORY)


def test_a_followed_file_is_found_after_rotation(starter, tmp_path, sqlite_url):
    path = save(tmp_path / "in.jsonl", HISTORY[:100])
    with serving(starter, input=str(path), follow=True, store=sqlite_url) as service:
        service.wait_for("writings_total", 100)
        with path.open("ab") as file:
            file.write(lines(HISTORY[100:195]))
        service.wait_for("writings_total", 195)
        path.rename(tmp_path / "in.jsonl.1")
        save(path, HISTORY[195:])
        service.wait_for("writings_total", 200)
    (tmp_path / "in.jsonl.2.gz").write_bytes(gzip.compress((tmp_path / "in.jsonl.1").read_bytes()))
    (tmp_path / "in.jsonl.1").unlink()
    assert_shows(read(sqlite_url), HISTORY)


def test_a_file_that_is_rewritten_moved_or_removed(starter, tmp_path, sqlite_url):
    folder = tmp_path / "feed"
    folder.mkdir()
    serve_input(starter, save(folder / "in.jsonl", mixed(HISTORY)), sqlite_url)

    save(folder / "in.jsonl", HISTORY[::-1])
    assert_shows(read(sqlite_url), HISTORY)
    # Other writings of the same user's, in the very same places.
    (folder / "in.jsonl").write_bytes(lines(mixed(HISTORY)).replace(b"Note", b"Tone"))
    found = read(sqlite_url)
    assert ({own.status for own in found.latest}, text(at(3, found.cited))) == ({"expired"}, PLAN)

    save(folder / "in.jsonl", mixed(HISTORY))
    moved = folder.rename(tmp_path / "moved")
    assert statuses(read(sqlite_url)) == {"unreachable"}
    assert_shows(read(sqlite_url, input=str(moved)), HISTORY)
    folder.mkdir()
    found = read(sqlite_url)
    assert (statuses(found), at(3, found.cited).url) == ({"expired"}, PLANNED.url)
    shutil.move(moved / "in.jsonl", tmp_path / "beside the store")
    assert_shows(read(sqlite_url), HISTORY)


def test_lines_are_found_in_the_export_that_replaced_theirs(starter, tmp_path, sqlite_url):
    serve_input(starter, save(tmp_path / "january.jsonl", HISTORY), sqlite_url)
    serve_input(starter, save(tmp_path / "february.jsonl", said(3, user="bob") + HISTORY), sqlite_url)
    (tmp_path / "january.jsonl").unlink()
    assert_shows(read(sqlite_url), HISTORY)


def test_looking_for_a_lost_file_keeps_the_locks_on_the_store_beside_it(starter, tmp_path):
    store_path, feed = tmp_path / "forum", save(tmp_path / "forum.jsonl", HISTORY)
    serve_input(starter, feed, str(store_path))
    feed.unlink()
    (tmp_path / "shortcut").symlink_to(store_path)
    with open_store(str(store_path), as_worker=True) as store, closing(Texts(store)) as texts:
        assert statuses(texts.writings("ann")) == {"expired"}
        for name in "forum", "forum.lock", "forum-shm":
            seize = f"import fcntl; fcntl.lockf(open({name!r}, 'a'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
            other = subprocess.run([sys.executable, "-Sc", seize], cwd=tmp_path, capture_output=True)
            assert b"BlockingIOError" in other.stderr, name


def test_a_slow_read_is_not_waited_for_and_serves_the_next_look(starter, tmp_path, sqlite_url, monkeypatch):
    serve_input(starter, save(tmp_path / "in.jsonl", HISTORY), sqlite_url)
    go, real, calls = threading.Event(), file_records.FileRecords.read, []
    slow = lambda *arguments: (calls.append(1), go.wait(), real(*arguments))[-1]  # noqa: E731
    monkeypatch.setattr(file_records.FileRecords, "read", slow)
    with open_store(sqlite_url) as store, closing(Texts(store)) as texts:
        with monkeypatch.context() as hurried:
            hurried.setattr(feed_reader, "PATIENCE_SECONDS", 0.01)
            assert statuses(texts.writings("ann")) == {"unreachable"}
        go.set()
        assert_shows(texts.writings("ann"), HISTORY)
    assert len(calls) == 1


def test_a_fault_in_reading_spares_the_case_and_quotes_nothing(
    starter, tmp_path, sqlite_url, monkeypatch, caplog
):
    serve_input(starter, save(tmp_path / "in.jsonl", [PLANNED]), sqlite_url)
    monkeypatch.setattr(file_records.FileRecords, "read", lambda *_: int(PLAN))
    assert statuses(found := read(sqlite_url)) == {"unreachable"}
    assert found.cited[0].url == PLANNED.url
    assert "ValueError" in caplog.text and PLAN not in caplog.text


def test_a_late_read_leaves_the_desks_memory(starter, tmp_path, sqlite_url, monkeypatch):
    serve_input(starter, save(tmp_path / "in.jsonl", [PLANNED]), sqlite_url)
    go = threading.Event()
    monkeypatch.setattr(file_records.FileRecords, "read", lambda *_: go.wait() and {})
    for name in "PATIENCE_SECONDS", "LATE_SECONDS":
        monkeypatch.setattr(feed_reader, name, 0)
    with open_store(sqlite_url) as store, closing(Texts(store)) as texts:
        texts.writings("ann")
        assert texts._reader._late
        go.set()
        wait_until(lambda: not texts._reader._late)


def test_each_feed_is_parsed_as_it_was_served(starter, tmp_path, sqlite_url):
    mapped = {"who": {"name": "ann"}, "words": PLAN, "text": "not this"}
    (tmp_path / "a.jsonl").write_text(json.dumps(mapped))
    serve_input(starter, tmp_path / "a.jsonl", sqlite_url, fields="user=who.name,text=words")
    (tmp_path / "b.jsonl").write_text(json.dumps({"user": "ann", "body": "<p>Tea &amp; toast</p>"}))
    serve_input(starter, tmp_path / "b.jsonl", sqlite_url, fields="html=body")
    page = {"data": [{"id": str(k), "author_id": "ann", "text": f"Post {k}"} for k in (3, 4)], "meta": {}}
    (tmp_path / "c.jsonl").write_text(json.dumps(page))
    serve_input(starter, tmp_path / "c.jsonl", sqlite_url, platform="x")
    assert list(map(text, read(sqlite_url).latest)) == ["Post 4", "Post 3", "Tea & toast", PLAN]


@pytest.mark.parametrize("damaged", [False, True])
def test_a_deleted_writing_is_never_shown(starter, tmp_path, sqlite_url, damaged):
    path = tmp_path / "in.jsonl"
    serve_input(starter, save(path, HISTORY), sqlite_url)
    # So many that the first two leave the ids that the state itself holds.
    deleted = ["plan", "w200", *(f"other{number}" for number in range(200))]
    serve_input(
        starter,
        save(path, HISTORY + [Writing(user="ann", id=own, action="delete") for own in deleted]),
        sqlite_url,
    )
    if damaged:
        with open_store(sqlite_url) as store, store.writing() as transaction:
            transaction.execute(update(schema.users).values(state=b"damaged"))
            transaction.execute(schema.seen_ids.delete())
    found = read(sqlite_url)
    assert at(3, found.cited).status == "deleted"
    assert damaged or [own.status for own in found.latest[:2]] == ["deleted", "shown"]
    for leak in "kill myself", "forum.example", '"plan"', "Note 200", "w200":
        assert leak not in found.model_dump_json() + read(sqlite_url, blind=True).model_dump_json()


@pytest.mark.parametrize(("action", "batch_size"), [("edit", 7), (None, 10_000)])
@pytest.mark.parametrize("since", [0, 100])
def test_an_edited_writing_has_its_latest_text_and_the_one_that_was_cited(
    starter, tmp_path, url, action, batch_size, since
):
    edits = [Writing(user="ann", id="plan", action=action, text=f"Long week. Fine {end}") for end in "ab"]
    history, path = [PLANNED, *said(60), *edits, *said(since, 61)], tmp_path / "in.jsonl"
    serve_input(starter, save(path, history), url, batch_size=batch_size)
    shown = at(1, read(url).cited)
    assert (shown.edited, text(shown), shown.url) == (True, edits[-1].text, PLANNED.url)
    assert "".join(own.text for own in shown.as_cited) == PLAN
    save(path, history[1:])
    assert (text(shown := at(1, read(url).cited)), shown.as_cited) == (edits[-1].text if action else "", [])
    serve_input(starter, save(path, [*history, Writing(user="ann", id="plan", action="delete")]), url)
    assert "Long week" not in read(url).model_dump_json()


def test_a_reused_id_is_no_edit(starter, tmp_path, sqlite_url):
    history = [PLANNED, Writing(user="ann", id="plan", text="Another thread's first comment")]
    serve_input(starter, save(tmp_path / "in.jsonl", history), sqlite_url)
    assert_shows(found := read(sqlite_url), history)
    assert not any(own.edited for own in found.cited + found.latest)


def test_an_alert_that_a_verdict_raises_calls_no_writing_deleted(community):
    community.write(*[("u", LOW)] * 6)
    page = community.open("u")
    community.write(("u", LOW), Writing(user="u", id="1", action="delete"), ("u", CALM))
    assert review.give_verdict(community.store, page.id, ANA, "no-risk", page.revision).waiting_alert
    assert text(read(community.url, "u").latest[0]) == CALM


@pytest.mark.parametrize("together", [False, True])
def test_nothing_is_left_of_a_deleted_account(starter, tmp_path, sqlite_url, together):
    path, later = tmp_path / "in.jsonl", said(2, start=500)
    if not together:
        serve_input(starter, save(path, HISTORY), sqlite_url)
    serve_input(
        starter, save(path, [*HISTORY, Writing(user="ann", action="delete-account"), *later]), sqlite_url
    )
    found = read(sqlite_url)
    assert {text(own) for own in found.cited + found.latest} == {own.text for own in later}
    with open_store(sqlite_url) as store:
        assert [own.k for own in risk_curve(store, "ann")] == [1, 2]


def test_a_forgotten_user_has_nothing_and_shifts_no_one_elses_places(starter, tmp_path, sqlite_url):
    path = save(tmp_path / "in.jsonl", said(3, user="bob"))
    serve_input(starter, path, sqlite_url)
    with open_store(sqlite_url) as store:
        erasure.forget(store, "bob", exclude=True)
        serve_input(starter, save(path, mixed(HISTORY)), sqlite_url)
        assert not risk_curve(store, "bob")
    assert not statuses(read(sqlite_url, "bob"))
    assert_shows(read(sqlite_url), HISTORY)


def test_a_pipes_writings_are_not_kept(starter, tmp_path, sqlite_url):
    with serving_pipe(starter, tmp_path / "pipe", store=sqlite_url) as (service, send):
        send(lines(HISTORY))
        service.wait_for("writings_total", 200)
    found = read(sqlite_url)
    assert statuses(found) == {"not-kept"}
    assert "pipe" in found.latest[0].note


@pytest.mark.parametrize("trail", [None, b"\0" * 4 + b"\xff" * 900, b"\xff" * 896, b"odd"])
def test_a_trail_that_is_missing_or_damaged_starts_afresh(starter, tmp_path, sqlite_url, trail):
    path = tmp_path / "in.jsonl"
    serve_input(starter, save(path, HISTORY[:50]), sqlite_url)
    with open_store(sqlite_url) as store, store.writing() as transaction:
        transaction.execute(update(schema.users).values(trail=trail))
    assert {own.status for own in read(sqlite_url).latest} == {"not-kept"}
    for end in 100, 200:
        serve_input(starter, save(path, HISTORY[:end]), sqlite_url)
    assert [text(own) for own in read(sqlite_url).latest] == [own.text for own in HISTORY[:-11:-1]]


@pytest.mark.servers
def test_a_topic_is_read_until_its_records_expire(starter, feed, sqlite_url):
    feed.create()
    codecs = [None, "gzip", "snappy", "lz4", "zstd"]
    for index, codec in enumerate(codecs):
        feed.send(
            mixed(HISTORY[:190] * (not index) + HISTORY[190:][2 * index :][:2]), 1, compression_type=codec
        )
    with serving(starter, store=sqlite_url, **feed.settings) as service:
        service.wait_for("writings_total", 200 + 192)
    groups = feed.admin.list_groups()
    with open_store(sqlite_url) as store, closing(Texts(store)) as texts:
        for _ in range(2):
            assert_shows(texts.writings("ann"), HISTORY)
        assert len(feed.admin.list_groups()) == len(groups)
        feed.admin.delete_records({TopicPartition(feed.writings_topic, 1): 100})
        found = texts.writings("ann")
        assert (at(3, found.cited).status, found.latest[0].status) == ("expired", "shown")
        feed.admin.delete_topics([feed.writings_topic])
        assert statuses(texts.writings("ann")) == {"expired"}


@pytest.mark.servers
def test_the_login_is_the_desks_own(starter, broker, feed, certificate, sqlite_url, tmp_path):
    login = {"security_protocol": "SASL_SSL", "ssl_cafile": certificate / "cert.pem"}
    login |= {"sasl_mechanism": "PLAIN", "sasl_username": "monitor", "sasl_password": SASL_PASSWORD}
    feed.create()
    feed.send(HISTORY)
    secured = feed.settings | login | {"kafka": f"127.0.0.1:{broker.ports['SASL_SSL']}"}
    with serving(starter, store=sqlite_url, **secured) as service:
        service.wait_for("writings_total", 200)
    assert SASL_PASSWORD.encode() not in (tmp_path / "store.db").read_bytes()
    assert "needs a login" in read(sqlite_url).latest[0].note
    assert statuses(read(sqlite_url, **login | {"sasl_password": "wrong"})) == {"unreachable"}
    assert_shows(read(sqlite_url, **login), HISTORY)
    assert_shows(read(sqlite_url, kafka=feed.address), HISTORY)
