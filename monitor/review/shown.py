"""A user's writings and risk as a reviewer is shown them. The JSON API returns these as they are."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

Mark = Literal["term", "acute"]
Availability = Literal["shown", "deleted", "expired", "not-kept", "unreachable"]


class RiskPoint(BaseModel):
    """The risk after a user's k-th writing, to about three digits. An older point is a stretch's peak."""

    k: int
    risk: float
    threshold: float


class Segment(BaseModel):
    """A piece of a title or a text. It is plain text, and must be escaped in a page."""

    text: str
    mark: Mark | None = Field(None, description="A weighty `term`, or what the `acute` screen heard.")


class ShownWriting(BaseModel):
    """One writing as its feed now has it, or the reason that it cannot be shown."""

    k: int
    status: Availability = Field(
        description="Unless it is `shown`, it has no text. Its author has `deleted` it, it has `expired` "
        "from the feed, its place was `not-kept`, or the feed is `unreachable`."
    )
    note: str | None = Field(None, description="For the reviewer: why it has no text, or that it was edited.")
    title: list[Segment] = []
    text: list[Segment] = []
    id: str | None = None
    time: datetime | None = None
    url: str | None = Field(None, description="An http or https link to the original.")
    edited: bool = Field(False, description="Whether its author has edited it. The text is then the latest.")
    as_cited: list[Segment] = Field([], description="If it is cited and was edited since, what it said then.")
    cited: bool = Field(False, description="Whether an alert or the present evidence cites it.")
    acute: bool = Field(False, description="Whether the acute screen hears a statement in it.")
    weight: float | None = None


class Writings(BaseModel):
    """What a reviewer reads of a user. Both lists have the newest first, and a writing can be in both."""

    cited: list[ShownWriting] = []
    latest: list[ShownWriting] = []
    terms: list[str] = Field([], description="The weighty terms that are marked.")
