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
    NaiveDatetime,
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
# Eight digits with a year at either end, and perhaps a clock time. With an hour alone it is a Unix time too.
_DIGIT_DATE = re.compile(
    r"\s*((?:19|20)\d\d[0-3]\d[0-3]\d|[0-3]?\d[0-3]\d(?:19|20)\d\d)(?:(\d{4})|(\d{6})\.?(\d{3})?)?(?:\.0)?\s*"
)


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


def _digit_date(time: Any) -> Any:
    """20240131 is a date, which pydantic would take for a moment in 1970. 31012024 is refused."""
    if not (isinstance(time, str | int | float) and (found := _DIGIT_DATE.fullmatch(str(time)))):
        return time
    date, minutes, seconds, milliseconds = found.groups("")
    return datetime.fromisoformat(f"{date}T{seconds or minutes:0<6}.{milliseconds or 0}")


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
# As a Unix time, a date in bare digits lies outside the first type's years.
Time = Annotated[
    Annotated[AwareDatetime, Field(gt=datetime(1980, 1, 1, tzinfo=UTC), lt=datetime(2200, 1, 1, tzinfo=UTC))]
    | Annotated[NaiveDatetime, AfterValidator(_aware)]
    | Annotated[datetime, AfterValidator(_aware), BeforeValidator(_digit_date)],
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


# As a `BaseModel` it made a replay a fifth slower. It keeps the five methods by which the other messages are
# read, written and copied.
@final
@dataclass(
    slots=True,
    kw_only=True,
    config=ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True, cache_strings="keys"),
)
class Writing:
    """One post or comment by one user, or the news that one was edited or deleted.

    >>> Writing.model_validate({"user": 7, "text": "Hello"}).model_dump_json(exclude_none=True)
    '{"user":"7","text":"Hello"}'
    """

    user: UserId
    """Who wrote it: a whole number, or one line of up to 256 characters. White space at its ends is dropped,
    and any other difference makes it another user."""
    action: Action | None = None
    """Leave it out for a new writing. `edit` and `delete` apply to the writing with this `id`.
    `delete-account` erases the user. Give that record a `time` or an `id`, so that a repeat of it does not
    erase them again."""
    text: _Text = Field(default=cast(str, None), validate_default=True, kw_only=True)
    """The plain text. Only a deletion needs none."""
    id: WritingId = None
    """Names the writing, in up to 512 characters. Without one, a writing that is sent twice on Kafka or a
    pipe counts twice, and the writing cannot be edited or deleted. A blank id counts as none."""
    time: Time | None = None
    """When it was written. A time with no zone is taken as UTC."""
    title: str | None = None
    """Its title, if it has one."""
    url: str | None = None
    """Where a reviewer can read it. Alerts cite only http and https links of up to 2,048 characters."""
    score: FiniteFloat | None = None
    """Another system's score for this writing, for a model that reads scores."""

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
    """A writing that raised the risk."""

    id: str | None = Field(description="The writing's id, if it had one.")
    k: int = Field(description="Its place among the user's writings, counted from 1.")
    weight: float = Field(description="How much it added to the evidence of risk.")
    url: str | None = Field(default=None, description="A link to it, if it had one.")


class WeightyTerm(BaseModel):
    """A term of the model's vocabulary that raised the risk."""

    term: str = Field(description="The term. In an `acute` alert, the kind of statement.")
    weight: float = Field(description="How much it added to the evidence of risk. In an `acute` alert, 1.")


class Evidence(BaseModel):
    """What weighed most towards a risk. It quotes no writing."""

    writings: list[WeightyWriting] = Field(
        description="The writings that raised the risk most, ranked by weight and recency."
    )
    terms: list[WeightyTerm] = Field(description="Up to ten terms, ranked by weight.")
    deleted: int = Field(
        default=0,
        description="How many of the writings behind the risk their writer has deleted. If any, the model's "
        "terms are hidden until a verdict clears the evidence, since they may be the deleted "
        "words.",
    )


Reason = Literal["threshold", "worsened", "acute"]
"""Why an alert was raised: an episode's first pass of the threshold, a turn for the worse after it,
or a statement that the acute screen heard."""


class Alert(BaseModel):
    """A request that a person look at a user.

    On Kafka its key is the user. The header `alert-id` has its id, and `monitor-store` has its store's.
    """

    id: str = Field(
        description="Stays the same through retries, restarts and restored backups. It differs with another "
        "store, `--model` file or alerts topic."
    )
    reason: Reason = Field(
        default="threshold",
        description="`threshold` if the risk first reached the threshold, `worsened` if the user then got "
        "worse or relapsed, and `acute` for a statement of danger.",
    )
    concern: str | None = Field(
        default=None, description="The kind of risk, if the model or the acute screen tells several apart."
    )
    user: str = Field(description="The user's id, as in their writings.")
    k: int = Field(description="How many of the user's writings had counted.")
    risk: float = Field(description="The user's risk at that writing, from 0 to 1.")
    threshold: float = Field(
        description="The policy's threshold at that writing. An `acute` alert need not reach it."
    )
    model: str = Field(description="The version of the model.")
    policy: str = Field(description="The name of the policy, such as `budget@0.05`.")
    evidence: Evidence = Field(description="The writings and terms behind the alert.")
    episode: int = Field(
        description="Numbers the user's cases from 0. Closing a case starts the next episode."
    )
    writing_id: str | None = Field(description="The id of the writing that raised the alert.")
    writing_time: datetime | None = Field(description="When that writing was written.")
    writing_url: str | None = Field(default=None, description="A link to that writing.")


ErasureReason = Literal["forget", "exclude", "delete-account"]


class Erasure(BaseModel):
    """A request that whoever has read a user's alerts erase their copies. It does not name the user.

    If Kafka refuses a notice, the service logs an error and tries again every five minutes.
    """

    reason: ErasureReason = Field(
        description="The command that was run, or the deletion of the user's account."
    )
    user_sha256: str = Field(
        description="The SHA-256 of the user's id in UTF-8, in hex. Erase what you held on that user at "
        "`time`."
    )
    alerts: list[str] = Field(
        description="The ids of the user's alerts that the store still held. Erase these too if they reach "
        "you later. In `monitor erasures` it is empty unless the store publishes on Kafka."
    )
    time: datetime = Field(description="When the store erased the user.")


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
    """A reviewer's answer on a user, as it is sent on the verdicts topic. Key it by the user."""

    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    user: UserId = Field(description="The user's id, as in their writings.")
    verdict: Annotated[Answer, BeforeValidator(_usual_spelling)] = Field(
        description="`risk` confirms the user's case, and `no-risk` closes it. Both teach the model."
    )
    alert: WritingId | None = Field(
        default=None,
        description="The id of the alert that was reviewed. With it, a late verdict cannot close a newer "
        "alert.",
    )
    reviewer: Annotated[str | None, BeforeValidator(_reviewers_name)] = Field(
        default=None, description="Who gave it, for the case's history."
    )

    @property
    def at_risk(self) -> bool:
        return self.verdict == "risk"
