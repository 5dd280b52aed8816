"""Cut and kill each collector again and again while posts flow, and check what the service counts.

In each round a burst of posts, an edit and a deletion meet one fault at a random moment. The service must
then count for each user just what it counts when it is given every event once.
"""

import argparse
import os
import random
import secrets
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from monitor.corpora.invented import invent_corpus
from monitor.records import RecordParser
from monitor.training.train import train
from tests.rig.kafka_broker import KafkaBroker
from tests.rig.local_jetstream import LocalJetstream
from tests.rig.local_mastodon import TOKEN, LocalMastodon
from tests.rig.local_sender import SECRET, LocalSender
from tests.rig.service_process import read_topic, wait_until
from tests.service.harness import Feed, serving, stored_states

PLATFORMS = {"bluesky": LocalJetstream, "mastodon": LocalMastodon, "http": LocalSender}
FAULTS = ("kill -9", "cut", "cut and replay", "kill -9", "SIGTERM")
SECRETS = {"MONITOR_MASTODON_TOKEN": TOKEN, "MONITOR_COLLECT_SECRET": SECRET}
# More than a page of Mastodon's timeline.
BURST, BURST_SECONDS = 60, 0.4


class CollectorProcess:
    def __init__(self, folder, arguments):
        self.log, self._folder = folder / "collector.log", folder
        self._command = [sys.executable, "-m", "monitor", "collect", *arguments, "--metrics-port", "0"]

    def start(self):
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self._folder, env=os.environ | SECRETS, stderr=log
            )
        wait_until(lambda: "Collecting." in self.log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def end(self, kill):
        self.process.kill() if kill else self.process.terminate()
        assert self.process.wait(30) == (-9 if kill else 0), self.log.read_text()
        assert not any(word in self.log.read_text() for word in (*SECRETS.values(), "Traceback"))

    __enter__ = start

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()


@dataclass
class Findings:
    faults: Counter
    events: int
    stored_twice: int
    """Records that the collector wrote again, and the service had to leave out."""
    wrong: dict[str, int]


def run(platform, model_file, folder, faults, feed=None, seed=0):
    """Into the topic of `feed`, or else into daily files."""
    chance, engine, parser = random.Random(seed), model_file.engine(None), RecordParser()
    texts = cycle(writing.text for writing in invent_corpus(users=20, seed=seed).writings)
    url, out = f"sqlite:///{folder}/store.db", folder / "feed"
    source = feed.settings if feed else {"input": str(out), "follow": True}
    output = ["--kafka", feed.address, "--writings-topic", feed.writings_topic] if feed else ["--out", out]
    truth, settled, met = [], [], Counter()

    def burst(server):
        changed, posted = chance.sample(settled, min(2, len(settled))), []
        for number in range(BURST):
            user = f"user{chance.randrange(20)}"
            key, record = server.post(user, next(texts))
            posted.append((user, key))
            truth.extend(parser.read_raw(record))
            if changed and number == BURST // 2:
                truth.extend(parser.read_raw(server.edit(*changed[0], f"Later: {next(texts)}")))
                truth.extend(parser.read_raw(server.delete(*changed[1])))
            time.sleep(BURST_SECONDS / BURST)
        settled[:] = posted

    def miscounted():
        expected = Counter({user: state.k for user, state in engine.step({}, truth).states.items()})
        counted = Counter({user: state.k for user, state in stored_states(url, expected).items()})
        return {"lost": (expected - counted).total(), "doubled": (counted - expected).total()}

    def stored():
        if feed:
            records = read_topic(feed.address, feed.writings_topic)
            assert all(own.key.decode() == parser.parse(own.value).user for own in records)
            values = [own.value for own in records]
        else:
            values = [line for file in sorted(out.glob("*.jsonl")) for line in file.read_bytes().splitlines()]
        return Counter(_gist(own) for value in values for own in parser.read_raw(value))

    with (
        PLATFORMS[platform]() as server,
        CollectorProcess(folder, [*server.arguments, *output]) as collector,
        serving(model_file, store=url, **source) as service,
        ThreadPoolExecutor(1) as pool,
    ):
        for fault in islice(cycle(FAULTS), faults):
            bursting = pool.submit(burst, server)
            time.sleep(chance.uniform(0, BURST_SECONDS * 0.9))
            server.replay = 10 * (fault == "cut and replay")
            if fault.startswith("cut"):
                server.cut()
            else:
                collector.end(kill=fault == "kill -9")
                collector.start()
            bursting.result()
            met[fault] += 1
            if not _soon(lambda: not miscounted()["lost"]):
                break
        _soon(lambda: stored().keys() >= set(map(_gist, truth)))
        # Once these newcomers have counted, on every partition, no repeat is still on its way.
        last = [
            own for number in range(40) for own in parser.read_raw(server.post(f"last{number}", "Bye")[1])
        ]
        truth += last
        _soon(lambda: len(stored_states(url, [own.user for own in last])) == len(last))
        collector.end(kill=False)
        records = stored()
        rejects = int(service.metric("rejects_total"))
    missing, invented = set(map(_gist, truth)) - records.keys(), records.keys() - set(map(_gist, truth))
    wrong = miscounted() | {"not stored": len(missing), "never sent": len(invented), "rejected": rejects}
    return Findings(met, len(truth), records.total() - len(records), wrong)


def _gist(writing):
    return writing.user, writing.id, writing.action, writing.text


def _soon(condition):
    with suppress(TimeoutError):
        return wait_until(condition, 60)
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--platform", choices=PLATFORMS, action="append")
    options, failed = parser.parse_args(), False
    model_file = train(invent_corpus(users=160, seed=1))
    with tempfile.TemporaryDirectory() as root, KafkaBroker(Path(root) / "kafka") as broker:
        for platform in options.platform or PLATFORMS:
            with closing(Feed(broker, secrets.token_hex(4))) as topics:
                for name, feed in ("folder", None), ("Kafka", topics):
                    folder = Path(tempfile.mkdtemp(dir=root))
                    findings = run(platform, model_file, folder, options.faults, feed, options.seed)
                    print(f"{platform} to {name}: {findings}", flush=True)
                    failed |= any(findings.wrong.values())
    sys.exit(failed)


if __name__ == "__main__":
    main()
