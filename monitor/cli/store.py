"""The commands that read a store: `alerts`, `explain` and `rejects`."""

import getpass
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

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
def alerts(
    status: Annotated[
        Literal["open", "watching", "closed"] | None,
        typer.Option(
            help="Only alerts whose case awaits a reviewer (open), was confirmed or handled "
            "(watching), or had a verdict of no-risk (closed)."
        ),
    ] = None,
    reason: Annotated[
        Literal["threshold", "worsened", "acute"] | None, typer.Option(help="Only those with this reason.")
    ] = None,
    concern: Annotated[str | None, typer.Option(metavar="NAME", help="Only those with this concern.")] = None,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Only this user's.")] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Go on printing new alerts as they come, until Ctrl-C.")
    ] = False,
    store: Store = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """List a store's alerts, oldest first, with the status of each one's case.

    With --json, each line is one alert as the alerts topic has it, with its id and evidence.
    """
    from monitor.messages import user_id
    from monitor.service.store.alert_listing import Wanted, pages

    wanted = Wanted(status, reason, concern, None if user is None else user_id(user))
    with opened_store(store, config) as opened:
        listed = pages(opened, wanted, with_status=not as_json, follow=follow)
        if as_json:
            for page in listed:
                print("".join([f"{alert.as_json()}\n" for alert in page]), end="", flush=True)
        else:
            print_pages(
                (
                    "user",
                    "k",
                    "risk",
                    "threshold",
                    "policy",
                    "reason",
                    "concern",
                    "status",
                    "weightiest terms",
                ),
                ([_cells(own.fields, own.status) for own in page] for page in listed),
                "No alert matches." if any(wanted) else "No alerts.",
            )


def _cells(alert: dict[str, Any], status: str | None) -> tuple[str, ...]:
    evidence = alert["evidence"]
    terms = [own.get("term", "?") for own in evidence["terms"][:5]]
    if evidence["deleted"]:
        terms.append(f"(deleted writings: {evidence['deleted']})")
    return (
        alert["user"],
        str(alert["k"]),
        f"{alert['risk']:.3f}",
        f"{alert['threshold']:.3f}",
        alert["policy"],
        alert["reason"],
        alert["concern"] or "-",
        status or "-",
        ", ".join(terms),
    )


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
    print(f"Their latest writing was read on {found.last_seen:%Y-%m-%d %H:%M} UTC.")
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
        place = f" in writing {alert.writing_id}" if alert.writing_id else ""
        cause = f"a statement of the kind {alert.evidence.terms[0].term}{place}"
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
    """List the bad records, by place and reason.

    The store keeps the latest 100,000. For a file, the offset is the line's number.
    """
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
    print_pages(header, [rows], if_empty)


def print_pages(header: Sequence[str], pages: Iterable[Sequence[Sequence[str]]], if_empty: str) -> None:
    """Plain columns, in which no id is ever wrapped or cut short. A later page can widen them."""
    widths: list[int] = []
    for page in filter(None, pages):
        lines = [] if widths else [header]
        lines += [row if "".join(row).isprintable() else list(map(printable, row)) for row in page]
        needed = [min(48, max(map(len, column))) for column in zip(*lines, strict=True)]
        widths = list(map(max, needed, widths or needed))
        layout = "  ".join(f"%-{width}s" for width in widths)
        print("\n".join([(layout % tuple(line)).rstrip() for line in lines]), flush=True)
    if not widths:
        print(if_empty)
