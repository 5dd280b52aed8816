"""The commands that read a corpus, on inputs of many shapes."""

from functools import partial
from pathlib import Path

import orjson

from benchmarks.scaling.inputs import FORMATS, Shape, records, write_lines, write_other_formats
from benchmarks.scaling.measuring import Job, command
from monitor import Monitor
from monitor.corpora.read import read_corpus
from monitor.training.recipes import RECIPES

SHAPES = {
    "usual": Shape(12, 300, 30),
    "short": Shape(12, 1000, 3),
    "100-KB": Shape(12, 1, 20_000, "writings"),
    "chinese": Shape(12, 100, 30, "writings", script="chinese"),
    "cyrillic": Shape(12, 100, 30, "writings", script="cyrillic"),
    "one-history": Shape(20, 10, 30, "longest", longest=5000),
    "many-users": Shape(100, 1, 30),
}
# They need an extra and would take most of the time, and a process that has run JAX cannot fork.
NEURAL = ("fhdo-pv", "fhdo-lstm", "uarizona-gru", "uarizona-ensemble")
TRAIN, REPLAY = "train writings.jsonl --out model", "replay writings.jsonl --model model"


def prepare(shape, tenths, every_format=False):
    shape = shape.sized(tenths)
    write_lines(rows := list(records(shape)))
    Path("truth.txt").write_text("".join(f"user{user} {user % 2}\n" for user in range(shape.users)))
    if every_format:
        write_other_formats(rows)


def read(name):
    read_corpus(Path(name))


def observe_many():
    with Path("writings.jsonl").open("rb") as lines:
        Monitor.load("model").observe_many(map(orjson.loads, lines))


def of_shape(shape, every_format):
    works = {
        "train": command(TRAIN),
        "replay": command(f"{REPLAY} --decisions decisions"),
        "report": command(f"{REPLAY} --report report.html"),
        "score": command("score decisions --truth truth.txt --intervals"),
        "serve": command("serve --model model --input writings.jsonl --store store.db"),
        "explain": command("explain user0 --store store.db"),
        "forget": command("forget user0 --store store.db"),
        "observe_many": observe_many,
        "starter": command("replay writings.jsonl --model starter"),
        **{f"read {Path(name).name}": partial(read, name) for name in FORMATS if every_format},
    }
    return Job(partial(prepare, shape, every_format=every_format), works)


JOBS = {name: of_shape(shape, name in ("usual", "100-KB")) for name, shape in SHAPES.items()}
JOBS["recipes"] = Job(
    partial(prepare, Shape(20, 30, 30)),
    {
        f"{work} {name}": command(line)
        for name in RECIPES
        if name not in NEURAL
        for work, line in (("train", f"{TRAIN} --recipe {name}"), ("replay", REPLAY))
    },
)
