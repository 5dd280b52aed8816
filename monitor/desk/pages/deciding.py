"""What the pages of a case and of an audited user share."""

from typing import Any

from fastapi import Request, Response

from monitor import review
from monitor.desk.context import Desk, Me
from monitor.desk.protocol import protocol_html
from monitor.desk.rendering import redirect, render


def actor(me: Me) -> review.Actor:
    return review.Actor(me.name, "desk")


def render_form(
    request: Request,
    desk: Desk,
    template: str,
    draft: str = "",
    refusal: review.ReviewError | None = None,
    **context: Any,
) -> Response:
    """A page with the form for decisions, the note that was typed, and why the last try was refused."""
    is_conflict = isinstance(refusal, review.StaleError | review.ClaimedError)
    return render(
        request,
        template,
        409 if is_conflict else 422 if refusal else 200,
        draft=draft,
        problem=refusal,
        longest_note=review.LONGEST_NOTE,
        protocol=protocol_html(desk.settings.desk_protocol),
        **context,
    )


def after_verdict(request: Request, decided: review.Decided, list_path: str) -> Response:
    """Back to the list, unless the same user still awaits a person."""
    return redirect(
        request, f"/cases/{decided.waiting_case}" if decided.waiting_case else list_path, decided.message
    )
