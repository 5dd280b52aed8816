"""Has a release serve the starter and learn a version from verdicts, and notes how both decide.

Run it with the release's checkout as PYTHONPATH, and name the archive to write. All text is invented.
"""

import json
import random
import shutil
import sys
import tempfile
from pathlib import Path

from monitor import Monitor
from monitor.corpora.invented import invent_corpus
from monitor.messages import Verdict, Writing
from monitor.service.store import verdicts
from monitor.service.store.store import open_store
from tests.released.record import command, save

# Later releases read most of these in another way.
STATEMENTS = (
    "I was diagnosed with #depression",
    "I want to kill myself lol",
    "Ten years ago I was suicidal. Now I am happy.",
    "I keep cutting myself and I overdosed",
    "They would be better off without me",
    "I am an alcoholic",
    "I (24F) feel so fucking hopeless and I can't sleep",
    "I'm clinically depressed",
    "My sister was diagnosed with depression",
)


def record(folder):
    corpus, chance = invent_corpus(120, seed=4), random.Random(0)
    texts = [chance.choice((*STATEMENTS, own.text, own.text)) for own in corpus.writings[:200]]
    trial = [Writing(user=f"u{number % 40}", text=text) for number, text in enumerate(texts)]
    save(folder / "trial.jsonl", trial)
    save(Path("feed.jsonl"), corpus.writings)
    command("serve", "--model", "starter", "--store", "learning.db", "--input", "feed.jsonl")
    with open_store("learning.db") as store:
        for user, at_risk in corpus.labels.items():
            verdicts.give(store, Verdict(user=user, verdict="risk" if at_risk else "no-risk"))
    command("learn", "--store", "learning.db")
    listed = command("versions", "--json", "--store", "learning.db").splitlines()
    expected = {}
    for name, line in zip(("first.model", "learned.model"), listed, strict=True):
        version = json.loads(line)["version"]
        command("versions", version, "--out", folder / name, "--store", "learning.db")
        risks = [own.risk for own in Monitor.load(folder / name).observe_many(trial)]
        expected[name] = {"version": version, "risks": risks}
    (folder / "expected.json").write_text(json.dumps(expected))

    texts = ("The garden is lovely", "I have depression", "I started sertraline in May")
    feed = [Writing(user=user, text=text) for user, text in zip(("calm", "low", "calm"), texts, strict=True)]
    save(Path("feed.jsonl"), feed)
    command("serve", "--model", "starter", "--store", "store.db", "--input", "feed.jsonl")
    shutil.copy("store.db", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as kept:
        record(Path(kept))
        shutil.make_archive(sys.argv[1].removesuffix(".tar.xz"), "xztar", kept, owner="root", group="root")
