"""A Jetstream of version 2 on loopback, written from its lexicon `subscribeEvents`. It can misbehave."""

import json
import socket
import threading
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

NAME, POSTS = "network.bsky.jetstream.subscribeEvents", "app.bsky.feed.post"
PARAMETERS = {"cursor", "kinds", "dids", "collections"}


def frame(kind, **fields):
    return json.dumps({"$type": "message", "payload": {"$type": f"{NAME}#{kind}", **fields}})


class LocalJetstream:
    def __init__(self, first_seq=1):
        self.events, self.queries, self._seq = [], [], first_seq
        self.floor = 0
        """How many of the events it has dropped as too old."""
        self.replay = 0
        """How many events before the cursor it sends again."""
        self.refusals = []
        """The statuses with which it answers the next requests."""
        self._connections, self._muted, self._changed = set(), set(), threading.Condition()
        self._server = serve(self._stream, "127.0.0.1", 0, process_request=self._check, compression=None)
        self.address = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        self.arguments = ["bluesky", "--server", self.address]

    def emit(self, kind, did, **fields):
        with self._changed:
            # Sequence numbers have holes.
            self._seq += 1 + self._seq % 2
            now = datetime.now(UTC)
            fields = {"seq": self._seq, "did": did, "time": now.isoformat(), **fields}
            self.events.append((kind, fields, now.timestamp() * 1e6, frame(kind, **fields)))
            self._changed.notify_all()
            return self.events[-1][-1].encode()

    def commit(self, user, key, operation, collection=POSTS, **record):
        content = {"record": {"$type": collection, **record}} if record else {}
        fields = {"rev": "3l", "operation": operation, "collection": collection, "rkey": key}
        return self.emit("commit", f"did:plc:{user}", **fields, **content)

    def post(self, user, text, **more):
        """Returns the post's key, and its record."""
        key = f"k{len(self.events)}"
        return key, self.commit(user, key, "create", text=text, **more)

    def edit(self, user, key, text):
        return self.commit(user, key, "update", text=text)

    def delete(self, user, key):
        return self.commit(user, key, "delete")

    def send(self, data):
        for connection in list(self._connections):
            connection.send(data)

    def cut(self):
        """In the middle of a frame."""
        for connection in list(self._connections):
            with suppress(OSError), connection.protocol_mutex:
                connection.socket.sendall(b'\x81\x70{"$type": "mess')
                connection.socket.shutdown(socket.SHUT_RDWR)

    def mute(self):
        """The present connections go on answering pings, and get no more events."""
        self._muted |= self._connections

    def _check(self, connection, request):
        url = urlsplit(request.path)
        connection.query = query = parse_qs(url.query)
        self.queries.append(query)
        if self.refusals:
            return connection.respond(self.refusals.pop(0), "Not now.")
        if url.path != f"/xrpc/{NAME}":
            return connection.respond(404, "Not found.")
        if query.keys() - PARAMETERS:
            return connection.respond(400, '{"error": "InvalidRequest"}')
        cursor = int(query.get("cursor", [1e18])[0])
        if self.floor and cursor <= self.events[self.floor - 1][1]["seq"]:
            return connection.respond(400, '{"error": "CursorTooOld"}')
        return None

    def _stream(self, connection):
        query = connection.query
        cursor = int(query.get("cursor", [1e18])[0])
        at = sum((moment if cursor >= 1e15 else own["seq"]) < cursor for _, own, moment, _ in self.events)
        self._connections.add(connection)
        with suppress(ConnectionClosed):
            if at < self.floor:
                connection.send(frame("info", name="OutdatedCursor"))
            at = max(self.floor, at - self.replay)
            while connection.close_code is None:
                with self._changed:
                    if at == len(self.events) or connection in self._muted:
                        self._changed.wait(0.1)
                        continue
                kind, own, _, data = self.events[at]
                at += 1
                values = {"kinds": kind, "dids": own["did"], "collections": own.get("collection")}
                if all(value in query.get(name, [value]) for name, value in values.items() if value):
                    connection.send(data)
        self._connections.discard(connection)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.cut()
        self._server.shutdown()
