import json
import threading

import httpx
import pytest
from pydantic import SecretStr

from monitor.collectors.collector import open_collector
from monitor.collectors.listening import listen
from monitor.collectors.receiver import MOST_BYTES, Receiver
from monitor.records import MAX_RECORD_BYTES, RecordParser
from monitor.service.settings import Settings
from monitor.service.threads import in_thread
from tests.collectors.harness import metric, stored, texts
from tests.rig.local_sender import CATEGORY, SECRET, discourse_post, signed
from tests.rig.servers import free_ports
from tests.rig.service_process import wait_until

LOGIN = {"Authorization": f"Bearer {SECRET}"}
ONE, TWO = b'{"user": "a", "text": "one"}', b'{"user": "b", "text": "two"}'


@pytest.fixture
def collector(out):
    with open_collector(Settings(), out, 7, None, threading.Event()) as made:
        yield made


@pytest.fixture
def categories():
    return [CATEGORY]


@pytest.fixture
def post(collector, categories, caplog):
    caplog.set_level("INFO", "monitor")
    (port,) = free_ports(1)
    app = Receiver(collector, SecretStr(SECRET), RecordParser(), 100, categories).app
    listening = in_thread(lambda: listen(app, "127.0.0.1", port, collector.stop), "test")
    wait_until(lambda: "Listening" in caplog.text)
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30) as client:
        yield lambda body, headers=LOGIN: client.post("/", content=body, headers=headers)
    collector.stop.set()
    listening.result(30)


def test_a_record_a_list_and_json_lines(post, out):
    pretty = json.dumps(json.loads(ONE), indent=2).replace("\n", "\r\n").encode()
    bodies = [pretty, b"[%s,\n%s]" % (ONE, TWO), b"\xef\xbb\xbf%s\r\n\r\n%s\r\n" % (ONE, TWO), b"[]", b""]
    assert [post(body).json()["stored"] for body in bodies] == [1, 2, 2, 0, 0]
    assert texts(out) == ["one", "one", "two", "one", "two"]


def test_a_deletion_whose_author_is_unknown_is_left_for_the_service_to_trace(post, out):
    assert post(b'{"event": "delete", "payload": "5"}').json()["stored"] == 1


def test_a_bad_record_is_named_and_costs_no_other(post, out):
    huge = b'{"user": "a", "text": "%s"}' % (b"x" * MAX_RECORD_BYTES)
    answer = post(b"\n".join([ONE, b'{"text": "who?"}', huge, TWO]))
    assert (answer.status_code, [own["record"] for own in answer.json()["rejected"]]) == (200, [2, 3])
    assert "names no user" in answer.text
    for body in b"hello", b"3", b"[\n%s\n" % ONE, b"[" * 100_000, b"\xff\xfe":
        assert post(body).status_code == 422
    assert texts(out) == ["one", "two"]


def test_nothing_is_taken_without_the_secret(post, collector, out):
    body = json.dumps(discourse_post("ann", 1, "Hello")).encode()
    wrong = [{}, {"Authorization": "Bearer"}, {"Authorization": SECRET}, {"Authorization": b"Bearer \xe9"}]
    wrong += [signed("post_created", body, "another secret"), signed("post_created", body + b" ")]
    assert {post(body, headers).status_code for headers in wrong} == {401}
    assert (metric(collector, "refusals_total", reason="unauthorized"), texts(out)) == (len(wrong), [])


def test_discourse_s_public_posts_edits_and_deletions(post, out, caplog):
    events = [
        ("ping", {"ping": "OK"}),
        ("post_created", discourse_post("ann", 1, "Hello")),
        ("post_created", discourse_post("ann", 2, "canary", topic_archetype="private_message")),
        ("post_created", discourse_post("ann", 3, "canary", post_type=4)),
        ("post_edited", discourse_post("ann", 4, "canary", hidden=True)),
        ("post_created", discourse_post("ann", 5, "canary", category_id=3)),
        ("post_edited", discourse_post("ann", 5, "canary", category_id=3)),
        ("post_created", discourse_post("ann", 6, "canary", category_id=None)),
        ("chat_message_created", {"chat_message": {"message": "canary"}, "user": "ann", "text": "canary"}),
        ("user_updated", {"user": {"id": 7, "username": "ann", "email": "canary"}}),
        ("post_edited", discourse_post("ann", 1, "Hello again")),
        ("post_destroyed", discourse_post("ann", 1, "canary", hidden=True, category_id=3)),
        ("user_destroyed", {"user": {"id": 7, "username": "ann", "email": "canary"}}),
    ]
    for event, record in events:
        body = json.dumps(record).encode()
        assert post(body, signed(event, body)).status_code == 200
    assert [writing.action for writing in stored(out)] == [None, "edit", "delete", "delete-account"]
    assert len({writing.user for writing in stored(out)}) == 1
    assert b"canary" not in next(out.glob("*.jsonl")).read_bytes()
    assert caplog.text.count("category 3 are left out") == 1


@pytest.mark.parametrize("categories", [[]])
def test_a_forum_is_refused_until_its_categories_are_named(post, out):
    for event, record in ("ping", {"ping": "OK"}), ("post_created", discourse_post("ann", 1, "Staff only")):
        body = json.dumps(record).encode()
        answer = post(body, signed(event, body))
        assert (answer.status_code, "--category" in answer.text) == (400, True)
    assert (post(ONE).status_code, texts(out)) == (200, ["one"])


def test_limits_on_size_and_rate(post, out):
    assert post(iter([b" " * MOST_BYTES, ONE])).status_code == 413
    assert post(b"1\n" * 10_001).status_code == 413
    assert post((ONE + b"\n") * 5000).status_code == 200
    refused = post(TWO)
    assert (refused.status_code, len(texts(out))) == (429, 5000)
    assert 0 < int(refused.headers["Retry-After"]) <= 45


def test_a_record_that_cannot_be_stored_is_not_confirmed(post, collector, out):
    away = out.rename(out.with_name("away"))
    assert (post(ONE).status_code, metric(collector, "up")) == (503, 0)
    away.rename(out)
    assert (post(ONE).status_code, metric(collector, "up"), texts(out)) == (200, 1, ["one"])
