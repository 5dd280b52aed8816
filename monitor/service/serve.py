"""`monitor serve`: checks what can be checked at once, then runs one worker or several."""

import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from pydantic import HttpUrl

from monitor.errors import MonitorError
from monitor.model_file import ModelFile
from monitor.records import RecordParser
from monitor.service.endpoints import endpoints
from monitor.service.process import work
from monitor.service.run import Show
from monitor.service.settings import KAFKA_HTTP_PORT, Settings
from monitor.service.startup import start_logging, stop_on_signals
from monitor.service.store.store import is_shared
from monitor.service.supervisor import Supervisor

log = logging.getLogger(__name__)

Beside = Callable[[Settings, threading.Event], AbstractContextManager[str | None]]
"""Runs the desk around the workers, and gives its URL. It is given the event that a stop sets."""


def serve(settings: Settings, beside: Beside = lambda *_: nullcontext()) -> None:
    stop = stop_on_signals()
    if settings.model is None:
        raise MonitorError("serve needs a model. Give --model, a file from `monitor train` or starter.")
    _check_source(settings)
    model_file = ModelFile.load(settings.model, settings.costs, trust_code=settings.trust_code)
    # A setting that cannot work is refused before any process starts or any file is made.
    model_file.engine(settings.policy, acute=settings.acute)
    RecordParser(settings.fields, settings.platform)
    start_logging()

    # A run over a file opens no port unless asked to, so that several can run side by side.
    port = (
        KAFKA_HTTP_PORT
        if (settings.kafka or settings.follow) and settings.http_port is None
        else settings.http_port
    )
    show: Show = (lambda _: nullcontext()) if port is None else partial(endpoints, settings.http_host, port)
    with beside(settings, stop) as desk_url:
        # A desk that listens on every address has none to link to.
        if desk_url and not settings.desk_url and settings.desk_host not in ("0.0.0.0", "::"):
            settings = settings.model_copy(update={"desk_url": HttpUrl(desk_url)})
        if settings.workers == 1:
            work(settings, model_file, stop, show)
        else:
            supervisor = Supervisor(settings, model_file)
            with show(supervisor.status) as metrics_url:
                supervisor.run(stop, on_start=partial(log.info, "Metrics are at %s", metrics_url))


def _check_source(settings: Settings) -> None:
    if (settings.kafka is None) == (settings.input is None):
        raise MonitorError("serve reads one source. Give either --kafka HOSTS or --input PATH (- for stdin).")
    if settings.input not in (None, "-"):
        path = Path(str(settings.input))
        if path.is_dir():
            # A listing passes over a folder that it may not read.
            next(path.iterdir(), None)
        # A collector that starts at the same moment has yet to make its folder.
        (path.parent if settings.follow else path).stat()
    if settings.workers > 1 and not (settings.kafka and is_shared(settings.store.get_secret_value())):
        raise MonitorError(
            "--workers: a file or an SQLite store takes only one worker. "
            "For more, give --kafka and a PostgreSQL URL as --store."
        )
