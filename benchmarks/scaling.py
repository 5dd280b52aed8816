"""Run what users call on invented inputs of one size and of ten times that size. Linux only.

Each run is a fork of a process that has already done the same on a tiny input, so that start-up cannot
hide the growth. Start-up is measured apart, in whole processes.
"""

import argparse
import contextlib
import csv
import gc
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from invent_collection import TELLING_WORDS, VOCABULARY, WRITING, spell

from monitor import Monitor
from monitor.cli.main import app
from monitor.corpora.read import read_corpus
from monitor.models.starter.model import StarterModel
from monitor.training.recipes import RECIPES

SIZES = (1, 10)
TINY = Path("tiny")
CYRILLIC = str.maketrans("bdfghklmnprstvzaeiou", "бдфгхклмнпрствзаеиоу")


class Shape(NamedTuple):
    """An input at size 1. Size multiplies the one field that `grows` names."""

    users: int
    writings: int
    words: int
    grows: str = "users"
    script: str = "latin"
    longest: int = 0
    """The first user's writings, where they are more than the others'."""


SHAPES = {
    "usual": Shape(12, 300, 30),
    "short": Shape(12, 1000, 3),
    "100-KB": Shape(12, 2, 20_000, "writings"),
    "chinese": Shape(12, 100, 30, "writings", script="chinese"),
    "cyrillic": Shape(12, 100, 30, "writings", script="cyrillic"),
    "one-history": Shape(20, 10, 30, "longest", longest=5000),
    "many-users": Shape(100, 1, 30),
    "crowd": Shape(4000, 1, 30),
    "recipes": Shape(30, 30, 30),
}
FORMATS = ("writings.jsonl", "other/list.json", "other/table.csv", "other/xml", "other/threads")
COMMANDS = {
    "train": "train {0}/writings.jsonl --out {0}/model",
    "replay": "replay {0}/writings.jsonl --model {0}/model --decisions {0}/decisions",
    "report": "replay {0}/writings.jsonl --model {0}/model --report {0}/report.html",
    "serve": "serve --model {0}/model --input {0}/writings.jsonl --store {0}/store.db",
    "score": "score {0}/decisions --truth {0}/truth.txt --intervals",
    "alerts": "alerts --store {0}/store.db",
    "explain": "explain user0 --store {0}/store.db",
    "forget": "forget user0 --store {0}/store.db",
}


def vocabulary(script):
    if script == "chinese":
        return [chr(0x4E00 + rank % 3001) + chr(0x4E00 + rank % 2999) for rank in range(VOCABULARY)]
    words = [spell(rank) for rank in range(VOCABULARY)]
    if script == "cyrillic":
        return [word.translate(CYRILLIC) for word in words]
    # The starter and the recipes with word lists need English to find.
    english = [term for term in StarterModel.shipped().words.tallier.vocabulary.spellings if term.isalpha()]
    words[:700] = english[:700]
    for rank in TELLING_WORDS[::10]:
        words[rank] = "depression"
    return words


def records(shape):
    """Words follow Zipf's law. Every other user is at risk, and tends to use more of the telling ones."""
    generator, words = np.random.default_rng(0), np.array(vocabulary(shape.script), object)
    space = "" if shape.script == "chinese" else " "
    for user in range(shape.users):
        size = (max(shape.writings, shape.longest * (user == 0)), shape.words)
        ranks = (VOCABULARY ** generator.random(size)).astype(int) - 1
        telling = generator.random(size) < generator.gamma(2, 0.015 if user % 2 else 0.002)
        ranks[telling] = generator.choice(TELLING_WORDS, telling.sum())
        for k, own in enumerate(words[ranks]):
            text = f"I {space.join(own)}."
            yield {"user": f"user{user}", "id": f"w{user}-{k}", "time": 1_400_000_000 + 600 * k, "text": text}


def invent(folder, shape, size, every_format):
    shape = shape._replace(**{shape.grows: getattr(shape, shape.grows) * size})
    folder.mkdir()
    rows = list(records(shape))
    (folder / "writings.jsonl").write_bytes(b"".join(orjson.dumps(row) + b"\n" for row in rows))
    (folder / "truth.txt").write_text("".join(f"user{user} {user % 2}\n" for user in range(shape.users)))
    if every_format:
        write_other_formats(folder, rows)


def write_other_formats(folder, rows):
    _, listed, table, xml, threads = (folder / name for name in FORMATS)
    xml.mkdir(parents=True)
    threads.mkdir()
    listed.write_bytes(orjson.dumps(rows))
    with table.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    for user, history in read_corpus(listed).histories().items():
        writings = "".join(WRITING.format(title="", time=own.time, text=own.text) for own in history)
        (xml / f"{user}.xml").write_text(f"<INDIVIDUAL><ID>{user}</ID>{writings}</INDIVIDUAL>", "utf-8")
        posts = [
            {"submissionId": own.id, "targetSubject": user, "author": user, "body": own.text}
            for own in history
        ]
        (threads / f"{user}.json").write_bytes(orjson.dumps(posts))


def command(folder, line):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        if app(line.format(folder).split(), standalone_mode=False):
            raise RuntimeError(f"{line}: {errors.getvalue()}")


def read(folder, name):
    read_corpus(folder / name)


def observe_many(folder, _):
    with (folder / "writings.jsonl").open("rb") as lines:
        Monitor.load(folder / "model").observe_many(map(orjson.loads, lines))


def works(shape):
    """Each work's name, function and argument. Later ones use what earlier ones wrote."""
    if shape == "recipes":
        return [
            (f"{work} {name}", command, COMMANDS[work] + options)
            for name in RECIPES
            for work, options in (("train", f" --recipe {name}"), ("replay", ""))
        ]
    # Training on a crowd would take minutes, so it keeps the model that it was given.
    lines = {name: line for name, line in COMMANDS.items() if (shape, name) != ("crowd", "train")}
    return [
        *((name, command, line) for name, line in lines.items()),
        ("observe_many", observe_many, None),
        ("starter", command, "replay {0}/writings.jsonl --model starter"),
        *((f"read {Path(name).name}", read, name) for name in FORMATS if has_every_format(shape)),
    ]


def has_every_format(shape):
    return shape in ("usual", "100-KB", "one-history")


def mebibytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def cost(function, *arguments):
    """CPU seconds, and the peak memory above that at the start."""
    memory, start = mebibytes("VmRSS"), time.process_time()
    function(*arguments)
    return time.process_time() - start, mebibytes("VmHWM") - memory


def forked(function, *arguments):
    gc.freeze()
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def print_growth(shape, warmed):
    folders = [Path(f"{shape}-{size}") for size in SIZES]
    for folder, size in zip(folders, SIZES, strict=True):
        forked(invent, folder, SHAPES[shape], size, has_every_format(shape))
        shutil.copy("first.model", folder / "model")
    small, large = ((folder / "writings.jsonl").stat().st_size / 1e6 for folder in folders)
    print(f"\n{f'{shape}: {small:.1f} and {large:.1f} MB':32}{'CPU s':>14}  growth{'MiB':>14}  growth")
    for name, function, argument in works(shape):
        if name not in warmed:
            function(TINY, argument)
            warmed.add(name)
        (cpu, memory), (cpu_10, memory_10) = (forked(cost, function, folder, argument) for folder in folders)
        times = f"{cpu:7.2f}{cpu_10:7.2f}{cpu_10 / cpu:8.1f}"
        print(f"{name:32}{times}{memory:7.0f}{memory_10:7.0f}{memory_10 / max(memory, 1):8.1f}", flush=True)


def print_start_up():
    print(f"\n{'start-up':32}{'CPU s':>7}")
    forked(invent, Path("start"), Shape(20, 10, 30), 1, False)
    for name, line in COMMANDS.items():
        before = sum(os.times()[2:4])
        arguments = [sys.executable, "-m", "monitor", *line.format("start").split()]
        subprocess.run(arguments, check=True, capture_output=True)
        print(f"{name:32}{sum(os.times()[2:4]) - before:7.2f}", flush=True)


def main():
    known = [*SHAPES, "start-up"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=known, default=known)
    chosen, warmed = parser.parse_args().only, set()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        forked(invent, TINY, Shape(20, 10, 30), 1, True)
        command(TINY, COMMANDS["train"])
        shutil.copy(TINY / "model", "first.model")
        for name in chosen:
            if name in SHAPES:
                print_growth(name, warmed)
            else:
                print_start_up()


if __name__ == "__main__":
    main()
