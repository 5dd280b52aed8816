"""Stands before every route, so that a new one is closed to strangers and to forged requests by default."""

import re
import secrets
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from itsdangerous import Signer
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from monitor.collectors.bodies import read_body
from monitor.desk import accounts
from monitor.desk.accounts import Reviewer
from monitor.desk.context import Context
from monitor.desk.failures import answer_failure, is_api, is_background

MOST_BYTES, BODY_SECONDS = 256 << 10, 30
# What the login page is drawn with. It must load while the store is away, for the page that says so.
_PUBLIC_FILE = re.compile(r"/static/[\w-]+\.(css|svg)")


class Guard:
    def __init__(self, app: ASGIApp, desk: Context) -> None:
        self._app, self._desk = app, desk
        self._signer = Signer(desk.secret, salt="csrf")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            body = await read_body(request, MOST_BYTES, BODY_SECONDS)
            form = {} if _is_from_elsewhere(request) else dict(parse_qsl(body.decode(errors="replace")))
            # An error page gives a note back, so that the reviewer need not write it again.
            request.state.draft = form.get("note", "")
            if not _PUBLIC_FILE.fullmatch(scope["path"]):
                await self._admit(request, form)
            unread: list[Message] = [{"type": "http.request", "body": body}]

            async def receive_again() -> Message:
                return unread.pop() if unread else await receive()

            await self._app(scope, receive_again, send)
        except Exception as error:
            await (await answer_failure(request, error))(scope, receive, send)

    async def _admit(self, request: Request, form: dict[str, str]) -> None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        # A proxy may pass on a bearer token of its own with a reviewer's request.
        holder = None
        if scheme.lower() == "bearer" and request.scope["path"].startswith("/api/"):
            holder = await run_in_threadpool(accounts.token_holder, self._desk.store, token.strip())
        reviewer = request.state.reviewer = holder or await run_in_threadpool(self._reviewer, request)
        if reviewer is None and request.scope["path"] != "/login":
            advice = (
                "Send `Authorization: Bearer TOKEN`, with a token from `monitor tokens add NAME`."
                if is_api(request)
                else "You are logged out, so nothing was saved. Log in, and try again."
            )
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        # A browser sends cookies unasked, but never a token.
        if holder is None:
            self._check_csrf(request, request.headers.get("x-csrf-token", form.get("csrf_token", "")))

    def _reviewer(self, request: Request) -> Reviewer | None:
        if header := self._desk.settings.desk_sso_header:
            names = request.headers.getlist(header)
            # A proxy that adds its header to the client's own sends two.
            if not request.state.from_proxy or len(names) != 1:
                return None
            name = names[0].encode("latin-1").decode(errors="replace")
            found = accounts.find_reviewer(self._desk.store, name)
            return Reviewer(found.name, found.admin) if found else None
        session = request.session.get("id")
        return self._desk.sessions.reviewer(session, renew=not is_background(request)) if session else None

    def _check_csrf(self, request: Request, token: str) -> None:
        """The token is the signature of a random value in the browser's session."""
        if "csrf" not in request.session:
            request.session["csrf"] = secrets.token_hex(16)
        request.state.csrf_token = self._signer.get_signature(request.session["csrf"]).decode()
        if request.method in ("GET", "HEAD"):
            return
        if _is_from_elsewhere(request) or not self._signer.verify_signature(request.session["csrf"], token):
            raise HTTPException(
                403, "That page was out of date, so nothing was done. Go back, reload it and try again."
            )


def _is_from_elsewhere(request: Request) -> bool:
    """Another port of this host can set our cookies, but the browser tells where a request began."""
    return request.headers.get("sec-fetch-site") in ("same-site", "cross-site")
