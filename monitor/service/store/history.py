"""Who did what about a user: each look, claim, note and decision."""

from typing import NamedTuple

from sqlalchemy import insert

from monitor.messages import Route
from monitor.service.store.database import Transaction
from monitor.service.store.schema import history


class Actor(NamedTuple):
    """Who acts, and by which way. Only the desk and the API have checked the name."""

    name: str | None
    route: Route


def record(
    transaction: Transaction,
    key: bytes,
    case: str | None,
    deed: str,
    by: Actor,
    at: float,
    **more: str | None,
) -> None:
    """Call with the user's row locked, so that nothing is added behind an erasure."""
    row = {"user_key": key, "case_id": case, "deed": deed, "reviewer": by.name, "route": by.route, "at": at}
    transaction.execute(insert(history), row | more)
