"""`monitor collect`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.corpus_options import Fields, field_mapping
from monitor.cli.options import Host, Port
from monitor.cli.service_options import Config, Kafka, WritingsTopic, settings_from
from monitor.errors import MonitorError

if TYPE_CHECKING:
    from monitor.collectors.collector import Collector
    from monitor.service.settings import Settings

log = logging.getLogger(__name__)

commands = typer.Typer()
collect = typer.Typer(no_args_is_help=True)
commands.add_typer(collect, name="collect", help="Bring a platform's public writings to Kafka or a folder.")

Out = Annotated[
    Path | None,
    typer.Option(
        metavar="FOLDER",
        help="Write one file a day to this folder, in place of Kafka. Only your account can read them.",
    ),
]
KeepDays = Annotated[
    int,
    typer.Option(
        metavar="N",
        min=1,
        max=36500,
        help="Delete each file in --out this many days after its day, read or not.",
    ),
]
StateFile = Annotated[
    Path,
    typer.Option(
        metavar="FILE",
        help="With --kafka, where to save the position in the feed. One collector at a time can use it.",
    ),
]
MetricsHost = Annotated[str, typer.Option(metavar="HOST", help="Where to serve metrics.")]
MetricsPort = Annotated[
    int, typer.Option(metavar="PORT", min=0, max=65535, help="The port of /metrics, /healthz and /readyz.")
]
KEEP_DAYS, LOOPBACK = 7, "127.0.0.1"


@collect.command()
def bluesky(
    out: Out = None,
    kafka: Kafka = None,
    account: Annotated[
        list[str] | None, typer.Option(metavar="DID", help="Only this account. May be repeated.")
    ] = None,
    accounts_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Only these accounts, one DID a line.")
    ] = None,
    language: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CODE", help="Only posts that declare this language, or declare none. May be repeated."
        ),
    ] = None,
    server: Annotated[
        str, typer.Option(metavar="URL", help="The address of a Jetstream server, version 2.")
    ] = "wss://jetstream.us-east.bsky.network",
    keep_days: KeepDays = KEEP_DAYS,
    writings_topic: WritingsTopic = None,
    state: StateFile = Path("collect-bluesky.db"),
    metrics_host: MetricsHost = LOOPBACK,
    metrics_port: MetricsPort = 9465,
    config: Config = None,
) -> None:
    """Collect Bluesky's posts from Jetstream.

    The first run begins a minute back. If you change --server, it resumes by time, with a minute's overlap.
    """
    from monitor.collectors.bluesky import Jetstream
    from monitor.collectors.bluesky_filter import read_accounts

    listed = read_accounts(accounts_file) if accounts_file else []
    feed = Jetstream(server, [*(account or ()), *listed], language or ())
    settings = _settings(config, out, kafka, writings_topic)
    with _collecting(settings, out, keep_days, state, metrics_host, metrics_port) as collector:
        collector.follow(feed)


@collect.command()
def mastodon(
    server: Annotated[str, typer.Argument(metavar="SERVER", help="Such as https://social.example.")],
    out: Out = None,
    kafka: Kafka = None,
    hashtag: Annotated[str | None, typer.Option(metavar="TAG", help="Only posts with this hashtag.")] = None,
    federated: Annotated[
        bool, typer.Option("--federated", help="Also the posts that it receives from other servers.")
    ] = False,
    token_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A file with the token, in place of MONITOR_MASTODON_TOKEN."),
    ] = None,
    streaming_server: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Allow the token to go to a streaming server on another domain."),
    ] = None,
    interval: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.1, help="How often to read the timeline.")
    ] = 15,
    keep_days: KeepDays = KEEP_DAYS,
    writings_topic: WritingsTopic = None,
    state: StateFile = Path("collect-mastodon.db"),
    metrics_host: MetricsHost = LOOPBACK,
    metrics_port: MetricsPort = 9466,
    config: Config = None,
) -> None:
    """Collect a Mastodon server's public posts. With a token, they arrive at once.

    The latest 400 posts are read again every 5 minutes and after each lost connection, to find edits and
    deletions. Mastodon's deletions name no author, so each post's id and author are saved for 90 days, with
    no text. The token goes only to the server and to a stream on its subdomain. No redirect is followed.
    """
    from monitor.collectors.credentials import read_secret
    from monitor.collectors.mastodon import Timeline
    from monitor.collectors.mastodon_api import TOKEN_VARIABLE, MastodonApi

    api = MastodonApi(server, read_secret(TOKEN_VARIABLE, token_file), streaming_server)
    feed = Timeline(api, hashtag, federated, interval)
    settings = _settings(config, out, kafka, writings_topic)
    with _collecting(settings, out, keep_days, state, metrics_host, metrics_port) as collector:
        collector.follow(feed)


@collect.command()
def http(
    out: Out = None,
    kafka: Kafka = None,
    host: Host = LOOPBACK,
    port: Port = 8464,
    secret_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A file with a secret of 12 characters or more, in place of MONITOR_COLLECT_SECRET.",
        ),
    ] = None,
    category: Annotated[
        list[int] | None,
        typer.Option(
            metavar="ID",
            help="Take the posts of this Discourse category. Its number ends its address, and a "
            "subcategory has its own. May be repeated.",
        ),
    ] = None,
    rate: Annotated[
        float,
        typer.Option(
            metavar="N",
            min=0.01,
            help="The most records to accept a second, beyond a burst of five seconds' worth.",
        ),
    ] = 1000,
    fields: Fields = None,
    keep_days: KeepDays = KEEP_DAYS,
    writings_topic: WritingsTopic = None,
    metrics_host: MetricsHost = LOOPBACK,
    metrics_port: MetricsPort = 9467,
    config: Config = None,
) -> None:
    """Take JSON records, and Discourse's webhooks, over HTTP."""
    from monitor.collectors.credentials import read_secret
    from monitor.collectors.listening import listen
    from monitor.collectors.receiver import SECRET_VARIABLE, SHORTEST_SECRET, Receiver
    from monitor.records import RecordParser

    secret = read_secret(SECRET_VARIABLE, secret_file)
    if secret is None or len(secret) < SHORTEST_SECRET:
        raise MonitorError(
            f"collect http needs a secret of at least {SHORTEST_SECRET} characters. "
            f"Put it in {SECRET_VARIABLE}, or give --secret-file."
        )
    settings = _settings(config, out, kafka, writings_topic, field_mapping(fields) or None)
    parser = RecordParser(settings.fields, settings.platform)
    with _collecting(settings, out, keep_days, None, metrics_host, metrics_port) as collector:
        collector.working()
        receiver = Receiver(collector, secret, parser, rate, category or ())
        listen(receiver.app, host or LOOPBACK, port, collector.stop)


def _settings(
    config: Path | None, out: Path | None, kafka: str | None, topic: str | None, fields: object = None
) -> "Settings":
    settings = settings_from(config, kafka=kafka, writings_topic=topic, fields=fields)
    if (out and kafka) or not (out or settings.kafka):
        raise MonitorError("collect writes to one place. Give either --out FOLDER or --kafka HOSTS.")
    return settings


@contextmanager
def _collecting(
    settings: "Settings", out: Path | None, keep_days: int, state: Path | None, host: str, port: int
) -> Iterator["Collector"]:
    from monitor.collectors.collector import open_collector
    from monitor.service.endpoints import endpoints
    from monitor.service.startup import start_logging, stop_on_signals

    stop = stop_on_signals()
    start_logging()
    with (
        open_collector(settings, out, keep_days, state, stop) as collector,
        endpoints(host or LOOPBACK, port, collector.status, "--metrics") as url,
    ):
        log.info("Writing to %s. Metrics are at %s", out or f"the topic {settings.writings_topic}", url)
        yield collector
    log.info("Stopped. Records written: %d.", collector.written)
