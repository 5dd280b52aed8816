"""What the service does with a process that it has to itself: signals, the log and garbage collection."""

import gc
import logging
import os
import signal
import threading
import time

from monitor.collector import collect_rarely
from monitor.model_file import ModelFile
from monitor.service.run import Show, run_worker
from monitor.service.settings import Settings

log = logging.getLogger(__name__)

STOP_SECONDS = 25


def start_logging(label: str = "") -> None:
    handler = logging.StreamHandler()
    formatter = logging.Formatter(f"%(asctime)s %(levelname)s {label}%(message)s", "%Y-%m-%dT%H:%M:%SZ")
    formatter.converter = time.gmtime
    handler.setFormatter(formatter)
    logging.getLogger("monitor").addHandler(handler)
    logging.getLogger("monitor").setLevel(logging.INFO)
    # Libraries' own logs can quote records, rows and connection strings.
    logging.getLogger().addHandler(logging.NullHandler())


def stop_on_signals() -> threading.Event:
    """SIGTERM or Ctrl-C sets the event. A second Ctrl-C ends the process at once, which is safe too."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        if number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        # The interrupted thread may be holding the event's own lock.
        threading.Thread(target=stop.set).start()

    signal.signal(signal.SIGTERM, handle)
    signal.signal(signal.SIGINT, handle)
    return stop


def _end_if_stop_hangs(stop: threading.Event) -> None:
    """The deadlines of several calls can add up to more than a process manager waits."""
    stop.wait()
    time.sleep(STOP_SECONDS)
    log.error("Not stopped after %d seconds, so ending now. Check that the store answers.", STOP_SECONDS)
    os._exit(1)


def work(settings: Settings, model_file: ModelFile, stop: threading.Event, show: Show) -> None:
    threading.Thread(target=_end_if_stop_hangs, args=[stop], name="stop-limit", daemon=True).start()
    gc.freeze()
    collect_rarely()
    totals = run_worker(settings, model_file, stop, show)
    log.info(
        "Stopped. Writings counted: %d, repeated: %d, of forgotten users: %d, rejected: %d%s. Alerts: %d%s",
        totals.writings,
        totals.duplicates,
        totals.forgotten,
        totals.rejects.total(),
        f", ignored: {totals.ignored}" if totals.ignored else "",
        totals.alerts,
        ", which `monitor alerts` lists." if totals.alerts else ".",
    )
