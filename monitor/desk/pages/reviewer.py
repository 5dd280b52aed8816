"""The reviewer's own preferences, and the team's protocol."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from monitor.desk.context import Desk
from monitor.desk.preferences import Preferences, Theme
from monitor.desk.protocol import protocol_html
from monitor.desk.rendering import redirect, render

router = APIRouter()

# A browser sends nothing for a box that is not ticked.
Ticked = Annotated[bool, Form()]


@router.get("/preferences")
def preferences(request: Request) -> Response:
    return render(request, "preferences.html")


@router.post("/preferences")
def save_preferences(
    request: Request,
    theme: Annotated[Theme, Form()],
    hide_text: Ticked = False,
    refresh: Ticked = False,
    shortcuts: Ticked = False,
) -> Response:
    response = redirect(request, "/preferences", "Your preferences are saved.")
    Preferences(theme=theme, hide_text=hide_text, refresh=refresh, shortcuts=shortcuts).keep(
        request, response
    )
    return response


@router.get("/protocol")
def protocol(request: Request, desk: Desk) -> Response:
    return render(request, "protocol.html", protocol=protocol_html(desk.settings.desk_protocol))
