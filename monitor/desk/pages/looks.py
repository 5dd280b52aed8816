"""The log of who looked at whom, for admins."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from monitor import review
from monitor.desk.context import Admin, Desk
from monitor.desk.rendering import render

router = APIRouter(prefix="/admin/looks")

_PAGE = 100


class Search(BaseModel):
    reviewer: str = ""
    case: str = ""
    user: str = ""
    before: int | None = None


@router.get("")
def latest(request: Request, admin: Admin, desk: Desk, case: str = "") -> Response:
    return searched(request, admin, desk, Search(case=case))


@router.post("")
def searched(request: Request, _: Admin, desk: Desk, search: Annotated[Search, Form()]) -> Response:
    looks = review.looks(desk.store, **search.model_dump(exclude_defaults=True), limit=_PAGE + 1)
    return render(
        request,
        "looks.html",
        search=search,
        looks=looks[:_PAGE],
        has_more=len(looks) > _PAGE,
        reviewers=[("", "Any reviewer"), *((name, name) for name in desk.reviewer_names())],
    )
