"""Measure each collector's CPU for a post, against the tests' local servers. Linux only."""

import argparse
import re
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from monitor.corpora.invented import invent_corpus
from tests.rig.collector_run import PLATFORMS, CollectorProcess
from tests.rig.kafka_broker import KafkaBroker
from tests.rig.local_sender import SECRET
from tests.rig.service_process import total

CASES = ("bluesky", "mastodon", "http", "http in lists")
LIST = 100


def measure(case, output, posts, folder):
    platform = case.split()[0]
    rate = ["--rate", "1e9"] if platform == "http" else []
    with (
        PLATFORMS[platform]() as server,
        CollectorProcess(folder, [*server.arguments, *output, *rate]) as collector,
        httpx.Client(trust_env=False, timeout=60) as client,
    ):
        url = re.search(r"http://\S+/metrics", collector.log.read_text())[0]

        def metric(name):
            return total(text_string_to_metric_families(client.get(url).text), name)

        def send(some):
            written = metric("monitor_collector_records_total")
            if case == "http in lists":
                for at in range(0, len(some), LIST):
                    body = [
                        {"user": own.user, "id": own.id, "text": own.text} for own in some[at : at + LIST]
                    ]
                    login = {"Authorization": f"Bearer {SECRET}"}
                    client.post(
                        f"http://127.0.0.1:{server.port}", json=body, headers=login
                    ).raise_for_status()
            else:
                for own in some:
                    server.post(own.user, own.text)
            while metric("monitor_collector_records_total") < written + len(some):
                time.sleep(1)
            return metric("process_cpu_seconds_total")

        warm = send(posts[:LIST])
        return (send(posts) - warm) / len(posts) * 1e6, metric("process_resident_memory_bytes") / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=20_000, help="A tenth as many are sent one a request.")
    count = parser.parse_args().posts
    posts = list(islice(cycle(invent_corpus(users=100, seed=3).writings), count))
    with tempfile.TemporaryDirectory() as root, KafkaBroker(Path(root) / "kafka") as broker:
        for case in CASES:
            for output in ["--out", "feed"], ["--kafka", broker.address]:
                some = posts[: count // 10] if case == "http" else posts
                cpu, memory = measure(case, output, some, Path(tempfile.mkdtemp(dir=root)))
                print(f"{case}, {output[0]}: {cpu:.0f} CPU µs a post, {memory:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
