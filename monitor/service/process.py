"""What a worker does with a process of its own: garbage collection, and a limit on stopping."""

import gc
import logging
import os
import threading
import time

from monitor.garbage import collect_rarely
from monitor.model_file import ModelFile
from monitor.service.run import Show, run_worker
from monitor.service.settings import Settings

log = logging.getLogger(__name__)

STOP_SECONDS = 25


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
