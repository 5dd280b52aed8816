"""The audit sample."""

from fastapi import APIRouter

from monitor import review
from monitor.desk.api.shared import By, GivenVerdict
from monitor.desk.context import Desk
from monitor.review.shown import Writings

router = APIRouter(prefix="/audits", tags=["The audit sample"])


@router.get("")
def list_audits(desk: Desk, by: By) -> list[review.Audit]:
    """The users who were drawn at random and await a verdict."""
    review.log_listing(desk.store, by)
    return review.audit_queue(desk.store)


@router.get("/{audit_id}")
def read_audit(audit_id: str, desk: Desk, by: By) -> review.AuditFile:
    """One of them, with no risk shown. The look is logged."""
    return review.open_audit(desk.store, audit_id, by)


@router.get("/{audit_id}/writings")
def read_audit_writings(audit_id: str, desk: Desk, by: By) -> Writings:
    """Their latest writings, with nothing marked. The look is logged."""
    return desk.texts.writings(review.open_audit(desk.store, audit_id, by).user, blind=True)


@router.post("/{audit_id}/verdict")
def give_audit_verdict(audit_id: str, desk: Desk, by: By, given: GivenVerdict) -> review.Decided:
    """Give or correct a verdict on them."""
    return review.give_audit_verdict(desk.store, audit_id, by, given.verdict, given.revision, given.note)
