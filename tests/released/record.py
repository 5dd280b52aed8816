"""Has a release write model files and stores, and notes how it goes on from them.

Run it with the release's checkout as PYTHONPATH, and name the archive to write. All text is invented.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from monitor import Monitor
from monitor.corpora.invented import invent_corpus
from monitor.corpora.save import save_corpus
from monitor.messages import Verdict, Writing
from monitor.records import to_record
from monitor.service.store import verdicts
from monitor.service.store.inspection import explain_user, stored_alerts
from monitor.service.store.store import open_store
from tests.rig.postgres_server import PostgresServer

RECIPES = ("default", "tvt-nb", "unsla", "fhdo", "uarizona", "lyr", "chepe", "ss3")


def command(*arguments):
    run = [sys.executable, "-m", "monitor", *map(str, arguments)]
    return subprocess.run(run, check=True, stdout=subprocess.PIPE, text=True).stdout


def save(path, writings):
    path.write_bytes(b"".join(to_record(writing) + b"\n" for writing in writings))


def contents(url, users):
    with open_store(url) as store:
        explained = {
            user: explain_user(store, user).model_dump(mode="json", exclude={"last_seen"}) for user in users
        }
    return {"users": explained, "alerts": [alert.model_dump(mode="json") for alert in stored_alerts(url)]}


def record_store(folder, url, corpus, feed, snapshot):
    first = feed[: len(feed) // 2]
    serve = ["serve", "--model", folder / "default.model", "--store", url, "--input", "feed.jsonl"]
    save(Path("feed.jsonl"), first)
    command(*serve, "--audit-share", 0.05)
    forgotten, *users = dict.fromkeys(writing.user for writing in first)
    with open_store(url) as store:
        for user in users[:-15]:
            verdicts.give(store, Verdict(user=user, verdict="risk" if corpus.labels[user] else "no-risk"))
    command("learn", "--store", url)
    _, learned = (
        json.loads(line)["version"] for line in command("versions", "--json", "--store", url).splitlines()
    )
    (folder / "learned.model").unlink(missing_ok=True)
    command("versions", learned, "--out", folder / "learned.model", "--store", url)
    # With learning paused, what follows does not depend on how a release learns.
    command("rollback", learned, "--store", url)
    command("forget", forgotten, "--store", url)
    before = contents(url, users)
    snapshot()
    save(Path("feed.jsonl"), feed)
    command(*serve)
    return {"counted": len(first), "forgotten": forgotten, "before": before, "after": contents(url, users)}


def record(folder):
    save_corpus(invent_corpus(60, seed=3), Path("train"))
    for recipe in RECIPES:
        command("train", "train", "--recipe", recipe, "--out", folder / f"{recipe}.model")
    corpus = invent_corpus(150, seed=4)
    # Only the store's place in the file keeps a writing with no id from counting again.
    feed = [each if n % 2 else each.model_copy(update={"id": None}) for n, each in enumerate(corpus.writings)]
    busy = [Writing(user="busy", id=str(number), text="tea") for number in range(1100)]
    middle = len(feed) // 3
    feed = feed[:middle] + busy + feed[middle:]
    save(folder / "feed.jsonl", feed)

    def back_up():
        subprocess.run(
            [sys.executable, "-c", "import sqlite3; sqlite3.connect('store.db').execute('VACUUM')"]
        )
        shutil.copy("store.db", folder)

    expected = {"sqlite": record_store(folder, "store.db", corpus, feed, back_up)}
    with PostgresServer() as server:
        url = server.new_database()
        dump = [server.programs / "pg_dump", "--no-owner", "--file", folder / "store.sql", url]
        expected["postgresql"] = record_store(
            folder, url, corpus, feed, lambda: subprocess.run(dump, check=True)
        )
    expected["models"] = {
        path.name: [[own.risk, own.threshold] for own in Monitor.load(path).observe_many(feed[:300])]
        for path in folder.glob("*.model")
    }
    (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as kept:
        record(Path(kept))
        shutil.make_archive(sys.argv[1].removesuffix(".tar.xz"), "xztar", kept, owner="root", group="root")
