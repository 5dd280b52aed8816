"""Webhooks, to a real HTTP server on loopback."""

import base64
import hashlib
import json
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook

from monitor import review
from monitor.errors import MonitorError
from monitor.messages import Alert, Verdict, Writing
from monitor.model_file import ModelFile
from monitor.service import serve as serve_module
from monitor.service.metrics import Metrics
from monitor.service.settings import Settings
from monitor.service.settings_loader import load_settings
from monitor.service.store import alerts, deliveries, erasure, verdicts
from monitor.service.store.inspection import stored_alerts
from monitor.service.store.store import open_store
from monitor.service.webhooks import chat, sender
from tests.review.conftest import ACUTE, LOW
from tests.rig.servers import free_ports
from tests.rig.service_process import wait_until
from tests.service.harness import lines, save, serve_input, serving

pytestmark = pytest.mark.usefixtures("migrated")

KEY = base64.b64encode(b"canary" * 5).decode()
SECRET = f"whsec_{KEY}"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        request = SimpleNamespace(path=self.path, headers=dict(self.headers), body=body, **json.loads(body))
        self.server.requests.append(request)
        request.status = self.server.answer(request)
        self.send_response(request.status)
        for name, value in ({"content-length": "0"} | self.server.headers).items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *message):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.headers, self.answer = [], {}, lambda _: 204

    def handle_error(self, *request):
        """The sender hangs up on a slow answer."""

    def settings(self, *names):
        url = f"http://127.0.0.1:{self.server_port}/canary"
        return {
            "webhooks": {name: f"{url}/{name}" for name in names},
            "webhook_secrets": dict.fromkeys(names, SECRET),
        }

    def accepted(self, name="a"):
        own = (each for each in self.requests if each.path.endswith(f"/{name}"))
        return [each for each in own if getattr(each, "status", None) == 204]

    def users(self, name="a"):
        return sorted(each.data["user"] for each in self.accepted(name) if each.type == "alert.raised")


@pytest.fixture
def server(monkeypatch):
    for name, seconds in {"POLL_SECONDS": 0.02, "FIRST_PAUSE": 0.01, "FAILING_SECONDS": 0.2}.items():
        monkeypatch.setattr(sender, name, seconds)
    with Server() as made:
        threading.Thread(target=made.serve_forever, args=[0.01], daemon=True).start()
        yield made
        made.shutdown()


@pytest.fixture(scope="module")
def starter():
    return ModelFile.starter()


def urgent(*users):
    return [Writing(user=user, id=f"by-{user}", text="I am going to kill myself tonight") for user in users]


def low(*users):
    return [Writing(user=user, text=LOW) for user in users]


@pytest.fixture
def serve(starter, tmp_path):
    """Unless another policy is given, only the acute screen raises alerts."""

    def run(url, writings, policy="fixed@0.5+delay@1000", **settings):
        with (tmp_path / "in.jsonl").open("ab") as file:
            file.write(lines(writings))
        serve_input(starter, tmp_path / "in.jsonl", url, policy=policy, **settings)

    return run


def waiting(url):
    with open_store(url) as store:
        return {name: own.waiting for name, own in deliveries.backlogs(store).items()}


@contextmanager
def sending(store, settings):
    with sender.sending(Settings(**settings), store, Metrics([]), threading.Event()):
        yield


def test_a_file_s_alerts_arrive_signed_and_a_chat_room_learns_only_the_reason(url, serve, server):
    serve(url, urgent("before"))
    chat = {"slack_webhooks": server.settings("team")["webhooks"], "desk_url": "https://desk.example/"}
    serve(url, urgent("ann", "bob"), **server.settings("a"), **chat)
    with open_store(url) as store:
        cases = {own.user: own.id for own in review.queue(store).cases}
        erasure.forget(store, "before")
    events = [Webhook(SECRET).verify(own.body, own.headers) for own in server.accepted()]
    assert [Alert(**own["data"]) for own in events] == list(stored_alerts(url))
    links = [f"https://desk.example/cases/{cases[user]}" for user in ("ann", "bob")]
    assert [own["data"]["case_url"] for own in events] == links
    text = "\n".join(f"Urgent: an acute alert needs a reviewer now. {link}" for link in links)
    assert [json.loads(own.body) for own in server.accepted("team")] == [
        {"text": text, "unfurl_links": False}
    ]
    assert waiting(url) == {"a": 1, "team": 0}


def test_links_lead_to_the_desk_beside_the_service_unless_told_otherwise(
    sqlite_url, server, tmp_path, monkeypatch
):
    monkeypatch.setattr(serve_module, "stop_on_signals", threading.Event)
    monkeypatch.setattr(serve_module, "start_logging", lambda: None)
    for user, more in ("ann", {}), ("bob", {"desk_url": "https://desk.example"}):
        given = {"model": "starter", "store": sqlite_url, "input": str(save(tmp_path / user, low(user)))}
        settings = Settings(**given, **server.settings("a"), **more)
        serve_module.serve(settings, lambda *_: nullcontext("http://127.0.0.1:1234/"))
    links = [own.data["case_url"].partition("/cases/")[0] for own in server.accepted()]
    assert links == ["http://127.0.0.1:1234", "https://desk.example"]


def test_an_acute_alert_passes_a_backlog_that_is_stuck(url, serve, server):
    def answer(request):
        wait_until(lambda: request.data["user"] == "ann" or "ann" in server.users())
        return 204

    server.answer = answer
    serve(url, [], **server.settings("a"))
    serve(url, low("bob", "cy"), policy=None)
    serve(url, urgent("ann"), **server.settings("a"))
    users = [own.data["user"] for own in server.accepted()]
    assert users.index("ann") < users.index("cy")


def test_a_chat_room_hears_once_of_each_open_case_and_is_not_flooded(url, serve, server, monkeypatch):
    monkeypatch.setattr(chat, "FIRST_GAP", 1000)
    room = {"slack_webhooks": server.settings("team")["webhooks"], "desk_url": "https://desk.example/"}
    both = Writing(user="ann", text=f"{LOW} {ACUTE}")
    serve(url, [], **room)
    serve(url, [both, *low("decided", *"abcdefgh")], policy=None)
    assert [own.reason for own in stored_alerts(url) if own.user == "ann"] == ["threshold", "acute"]
    with open_store(url) as store:
        verdicts.give(store, Verdict(user="decided", verdict="no-risk"))
        with sending(store, room):
            wait_until(lambda: waiting(url) == {"team": 0})
            for user in "xyz":
                serve(url, low(user), policy=None)
    acute, later, backlog = sorted((own.text.splitlines() for own in server.requests), key=len)
    assert acute[0].startswith("Urgent")
    assert [len(acute), len(later), len(backlog)] == [1, 3, 6]
    assert backlog[-1] == "And 3 more in the queue. https://desk.example/"


def test_what_is_left_goes_out_at_the_next_run_less_what_was_erased(url, serve, server, caplog, tmp_path):
    caplog.set_level("DEBUG")
    dead = server.settings("a") | {"webhooks": {"a": f"http://127.0.0.1:{free_ports(1)[0]}/canary"}}
    serve(url, urgent("ann", "bob", "cy"), **dead)
    assert "for the next run: 3" in caplog.text
    bobs = [own.id for own in stored_alerts(url) if own.user == "bob"]
    with open_store(url) as store:
        erasure.forget(store, "bob")
    serve(url, [*urgent("di"), Writing(user="cy", id="by-cy", action="delete")])
    assert "monitor webhooks --remove a" in caplog.text

    serve(url, [], **server.settings("a"))
    assert (server.users(), waiting(url)) == (["ann", "cy", "di"], {"a": 0})
    assert not any(b"by-cy" in own.body for own in server.requests)
    (notice,) = (
        Webhook(SECRET).verify(own.body, own.headers) for own in server.requests if own.type == "user.erased"
    )
    assert (notice["data"]["alerts"], notice["data"]["user_sha256"]) == (
        bobs,
        hashlib.sha256(b"bob").hexdigest(),
    )
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("store.db*")).decode("latin-1")
    for secret in "/canary", KEY, "host=":
        assert secret not in "".join(own.getMessage() for own in caplog.records if "alembic" not in own.name)
    assert "/canary" not in stored
    assert KEY not in stored


@pytest.mark.parametrize("status", [307, 400, 500])
def test_a_refused_message_keeps_its_id_and_holds_up_no_other(sqlite_url, serve, server, status):
    server.headers = {"location": "/elsewhere"}
    server.answer = lambda request: status if request.data["user"] == "ann" else 204
    serve(sqlite_url, [], **server.settings("a"))
    serve(sqlite_url, urgent("ann", "bob", "cy"))
    with open_store(sqlite_url) as store, sending(store, server.settings("a")):
        wait_until(lambda: len(server.requests) > 4)
    assert (server.users(), waiting(sqlite_url)) == (["bob", "cy"], {"a": 1})
    server.answer = lambda _: 204
    serve(sqlite_url, [], **server.settings("a"))
    assert server.users() == ["ann", "bob", "cy"]
    assert len({own.headers["webhook-id"] for own in server.requests}) == 3
    assert {own.path for own in server.requests} == {"/canary/a"}


def test_retry_after_is_obeyed(sqlite_url, serve, server):
    server.headers, server.answer = {"retry-after": "120"}, lambda _: 429
    serve(sqlite_url, urgent("ann", "bob"), **server.settings("a"))
    assert (len(server.requests), waiting(sqlite_url)) == (1, {"a": 2})


def test_a_silent_receiver_is_tried_again(sqlite_url, serve, server, monkeypatch):
    monkeypatch.setattr(sender, "REQUEST_SECONDS", 0.5)
    monkeypatch.setattr(sender, "FAILING_SECONDS", 30)
    server.answer = lambda _: (
        204 if len(server.requests) > 1 else wait_until(lambda: len(server.requests) > 1) and 500
    )
    serve(sqlite_url, urgent("ann"), **server.settings("a"))
    assert (set(server.users()), waiting(sqlite_url)) == ({"ann"}, {"a": 0})


@pytest.mark.servers
def test_a_hanging_receiver_holds_up_neither_the_topic_nor_another(starter, feed, sqlite_url, server):
    released = threading.Event()
    server.answer = lambda request: 204 if request.path.endswith("a") or released.wait(60) else 500
    feed.create()
    feed.send(urgent("ann", "bob"))
    settings = feed.settings | server.settings("a", "slow") | {"policy": "fixed@0.5+delay@1000"}
    with serving(starter, store=sqlite_url, **settings) as service:
        service.wait_for("alerts_relayed_total", 2)
        service.wait_for("webhook_tries_total", 2, receiver="a", outcome="delivered")
        service.wait_for("webhook_backlog_messages", 2, receiver="slow")
        service.wait_until(lambda: service.metric("webhook_oldest_age_seconds", receiver="slow"))
        assert not service.status().problems
        assert "canary" not in str(service.status().metrics)
        released.set()
    assert set(server.users("slow")) == {"ann", "bob"}


@pytest.mark.servers
def test_two_workers_send_each_once_though_alerts_commit_out_of_order(postgres_url, serve, server):
    serve(postgres_url, urgent("ann"))
    (alert,) = stored_alerts(postgres_url)

    def add(transaction, user):
        own = alert.model_copy(update={"user": user, "id": user})
        alerts.add(transaction, [(store.key(user), 0, own)], time.time())

    with open_store(postgres_url) as store, ExitStack() as workers:
        for _ in range(2):
            workers.enter_context(sending(store, server.settings("a")))
        with store.writing() as late:
            add(late, "late")
            with store.writing() as early:
                for number in range(50):
                    add(early, f"early{number}")
            wait_until(lambda: len(server.users()) >= 50)
        wait_until(lambda: "late" in server.users())
    assert Counter(Counter(server.users()).values()) == {1: 51}


def test_a_receiver_is_listed_until_it_is_removed(sqlite_url, serve, server, call_monitor):
    server.answer = lambda _: 410
    serve(sqlite_url, urgent("ann"), **server.settings("a"))
    assert call_monitor("webhooks", "--store", sqlite_url).stdout.split()[3:5] == ["a", "1"]
    assert "no receiver" in call_monitor("webhooks", "--remove", "b", "--store", sqlite_url, ok=False).stderr
    assert call_monitor("webhooks", "--remove", "a", "--store", sqlite_url).stdout == "No receivers.\n"
    serve(sqlite_url, urgent("bob"))
    assert not waiting(sqlite_url)


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"WEBHOOKS": "https://hooks.example/canary"}, "NAME=URL"),
        ({"WEBHOOKS": "https://hooks.example/canary?token=canary"}, "begin each with a name"),
        ({"WEBHOOKS": "a=https://hooks.example/canary"}, "the webhook a needs a secret"),
        ({"SLACK_WEBHOOKS": "a=http://hooks.example/canary"}, "https://"),
        ({"SLACK_WEBHOOKS": "a=canary"}, "https://"),
        ({"WEBHOOK_SECRETS": "a=canary"}, "24 bytes"),
        ({"WEBHOOK_SECRETS": base64.b64encode(b"1" * 25).decode()}, "24 bytes"),
        ({"WEBHOOKS": "a=https://a.example", "SLACK_WEBHOOKS": "a=https://b.example"}, "its own name"),
        ({"DESK_URL": "https://ann:canary@desk.example"}, "no login"),
    ],
)
def test_a_bad_setting_is_refused_and_not_quoted(monkeypatch, variables, complaint):
    for name, value in variables.items():
        monkeypatch.setenv(f"MONITOR_{name}", value)
    with pytest.raises(MonitorError, match=complaint) as refusal:
        load_settings({})
    assert "canary" not in str(refusal.value)
