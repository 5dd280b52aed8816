"""The audit sample: users drawn at random, shown with no risk and no highlights."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from monitor import review
from monitor.desk.context import Desk, Me
from monitor.desk.pages.deciding import actor, after_verdict, render_form
from monitor.desk.rendering import render

router = APIRouter(prefix="/audit")


class Submitted(BaseModel):
    action: review.Answer
    revision: str
    note: str = ""


@router.get("")
def sample(request: Request, me: Me, desk: Desk) -> Response:
    review.log_listing(desk.store, actor(me))
    return render(request, "audits.html", audits=review.audit_queue(desk.store))


@router.get("/{audit_id}")
def audit(request: Request, me: Me, desk: Desk, audit_id: str) -> Response:
    return _page(request, me, desk, audit_id)


@router.post("/{audit_id}")
def decide(
    request: Request, me: Me, desk: Desk, audit_id: str, form: Annotated[Submitted, Form()]
) -> Response:
    try:
        decided = review.give_audit_verdict(
            desk.store, audit_id, actor(me), form.action, form.revision, form.note
        )
    except review.ReviewError as refusal:
        return _page(request, me, desk, audit_id, draft=form.note, refusal=refusal)
    return after_verdict(request, decided, "/audit")


def _page(request: Request, me: Me, desk: Desk, audit_id: str, **form: Any) -> Response:
    audit = review.open_audit(desk.store, audit_id, actor(me))
    latest = desk.texts.writings(audit.user, blind=True).latest
    return render_form(request, desk, "audit.html", audit=audit, latest=latest, **form)
