"""Runs a collector on a thread, into a folder."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from monitor.collectors.collector import open_collector
from monitor.records import RecordParser
from monitor.service.settings import Settings
from tests.rig.service_process import total, wait_until


def stored(folder):
    """What a service would read there. Each record is read alone, as it may be after a restart."""
    lines = (line for file in sorted(folder.glob("*.jsonl")) for line in file.read_bytes().split(b"\n")[:-1])
    return [RecordParser().parse(line) for line in lines]


def texts(folder):
    return [writing.text or writing.action for writing in stored(folder)]


def metric(collector, name, **labels):
    return total(collector.status().metrics, f"monitor_collector_{name}", **labels)


@contextmanager
def collecting(feed, folder, wait=True):
    """Leaving stops it, as SIGTERM would."""
    stop, opened = threading.Event(), Future()

    def run():
        with open_collector(Settings(), folder, 7, None, stop) as collector:
            opened.set_result(collector)
            collector.follow(feed)

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(run)
        try:
            wait_until(
                lambda: outcome.done() or (opened.done() and (not wait or metric(opened.result(), "up")))
            )
            if outcome.done():
                outcome.result()
            yield opened.result()
        finally:
            stop.set()
        outcome.result()


def wait_for(folder, expected):
    wait_until(lambda: len(texts(folder)) >= len(expected), 30)
    assert texts(folder) == expected
