"""Turns templates into pages, and carries one sentence across a redirect."""

from typing import Any
from urllib.parse import quote, unquote

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from monitor.desk import words
from monitor.desk.preferences import Preferences, set_cookie

_NOTICE = "desk_notice"
_FILTERS = ("age", "counted", "duration", "host", "in_utc", "label", "name", "percent", "prose", "score")

_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["words"] = words
_templates.filters.update({name: getattr(words, name) for name in _FILTERS})


def render(request: Request, template: str, status: int = 200, **context: Any) -> HTMLResponse:
    # The queue's own refresh, in another tab, must not use up a notice.
    notice = "" if "x-requested-with" in request.headers else unquote(request.cookies.get(_NOTICE, ""))
    shared = {
        "reviewer": request.state.reviewer,
        "csrf_token": request.state.csrf_token,
        "preferences": Preferences.of(request),
        "path": request.url.path,
        "notice": notice,
        "can_log_out": not request.app.state.desk.settings.desk_sso_header,
    }
    response = HTMLResponse(_templates.get_template(template).render(shared | context), status)
    if notice:
        response.delete_cookie(_NOTICE)
    return response


def redirect(request: Request, path: str, notice: str = "") -> RedirectResponse:
    """Go to a page, which shows the notice once. A notice must name no user."""
    response = RedirectResponse(path, 303)
    if notice:
        set_cookie(request, response, _NOTICE, quote(notice), 30)
    return response
