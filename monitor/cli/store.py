"""The commands that read a store: `alerts`, `explain` and `rejects`."""

import getpass
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import AsJson
from monitor.cli.service_options import Config, Store, settings_from
from monitor.cli.terminal import printable

if TYPE_CHECKING:
    from monitor.messages import Alert, Evidence
    from monitor.service.store import store as stores

commands = typer.Typer()

Reviewer = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The name to record this under. [default: your login on this machine]"),
]


def reviewer_name(given: str | None) -> str | None:
    # In a container, the process's user may have no name.
    with suppress(KeyError, OSError):
        return printable((given or "").strip() or getpass.getuser())
    return None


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
            alert.concern or "-",
            ", ".join([term.term for term in alert.evidence.terms[:5]] + _deleted(alert.evidence)),
        )
        for alert in listed
    ]
    print_columns(
        ("user", "k", "risk", "threshold", "policy", "reason", "concern", "weightiest terms"),
        rows,
        "No alerts.",
    )


def _deleted(evidence: "Evidence") -> list[str]:
    return [f"(deleted writings: {evidence.deleted})"] if evidence.deleted else []


@commands.command()
def explain(
    user: Annotated[str, typer.Argument(metavar="USER", help="The user's id, as in their writings.")],
    reviewer: Reviewer = None,
    store: Store = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show a user's risk, and the writings and terms behind it. The look is logged."""
    from monitor.messages import user_id
    from monitor.service.store.inspection import explain_user

    with opened_store(store, config) as opened:
        found = explain_user(opened, user_id(user), reviewer_name(reviewer))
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
        print(printable(f"Alerted at k = {alert.k}: {_cause(alert)}. Alert {alert.id} is {status}."))
        if alert.writing_url:
            print(f"  {printable(alert.writing_url)}")
        if alert.evidence.deleted:
            print(f"  The user has since deleted {alert.evidence.deleted} of their writings.")
    if not found.alerts:
        print("Not alerted.")
    if found.verdict:
        print(f"Latest verdict: {found.verdict}.")
    print()
    _print_evidence(found.evidence)


def _cause(alert: "Alert") -> str:
    if alert.reason == "acute":
        cause = f"a statement of the kind {alert.evidence.terms[0].term} in writing {alert.writing_id or '-'}"
    else:
        cause = f"risk {alert.risk:.3f} against a threshold of {alert.threshold:.3f} under {alert.policy}"
    return f"{cause}, reason {alert.reason}" + (f", concern {alert.concern}" if alert.concern else "")


def _print_evidence(evidence: "Evidence") -> None:
    writings = [(own.id or "-", str(own.k), f"{own.weight:.3f}", own.url or "") for own in evidence.writings]
    header = ("writing", "k", "weight", "link" if any(own.url for own in evidence.writings) else "")
    print_columns(
        header, writings, "No writing is left to cite." if evidence.deleted else "No writing raises the risk."
    )
    print()
    if evidence.deleted:
        print(f"The risk also rests on deleted writings ({evidence.deleted}), so no terms are shown.")
    else:
        terms = [(own.term, f"{own.weight:.3f}") for own in evidence.terms]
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


def opened_store(
    store: str | None, config: Path | None, create: bool = False
) -> "AbstractContextManager[stores.Store]":
    from monitor.service.store.store import open_store

    settings = settings_from(config, store=store)
    # More patient than the workers, so that it outlasts a frozen one and never ends a slow one early.
    return open_store(settings.store.get_secret_value(), create=create, patience=2 * settings.session_timeout)


def print_columns(header: Sequence[str], rows: Sequence[Sequence[str]], if_empty: str) -> None:
    """Plain columns: no id is ever wrapped or cut short, and a million rows take seconds."""
    if not rows:
        print(if_empty)
        return
    lines = [header, *([printable(cell) for cell in row] for row in rows)]
    widths = [min(40, max(map(len, column))) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
