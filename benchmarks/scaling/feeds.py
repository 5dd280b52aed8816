"""Reading each platform's records, and the starter on a community's feed."""

from functools import partial
from pathlib import Path

import orjson

from benchmarks.cases import POSTS
from benchmarks.scaling.inputs import Shape, in_time_order, records, write_lines
from benchmarks.scaling.measuring import Job, command
from monitor.messages import Writing
from monitor.records import RecordParser
from tests.platforms.samples import OWN, SAMPLES

SERVE = "serve --model starter --input writings.jsonl --store"
FEED, FORUM, RECORDS = Shape(1000, 10, 30), Shape(1000, 3, 30), Shape(100, 20, 30)


def prepare_feed(tenths):
    write_lines(in_time_order(records(FEED.sized(tenths))))


def prepare_forum(tenths, shape=FORUM):
    """Each user's last writing raises an alert."""
    rows = list(records(shape := shape.sized(tenths)))
    for row in rows[shape.writings - 1 :: shape.writings]:
        row["text"] += f" {POSTS[0]}"
    write_lines(in_time_order(rows))


def prepare_platforms(tenths):
    """The first of the tests' samples of each platform, with another text each time."""
    texts = [orjson.dumps(row["text"])[1:-1] for row in records(RECORDS.sized(tenths))]
    for name, ((sample, _), *_) in SAMPLES.items():
        line, word = orjson.dumps(sample) + b"\n", OWN.split()[0].encode()
        Path(name).write_bytes(b"".join(line.replace(word, text) for text in texts))


def read(name):
    parser = RecordParser(notes=[])
    with Path(name).open("rb") as lines:
        for line in lines:
            (writing,) = parser.read_raw(line)
            assert type(writing) is Writing


JOBS = {
    "platforms": Job(prepare_platforms, {name: partial(read, name) for name in SAMPLES}),
    "feed": Job(
        prepare_feed,
        {
            "calibrate": command("calibrate writings.jsonl --model starter --out model"),
            "serve": command(f"{SERVE} store.db"),
            "capacity": command(f"{SERVE} capacity.db --policy capacity@1000"),
        },
    ),
    "forum": Job(prepare_forum, {"serve": command(f"{SERVE} store.db")}),
}
