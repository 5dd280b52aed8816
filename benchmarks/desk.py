"""Time the desk's pages over HTTP, on a new store that is filled with invented cases.

    python -m benchmarks.desk STORE [--cases 100000]

The case pages are those of the demo's users, whose writings are read back from a file.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.cases import fill
from monitor import review
from monitor.desk.demo.community import Community
from monitor.model_file import ModelFile
from monitor.service.run import serve_file
from monitor.service.store.store import open_store
from tests.desk.harness import log_in, running
from tests.desk.scene import desk_on
from tests.service.harness import save

REQUESTS = 21


def time_pages(client: httpx.Client, name: str, paths: list[str]) -> None:
    times = []
    for path in paths:
        started = time.perf_counter(), time.process_time()
        client.get(path).raise_for_status()
        times.append((time.perf_counter() - started[0], time.process_time() - started[1]))
    clock, cpu = (1000 * statistics.median(own) for own in zip(*times, strict=True))
    print(f"{name:24}{clock:7.1f} ms, with {cpu:.1f} ms of CPU in the desk and its client", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("store")
    parser.add_argument("--cases", type=int, default=100_000)
    given, community = parser.parse_args(), Community(seed=0)
    with open_store(given.store, as_worker=True) as store:
        fill(store, given.cases)
    with tempfile.TemporaryDirectory() as folder:
        serve_file(ModelFile.starter(), save(Path(folder, "feed.jsonl"), community.past()), given.store)
        with (
            desk_on(given.store) as (store, app),
            running(app) as url,
            httpx.Client(base_url=url, timeout=60) as client,
        ):
            log_in(client, "ana")
            cases = [
                case for member in community.reviewed for case in review.queue(store, user=member.name).cases
            ]
            assert "<blockquote" in client.get(f"/cases/{cases.pop().id}").text
            time_pages(client, "a case", [f"/cases/{case.id}" for case in cases[:REQUESTS]])
            for path in ("/", "/?concern=addiction", "/?status=all", "/admin/looks", "/overview"):
                time_pages(client, path, [path] * REQUESTS)


if __name__ == "__main__":
    main()
