"""Working on a case."""

from fastapi import APIRouter
from pydantic import Field

from monitor import review
from monitor.desk.api.shared import By, Decision, Given, GivenVerdict, Noted
from monitor.desk.context import Desk

router = APIRouter(prefix="/cases/{case_id}", tags=["Working on a case"])


class Claim(Given):
    take_over: bool = Field(False, description="Claim it even if another reviewer has.")


class HandOver(Noted):
    to: str = Field(description="One of the names that `/api/reviewers` lists.")


class Note(Given):
    note: str = Field(description=Noted.model_fields["note"].description)


@router.post("/claim")
def claim(case_id: str, desk: Desk, by: By, given: Claim | None = None) -> review.Case:
    """Tell others that you are working on a case. The claim lapses if you leave the case for 30 minutes."""
    return review.claim(desk.store, case_id, by, bool(given and given.take_over))


@router.post("/release")
def release(case_id: str, desk: Desk, by: By) -> review.Case:
    """Give up your claim."""
    return review.release(desk.store, case_id, by)


@router.post("/hand-over")
def hand_over(case_id: str, desk: Desk, by: By, given: HandOver) -> review.Case:
    """Pass a case to another reviewer."""
    return review.hand_over(desk.store, case_id, by, given.to, given.note)


@router.post("/notes")
def add_note(case_id: str, desk: Desk, by: By, given: Note) -> review.Case:
    """Add a note to a case's history, whoever has claimed it."""
    return review.add_note(desk.store, case_id, by, given.note)


@router.post("/verdict")
def give_verdict(case_id: str, desk: Desk, by: By, given: GivenVerdict) -> review.Decided:
    """Give or correct a verdict, which teaches the model. After `risk` a case is watched, and else closed."""
    return review.give_verdict(desk.store, case_id, by, given.verdict, given.revision, given.note)


@router.post("/keep-watching")
def keep_watching(case_id: str, desk: Desk, by: By, given: Decision) -> review.Case:
    """Take a case out of the queue until its next alert, with no verdict."""
    return review.keep_watching(desk.store, case_id, by, given.revision, given.note)
