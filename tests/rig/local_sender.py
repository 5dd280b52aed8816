"""A forum that sends its posts to `monitor collect http`, in order, and each again until it is answered."""

import hmac
import json
import socket
import threading
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime

import httpx

from tests.rig.servers import free_ports

SECRET = "canary-webhook-secret"
FORUM, CATEGORY = "https://forum.example", 5


def signed(event, body, secret=SECRET):
    """The headers of one of Discourse's webhooks."""
    return {
        "X-Discourse-Instance": FORUM,
        "X-Discourse-Event": event,
        "X-Discourse-Event-Signature": f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}",
    }


def discourse_post(user, key, text, **more):
    now = datetime.now(UTC).isoformat()
    fields = {"id": key, "username": user, "user_id": 7, "created_at": now, "updated_at": now, "post_type": 1}
    words = {"raw": text, "cooked": f"<p>{text}</p>", "post_number": 2, "topic_archetype": "regular"}
    return {"post": fields | words | {"category_id": CATEGORY} | more}


class LocalSender:
    """Users whose name ends in an odd digit write through Discourse, and the others as plain JSON."""

    def __init__(self):
        (self.port,) = free_ports(1)
        self.arguments = ["http", "--port", str(self.port), "--category", str(CATEGORY)]
        self.replay, self.refusals = 0, []
        self._waiting, self._keys = deque(), iter(range(1, 10**9))
        self._cut, self._done = threading.Event(), threading.Event()

    def post(self, user, text):
        key = next(self._keys)
        return key, self._queue("post_created", None, user, key, text)

    def edit(self, user, key, text):
        return self._queue("post_edited", "edit", user, key, text)

    def delete(self, user, key):
        return self._queue("post_destroyed", "delete", user, key, "")

    def cut(self):
        """It hangs up on the next request twice: half way through, and before the answer."""
        self._cut.set()

    def _queue(self, event, action, user, key, text):
        if user[-1] in "13579":
            record = discourse_post(user, key, text)
            body = json.dumps(record).encode()
            self._waiting.append((body, signed(event, body)))
            return json.dumps(record | {"event": event, "instance": FORUM}).encode()
        words = {"text": text} if text else {}
        body = json.dumps({"user": user, "id": str(key), "action": action, **words}).encode()
        self._waiting.append((body, {"Authorization": f"Bearer {SECRET}"}))
        return body

    def _hang_up(self, body, headers):
        fields = headers | {"Host": "collector", "Content-Length": len(body)}
        head = "POST / HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        for size in len(body) // 2, len(body):
            with socket.create_connection(("127.0.0.1", self.port)) as connection:
                connection.sendall(f"{head}\r\n".encode() + body[:size])
                self._done.wait(0.05)
        self._cut.clear()

    def _send(self):
        with httpx.Client(trust_env=False, timeout=30) as client:
            while not self._done.wait(0.001):
                with suppress(IndexError, OSError, httpx.HTTPError):
                    body, headers = self._waiting[0]
                    if self._cut.is_set():
                        self._hang_up(body, headers)
                    client.post(
                        f"http://127.0.0.1:{self.port}", content=body, headers=headers
                    ).raise_for_status()
                    self._waiting.popleft()
                    continue
                self._done.wait(0.02)

    def __enter__(self):
        threading.Thread(target=self._send, daemon=True).start()
        return self

    def __exit__(self, *error):
        self._done.set()
