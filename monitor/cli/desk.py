"""`monitor desk`."""

from typing import Annotated

import typer

from monitor.cli.service_options import Config, Kafka, Store, settings_from

commands = typer.Typer()


@commands.command()
def desk(
    store: Store = None,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            max=65535,
            help="The port to listen on, or 0 for any free one. [default: 8080]",
        ),
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(
            "--host",
            metavar="HOST",
            help="Where to listen. To serve other machines, put a TLS proxy in front. [default: 127.0.0.1]",
        ),
    ] = None,
    kafka: Kafka = None,
    config: Config = None,
) -> None:
    """Run the review desk and its JSON API on a store that `monitor serve` fills.

    `monitor reviewers add NAME` makes a login. The desk takes the same MONITOR_* variables and --config file
    as `serve`, and needs Kafka's login from them to show writings.
    """
    settings = settings_from(config, store=store, desk_port=port, desk_host=host or None, kafka=kafka)

    from monitor.desk.running import run_desk

    run_desk(settings)
