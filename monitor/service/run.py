"""Puts one worker together with its source, its relay and its upkeep."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path

from pydantic import SecretStr

from monitor.alerting import explain
from monitor.arguments import as_path, require
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.policies.base import Policy
from monitor.policies.capacity import capacity_of
from monitor.records import CAUSES, RecordParser
from monitor.service import trailing
from monitor.service.batch_size import BatchSize
from monitor.service.capacity import Capacity
from monitor.service.following import Following
from monitor.service.health import Health, Status
from monitor.service.metrics import Metrics
from monitor.service.outage import Dependency, OutageError
from monitor.service.settings import Settings
from monitor.service.sources.base import Source
from monitor.service.sources.file import FileSource
from monitor.service.sources.folder import FolderSource
from monitor.service.sources.lines import Lines
from monitor.service.sources.listing import list_files
from monitor.service.sources.pipe import PipeSource
from monitor.service.store import alerts, deliveries, erasure, feeds, models, verdicts, versions
from monitor.service.store.store import Store, open_store
from monitor.service.store.users import Users
from monitor.service.time_order import check_time_order
from monitor.service.totals import Totals
from monitor.service.trainer import Trainer
from monitor.service.upkeep import Upkeep
from monitor.service.worker import REJECT_REASONS, Worker

log = logging.getLogger(__name__)

# How long a stopping service waits for its helpers, such as a relay whose broker is away.
HELPER_STOP_SECONDS = 10

Show = Callable[[Callable[[], Status]], AbstractContextManager[str | None]]
"""Makes a worker's status known for as long as its context lasts, at the URL that it gives, if any."""


def serve_file(
    model_file: ModelFile,
    path: str | Path,
    store: str | Path,
    policy: str | Policy | None = None,
    acute: str | None = None,
) -> Totals:
    """Run the service over a JSON Lines file, into the store at a URL or a path. It opens no port."""
    require(model_file, ModelFile, "model_file", "a ModelFile, as from ModelFile.load")
    require(store, str | os.PathLike, "store", "a URL or a path")
    settings = Settings(input=str(as_path(path)), store=SecretStr(str(store)), policy=policy, acute=acute)
    return run_worker(settings, model_file, threading.Event(), lambda _: nullcontext())


def run_worker(settings: Settings, model_file: ModelFile, stop: threading.Event, show: Show) -> Totals:
    """Until the input ends or `stop` is set. An outage is an error at the start, and waited out after it."""
    engine = model_file.engine(settings.policy, acute=settings.acute)
    parser = RecordParser(settings.fields, settings.platform)
    relayed = settings.kafka is not None
    dependencies: list[Dependency] = ["store", "kafka"] if relayed else ["store"]
    metrics = Metrics(REJECT_REASONS)
    health = Health(metrics, dependencies, stop)
    url = settings.store.get_secret_value()

    with ExitStack() as stack:
        # First, so that probes are answered during a long migration.
        metrics_url = stack.enter_context(show(health.status))
        store = stack.enter_context(open_store(url, as_worker=True, patience=settings.session_timeout))
        # A model's first batch can be slow, and must not be taken for a freeze while it holds locks.
        warm = engine.step({}, [Writing(user="-", text="warming up for the day")], thresholds=[1.0])
        explain(engine.model, warm.states["-"])
        trailing.warm_up()

        upkeep = Upkeep(store, metrics, relayed)
        helpers = {"upkeep": upkeep.run}
        source: Source
        list_partitions = None
        if relayed:
            from monitor.service.kafka.clients import Cluster
            from monitor.service.kafka.ownership import check_alerts_topic
            from monitor.service.kafka.relay import Relay
            from monitor.service.kafka.verdicts import VerdictReader
            from monitor.service.sources.topic import TopicSource

            cluster = Cluster(settings)
            check_alerts_topic(settings, cluster, store)
            source = TopicSource(settings, cluster, store, metrics, health, stop, parser.authors)
            list_partitions = source.partitions
            helpers["relay"] = Relay(settings, cluster, store, metrics).run
            helpers["verdicts"] = VerdictReader(settings, cluster, store, metrics).run
        else:
            source = _lines(settings, parser, store, metrics)
        stack.enter_context(closing(source))
        is_finite = isinstance(source, FileSource | FolderSource) and not settings.follow
        if is_finite and capacity_of(engine.policy):
            path = Path(str(settings.input))
            files = list_files(path) if path.is_dir() else [path]
            check_time_order(str(path), files, RecordParser(settings.fields, settings.platform, notes=[]))

        # Last, so that a start that fails leaves the store to the model that it had.
        number = models.register(
            store, model_file, settings.reset_evidence, model_file.budget(settings.policy)
        )
        if settings.retention_days:
            erasure.set_retention(store, settings.retention_days)
        users = Users(store, number, engine.model.space, round(settings.cache_mb * 2**20))
        trainer = Trainer(store, model_file, number, settings, metrics)
        # A file is scored by one version throughout, so that its alerts do not depend on timing.
        if is_finite:
            trainer.catch_up(stop)
        else:
            helpers["trainer"] = trainer.run
        following = Following(model_file, number, settings, store, metrics)
        capacity = Capacity(number, metrics, list_partitions) if capacity_of(engine.policy) else None
        with store.reading() as transaction:
            engine = following.catch_up(transaction, versions.serving(transaction, number))
            if capacity:
                capacity.load(transaction, engine.policy)
                capacity.report()
        worker = Worker(
            following,
            parser,
            store,
            users,
            metrics,
            health,
            stop,
            upkeep.caught_up,
            BatchSize(settings.batch_size),
            relayed,
            settings.mapping,
            capacity,
            0 if isinstance(source, PipeSource) else feeds.register(store, settings),
        )
        # A run over a file can be over before the upkeep's first round.
        verdicts.stop_following_stale(store, time.time())
        log.info("Serving model %s under %s, into %s.", engine.version, engine.policy.name, store.name)
        if metrics_url:
            log.info("Metrics are at %s", metrics_url)
        for line in following.version.cautions(settings.policy):
            log.info("%s", line)
        if settings.receivers or deliveries.backlogs(store):
            from monitor.service.webhooks.sender import sending

            stack.enter_context(sending(settings, store, metrics, stop))
        with _helping(helpers, health, stop):
            worker.run(source)
            if isinstance(source, PipeSource) and not worker.unstored and (rest := source.finish()):
                worker.store_patiently(rest)
        if relayed:
            with suppress(OutageError):
                log.info("Alerts left in the outbox, for the next relay: %d.", alerts.backlog(store)[0])
        elif not stop.is_set():
            upkeep.keep_time(stop)
        if is_finite and not stop.is_set():
            trainer.catch_up(stop)

    if isinstance(source, Lines | FolderSource):
        _check_nothing_was_wasted(source, worker)
    return worker.totals


def _lines(settings: Settings, parser: RecordParser, store: Store, metrics: Metrics) -> Source:
    path = None if settings.input in ("-", "/dev/stdin") else Path(str(settings.input))
    if path and not (path.is_fifo() or path.is_char_device()):
        if settings.follow or path.is_dir():
            return FolderSource(path, parser, store, settings.mapping, settings.follow, metrics)
        return FileSource(path, parser, store, settings.mapping)
    return PipeSource(path, parser, store, settings.commit_interval)


def _check_nothing_was_wasted(source: Lines | FolderSource, worker: Worker) -> None:
    if worker.unstored and isinstance(source, PipeSource):
        raise MonitorError(
            f"{source.name}: stopped with the store away, so the last {worker.unstored:,} lines that were "
            "read are not counted. Send them again."
        )
    if worker.totals.rejects.total() > worker.totals.ignored and not source.has_writing:
        ((reason, _),) = worker.totals.rejects.most_common(1)
        raise MonitorError(
            f"{source.name}: no line is a writing; in most, {CAUSES[reason]}. The service reads JSON Lines, "
            "by --field for other names. To convert a table, see docs/corpora.md#serving-an-export."
        )
    if worker.totals.look_unmapped:
        log.warning("To count the rejected lines of %s, serve them again with --field.", source.name)


@contextmanager
def _helping(
    helpers: Mapping[str, Callable[[Health, threading.Event], None]], health: Health, stop: threading.Event
) -> Iterator[None]:
    """Run helpers beside the worker, and after it until they have finished. One that fails stops it."""
    worker_done = threading.Event()
    failures: list[Exception] = []

    def run(helper: Callable[[Health, threading.Event], None]) -> None:
        try:
            helper(health, worker_done)
        except Exception as error:
            failures.append(error)
            stop.set()

    threads = [
        threading.Thread(target=run, args=[helper], name=name, daemon=True)
        for name, helper in helpers.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        worker_done.set()
        deadline = time.monotonic() + HELPER_STOP_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
    if failures:
        raise failures[0]
