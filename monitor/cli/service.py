"""`monitor serve` and `monitor publish`."""

from typing import Annotated, Any

import typer

from monitor.cli import erasure, learning, webhooks
from monitor.cli import store as store_commands
from monitor.cli.corpus_options import CorpusPath, Fields, PlatformName, field_mapping
from monitor.cli.options import (
    POLICY_HELP,
    Acute,
    AuditShare,
    BaseRate,
    FalseAlertCost,
    MissCost,
    ModelPath,
    TrustCode,
)
from monitor.cli.service_options import Config, Kafka, Partitions, Store, WritingsTopic, settings_from
from monitor.cli.terminal import note, progress_bars
from monitor.errors import MonitorError

commands = typer.Typer()
commands.add_typer(store_commands.commands)
commands.add_typer(erasure.commands)
commands.add_typer(learning.commands)
commands.add_typer(webhooks.commands)


@commands.command()
def serve(
    model: ModelPath = None,
    trust_code: TrustCode = False,
    policy: Annotated[
        str | None,
        typer.Option(metavar="P", help=f"{POLICY_HELP} [default: the model's own]"),
    ] = None,
    acute: Acute = None,
    store: Store = None,
    kafka: Kafka = None,
    input: Annotated[
        str | None,
        typer.Option(
            metavar="PATH|-",
            help="Read a JSON Lines file, a folder of them, or - for stdin, in place of Kafka.",
        ),
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep reading --input as it grows, until stopped.")
    ] = False,
    fields: Fields = None,
    platform: PlatformName = None,
    base_rate: BaseRate = None,
    false_alert_cost: FalseAlertCost = None,
    miss_cost: MissCost = None,
    writings_topic: WritingsTopic = None,
    alerts_topic: Annotated[
        str | None, typer.Option(metavar="NAME", help="The topic of alerts. [default: alerts]")
    ] = None,
    verdicts_topic: Annotated[
        str | None, typer.Option(metavar="NAME", help="The topic of verdicts. [default: verdicts]")
    ] = None,
    audit_share: AuditShare = None,
    partitions: Partitions = None,
    group: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The prefix of the consumer group's name. [default: erisk-monitor]"
        ),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="How many processes to run. Several need Kafka and PostgreSQL. [default: 1]"
        ),
    ] = None,
    http_host: Annotated[
        str | None, typer.Option(metavar="HOST", help="Where to serve metrics. [default: 127.0.0.1]")
    ] = None,
    http_port: Annotated[
        int | None,
        typer.Option(
            metavar="PORT",
            help="The port of /metrics, /healthz and /readyz. [default: 9464 with --kafka or --follow]",
        ),
    ] = None,
    retention_days: Annotated[
        float | None,
        typer.Option(metavar="DAYS", help="Erase users idle for this long. [default: as last set, or 90]"),
    ] = None,
    reset_evidence: Annotated[
        bool,
        typer.Option(
            "--reset-evidence",
            help="Accept a model with other features, and start each user's evidence afresh.",
        ),
    ] = False,
    desk: Annotated[
        bool,
        typer.Option("--desk", help="Also run the review desk, which stays up after the input has ended."),
    ] = False,
    desk_host: Annotated[
        str | None, typer.Option(metavar="HOST", help="Where the desk listens. [default: 127.0.0.1]")
    ] = None,
    desk_port: Annotated[
        int | None, typer.Option(metavar="PORT", help="The desk's port. [default: 8080]")
    ] = None,
    config: Config = None,
) -> None:
    """Run the service on Kafka, a file, a folder or stdin.

    Each option is also a variable, such as MONITOR_STORE or MONITOR_FIELDS, and a key in the --config file.
    TLS, SASL and tuning are set only in those two ways.
    """
    given: dict[str, Any] = locals() | {
        "fields": field_mapping(fields) or None,
        "reset_evidence": reset_evidence or None,
        "follow": follow or None,
        "desk": desk or desk_port is not None or bool(desk_host) or None,
        "trust_code": trust_code or None,
    }
    settings = settings_from(given.pop("config"), **given)

    from monitor.service.serve import serve as run

    if settings.desk:
        from monitor.desk.running import beside

        run(settings, beside)
    else:
        run(settings)


@commands.command()
def publish(
    corpus: CorpusPath,
    kafka: Kafka = None,
    rate: Annotated[
        float | None, typer.Option(metavar="N", help="Writings a second. [default: as fast as it can]")
    ] = None,
    fields: Fields = None,
    platform: PlatformName = None,
    writings_topic: WritingsTopic = None,
    partitions: Partitions = None,
    config: Config = None,
) -> None:
    """Send a corpus to the writings topic, keyed by user.

    --field describes the corpus. The records that are sent have the standard names, so the service needs no
    --field to read them.
    """
    settings = settings_from(config, kafka=kafka, writings_topic=writings_topic, partitions=partitions)
    if settings.kafka is None:
        raise MonitorError("publish needs a broker. Give --kafka HOST:PORT.")
    if rate is not None and not rate > 0:
        raise MonitorError("--rate: it should be greater than 0.")

    from monitor.corpora.read import stream_writings
    from monitor.service.kafka.publish import publish as send

    notes: list[str] = []
    writings = stream_writings(corpus, field_mapping(fields), notes, platform)
    for line in notes:
        note(line)
    with progress_bars() as progress:
        sent = send(writings, settings, rate, progress)
    print(f"Published {sent:,} writings to the topic {settings.writings_topic}.")
