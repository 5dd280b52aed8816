"""Invented writings, whose words follow Zipf's law, and the files that hold them."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson

from benchmarks.invent_collection import TELLING_WORDS, VOCABULARY, WRITING, spell
from monitor.corpora.read import read_corpus
from monitor.models.starter.model import StarterModel

FORMATS = ("writings.jsonl", "other/list.json", "other/table.csv", "other/xml", "other/threads")
CYRILLIC = str.maketrans("bdfghklmnprstvzaeiou", "бдфгхклмнпрствзаеиоу")


class Shape(NamedTuple):
    """A tenth of an input. The whole has ten times as many in the one field that `grows` names."""

    users: int
    writings: int
    words: int
    grows: str = "users"
    script: str = "latin"
    longest: int = 0
    """The first user's writings, where they are more than the others'."""

    def sized(self, tenths):
        return (
            self._replace(**{self.grows: getattr(self, self.grows) * tenths}) if tenths else Shape(20, 10, 30)
        )


@cache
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


def write_lines(rows):
    Path("writings.jsonl").write_bytes(b"".join(orjson.dumps(row) + b"\n" for row in rows))


def in_time_order(rows):
    return sorted(rows, key=lambda row: row["time"])


def write_other_formats(rows):
    _, listed, table, xml, threads = map(Path, FORMATS)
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
