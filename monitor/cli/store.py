"""The commands that read or change a store: `alerts`, `explain`, `rejects`, `forget` and `expire`."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import AsJson
from monitor.cli.service_options import Config, Store, settings_from
from monitor.cli.terminal import note, printable
from monitor.errors import MonitorError

if TYPE_CHECKING:
    from monitor.messages import Alert
    from monitor.service.store import store as stores

commands = typer.Typer()

OUT_OF_REACH = (
    "Out of reach: the user's records on the topics and in input files, whatever read their alerts, backups, "
    "and the weights that models and versions have learned from them. A keyed hash of the id stays in the "
    "store, to keep earlier writings from counting again; later ones start a new history."
)
POSTGRES_REMAINS = "PostgreSQL's files hold deleted rows until they are overwritten, and so does its WAL."


@commands.command()
def alerts(store: Store = None, as_json: AsJson = False, config: Config = None) -> None:
    """List a store's alerts, oldest first. With --json, one on each line, with its id and evidence."""
    from monitor.service.store.alerts import listed

    with opened_store(store, config) as opened:
        if as_json:
            for alert in listed(opened):
                print(alert.model_dump_json(ensure_ascii=True))
        else:
            print_alerts(listed(opened))


def print_alerts(listed: Iterable["Alert"]) -> None:
    rows = [
        (
            alert.user,
            str(alert.k),
            f"{alert.risk:.3f}",
            f"{alert.threshold:.3f}",
            alert.policy,
            alert.reason,
            ", ".join(term.term for term in alert.evidence.terms[:5]),
        )
        for alert in listed
    ]
    print_columns(
        ("user", "k", "risk", "threshold", "policy", "reason", "weightiest terms"), rows, "No alerts."
    )


@commands.command()
def explain(
    user: Annotated[str, typer.Argument(metavar="USER", help="The user's id, as in their writings.")],
    store: Store = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show a user's risk, and the writings and terms behind it."""
    from monitor.messages import user_id
    from monitor.service.store.inspection import explain_user

    with opened_store(store, config) as opened:
        found = explain_user(opened, user_id(user))
    if as_json:
        print(found.model_dump_json(ensure_ascii=True))
        return
    standing = (
        f"risk {found.risk:.3f}" if found.risk else f"evidence {'damaged' if found.damaged else 'cleared'}"
    )
    print(f"{printable(user)}: {standing} at k = {found.k}, by model {found.model}.")
    print(f"Last seen {found.last_seen:%Y-%m-%d %H:%M} UTC.")
    open_episodes = [alert.episode for alert in found.alerts if alert.id == found.open_alert]
    for alert in found.alerts:
        status = "open" if alert.episode in open_episodes else "closed"
        print(
            f"Alerted at k = {alert.k}: risk {alert.risk:.3f} against a threshold of {alert.threshold:.3f} "
            f"under {alert.policy}, reason {alert.reason}. Alert {alert.id} is {status}."
        )
    if not found.alerts:
        print("Not alerted.")
    if found.verdict:
        print(f"Latest verdict: {found.verdict}.")
    print()
    writings = [(each.id or "-", str(each.k), f"{each.weight:.3f}") for each in found.evidence.writings]
    print_columns(("writing", "k", "weight"), writings, "No writing raises the risk.")
    print()
    terms = [(each.term, f"{each.weight:.3f}") for each in found.evidence.terms]
    print_columns(("term", "weight"), terms, "No term raises the risk.")


@commands.command()
def rejects(store: Store = None, as_json: AsJson = False, config: Config = None) -> None:
    """List the bad records, by place and reason. In a file, the offset is the line."""
    import json

    from monitor.service.store.rejects import listed

    with opened_store(store, config) as opened:
        found = listed(opened)
    rows = [
        reject._asdict() | {"rejected_at": f"{datetime.fromtimestamp(reject.rejected_at, UTC):%FT%TZ}"}
        for reject in found
    ]
    if as_json:
        for row in rows:
            print(json.dumps(row))
    else:
        cells = [list(map(str, row.values())) for row in rows]
        print_columns(("source", "partition", "offset", "reason", "time"), cells, "No rejects.")


@commands.command()
def forget(
    users: Annotated[list[str], typer.Argument(metavar="USER", help="The ids of one or more users.")],
    store: Store = None,
    config: Config = None,
) -> None:
    """Erase what the store holds on users. Workers can keep running."""
    from monitor.messages import user_id
    from monitor.service.store import erasure

    users = list(map(user_id, users))
    with opened_store(store, config) as opened:
        place = printable(opened.name)
        # The ids are not printed, since this output tends to be kept as proof.
        for number, user in enumerate(users, 1):
            erased = erasure.forget(opened, user)
            who = "the user" if len(users) == 1 else f"user {number} of {len(users)}"
            if erased.known:
                counts = f"Alerts erased: {erased.alerts}, already published: {erased.published}"
                print(f"Erased {who} from {place}. {counts}.")
            else:
                print(f"Nothing was stored on {who} in {place}. Check the store and the id's spelling.")
        try:
            opened.database.scrub()
        except MonitorError as error:
            raise MonitorError(f"{error} Erased bytes may remain in its files: run this again.") from None
        note(f"{OUT_OF_REACH} {POSTGRES_REMAINS}" if opened.database.shared else OUT_OF_REACH)


@commands.command()
def expire(
    days: Annotated[
        float | None,
        typer.Option(metavar="N", help="Idle for this long. [default: the store's retention_days]"),
    ] = None,
    unseen: Annotated[
        bool, typer.Option("--unseen", help="Also erase users with an alert that no one has seen.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say how many would be erased.")] = False,
    store: Store = None,
    config: Config = None,
) -> None:
    """Erase the users who are idle by this machine's calendar.

    The service erases by itself, but counts only the time in which it was reading the feed.
    """
    from monitor.service.store import erasure

    if days is not None and not days > 0:
        raise MonitorError("--days: it should be greater than 0.")
    with opened_store(store, config) as opened:
        days = days or erasure.retention_days(opened)
        idle, has_unseen = erasure.idle_by_calendar(days), erasure.has_unseen_alert(opened)
        chosen = [idle] if unseen else [idle, ~has_unseen]
        erased = erasure.count(opened, *chosen) if dry_run else sum(erasure.expire(opened, *chosen))
        print(f"Users idle for {days:g} days who {'would be' if dry_run else 'were'} erased: {erased:,}.")
        if not unseen and (spared := erasure.count(opened, idle, has_unseen)):
            print(f"Kept for an alert that no one has seen: {spared:,}. Review them, or give --unseen.")


def opened_store(store: str | None, config: Path | None) -> "AbstractContextManager[stores.Store]":
    from monitor.service.store.store import open_store

    settings = settings_from(config, store=store)
    # More patient than the workers, so that it outlasts a frozen one and never ends a slow one early.
    return open_store(settings.store.get_secret_value(), patience=2 * settings.session_timeout)


def print_columns(header: Sequence[str], rows: Sequence[Sequence[str]], if_empty: str) -> None:
    """Plain columns: no id is ever wrapped or cut short, and a million rows take seconds."""
    if not rows:
        print(if_empty)
        return
    lines = [header, *([printable(cell) for cell in row] for row in rows)]
    widths = [min(40, max(map(len, column))) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
