"""The lab's routes, over a rehearsal."""

import hmac
from collections.abc import Callable

import orjson
from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import SecretStr, TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect

from monitor.errors import MonitorError
from monitor.lab import Task
from monitor.lab.rehearsal import Decision, Rehearsal

_DECISIONS = TypeAdapter(list[Decision])


def lab_app(rehearsal: Rehearsal, expected: SecretStr | None, on_end: Callable[[], None]) -> FastAPI:
    """With no `expected` token any will do. `on_end` is called whenever a client is told of the end."""
    app = FastAPI(openapi_url=None)

    def check(token: str) -> None:
        if expected and not hmac.compare_digest(token.encode(), expected.get_secret_value().encode()):
            raise HTTPException(403, "That is not the token.")

    # Coroutines run on one thread, so the rehearsal needs no lock.
    @app.get("/get{task}/{token:path}")
    async def get_round(task: Task, token: str) -> Response:
        check(token)
        if rehearsal.has_ended:
            on_end()
        return Response(orjson.dumps(rehearsal.items(task)), media_type="application/json")

    @app.post("/submit/{token:path}/{run:int}")
    async def submit(token: str, run: int, request: Request) -> Response:
        check(token)
        try:
            rehearsal.submit(run, _DECISIONS.validate_json(await request.body()))
        except (ValidationError, ClientDisconnect):
            raise HTTPException(
                400, "Post a list of {nick, decision, score}, with decisions of 0 or 1."
            ) from None
        except MonitorError as error:
            raise HTTPException(400, str(error)) from None
        return Response(b"{}", media_type="application/json")

    return app
