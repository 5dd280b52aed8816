"""One case, and what a reviewer can do with it."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel, Json

from monitor import review
from monitor.desk import words
from monitor.desk.charts import risk_chart
from monitor.desk.context import Desk, Me
from monitor.desk.pages.changes import Changes, Seen, changes
from monitor.desk.pages.deciding import actor, after_verdict, render_form
from monitor.desk.pages.queue import last_view
from monitor.desk.rendering import redirect
from monitor.review.texts import risk_curve

router = APIRouter(prefix="/cases/{case_id}")


class Submitted(BaseModel):
    action: Literal["refresh", "claim", "take-over", "release", "hand-over", "note", "watch"] | review.Answer
    revision: str
    seen: Json[Seen]
    note: str = ""
    to: str = ""


@router.get("")
def case(request: Request, me: Me, desk: Desk, case_id: str) -> Response:
    return _page(request, me, desk, case_id)


@router.get("/news")
def news(me: Me, desk: Desk, case_id: str, seen: Annotated[Json[Seen], Query()]) -> dict[str, Any]:
    """For the open page, which asks every few seconds. It shows nothing of the user, so it is no look."""
    return changes(seen, review.peek(desk.store, case_id), me.name)._asdict()


@router.post("")
def act(request: Request, me: Me, desk: Desk, case_id: str, form: Annotated[Submitted, Form()]) -> Response:
    on = (desk.store, case_id, actor(me))

    def stay(case: review.Case, draft: str, notice: str = "") -> Response:
        # The new page can decide on more than the old one showed, so it must point out the difference.
        if draft or changes(form.seen, case, me.name).sentence:
            return _page(request, me, desk, case_id, form.seen, draft=draft, notice=notice)
        return redirect(request, request.url.path, notice)

    try:
        match form.action:
            case "refresh":
                return stay(review.peek(desk.store, case_id), form.note)
            case "claim" | "take-over":
                return stay(review.claim(*on, take_over=form.action == "take-over"), form.note)
            case "release":
                return stay(review.release(*on), form.note)
            case "note":
                return stay(review.add_note(*on, form.note), "", "Your note is saved.")
            case "hand-over":
                review.hand_over(*on, form.to, form.note)
                return redirect(request, last_view(request), f"Handed over to {words.name(form.to)}.")
            case "watch":
                review.keep_watching(*on, form.revision, form.note)
                return redirect(
                    request,
                    last_view(request),
                    "Marked as handled. The case will open again at its next alert.",
                )
            case verdict:
                return after_verdict(
                    request, review.give_verdict(*on, verdict, form.revision, form.note), last_view(request)
                )
    except review.ReviewError as refusal:
        return _page(request, me, desk, case_id, form.seen, draft=form.note, refusal=refusal)


def _page(
    request: Request, me: Me, desk: Desk, case_id: str, seen: Seen | None = None, **form: Any
) -> Response:
    # The case is read before its writings, so that a verdict never speaks for one that was not shown.
    case = review.open_case(desk.store, case_id, actor(me))
    writings = desk.texts.writings(case.user)
    cited = sorted(writings.cited, key=lambda writing: not writing.acute)
    shown = {writing.k for writing in cited}
    return render_form(
        request,
        desk,
        "case.html",
        case=case,
        seen=Seen.of(case).model_dump_json(),
        changes=changes(seen, case, me.name) if seen else Changes(),
        chart=risk_chart(risk_curve(desk.store, case.user), case.alerts),
        terms=[entry.term for entry in case.evidence.terms],
        cited=cited,
        latest=[writing for writing in writings.latest if writing.k not in shown],
        colleagues=[(name, name) for name in desk.reviewer_names() if name != me.name],
        **form,
    )
