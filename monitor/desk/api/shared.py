"""What the API's routes have in common."""

from typing import Annotated, Any

from fastapi import Depends, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from monitor import review
from monitor.desk.context import Me


class Given(BaseModel):
    """A misspelt name is refused, since to ignore it would widen a search or lose a note."""

    model_config = ConfigDict(extra="forbid")


class Search(Given):
    user: str = Field(min_length=1, description="The exact id. It goes in the body, since proxies log URLs.")


class Noted(Given):
    note: str = Field("", description=f"At most {review.LONGEST_NOTE:,} characters.")


class Decision(Noted):
    revision: str = Field(description="As it was when you read the case or the audit.")


class GivenVerdict(Decision):
    verdict: review.Answer


class Failure(BaseModel):
    """Why a request was refused. Nothing was changed."""

    detail: str = Field(description="The cause and the way out, in a sentence or two.")


PAGED: dict[int | str, dict[str, Any]] = {
    200: {"headers": {"Link": {"description": 'The next page, as rel="next".', "schema": {"type": "string"}}}}
}


async def _actor(me: Me) -> review.Actor:
    return review.Actor(me.name, "api")


By = Annotated[review.Actor, Depends(_actor)]


def link_next(request: Request, response: Response, **cursor: object) -> None:
    """With no host, which only a proxy in front would know."""
    url = request.url.include_query_params(**cursor)
    response.headers["Link"] = f'<{request.scope["path"]}?{url.query}>; rel="next"'
