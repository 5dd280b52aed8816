"""The commands that erase users from a store: `forget`, `exclude`, `expire` and `erasures`."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.service_options import Config, Store
from monitor.cli.store import opened_store
from monitor.cli.terminal import note, printable
from monitor.errors import MonitorError

commands = typer.Typer()

Users = Annotated[list[str], typer.Argument(metavar="USER", help="The ids of one or more users.")]
OUT_OF_REACH = (
    "Out of reach: the user's records on the topics and in input files, backups, and the weights that models "
    "have learned from them. Whatever read their alerts must act on the notice of erasure. A keyed hash of "
    "the id stays in the store, to keep earlier writings from counting again."
)
POSTGRES_REMAINS = "PostgreSQL's files hold deleted rows until they are overwritten, and so does its WAL."


@commands.command()
def forget(users: Users, store: Store = None, config: Config = None) -> None:
    """Erase what the store holds on users. Workers can keep running.

    Their earlier writings never count again. "Earlier" goes by a writing's time, its Kafka timestamp or its
    file's last change, whichever is first, so a producer with a fast clock can make an old writing look new.
    Later writings start a new history: use `monitor exclude` to prevent that.

    An SQLite file is rewritten whole, which needs free space of twice its size. The worker and the desk wait
    meanwhile, so name several users at once. Expiry and deleted accounts do not rewrite the file. The exit
    status is 0 even if nothing was stored on a user.
    """
    _erase(users, store, config, exclude=False)


@commands.command()
def exclude(
    users: Users,
    undo: Annotated[
        bool, typer.Option("--undo", help="Let what they write from now on count again.")
    ] = False,
    store: Store = None,
    config: Config = None,
) -> None:
    """Opt users out: erase them as `forget` does, and drop whatever they write later."""
    from monitor.service.store import erasure

    if not undo:
        _erase(users, store, config, exclude=True)
        return
    with opened_store(store, config) as opened:
        for user, who in _numbered(users):
            if erasure.include(opened, user):
                print(f"Ended the exclusion of {who}. What they write from now on counts.")
            else:
                print(f"Found no exclusion of {who} in {printable(opened.name)}. Check the id's spelling.")


@commands.command()
def erasures(store: Store = None, config: Config = None) -> None:
    """Print the notices of erasure that are not on Kafka yet, one JSON object on each line."""
    from monitor.service.store import notices

    with opened_store(store, config) as opened:
        for page in notices.waiting(opened):
            print(b"\n".join(page.values()).decode())


def _numbered(users: list[str]) -> list[tuple[str, str]]:
    """Each id with the words for it. The ids are not printed, since the output tends to be kept as proof."""
    from monitor.messages import user_id

    return [
        (user_id(user), "the user" if len(users) == 1 else f"user {number} of {len(users)}")
        for number, user in enumerate(users, 1)
    ]


def _erase(users: list[str], store: str | None, config: Path | None, exclude: bool) -> None:
    from monitor.service.store import erasure

    numbered = _numbered(users)
    with opened_store(store, config) as opened:
        place = printable(opened.name)
        for user, who in numbered:
            erased = erasure.forget(opened, user, exclude)
            if erased.known:
                counts = f"Alerts erased: {erased.alerts}, already published on Kafka: {erased.published}"
                print(f"Erased {who} from {place}. {counts}.")
            else:
                print(f"Nothing was stored on {who} in {place}. Check the store and the id's spelling.")
            if exclude:
                writer = f"that {who} writes" if erased.known else "under exactly that id"
                print(f"Nothing more {writer} will count, until `monitor exclude --undo`.")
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
        undecided = erasure.open_cases(opened, *chosen)
        erased = erasure.count(opened, *chosen) if dry_run else sum(erasure.expire(opened, *chosen))
        print(f"Users idle for {days:g} days who {'would be' if dry_run else 'were'} erased: {erased:,}.")
        if undecided:
            print(f"Of those, with a case that is still open: {undecided:,}.")
        if not unseen and (spared := erasure.count(opened, idle, has_unseen)):
            print(f"Kept for an alert that no one has seen: {spared:,}. Review them, or give --unseen.")
