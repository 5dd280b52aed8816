"""Measure the service on a real broker: CPU for each writing, alert latency, and memory. Linux only."""

import argparse
import time
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from sqlalchemy import select

from benchmarks.speed.feeds import own_mix, spread
from benchmarks.speed.rig import Rig, follow
from monitor.messages import Writing
from monitor.service.store.schema import alerts
from monitor.service.store.store import open_store
from tests.rig.service_process import wait_until

MEMORY_LIMIT = 10**9


def peak_memory(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def all_new(writings):
    for number, writing in enumerate(cycle(writings)):
        yield Writing(user=f"user-{number}", text=writing.text, id=f"w{number}")


def store_bytes(rig, store):
    if store == "SQLite":
        return rig.url.stat().st_size
    with rig.postgres.connect() as connection:
        return connection.execute("SELECT pg_database_size(%s)", [rig.url.rpartition("/")[2]]).fetchone()[0]


def per_writing(used):
    worker, database, broker = used[1:] / used[0] * 1e6
    return f"CPU µs a writing: worker {worker:.1f}, PostgreSQL {database:.1f}, broker {broker:.1f}"


def backlog(rig, arguments):
    """A worker catches up on a full topic."""
    size = arguments.writings or 500_000
    for mix, feed in (
        ("own mix", own_mix(rig.corpus.writings)),
        ("100,000 users", spread(rig.corpus.writings, 100_000)),
    ):
        topic = rig.topic(islice(feed, size))
        for store in arguments.stores:
            with rig.serving(store, topic, policy=arguments.policy) as service:
                before, started = rig.reading(service, store), time.monotonic()
                *_, _ = follow(service, size)
                used = rig.reading(service, store) - before
                rate, raised = used[0] / (time.monotonic() - started), service.metric("monitor_alerts_total")
            megabytes = store_bytes(rig, store) / 1e6
            print(f"{store}, {mix}: {per_writing(used)}")
            print(f"  {rate:,.0f} writings a second, {raised:,.0f} alerts, {megabytes:.0f} MB stored")


def live(rig, arguments):
    """A worker keeps up with a steady feed of many users, who are in its store already."""
    size = arguments.writings or round(20 * arguments.rate)
    for store in arguments.stores:
        feed = spread(rig.corpus.writings, 100_000)
        topic = rig.topic(islice(feed, 300_000))
        with rig.serving(store, topic, policy=arguments.policy) as service:
            *_, _ = follow(service, 300_000)
            wait_until(
                lambda s=service: s.metric("monitor_alerts_relayed_total") == s.metric("monitor_alerts_total")
            )
            resting = rig.reading(service, store)
            time.sleep(5)
            idle = (rig.reading(service, store) - resting)[1] / 5
            # The broker's first small transactions are slow.
            rig.send(islice(feed, 5000), topic, arguments.rate)
            *_, _ = follow(service, 305_000)
            before, started = rig.reading(service, store), time.time()
            rig.send(islice(feed, size), topic, arguments.rate)
            *_, _ = follow(service, 305_000 + size)
            used = rig.reading(service, store) - before
        with open_store(rig.url) as opened, opened.reading() as transaction:
            timed = select(alerts.c.relayed_at - alerts.c.arrived_at).where(alerts.c.arrived_at > started)
            latencies = transaction.execute(timed).scalars().all()
        print(f"{store}, {arguments.rate:,.0f} a second: {per_writing(used)}; idle {idle:.1%} of a core")
        if latencies:
            median, p99 = np.percentile(latencies, [50, 99]) * 1000
            print(f"  {len(latencies):,} alerts, writing to topic: median {median:.0f} ms, p99 {p99:.0f} ms")


def memory(rig, arguments):
    """Every writing comes from a new user. It fails if the worker ever holds 1 GB."""
    size = arguments.writings or 1_000_000
    topic = rig.topic(islice(all_new(rig.corpus.writings), size))
    for store in arguments.stores:
        with rig.serving(store, topic, policy=arguments.policy) as service:
            tenths = 0
            for counted in follow(service, size):
                if counted * 10 // size > tenths:
                    tenths, resident = counted * 10 // size, service.metric("process_resident_memory_bytes")
                    print(f"{store}: {counted:9,.0f} users, {resident / 1e6:.0f} MB resident")
            peak = peak_memory(service.process.pid)
        print(f"{store}: peak {peak / 1e6:.0f} MB; {store_bytes(rig, store) / size:.0f} stored bytes a user")
        if peak >= MEMORY_LIMIT:
            raise SystemExit("The worker went over 1 GB.")


def main():
    measures = {measure.__name__: measure for measure in (backlog, live, memory)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.service_costs", description=__doc__)
    parser.add_argument(
        "measure", choices=measures, help=" ".join(f"{n}: {m.__doc__}" for n, m in measures.items())
    )
    parser.add_argument("--corpus", type=Path, help="the texts to send (default: invented ones)")
    parser.add_argument("--model", type=Path, help="default: trained on the corpus")
    parser.add_argument(
        "--stores", nargs="+", choices=["SQLite", "PostgreSQL"], default=["SQLite", "PostgreSQL"]
    )
    parser.add_argument("--policy", default="budget@0.05", help="a lax one gives more alerts to time")
    parser.add_argument("--writings", type=int)
    parser.add_argument("--rate", type=float, default=1157, help="for live (default: 100 million a day)")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        measures[arguments.measure](Rig(stack, arguments.corpus, arguments.model), arguments)


if __name__ == "__main__":
    main()
