"""Fills the desk's templates."""

from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader

_templates = Environment(loader=PackageLoader("monitor.desk"), autoescape=True)


def render(request: Request, template: str, status: int = 200, **context: Any) -> HTMLResponse:
    shared = {"reviewer": request.state.reviewer, "csrf_token": request.state.csrf_token}
    return HTMLResponse(_templates.get_template(template).render(shared | context), status)
