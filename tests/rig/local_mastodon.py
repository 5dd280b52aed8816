"""A Mastodon server on loopback, written from its API's documentation. It can misbehave."""

import json
import queue
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "canary-mastodon-token"


class LocalMastodon(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_address[1]}"
        self.arguments = ["mastodon", self.address, "--interval", "0.5"]
        self.streaming_address = self.address.replace("http", "ws")
        self.statuses, self.unlisted, self.streams, self.requests = {}, set(), {}, []
        self.refusals = []
        """The statuses with which it answers the next requests."""
        self.needs_token, self.broken = False, set()
        """Whether the timeline is empty without one, and the paths that it answers with 500."""
        self.headers = {}
        """Added to each answer."""
        self.replay = 0
        """How many statuses a new stream is sent again."""
        self.heartbeat = 0.1
        self.limit, self.window, self.used, self.reset_at, self.throttled = 10**9, 300, 0, 0, 0
        # Ids gain a digit early on, since they do not sort as strings.
        self._last_id = 990

    def post(self, user, text, status_id=None, tags=(), **more):
        """Returns the status's id, and its record. A user with an @ is on another server."""
        self._last_id += 2
        status_id, home = status_id or str(self._last_id), f"https://social.example/@{user}"
        status = {
            "id": status_id,
            "created_at": _stamp(time.time()),
            "edited_at": None,
            "visibility": "public",
            "url": f"{home}/{status_id}",
            "content": f"<p>{text}</p>",
            "spoiler_text": "",
            "reblog": None,
            "tags": [{"name": tag} for tag in tags],
            "account": {"id": "1", "username": user, "acct": user, "url": home, "bot": False},
        }
        return status_id, self._publish("update", status | more)

    def edit(self, user, status_id, text):
        changes = {"content": f"<p>{text}</p>", "edited_at": _stamp(time.time())}
        return self._publish("status.update", self.statuses[status_id] | changes)

    def delete(self, user, status_id):
        del self.statuses[status_id]
        self.send(f"event: delete\ndata: {status_id}\n\n".encode())
        return json.dumps({"event": "delete", "payload": status_id}).encode()

    def send(self, data, status=None):
        for stream, scope in list(self.streams.items()):
            if status is None or _is_in(status, *scope):
                stream.put(data)

    def cut(self):
        """In the middle of an event, where what is left would name another status."""
        for stream in list(self.streams):
            stream.put(b"event: delete\ndata: 992")
            stream.put(None)
            self.streams.pop(stream, None)

    def _publish(self, event, status):
        self.statuses[status["id"]] = status
        self.send(_event(event, status), status)
        return json.dumps(status).encode()

    def handle_error(self, request, client_address):
        """Collectors are killed in mid-request."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.cut()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        server, url, login = self.server, urlsplit(self.path), self.headers["Authorization"]
        server.requests.append((self.path, login))
        query, parts = dict(parse_qsl(url.query)), url.path.split("/")[3:]
        is_stream = parts[:1] == ["streaming"]
        if server.refusals:
            return self._answer(server.refusals.pop(0), {"error": "Not now"})
        if (login or is_stream) and login != f"Bearer {TOKEN}":
            return self._answer(401, {"error": "The access token is invalid"})
        if url.path in server.broken:
            return self._answer(500, {"error": "Something went wrong"})
        if is_stream:
            return self._stream(parts[-1] == "local", query.get("tag"))
        if time.time() >= server.reset_at:
            server.used, server.reset_at = 0, time.time() + server.window
        server.used += 1
        if server.used > server.limit:
            server.throttled += 1
            return self._answer(429, {"error": "Too many requests"})
        match parts:
            case ["instance"]:
                return self._answer(200, {"configuration": {"urls": {"streaming": server.streaming_address}}})
            case ["timelines", *_] if server.needs_token and not login:
                return self._answer(200, [])
            case ["timelines", "public"]:
                return self._answer(200, self._timeline(query, None))
            case ["timelines", "tag", tag]:
                return self._answer(200, self._timeline(query, tag))
            case ["statuses", status_id] if status_id in server.statuses:
                return self._answer(200, server.statuses[status_id])
        return self._answer(404, {"error": "Record not found"})

    def _timeline(self, query, tag):
        statuses, limit = self.server.statuses.copy(), min(40, int(query.get("limit", 20)))
        newer = sorted((key for key in statuses if int(key) > int(query.get("min_id", 0))), key=int)
        listed = (statuses[key] for key in newer if key not in self.server.unlisted)
        found = [status for status in listed if _is_in(status, query.get("local") == "true", tag)]
        return (found[:limit] if "min_id" in query else found[-limit:])[::-1]

    def _stream(self, local, tag):
        server, stream = self.server, queue.SimpleQueue()
        for status in list(server.statuses.values())[::-1][: server.replay]:
            stream.put(_event("update", status))
        server.streams[stream], self.close_connection = (local, tag), True
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        data = b":)\n"
        with suppress(OSError):
            while data:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
                data = b":thump\n"
                with suppress(queue.Empty):
                    data = stream.get(timeout=server.heartbeat)
        server.streams.pop(stream, None)

    def _answer(self, code, content):
        server, body = self.server, json.dumps(content).encode()
        limits = {
            "X-RateLimit-Remaining": max(0, server.limit - server.used),
            "X-RateLimit-Reset": _stamp(server.reset_at),
        }
        self.send_response(code)
        for name, value in ({"Content-Length": len(body)} | limits | server.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def _is_in(status, local, tag):
    return not (local and "@" in status["account"]["acct"]) and (not tag or {"name": tag} in status["tags"])


def _event(name, status):
    return f"event: {name}\ndata: {json.dumps(status, ensure_ascii=False)}\n\n".encode()


def _stamp(moment):
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
