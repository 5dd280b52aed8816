"""The messages that cross every boundary."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from math import nan
from typing import Annotated, Any, Literal, cast, final

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
)
from pydantic.dataclasses import dataclass
from pydantic_core import PydanticCustomError

from monitor.errors import MonitorError

# At four bytes a character, either still fits in a PostgreSQL index row.
MAX_USER_LENGTH = 256
MAX_ID_LENGTH = 512
MAX_URL_LENGTH = 2048
_WEB_LINK = re.compile(r'https?://[^ "<>]+', re.IGNORECASE | re.ASCII)

# Unicode's White_Space, which pydantic strips from an id. `str.strip` would take U+001C to U+001F too.
SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))

_LARGEST_EXACT_FLOAT = 2**53


def _whole(name: Any) -> Any:
    """12.0 names the same user as 12, NaN no one, and a float too large to be exact perhaps several."""
    if not isinstance(name, float):
        return name
    if name != name:
        return None
    if not name.is_integer() or abs(name) >= _LARGEST_EXACT_FLOAT:
        raise ValueError("A number that names something must be whole and exact")
    return int(name)


def _one_person(user: str) -> str:
    if user.lower().lstrip("/").removeprefix("u/") in ("[deleted]", "[removed]"):
        raise PydanticCustomError("deleted_user", "A deleted account's placeholder names no one person")
    return user


def _aware(time: datetime) -> datetime:
    if time.tzinfo is None:
        return time.replace(tzinfo=UTC)
    if time.year in (MINYEAR, MAXYEAR):
        try:
            time.astimezone(UTC)
        except OverflowError:
            raise ValueError("In UTC the time is outside the years 1 to 9999") from None
    return time


# PostgreSQL cannot store NUL, and a decisions file gives each user one line.
_User = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_USER_LENGTH, pattern=r"^[^\x00\r\n]+$")
]
_Id = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=MAX_ID_LENGTH, pattern=r"^[^\x00]*$")
]

# In each union the first type takes the usual values without a call into Python, which would double the cost.
_IN_TURN = Field(union_mode="left_to_right")
UserId = Annotated[
    Annotated[_User, StringConstraints(strict=True, pattern=r"^[^\[\x00\r\n]+$")]
    | Annotated[_User, AfterValidator(_one_person), BeforeValidator(_whole)],
    _IN_TURN,
]
WritingId = Annotated[
    Annotated[_Id, StringConstraints(strict=True, min_length=1)]
    | Annotated[_Id | None, BeforeValidator(_whole), AfterValidator(lambda name: name or None)],
    _IN_TURN,
]
Time = Annotated[
    Annotated[AwareDatetime, Field(gt=datetime(1000, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC))]
    | Annotated[datetime, AfterValidator(_aware)],
    _IN_TURN,
]

_USER_ID: TypeAdapter[str] = TypeAdapter(UserId, config=ConfigDict(coerce_numbers_to_str=True))


class NoOneError(MonitorError):
    """The id is a deleted account's placeholder."""


def user_id(value: object) -> str:
    r"""The id under which a user's writings are filed. Stores are keyed by it, so the rule cannot change.

    Only `SPACES` at its ends are dropped. Any other character, however odd, tells two users apart.

    >>> user_id(" ann\n"), user_id("ann\x1c"), user_id(12.0)
    ('ann', 'ann\x1c', '12')
    """
    try:
        return _USER_ID.validate_python(value)
    except ValidationError as error:
        if error.errors()[-1]["type"] == "deleted_user":
            raise NoOneError("[deleted] and [removed] name no one person. Give a user's id.") from None
        raise MonitorError(
            f"That is no user id. Give a whole number, or one line of 1 to {MAX_USER_LENGTH} characters."
        ) from None


Action = Literal["edit", "delete", "delete-account"]
DELETIONS = ("delete", "delete-account")


def _blank_in_deletion(text: Any, info: ValidationInfo) -> Any:
    return "" if text is None and info.data.get("action") in DELETIONS else text


_Text = Annotated[str | Annotated[str, BeforeValidator(_blank_in_deletion)], _IN_TURN]


@final
@dataclass(
    slots=True,
    kw_only=True,
    config=ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True, cache_strings="keys"),
)
class Writing:
    """One post or comment by one user. A time with no zone is taken as UTC, and a blank id as none.

    With an `action` it tells what became of the writing with its `id`, or of the user's account.

    It is a dataclass, since as a `BaseModel` it made a replay a fifth slower. It keeps the five methods
    by which the other messages are read, written and copied.

    >>> Writing.model_validate({"user": 7, "text": "Hello"}).model_dump_json(exclude_none=True)
    '{"user":"7","text":"Hello"}'
    """

    user: UserId
    action: Action | None = None
    text: _Text = Field(default=cast(str, None), validate_default=True, kw_only=True)
    """Only a deletion needs none."""
    id: WritingId = None
    time: Time | None = None
    title: str | None = None
    url: str | None = None
    """Where a reviewer can read it. Alerts cite only http and https links."""
    score: FiniteFloat | None = None
    """What another system made of it, for a model that reads scores."""

    @staticmethod
    def model_validate(values: Any) -> "Writing":
        return WRITING.validate_python(values)

    @staticmethod
    def model_validate_json(raw: str | bytes) -> "Writing":
        return WRITING.validate_json(raw)

    def model_dump(self, **options: Any) -> dict[str, Any]:
        return dict(WRITING.dump_python(self, **options))

    def model_dump_json(self, **options: Any) -> str:
        return WRITING.dump_json(self, **options).decode()

    def model_copy(self, update: Mapping[str, Any] | None = None) -> "Writing":
        return replace(self, **update or {})


WRITING = TypeAdapter(Writing)


def unix_times(writings: Iterable[Writing]) -> list[float]:
    """NaN stands for a writing with no time."""
    return [own.time.timestamp() if own.time else nan for own in writings]


def web_link(url: str | None) -> str | None:
    """A writing's `url`, if it is safe to give to a reviewer's browser.

    >>> web_link("https://forum.example/t/7"), web_link("javascript:alert(1)")
    ('https://forum.example/t/7', None)
    """
    return (
        url if url and len(url) <= MAX_URL_LENGTH and _WEB_LINK.fullmatch(url) and url.isprintable() else None
    )


class WeightyWriting(BaseModel):
    """A writing that raised the risk, named by its id and its place in the user's history."""

    id: str | None
    k: int
    weight: float
    url: str | None = None


class WeightyTerm(BaseModel):
    """A term of the model's vocabulary that raised the risk."""

    term: str
    weight: float


class Evidence(BaseModel):
    """What weighed most towards a risk. Terms rank by weight, and writings by weight and recency."""

    writings: list[WeightyWriting]
    terms: list[WeightyTerm]
    deleted: int = 0
    """How many of the writings behind it their writer has deleted. With any, the model's terms are hidden."""


Reason = Literal["threshold", "worsened", "acute"]
"""Why an alert was raised: an episode's first pass of the threshold, a turn for the worse after it,
or a statement that the acute screen heard."""


class Alert(BaseModel):
    """A request that a person look at a user."""

    id: str
    reason: Reason = "threshold"
    concern: str | None = None
    """What the model or the acute screen saw, where it tells several risks apart."""
    user: str
    k: int
    risk: float
    threshold: float
    model: str
    policy: str
    evidence: Evidence
    episode: int
    writing_id: str | None
    writing_time: datetime | None
    writing_url: str | None = None


ErasureReason = Literal["forget", "exclude", "delete-account"]


class Erasure(BaseModel):
    """A request that whoever has read a user's alerts erase their copies. It does not name the user."""

    reason: ErasureReason
    user_sha256: str
    """The SHA-256 of the user's id in UTF-8, in hex."""
    alerts: list[str]
    """The ids of the alerts that the store held, if it publishes alerts."""
    time: datetime


def _usual_spelling(answer: object) -> object:
    return "-".join(answer.lower().replace("_", " ").split()) if isinstance(answer, str) else answer


def _reviewers_name(name: object) -> str | None:
    """A name that is of no use must not cost the verdict."""
    text = str(name) if isinstance(name, str | int) else ""
    return "".join(filter(str.isprintable, text[:MAX_USER_LENGTH])).strip() or None


Answer = Literal["risk", "no-risk"]
Status = Literal["open", "watching", "closed"]
"""A case awaits a person, is left alone until its next alert, or has had a verdict of `no-risk`."""
Route = Literal["desk", "api", "command", "topic"]
"""The way by which a reviewer acted."""


class Verdict(BaseModel):
    """A reviewer's answer on a user."""

    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    user: UserId
    verdict: Annotated[Answer, BeforeValidator(_usual_spelling)]
    alert: WritingId | None = None
    """The id of the alert that was reviewed. With it, a late verdict cannot close a newer alert."""
    reviewer: Annotated[str | None, BeforeValidator(_reviewers_name)] = None
    """Who gave it, for the case's history."""

    @property
    def at_risk(self) -> bool:
        return self.verdict == "risk"
