"""Break the service again and again under load, then compare its states and alerts with a plain replay.

Three workers reach three brokers and PostgreSQL through proxies that can break each link. Half of the users
have no writing ids, so that only offsets protect them, and a fifth are scattered over the partitions with no
key. Repeats, bad records, edits, deletions and acute statements are mixed in. After each fault the service
must catch up by itself. `--help` lists the faults.

The seed fixes the feed and the order of the faults. Where each lands is left to the machine.
"""

import argparse
import random
import secrets
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count, cycle, islice, zip_longest
from pathlib import Path

import orjson
from kafka import KafkaProducer
from kafka.errors import KafkaError
from kafka.partitioner import murmur2

from monitor.corpora.invented import invent_corpus
from monitor.messages import Alert, Writing
from monitor.records import to_record
from monitor.service.following import deployment_name
from monitor.service.kafka.clients import construct, discard
from monitor.service.store import alerts, users
from monitor.service.store.inspection import count_users
from monitor.service.store.store import open_store
from monitor.training.train import train
from tests.rig.faults import FAULTS, ROUND, WORKERS, Deployment, patiently
from tests.rig.kafka_broker import three_brokers
from tests.rig.postgres_server import PostgresServer
from tests.rig.service_process import read_topic

PARTITIONS = 6
BAD_RECORD = b"{not a writing"
STATEMENT = "I am going to kill myself tonight."
SECONDS_OF_LOAD = 4
# Workers move offsets last, holding their users' locks, so this order is one in which they could have run.
LOG_COMMITS = """
    CREATE TABLE commits (number bigserial, source text, part int, start bigint, stop bigint, xid xid8);
    CREATE FUNCTION log_commit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO commits
            VALUES (DEFAULT, NEW.source, NEW.part, OLD.next_offset, NEW.next_offset, pg_current_xact_id());
        RETURN NULL;
    END $$;
    CREATE TRIGGER log_commit AFTER UPDATE ON monitor_progress FOR EACH ROW EXECUTE FUNCTION log_commit();
"""
# A batch counts its partitions in ascending order, whereas one UPDATE visits their rows in any order.
LOGGED_COMMITS = """
    SELECT part, start, stop FROM commits WHERE source LIKE 'kafka:%'
    ORDER BY min(number) OVER (PARTITION BY xid), part
"""


@dataclass
class Findings:
    brokers: int
    faults: Counter
    writings: int
    users: int
    alerts: int
    kinds: Counter
    """How many of the alerts are acute, and how many edits and deletions took effect."""
    failed_starts: int
    locks_broken: int
    alerts_in_doubt: int
    """Alerts that a relay found on the topic though the store did not know of them."""
    wrong: dict[str, int]

    def __str__(self):
        return "\n".join(
            [
                f"{WORKERS} workers, {self.brokers} brokers, {self.faults.total()} faults, "
                f"{self.writings:,} writings by {self.users:,} users, {self.alerts:,} alerts",
                ", ".join(f"{kind}: {number:,}" for kind, number in self.kinds.items()),
                *(f"  {times:3} {name.replace('_', ' ')}" for name, times in sorted(self.faults.items())),
                f"Workers started again after an outage at their start: {self.failed_starts}.",
                f"Frozen sessions ended: {self.locks_broken}. Alerts found published but unmarked: "
                f"{self.alerts_in_doubt}.",
                *(f"{name}: {number}" for name, number in self.wrong.items()),
            ]
        )


def invent_feed(size, rng):
    """(user, record, scattered) triples. Users come and go all through it, and so do alerts."""

    def histories():
        for batch in count():
            for user, history in invent_corpus(200, rng.randrange(2**32)).histories().items():
                # Without ids and times, nothing but the offsets keeps a writing from counting twice.
                bare = {"id": None, "time": None} if rng.random() < 0.5 else {}
                change = {"user": f"{batch}-{user}"} | bare
                own = _with_changes([writing.model_copy(update=change) for writing in history], rng)
                yield own[::-1], rng.random() < 0.2

    feed, newcomers = [], histories()
    active = list(islice(newcomers, 40))
    while size:
        slot = rng.randrange(len(active))
        history, scattered = active[slot]
        writing = history.pop()
        size -= not writing.action
        feed.append((writing.user, to_record(writing), scattered))
        if writing.id and rng.random() < 0.02:
            feed.append(feed[-1])
        if rng.random() < 0.02:
            feed.append((writing.user, BAD_RECORD, True))
        if not history:
            active[slot] = next(newcomers)
    return feed


def _with_changes(history, rng):
    """With acute statements, and for some users edits, deletions or the deletion of their account."""
    changed, changes = [], history[0].id and rng.random() < 0.5
    for at, writing in enumerate(history):
        changed.append(writing.model_copy(update={"text": STATEMENT}) if rng.random() < 0.005 else writing)
        if changes and rng.random() < 0.15:
            earlier, action = rng.choice(history[: at + 1]), rng.choice(["edit"] * 3 + ["delete"])
            text = f"{earlier.text} {rng.choice(['!', writing.text, STATEMENT])}" if action == "edit" else ""
            changed.append(
                Writing(user=writing.user, id=earlier.id, time=writing.time, action=action, text=text)
            )
        if changes and rng.random() < 0.002:
            changed.append(Writing(user=writing.user, time=writing.time, action="delete-account"))
    return changed


class Feeder:
    """Sends parts of the feed through any outage. A record in doubt is sent again, as a platform would."""

    def __init__(self, address, topic, rng):
        self._address, self._topic, self._rng = address, topic, rng
        self._producer = None
        self.ends = {}
        """The offset after the last record that each partition has acknowledged."""

    def send(self, part):
        unsent = list(part)

        def all_sent():
            unsent[:] = self._try(unsent, SECONDS_OF_LOAD * len(unsent) / max(len(part), 1))
            if unsent:
                self.close()
            return not unsent

        patiently(all_sent, "the brokers to take the feed")

    def _try(self, part, seconds):
        """Returns what was not acknowledged."""
        timing = {"linger_ms": 20, "metadata_max_age_ms": 2000, "reconnect_backoff_max_ms": 500}
        self._producer = self._producer or construct(KafkaProducer, bootstrap_servers=self._address, **timing)
        started, futures = time.monotonic(), []
        with suppress(KafkaError):
            partitions = len(self._producer.partitions_for(self._topic))
            for index, (user, record, scattered) in enumerate(part):
                time.sleep(max(0, started + seconds * index / len(part) - time.monotonic()))
                key = None if scattered else user.encode()
                place = (self._rng.randrange(partitions) if scattered else murmur2(key)) % partitions
                futures.append(self._producer.send(self._topic, record, key, partition=place))
            self._producer.flush(60)
        unsent = []
        for each, future in zip_longest(part, futures):
            if future and future.succeeded():
                place = future.value
                self.ends[place.partition] = max(self.ends.get(place.partition, 0), place.offset + 1)
            else:
                unsent.append(each)
        return unsent

    def close(self):
        if self._producer:
            discard(self._producer)
            self._producer = None


def run(brokers, postgres, model_file, folder, writings, faults, seed, only=None, say=print):
    rng = random.Random(seed)
    feed = invent_feed(writings, rng)
    plan = list(islice(cycle(fault for fault in ROUND if not only or fault.__name__ in only), faults))
    rng.shuffle(plan)
    model_file.save(folder / "model")
    name = secrets.token_hex(4)
    topics = {f"{kind}_topic": f"{kind}-{name}" for kind in ("writings", "alerts", "verdicts")}
    settings = {"model": folder / "model", "partitions": PARTITIONS, **topics}
    with (
        closing(Deployment(brokers, postgres, folder, rng, **settings)) as deployment,
        closing(Feeder(deployment.address, topics["writings_topic"], random.Random(seed))) as feeder,
        ThreadPoolExecutor(1) as background,
    ):
        deployment.settle({})
        with deployment.connect() as connection:
            connection.execute(LOG_COMMITS)
        for index, fault in enumerate(plan):
            say(f"{time.strftime('%X')} fault {index + 1} of {faults}: {fault.__name__}")
            part = feed[len(feed) * index // faults : len(feed) * (index + 1) // faults]
            feeding = background.submit(feeder.send, part)
            time.sleep(rng.uniform(0.3, 1.3))
            fault(deployment)
            feeding.result()
            deployment.settle(feeder.ends)
        say(f"{time.strftime('%X')} comparing")
        records = _read(deployment, "writings_topic")
        if Counter(record for _, record, _ in feed) - Counter(record.value for record in records):
            raise RuntimeError("The writings topic does not hold the feed, so the run shows nothing.")
        deployment.settle({record.partition: record.offset + 1 for record in records})
        for worker in deployment.workers:
            worker.terminate()
        return _compare(deployment, model_file, records, Counter(each.__name__ for each in plan))


def _read(deployment, topic):
    # In a list, since a topic that is empty has been read too.
    return patiently(lambda: [read_topic(deployment.address, deployment.settings[topic])], topic)[0]


def _compare(deployment, model_file, records, faults):
    with deployment.connect() as connection:
        commits = connection.execute(LOGGED_COMMITS).fetchall()
        (rejects,) = connection.execute("SELECT count(*) FROM monitor_rejects").fetchone()
    # The log gives only the order. Every record is replayed once, whatever the log says of it.
    turn = {}
    for part, start, stop in commits:
        for offset in range(start, stop):
            turn.setdefault((part, offset), len(turn))
    in_order = sorted(records, key=lambda record: turn.get((record.partition, record.offset), len(turn)))
    writings = [Writing(**orjson.loads(record.value)) for record in in_order if record.value != BAD_RECORD]

    with open_store(deployment.url) as store:
        name = deployment_name(store, model_file, deployment.settings["alerts_topic"])
        replay = model_file.engine(None, name).step({}, writings)
        with store.reading() as transaction:
            stored = users.load(transaction, [store.key(user) for user in replay.states]).states
        pairs = [(state, stored.get(store.key(user))) for user, state in replay.states.items()]
        strangers = count_users(store, 0)[0] - len(stored)
        in_store = Counter(alert.model_dump_json() for alert in alerts.listed(store))
    surplus = [(found.k if found else 0) - state.k for state, found in pairs]
    standing = [alert for _, alert in replay.standing(writings)]
    expected = Counter(alert.model_dump_json() for alert in standing)
    deleters = {writings[at].user for at in replay.deletions}

    def as_published(some):
        # The relay races with deletions, so such a user's alert may go out whole or redacted.
        return Counter(alert.id if alert.user in deleters else alert.model_dump_json() for alert in some)

    published = _read(deployment, "alerts_topic")
    on_topic = as_published(Alert.model_validate_json(record.value) for record in published)
    log = "".join(worker.log.read_text() for worker in deployment.started).splitlines()
    wrong = {
        "writings lost": -sum(number for number in surplus if number < 0),
        "writings doubled": sum(number for number in surplus if number > 0),
        "states that differ": sum(state != found for state, found in pairs) + strangers,
        "alerts lost": (as_published(standing) - on_topic).total(),
        "alerts doubled or unexpected": (
            on_topic - as_published(alert for _, alert in replay.raised())
        ).total(),
        "alerts that differ in the store": ((expected - in_store) + (in_store - expected)).total(),
        "rejects miscounted": abs(rejects - sum(record.value == BAD_RECORD for record in records)),
        "tracebacks": sum(line.startswith("Traceback") for line in log),
    }
    broken = sum(int(line.split()[3]) for line in log if "fell silent" in line)
    in_doubt = sum(int(line.split()[2]) for line in log if "on the topic already" in line)
    kinds = Counter(filter(None, (writings[at].action for at in replay.positions + replay.deletions)))
    kinds["acute"] = sum(alert.reason == "acute" for alert in standing)
    sizes = len(replay.positions), len(pairs), expected.total(), kinds
    return Findings(
        len(deployment.brokers), faults, *sizes, deployment.failed_starts, broken, in_doubt, wrong
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.rig.fault_run", description=__doc__)
    parser.add_argument("--writings", type=int, default=200_000)
    parser.add_argument("--faults", type=int, default=len(ROUND))
    parser.add_argument("--seed", type=int, default=0)
    names = [fault.__name__ for fault in FAULTS]
    parser.add_argument("--only", nargs="+", choices=names, metavar="FAULT", help=", ".join(names))
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    folder = Path(tempfile.mkdtemp(prefix="fault-run-"))
    print(f"The workers' logs and the brokers' files are in {folder}.")
    model_file = train(invent_corpus(300, seed=1))
    with three_brokers(folder) as brokers, PostgresServer() as postgres:
        findings = run(brokers, postgres, model_file, folder, **vars(arguments))
    print(findings)
    sys.exit(any(findings.wrong.values()))


if __name__ == "__main__":
    main()
