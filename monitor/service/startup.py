"""What a long-running command sets up first: its log, and a clean stop on a signal."""

import logging
import signal
import threading
import time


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
