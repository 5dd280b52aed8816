"""A strict stand-in for the lab's server that shares no code with `lab-server`, and fails on demand."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "s3cret+Tok/en="
IN_PATH = "s3cret+Tok%2Fen="


def rounds_of(corpus, most=None):
    histories = corpus.histories().values()
    return [
        [
            {"nick": own.user, "number": number, "title": own.title, "content": own.text, "id": own.id}
            | {"date": own.time and own.time.isoformat()}
            for history in histories
            for own in history[number : number + 1]
        ]
        for number in range(most or max(map(len, histories)))
    ]


class LocalLab:
    """`fault(number, run)` is asked at each request, with no run for a GET. It may give a status, "drop" for
    a request that is lost, "lose" for a reply that is, or bytes to send in place of the round."""

    def __init__(self, rounds, runs, task="writings", fault=lambda number, run: None, takes_repeats=True):
        self.rounds, self.runs, self.task, self.fault = rounds, runs, task, fault
        self.takes_repeats, self.number, self.repeats = takes_repeats, 0, 0
        self.posts = [{} for _ in rounds]

    def delays(self, run):
        found = {}
        for k, posts in enumerate(self.posts, 1):
            for own in posts[run]:
                assert own["decision"] or own["nick"] not in found, "a 1 was taken back"
                if own["decision"]:
                    found.setdefault(own["nick"], k)
        return found

    def take(self, run, decisions):
        if self.number == len(self.rounds) or run >= self.runs:
            return 404
        if run in self.posts[self.number]:
            self.repeats += 1
            if not self.takes_repeats:
                return 409
        self.posts[self.number][run] = decisions
        self.number += len(self.posts[self.number]) == self.runs
        return 200

    def answer(self, path, body):
        run = None if body is None else int(path.rpartition("/")[2])
        if path not in (f"/api/get{self.task}/{IN_PATH}", f"/api/submit/{IN_PATH}/{run}"):
            return 404, path.encode()
        fault = self.fault(self.number, run)
        if isinstance(fault, int | bytes):
            return (fault, path.encode()) if isinstance(fault, int) else (200, fault)
        if run is None:
            reply = 200, json.dumps([*self.rounds, []][self.number]).encode()
        elif fault != "drop":
            reply = self.take(run, json.loads(body)), b""
        return None if fault else reply

    @contextmanager
    def serving(self):
        lab = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self, body=None):
                if reply := lab.answer(self.path, body):
                    with suppress(ConnectionError):
                        self.send_response(reply[0])
                        self.send_header("Content-Length", len(reply[1]))
                        self.send_header("Location", "/elsewhere")
                        if reply[0] == 429:
                            self.send_header("Retry-After", 7)
                        self.end_headers()
                        self.wfile.write(reply[1])

            def do_POST(self):
                self.do_GET(self.rfile.read(int(self.headers["Content-Length"])))

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/api/"
            finally:
                server.shutdown()
