"""The queue, and finding a user."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel

from monitor import review
from monitor.desk import words
from monitor.desk.context import Desk, Me
from monitor.desk.failures import is_background
from monitor.desk.pages.deciding import actor
from monitor.desk.preferences import set_cookie
from monitor.desk.rendering import render

router = APIRouter()

# No reviewer's name begins with a space.
_UNCLAIMED = " unclaimed"
_LAST_VIEW = "desk_queue"
# An empty queue looks the same whether all is well or the service has stopped.
_FEED_IS_LATE = timedelta(minutes=10)


class View(BaseModel):
    """Which part of the queue is shown."""

    status: review.Status | Literal["all"] = "open"
    concern: str = ""
    reviewer: str = ""
    after: str = ""

    def address(self, **changes: str) -> str:
        """That of this view's first page, with changes."""
        return "/?" + urlencode(self.model_dump(exclude={"after"}, exclude_defaults=True) | changes)


@router.get("/")
def queue(request: Request, me: Me, desk: Desk, view: Annotated[View, Query()]) -> Response:
    unclaimed = view.reviewer == _UNCLAIMED
    page = review.queue(
        desk.store,
        status=None if view.status == "all" else view.status,
        concern=view.concern or None,
        reviewer=None if unclaimed else view.reviewer or None,
        unclaimed=unclaimed,
        after=view.after or None,
    )
    review.log_listing(desk.store, actor(me))
    feed_read_at = review.feed_read_at(desk.store)
    response = render(
        request,
        "queue.html",
        view=view,
        queue=page,
        most_counted=review.MOST_COUNTED,
        feed_read_at=feed_read_at,
        feed_is_late=feed_read_at and datetime.now(UTC) - feed_read_at > _FEED_IS_LATE,
        concerns=[("", "Any concern"), *((each, words.label(each)) for each in review.concerns(desk.store))],
        reviewers=[
            ("", "Any reviewer"),
            (me.name, "Mine"),
            (_UNCLAIMED, "Unclaimed"),
            *((name, name) for name in desk.reviewer_names() if name != me.name),
        ],
    )
    if not is_background(request):
        set_cookie(request, response, _LAST_VIEW, view.address())
    return response


def last_view(request: Request) -> str:
    """The queue as the reviewer last filtered it, to go back to after a decision."""
    return "/?" + request.cookies.get(_LAST_VIEW, "").partition("?")[2]


@router.post("/find")
def find(request: Request, me: Me, desk: Desk, user: Annotated[str, Form()] = "") -> Response:
    """A POST, so that the id stays out of addresses, and thus out of logs and browsers' histories."""
    review.log_listing(desk.store, actor(me), user)
    return render(
        request, "found.html", user=user, cases=review.queue(desk.store, status=None, user=user).cases
    )
