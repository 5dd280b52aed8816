"""`monitor webhooks`."""

import time
from typing import Annotated

import typer

from monitor.cli.service_options import Config, Store
from monitor.cli.store import opened_store, print_columns
from monitor.errors import MonitorError

commands = typer.Typer()


@commands.command()
def webhooks(
    remove: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Drop this receiver and its waiting messages. Take it out of the settings first.",
        ),
    ] = None,
    store: Store = None,
    config: Config = None,
) -> None:
    """List the receivers of webhooks, and what waits for each.

    `monitor serve` adds those in the settings webhooks and slack_webhooks. Each stays until it is removed.
    """
    from monitor.service.store import deliveries

    with opened_store(store, config) as opened:
        if remove is not None and not deliveries.remove(opened, remove):
            raise MonitorError("--remove: there is no receiver of that name. `monitor webhooks` lists them.")
        rows = [
            (name, str(waiting), f"{max(0, time.time() - since):.0f} s" if since else "")
            for name, (waiting, since) in deliveries.backlogs(opened).items()
        ]
    print_columns(("receiver", "waiting", "oldest"), rows, "No receivers.")
