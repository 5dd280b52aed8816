"""Logging in and out."""

import logging
import math
import re
import shlex
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from itsdangerous import Signer

from monitor.desk import accounts, passwords
from monitor.desk.context import Context, Desk
from monitor.desk.headers import cookie_name
from monitor.desk.login_limits import LoginTry
from monitor.desk.rendering import render
from monitor.service.store.store import Store

log = logging.getLogger(__name__)

KNOWN_BROWSER_SECONDS = 365 * 86_400
_OWN_PATH = re.compile(r"(/[\w-]+)+", re.ASCII)
_NOT_LET_IN = (
    "This desk uses single sign-on, which has not named you as a reviewer. "
    "Come by your organisation's address for the desk, or ask its operator to add you."
)

router = APIRouter()
Field = Annotated[str, Form()]


@router.get("/login")
def login_page(request: Request, desk: Desk, next: str = "/") -> Response:
    if request.state.reviewer:
        return _go_on(next)
    if desk.settings.desk_sso_header:
        return _page(request, desk, 403, next, _NOT_LET_IN)
    return _page(request, desk, 200, next)


@router.post("/login")
def log_in(
    request: Request, desk: Desk, name: Field = "", password: Field = "", next: Field = "/"
) -> Response:
    if desk.settings.desk_sso_header:
        return _page(request, desk, 403, next, _NOT_LET_IN)
    found = accounts.find_reviewer(desk.store, name)
    # Volunteers may share a browser, so it keeps a mark for each name.
    cookie = cookie_name(
        desk, f"known-{desk.store.key(ascii(accounts.folded(name))).hex()[:8]}", request.state.tls
    )
    signer = Signer(desk.secret, salt="known browser")
    is_known = found is not None and signer.verify_signature(found.stamp, request.cookies.get(cookie, ""))
    attempt = LoginTry(desk.store, name, request.client.host if request.client else "", is_known)
    if wait := math.ceil(attempt.begin()):
        page = _page(request, desk, 429, next, f"Too many failed logins. Try again in {wait} seconds.", name)
        page.headers["Retry-After"] = str(wait)
        return page
    if not passwords.matches(password, found.password_hash if found else None) or found is None:
        log.warning("A login failed.")
        return _page(request, desk, 401, next, "That name and password do not match.", name)

    attempt.withdraw()
    _end_session(request, desk)
    request.session["id"] = desk.sessions.start(found.stamp)
    response = _go_on(next)
    mark = signer.get_signature(found.stamp).decode()
    response.set_cookie(
        cookie, mark, KNOWN_BROWSER_SECONDS, secure=request.state.tls, httponly=True, samesite="strict"
    )
    return response


@router.post("/logout")
def log_out(request: Request, desk: Desk) -> Response:
    if desk.settings.desk_sso_header:
        raise HTTPException(400, "This desk uses single sign-on. Log out where you signed in.")
    _end_session(request, desk)
    return RedirectResponse("/login", 303)


def first_reviewer_command(store: Store) -> str:
    """With the store's place, unless that is a URL, which can hold a password."""
    place = "URL" if store.database.shared else shlex.quote(store.name)
    return f"monitor reviewers add NAME --admin --store {place}"


def _end_session(request: Request, desk: Context) -> None:
    if session := request.session.get("id"):
        desk.sessions.end(session)
    request.session.clear()


def _go_on(path: str) -> Response:
    """Never to another site, whatever a link to the login page asked for."""
    return RedirectResponse(path if _OWN_PATH.fullmatch(path) else "/", 303)


def _page(
    request: Request, desk: Context, status: int, next: str, error: str | None = None, name: str = ""
) -> Response:
    no_reviewers = not desk.reviewer_names()
    return render(
        request,
        "login.html",
        status,
        error=error,
        name=name,
        next=next,
        no_reviewers=no_reviewers,
        command=first_reviewer_command(desk.store) if no_reviewers else "",
        passwords=not desk.settings.desk_sso_header,
    )
