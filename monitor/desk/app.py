"""Puts the desk's web application together."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware

from monitor.desk import api, login, pages
from monitor.desk.context import Context
from monitor.desk.failures import answer_failure
from monitor.desk.guards import Guard
from monitor.desk.headers import Envelope
from monitor.service.settings import Settings
from monitor.service.store.store import Store


def create_app(store: Store, settings: Settings) -> FastAPI:
    desk = Context(store, settings)
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        middleware=[Middleware(Envelope, desk), Middleware(Guard, desk)],
        exception_handlers={HTTPException: answer_failure, RequestValidationError: answer_failure},
        # Where OpenTelemetry is set up, FastAPI would send it exceptions' messages.
        telemetry={"logs": False, "tracing": False},
    )
    app.state.desk = desk
    app.include_router(login.router, include_in_schema=False)
    app.include_router(pages.router, include_in_schema=False)
    app.include_router(api.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return app
