"""How the queue and the model are doing."""

from fastapi import APIRouter, Request, Response

from monitor import review
from monitor.desk.charts import daily_chart
from monitor.desk.context import Desk
from monitor.desk.rendering import render

router = APIRouter()


@router.get("/overview")
def overview(request: Request, desk: Desk) -> Response:
    figures = review.overview(desk.store)
    return render(
        request, "overview.html", overview=figures, chart=daily_chart(figures.days, figures.capacity)
    )
