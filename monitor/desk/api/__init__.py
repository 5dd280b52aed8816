"""The JSON API. It calls the same layer as the pages, and holds no rules of its own."""

from functools import cache
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse

from monitor.desk.api import audits, cases, decisions, oversight
from monitor.desk.api.outline import outline_of
from monitor.desk.api.shared import Failure
from monitor.desk.rendering import render

DESCRIPTION = """\
Send `Authorization: Bearer TOKEN` with each request, and bodies as `application/json`.
`monitor tokens add NAME` makes a token.

A long list comes in pages. While there may be more, the `Link` header has the next page's address.

A refusal has its cause in `detail`. Its status is 401 with no valid token, 403 where only admins may ask,
404 for no such case, 409 if someone else has claimed the case or it has changed since you read it, 413 for a
body over 256 KiB, and 422 for bad input. While the store is away it is 503, with a `Retry-After` header.
"""

router = APIRouter(
    prefix="/api",
    responses={"default": {"model": Failure, "description": "A refusal."}},
    generate_unique_id_function=lambda route: route.name,
)
for module in (cases, decisions, audits, oversight):
    router.include_router(module.router)


@cache
def openapi() -> dict[str, Any]:
    document = get_openapi(title="erisk-monitor", version="1", description=DESCRIPTION, routes=router.routes)
    # The guard asks for the token before any route is chosen, so no route declares it.
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return document | {"security": [{"token": []}]}


@router.get("/openapi.json", include_in_schema=False)
def openapi_json() -> Response:
    return JSONResponse(openapi())


@router.get("/docs", include_in_schema=False)
def openapi_page(request: Request) -> Response:
    return render(request, "api.html", api=outline_of(openapi()))
