"""Replay, the Python interface and the command's start."""

import resource
import subprocess
import sys
import time
from itertools import islice

from benchmarks.speed.feeds import own_mix
from benchmarks.speed.figures import Figure
from benchmarks.speed.rivals import untrained_pipeline
from monitor import Monitor
from monitor.corpora.corpus import Corpus
from monitor.corpora.save import save_corpus
from monitor.training.train import train

REPLAYED, BATCHED, ONE_BY_ONE = 500_000, 100_000, 30_000


def command_seconds(*arguments):
    """The CPU seconds of a whole Python process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def call_seconds(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def replay(rig):
    yield from replays(rig, "replay, whole process", rig.model)


def plugged(rig):
    """The peer's pipeline as our model. It learns from as many writings as the peer's does."""
    model = rig.folder / "plugged.model"
    train(Corpus(rig.corpus.writings[::5], rig.corpus.labels), untrained_pipeline()).save(model)
    yield from replays(rig, "replay of that river pipeline", model, "--trust-code")


def replays(rig, work, *model):
    writings = list(islice(own_mix(rig.corpus.writings), REPLAYED))
    labels = {own.user: rig.corpus.labels.get(own.user.partition("-")[2], False) for own in writings}
    folder = save_corpus(Corpus(writings, labels), rig.folder / work)
    del writings
    # The first run of a new installation compiles.
    command_seconds("monitor", "replay", folder, "--model", *model)
    while True:
        ours = command_seconds("monitor", "replay", folder, "--model", *model)
        theirs = command_seconds(
            "benchmarks.speed.rivals", "plain_replay", rig.pipeline_file, folder / "writings.jsonl"
        )
        yield [Figure(work, "orjson and river", ours / REPLAYED, theirs / REPLAYED)]


def python(rig):
    from benchmarks.peers import fitted_ss3

    histories = rig.corpus.histories()
    texts = [[writing.text for writing in history] for history in histories.values()]
    ss3 = fitted_ss3(texts, [rig.corpus.labels.get(user, False) for user in histories])
    writings = list(islice(own_mix(rig.corpus.writings), BATCHED))
    records = [writing.model_dump(mode="json", exclude_none=True) for writing in writings]
    texts = [writing.text for writing in writings]
    Monitor.load(rig.model).observe_many(writings[:10])
    Monitor.load(rig.model).observe(writings[0])

    def each(function, items):
        return call_seconds(lambda: [function(item) for item in items[:ONE_BY_ONE]]) / ONE_BY_ONE

    while True:
        # pyss3 keeps the tokens of the last list that it was given, and would not read the same one again.
        ss3.predict_proba(texts[:10])
        theirs = call_seconds(lambda: ss3.predict_proba(texts, leave_pbar=False)) / BATCHED
        figures = [
            Figure(
                f"observe_many, {name}",
                "pyss3",
                call_seconds(Monitor.load(rig.model).observe_many, given) / BATCHED,
                theirs,
            )
            for name, given in (("Writings", writings), ("dicts", records))
        ]
        ours = each(Monitor.load(rig.model).observe, records)
        yield [*figures, Figure("observe, dicts", "river", ours, each(rig.pipeline.predict_proba_one, texts))]


def start(rig):
    while True:
        started = time.monotonic()
        command_seconds("monitor", "--help")
        yield [Figure("monitor --help", None, time.monotonic() - started)]
