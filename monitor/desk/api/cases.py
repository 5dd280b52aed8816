"""Reading cases."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from monitor import review
from monitor.desk.api.shared import PAGED, By, Given, Search, link_next
from monitor.desk.context import Desk
from monitor.review.shown import RiskPoint, Writings
from monitor.review.texts import risk_curve

router = APIRouter(tags=["Reading cases"])


class Page(Given):
    limit: int = Field(
        review.LONGEST_PAGE, ge=1, le=review.LONGEST_PAGE, description="The most cases on a page."
    )
    after: str | None = Field(None, description="Set by the link to the next page.")


class Filters(Page):
    status: Literal[review.Status, "any"] = "open"
    concern: str | None = Field(None, description="One of those that `/api/concerns` lists.")
    reviewer: str | None = Field(None, description="Who claimed the case, or else last decided on it.")
    unclaimed: bool = Field(False, description="Only cases that no one is working on.")


@router.get("/cases", responses=PAGED)
def list_cases(
    request: Request, response: Response, desk: Desk, by: By, filters: Annotated[Filters, Query()]
) -> list[review.Case]:
    """The open cases, most urgent first: acute ones, then the rest by present risk.

    Of `closed` cases, the latest comes first. `any` lists the open, then the watched, then the closed.
    """
    status = None if filters.status == "any" else filters.status
    found = review.queue(desk.store, status=status, **filters.model_dump(exclude={"status"}))
    review.log_listing(desk.store, by)
    return _page(request, response, found)


@router.post("/cases/search", responses=PAGED)
def find_cases(
    request: Request, response: Response, desk: Desk, by: By, search: Search, page: Annotated[Page, Query()]
) -> list[review.Case]:
    """One user's cases, whatever their status."""
    review.log_listing(desk.store, by, search.user)
    return _page(
        request, response, review.queue(desk.store, status=None, user=search.user, **page.model_dump())
    )


@router.get("/cases/{case_id}")
def read_case(case_id: str, desk: Desk, by: By) -> review.CaseFile:
    """A case with its alerts, evidence and history. The look is logged, and the alerts count as seen."""
    return review.open_case(desk.store, case_id, by)


@router.get("/cases/{case_id}/writings")
def read_writings(case_id: str, desk: Desk, by: By) -> Writings:
    """The cited and the latest writings, read from the feed. The look is logged."""
    return desk.texts.writings(review.open_case(desk.store, case_id, by).user)


@router.get("/cases/{case_id}/risk")
def read_risk(case_id: str, desk: Desk, by: By) -> list[RiskPoint]:
    """The user's risk and its threshold over k. The look is logged."""
    return risk_curve(desk.store, review.open_case(desk.store, case_id, by).user)


@router.get("/concerns")
def list_concerns(desk: Desk) -> list[str]:
    """The concerns that cases can be filtered by."""
    return review.concerns(desk.store)


def _page(request: Request, response: Response, found: review.Queue) -> list[review.Case]:
    if found.next:
        link_next(request, response, after=found.next)
    return found.cases
