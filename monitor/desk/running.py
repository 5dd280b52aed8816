"""Runs the desk: alone, or beside the service in a process of its own, where it cannot hold up scoring."""

import logging
import multiprocessing
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager

from monitor.collectors.listening import answer, bind, url_of
from monitor.errors import MonitorError
from monitor.service.settings import Settings
from monitor.service.startup import start_logging, stop_on_signals
from monitor.service.store.store import Store, open_store
from monitor.service.threads import in_thread

log = logging.getLogger(__name__)

# A browser keeps up to six open.
MOST_CONNECTIONS = 1000
RESTART_SECONDS, STOP_SECONDS = 5, 5


def run_desk(settings: Settings) -> None:
    """Until a signal stops it."""
    stop = stop_on_signals()
    with _opened(settings) as store, bind(settings.desk_host, settings.desk_port) as listener:
        start_logging()
        _answer(store, settings, listener, stop)


@contextmanager
def beside(settings: Settings, stop: threading.Event | None = None) -> Iterator[str]:
    """Keep a desk running for the length of the block, and then until `stop` is set. It gives the URL."""
    done = threading.Event()
    # Bound here, so that a port in use is refused at once, and a desk that is restarted keeps its port.
    with bind(settings.desk_host, settings.desk_port, "--desk-") as listener:
        keeper = in_thread(lambda: _keep_running(settings, listener, done), "desk")
        try:
            yield url_of(listener)
            if stop and not stop.is_set():
                log.info("The input has ended. The desk stays at %s until Ctrl-C.", url_of(listener))
                stop.wait()
        finally:
            done.set()
            keeper.result()


def _keep_running(settings: Settings, listener: socket.socket, done: threading.Event) -> None:
    while not done.is_set():
        child = multiprocessing.get_context("spawn").Process(target=_child, args=(settings, listener))
        child.start()
        while child.is_alive() and not done.wait(0.5):
            pass
        child.terminate()
        child.join(STOP_SECONDS)
        child.kill()
        if not done.wait(RESTART_SECONDS):
            log.warning("The desk has gone. Starting another.")


def _child(settings: Settings, listener: socket.socket) -> None:
    start_logging("desk: ")
    stop = stop_on_signals()
    # Ctrl-C reaches the whole process group, and is the service's to pass on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if service := multiprocessing.parent_process():
        in_thread(service.join, "service").add_done_callback(lambda _: stop.set())
    with ExitStack() as stack:
        while True:
            try:
                store = stack.enter_context(_opened(settings))
                break
            except MonitorError:
                # The service has yet to make the store, or else reports the same fault.
                if stop.wait(0.25):
                    return
        try:
            _answer(store, settings, listener, stop)
        except MonitorError as error:
            log.error("%s", error)
            sys.exit(1)


def _opened(settings: Settings) -> AbstractContextManager[Store]:
    return open_store(settings.store.get_secret_value(), patience=2 * settings.session_timeout)


def _answer(store: Store, settings: Settings, listener: socket.socket, stop: threading.Event) -> None:
    from monitor.desk.app import create_app
    from monitor.desk.login import first_reviewer_command

    app = create_app(store, settings)
    log.info("The desk is at %s", url_of(listener))
    if not app.state.desk.reviewer_names():
        log.warning("No one can log in yet. Run: %s", first_reviewer_command(store))
    # The first case would otherwise wait for the scoring loops to load.
    in_thread(app.state.desk.texts.warm_up, "warm-up")
    with closing(app.state.desk.texts):
        answer(app, listener, stop, MOST_CONNECTIONS)
