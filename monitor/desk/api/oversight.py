"""How the reviewing goes, and who has seen what."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from monitor import review
from monitor.desk.api.shared import PAGED, Given, Search, link_next
from monitor.desk.context import Admin, Desk

router = APIRouter(tags=["Oversight"])


class LookFilters(Given):
    reviewer: str | None = Field(None, description="A reviewer's name, or `token:NAME`.")
    case: str | None = Field(None, description="The id of a case or an audit.")
    limit: int = Field(100, ge=1, le=review.LONGEST_PAGE, description="The most looks on a page.")
    before: int | None = Field(None, description="Set by the link to the next page.")


Filters = Annotated[LookFilters, Query()]


@router.get("/overview")
def read_overview(
    desk: Desk, days: Annotated[int, Query(ge=1, le=366, description="How far back the figures go.")] = 30
) -> review.Overview:
    """Open cases and their age, time to first look, cases a day, the share confirmed, and model versions."""
    return review.overview(desk.store, days)


@router.get("/reviewers")
def list_reviewers(desk: Desk) -> list[str]:
    """The names that a case can be handed to."""
    return desk.reviewer_names()


@router.get("/admin/looks", responses=PAGED)
def list_looks(
    request: Request, response: Response, desk: Desk, _: Admin, filters: Filters
) -> list[review.Look]:
    """Who was shown which case, newest first. For admins only."""
    return _page(request, response, review.looks(desk.store, **filters.model_dump()), filters.limit)


@router.post("/admin/looks/search", responses=PAGED)
def find_looks(
    request: Request, response: Response, desk: Desk, _: Admin, filters: Filters, search: Search
) -> list[review.Look]:
    """Who was shown one user. For admins only."""
    found = review.looks(desk.store, user=search.user, **filters.model_dump())
    return _page(request, response, found, filters.limit)


def _page(request: Request, response: Response, found: list[review.Look], limit: int) -> list[review.Look]:
    if len(found) == limit:
        link_next(request, response, before=found[-1].number)
    return found
