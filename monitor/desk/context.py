"""What a route can ask for, by the annotations of its parameters."""

from typing import Annotated, cast

from fastapi import Depends, HTTPException, Request

from monitor.desk import accounts
from monitor.desk.accounts import Reviewer
from monitor.desk.sessions import Sessions
from monitor.review.texts import Texts
from monitor.service.settings import Settings
from monitor.service.store.store import Store


class Context:
    """What all of a desk's requests share."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store, self.settings = store, settings
        self.texts = Texts(store, settings)
        self.sessions = Sessions(store, settings.desk_session_hours)
        # Signs cookies. No user's id begins with this byte, so no user's key is this one.
        self.secret = store.key(b"\xffdesk").hex()

    def reviewer_names(self) -> list[str]:
        return [reviewer.name for reviewer in accounts.listed(self.store, "reviewers")]


async def _desk(request: Request) -> Context:
    return cast(Context, request.app.state.desk)


async def _me(request: Request) -> Reviewer:
    return cast(Reviewer, request.state.reviewer)


Desk = Annotated[Context, Depends(_desk)]
Me = Annotated[Reviewer, Depends(_me)]


async def _admin(me: Me) -> Reviewer:
    if not me.admin:
        raise HTTPException(403, "Only an admin may see this.")
    return me


Admin = Annotated[Reviewer, Depends(_admin)]
