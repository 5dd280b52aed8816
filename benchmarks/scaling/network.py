"""Collectors, webhooks and the lab's client, against the tests' servers on this machine, with no TLS."""

import os
import threading
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import orjson

from benchmarks import collectors
from benchmarks.cases import fill
from benchmarks.scaling import corpora
from benchmarks.scaling.inputs import Shape
from benchmarks.scaling.measuring import Job, command, served_apart
from benchmarks.scaling.stores import STORE
from monitor.corpora.read import read_corpus
from monitor.lab import MOST_RUNS, TOKEN_VARIABLE
from monitor.service.metrics import Metrics
from monitor.service.settings import Settings
from monitor.service.store import deliveries
from monitor.service.store.store import open_store
from monitor.service.webhooks.sender import sending
from tests.rig.local_lab import TOKEN, LocalLab, rounds_of
from tests.service.test_webhooks import Server


def collect(case, share):
    """With one post in `share`."""
    posts = read_corpus(Path("writings.jsonl")).writings[::share]
    microseconds, _ = collectors.measure(case, ["--out", "feed"], posts, Path(mkdtemp(dir=".")))
    return microseconds * len(posts) / 1e6


def prepare_webhooks(tenths):
    with open_store(STORE, as_worker=True) as store:
        deliveries.register(store, {"a": True})
        fill(store, 200 * tenths or 10)


@contextmanager
def receiver():
    with Server() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.settings("a")


def send_webhooks():
    with served_apart(receiver()) as settings, open_store(STORE) as store:
        while deliveries.backlogs(store)["a"].waiting:
            with sending(Settings(**settings), store, Metrics(()), threading.Event()):
                pass


def prepare_lab(tenths):
    corpora.prepare(Shape(500, 5, 30, "writings"), tenths)
    Path("rounds.json").write_bytes(orjson.dumps(rounds_of(read_corpus(Path("writings.jsonl")))))


def enter_lab():
    os.environ[TOKEN_VARIABLE] = TOKEN
    with served_apart(LocalLab(orjson.loads(Path("rounds.json").read_bytes()), MOST_RUNS).serving()) as url:
        command(f"lab {url} " + " ".join(f"--run starter:fixed@0.{5 + run}" for run in range(MOST_RUNS)))()


JOBS = {
    "collectors": Job(
        partial(corpora.prepare, Shape(100, 20, 30)),
        {case: partial(collect, case, 20 if case == "http" else 1) for case in collectors.CASES},
    ),
    "webhooks": Job(prepare_webhooks, {"send": send_webhooks}),
    "lab": Job(prepare_lab, {"five runs": enter_lab}),
}
