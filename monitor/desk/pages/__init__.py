"""The desk's pages. They show what `monitor.review` gives, and hold no rules of their own."""

from fastapi import APIRouter

from monitor.desk.pages import audit, case, looks, overview, queue, reviewer

router = APIRouter(include_in_schema=False)
for _pages in (queue, case, audit, overview, looks, reviewer):
    router.include_router(_pages.router)
