"""`monitor reviewers` and `monitor tokens`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.password_input import given_password
from monitor.cli.service_options import Config, Store
from monitor.cli.store import opened_store, print_columns
from monitor.cli.terminal import note

if TYPE_CHECKING:
    from monitor.desk.accounts import Kind


commands = typer.Typer()
reviewers = typer.Typer(
    help="Add, list and remove the people who may log in to the desk.", no_args_is_help=True
)
tokens = typer.Typer(help="Add, list and remove the JSON API's bearer tokens.", no_args_is_help=True)
commands.add_typer(reviewers, name="reviewers")
commands.add_typer(tokens, name="tokens")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The name under which their actions are recorded.")]
AsAdmin = Annotated[bool, typer.Option("--admin", help="May also read the log of who looked at which case.")]


@reviewers.command("add")
def add_reviewer(name: Name, admin: AsAdmin = False, store: Store = None, config: Config = None) -> None:
    """Add a reviewer. Under single sign-on, give the name that the proxy sends.

    The password is asked for at a terminal, and else read from standard input. If none comes within three
    seconds there, or it is empty, one is made and printed once.
    """
    from monitor.desk import accounts, passwords

    accounts.check_name(name)
    given = given_password()
    password = given or passwords.new_password()
    with opened_store(store, config, create=True) as opened:
        accounts.add_reviewer(opened, name, password, admin)
    note(f"Added the {_role(admin)} {name} to {opened.name}.")
    _tell(password, given)


@reviewers.command("list")
def list_reviewers(store: Store = None, config: Config = None) -> None:
    """List the reviewers."""
    _list("reviewers", store, config)


@reviewers.command("remove")
def remove_reviewer(name: Name, store: Store = None, config: Config = None) -> None:
    """Remove a reviewer, which logs them out at once. Their name stays in the cases' history."""
    _remove("reviewers", name, store, config)


@reviewers.command("password")
def change_password(name: Name, store: Store = None, config: Config = None) -> None:
    """Set a new password, in the same way as `add` does. It logs the reviewer out everywhere."""
    from monitor.desk import accounts, passwords

    with opened_store(store, config) as opened:
        given = given_password()
        password = given or passwords.new_password()
        accounts.set_password(opened, name, password)
    note(f"{name} has a new password, and is logged out.")
    _tell(password, given)


@reviewers.command("admin")
def change_role(
    name: Name,
    undo: Annotated[bool, typer.Option("--undo", help="Make them an ordinary reviewer again.")] = False,
    store: Store = None,
    config: Config = None,
) -> None:
    """Make a reviewer an admin, who may also read the log of who looked at which case."""
    from monitor.desk import accounts

    with opened_store(store, config) as opened:
        accounts.set_admin(opened, name, not undo)
    note(f"{name} now has the role {_role(not undo)}.")


@tokens.command("add")
def add_token(name: Name, admin: AsAdmin = False, store: Store = None, config: Config = None) -> None:
    """Make a token, and print it once. It is all that goes to standard output."""
    from monitor.desk import accounts

    accounts.check_name(name)
    with opened_store(store, config, create=True) as opened:
        token = accounts.add_token(opened, name, admin)
    note(f"Added the token {name} to {opened.name}. Keep it now, since it cannot be shown again:")
    print(token)


@tokens.command("list")
def list_tokens(store: Store = None, config: Config = None) -> None:
    """List the tokens' names."""
    _list("tokens", store, config)


@tokens.command("remove")
def remove_token(name: Name, store: Store = None, config: Config = None) -> None:
    """Remove a token. It stops working at once."""
    _remove("tokens", name, store, config)


def _list(kind: "Kind", store: str | None, config: Path | None) -> None:
    from monitor.desk import accounts

    with opened_store(store, config) as opened:
        found = accounts.listed(opened, kind)
    rows = [(own.name, _role(own.admin), f"{datetime.fromtimestamp(own.added_at, UTC):%F}") for own in found]
    print_columns(("name", "role", "added"), rows, f"No {kind}. `monitor {kind} add NAME` adds one.")


def _remove(kind: "Kind", name: str, store: str | None, config: Path | None) -> None:
    from monitor.desk import accounts

    with opened_store(store, config) as opened:
        accounts.remove(opened, kind, name)
    note(f"Removed {name}.")


def _role(admin: bool) -> str:
    return "admin" if admin else "reviewer"


def _tell(password: str, given: str) -> None:
    if given:
        note("The password is the one that you gave.")
    else:
        note("Pass on this password now, since it cannot be shown again:")
        print(password)
