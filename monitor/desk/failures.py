"""Turns any exception into an answer: JSON for the API, and a page for people."""

import logging
import traceback
from http import HTTPStatus
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.exceptions import HTTPException

from monitor import review
from monitor.desk.rendering import render
from monitor.errors import MonitorError
from monitor.service.outage import OutageError

log = logging.getLogger(__name__)

API_PAGE = "/api/docs"
_REVIEW_CODES = {review.NoSuchCaseError: 404, review.ClaimedError: 409, review.StaleError: 409}
_STOCK_MESSAGES = {
    "Not Found": "There is nothing at this address.",
    "Method Not Allowed": "This address does not take that method.",
}


def is_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/api/") and request.scope["path"] != API_PAGE)


def is_background(request: Request) -> bool:
    """Whether a page's script made the request, with no one at the keyboard."""
    return request.headers.get("x-requested-with") == "fetch"


async def answer_failure(request: Request, error: Exception) -> Response:
    refusal = _as_refusal(error, request.app.state.desk.store.name)
    code, headers = refusal.status_code, refusal.headers or {}
    message = _STOCK_MESSAGES.get(refusal.detail, refusal.detail)
    if is_api(request) or is_background(request):
        return JSONResponse({"detail": message}, code, headers)
    if code == HTTPStatus.UNAUTHORIZED and request.method == "GET":
        path = request.scope["path"]
        return RedirectResponse("/login" + ("" if path == "/" else f"?{urlencode({'next': path})}"), 303)
    title = HTTPStatus(code).phrase.capitalize()
    page = render(
        request, "error.html", code, code=code, title=title, message=message, draft=request.state.draft
    )
    page.headers.update(headers)
    return page


def _as_refusal(error: Exception, store_name: str) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        # FastAPI's own answer would quote the input.
        fault = error.errors()[0]
        if isinstance(fault.get("input"), bytes):
            return HTTPException(422, "Send the body as JSON, with `Content-Type: application/json`.")
        place = ".".join(part for part in fault["loc"] if isinstance(part, str))
        return HTTPException(422, f"{place}: {fault['msg'].removeprefix('Value error, ')}.")
    if isinstance(error, OutageError):
        log.warning("%s", error)
        away = "The store" if error.dependency == "store" else "Kafka"
        return HTTPException(503, f"{away} is not answering. Try again in a moment.", {"Retry-After": "5"})
    # An error begins with its place. One in the store is the operator's to read, and not the sender's fault.
    if isinstance(error, MonitorError) and str(error).startswith(f"{store_name}:"):
        log.error("%s", error)
        return HTTPException(500, "The store refused the request. The desk's log has the cause.")
    if isinstance(error, MonitorError):
        return HTTPException(_REVIEW_CODES.get(type(error), 422), str(error))
    # An exception's own message can quote a user's id or text.
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    log.error("A request failed with %s, whose message is withheld:\n%s", type(error).__name__, frames)
    return HTTPException(500, "The desk has a fault. Its log says where.")
