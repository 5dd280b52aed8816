"""Reviewers' commands, and those for versions: `label`, `audit`, `learn`, `versions` and `rollback`."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.options import AsJson, TrustCode
from monitor.cli.service_options import Config, Store
from monitor.cli.store import Reviewer, opened_store, print_columns, reviewer_name
from monitor.cli.terminal import note
from monitor.errors import MonitorError

commands = typer.Typer()

PAUSED = "Learning is paused. Correct any wrong verdicts, then run `monitor learn`."


@commands.command()
def label(
    user: Annotated[str, typer.Argument(metavar="USER", help="The user's id, as in their writings.")],
    answer: Annotated[
        str,
        typer.Argument(metavar="risk|no-risk", help="no-risk closes the user's case, and risk confirms it."),
    ],
    alert: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="The alert that you reviewed, from `monitor alerts --json`. It must be in the user's "
            "latest case.",
        ),
    ] = None,
    reviewer: Reviewer = None,
    store: Store = None,
    config: Config = None,
) -> None:
    """Give a reviewer's verdict on a user. To correct one, give the other.

    The history keeps every verdict, and the latest counts. For the user's next 64 writings, unless they are
    alerted anew, the same verdict again changes nothing and the other one corrects it. However late it
    comes, risk brings a closed case back as watching. A verdict on a user with no case only teaches.

    Without --alert, a verdict answers the case's oldest unanswered alert, or a later one that `monitor
    explain` has shown. Away from Kafka it also answers those that were raised in the same batch.

    no-risk keeps the evidence if the first writing that `monitor explain` cites came after the alert, or a
    third of the cited weight did. If the risk is still at the threshold, a new case then opens at once.

    A verdict on the Kafka topic follows the same rules, and takes effect once. It is rejected as bad_verdict
    if it lacks a user or a verdict, as unknown_user if nothing is stored on that user, and as other_alert if
    it names an alert of an older case. It is a late_verdict if it contradicts the user's verdict, and its
    Kafka timestamp is before that verdict or a newer alert.
    """
    from pydantic import ValidationError

    from monitor.messages import Verdict
    from monitor.review import label_user

    try:
        verdict = Verdict.model_validate(
            {"user": user, "verdict": answer, "alert": alert, "reviewer": reviewer_name(reviewer)}
        )
    except ValidationError:
        raise MonitorError(
            "Give a user's id and then risk or no-risk, as in: monitor label u17 no-risk"
        ) from None
    with opened_store(store, config) as opened:
        decided = label_user(opened, verdict)
    print(decided.message)
    if waiting := decided.waiting_alert:
        print(f"Alert {waiting.id} is open, at risk {waiting.risk:.3f}. Read it with `monitor explain`.")


@commands.command()
def audit(store: Store = None, as_json: AsJson = False, config: Config = None) -> None:
    """List the users drawn at random who await a verdict. These are not alerts.

    Those with five or more writings are listed, in a random order and with no risk shown.
    """
    from monitor.service.store.audits import audit_requests

    with opened_store(store, config) as opened:
        requests = audit_requests(opened)
    if as_json:
        for request in requests:
            print(json.dumps({"audit": True, "user": request.user, "writings": request.k}))
        return
    if requests:
        note("Drawn at random, and not for anything that they wrote. Review them from the top.")
    rows = [(request.user, str(request.k)) for request in requests]
    print_columns(
        ("user", "writings"), rows, "No one awaits an audit. `serve --audit-share` draws the sample."
    )


@commands.command()
def learn(store: Store = None, trust_code: TrustCode = False, config: Config = None) -> None:
    """Learn from the store's verdicts now. This also ends a rollback's pause."""
    from monitor.service.trainer import learn_now

    with opened_store(store, config) as opened:
        version, remark = learn_now(opened, trust_code)
    print(f"Version {version} is in use." if version else "No new version.", remark)


@commands.command()
def versions(
    version: Annotated[
        str | None, typer.Argument(metavar="VERSION", help="The version to save with --out.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Save that version as a new file.")
    ] = None,
    offsets: Annotated[
        bool, typer.Option("--offsets", help="List which version scored which offsets.")
    ] = False,
    store: Store = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """List a store's model versions, oldest first, or save one.

    The store keeps the --model file, the newest ten versions, and the first of each of the last 24 hours and
    30 days. A restart with the same --model goes on from the version in use. Another --model takes over, and
    learns from the same verdicts if it has the same features.
    """
    from monitor.service.store import versions as stored

    if (version is None) != (out is None):
        raise MonitorError("To save a version, give both VERSION and --out MODEL.")
    if out and out.exists():
        raise MonitorError(f"{out}: this exists already. Give another name.")
    with opened_store(store, config) as opened:
        if version and out:
            stored.content(opened, version.strip()).save(out)
            note(f"Wrote version {version} to {out}.")
            return
        with opened.reading() as transaction:
            line = stored.line(transaction)
        rows = [each._asdict() for each in (stored.stints(opened) if offsets else stored.listed(opened))]
    for row in rows:
        if "added_at" in row:
            row["added_at"] = f"{datetime.fromtimestamp(row['added_at'], UTC):%FT%TZ}"
    if as_json:
        for row in rows:
            print(json.dumps(row))
        return
    marks = {"True": "yes", "False": ""}
    cells = [[marks.get(str(value), str(value)) for value in row.values()] for row in rows]
    print_columns(
        [name.replace("_", " ") for name in rows[0]] if rows else [], cells, "Nothing has been scored."
    )
    if line.paused or line.remark:
        note(PAUSED if line.paused else f"{line.remark}")


@commands.command()
def rollback(
    version: Annotated[
        str | None,
        typer.Argument(
            metavar="VERSION",
            help="A version from `monitor versions`. [default: the one before the version in use]",
        ),
    ] = None,
    store: Store = None,
    config: Config = None,
) -> None:
    """Go back to an earlier version, and pause learning. Running workers follow at their next batch."""
    from monitor.service.store.versions import roll_back

    with opened_store(store, config) as opened:
        print(f"Version {roll_back(opened, version and version.strip())} is in use. {PAUSED}")
