"""What reviewers are shown. The JSON API returns these as they are."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from monitor.messages import Alert, Answer, Evidence, Reason, Route, Status

Deed = Literal["claimed", "took-over", "released", "handed-over", "note", "verdict", "watching"]


class Case(BaseModel):
    """One episode of one user, as the queue lists it."""

    id: str = Field(description="Safe to put in a URL, since it tells nothing of the user.")
    user: str = Field(description="The user's id, as in their writings.")
    episode: int = Field(description="Numbers the user's cases from 0.")
    status: Status = Field(
        description="An `open` case awaits a person. One that is `watching` was confirmed or handled, and "
        "opens again at its next alert. A verdict of `no-risk` makes it `closed`."
    )
    acute: bool = Field(description="Whether it has an `acute` alert that no one has answered.")
    risk: float = Field(description="The user's present risk. In a closed case, the risk when it closed.")
    k: int = Field(description="How many of the user's writings have counted so far.")
    reason: Reason = Field(description="The reason of its latest alert.")
    concern: str | None = Field(description="The kind of risk, if its alerts name one.")
    alert_count: int
    opened_at: datetime
    waiting_since: datetime | None = Field(description="When its oldest unanswered alert was raised.")
    unseen: bool = Field(description="Whether it has an alert that no one has looked at.")
    changed_at: datetime = Field(description="The time of its latest alert or decision.")
    last_seen: datetime | None = Field(description="When a writing of the user's last counted.")
    verdict: Answer | None = Field(description="Its latest verdict.")
    reviewer: str | None = Field(description="Who claimed it, or else who last decided on it.")
    claimant: str | None = Field(description="Who is working on it. None once their claim has lapsed.")
    claim_lapsed: bool = Field(description="Whether `reviewer` claimed it and then left it for 30 minutes.")


class Queue(BaseModel):
    """One page of cases."""

    cases: list[Case]
    total: int = Field(description="How many cases match, counted no further than 1,000.")
    next: str | None = Field(description="Give this as `after` for the next page. None on the last.")


class Event(BaseModel):
    """Something that a reviewer did."""

    deed: Deed
    at: datetime
    case: str | None = Field(description="None for a verdict on a user who had no case.")
    reviewer: str | None = Field(description="None if a verdict's sender gave no name.")
    route: Route | None = Field(description="None for a verdict from before the store kept history.")
    verdict: Answer | None
    other: str | None = Field(description="To whom it was handed over, or from whom it was taken over.")
    note: str | None


class Statement(BaseModel):
    """The latest writing in which the acute screen heard something, whether or not that raised an alert."""

    k: int = Field(description="The writing's place among the user's, counted from 1.")
    concern: str = Field(description="The kind of risk.")
    sign: str = Field(description="The kind of statement, such as `plan`.")
    id: str | None
    url: str | None


class CaseAlert(Alert):
    raised_at: datetime
    answered: bool = Field(description="Whether it has had a verdict, or was marked as handled.")


class CaseFile(Case):
    """All that is known of a case."""

    revision: str = Field(description="Give it back with a decision, to say what the reviewer was shown.")
    alerts: list[CaseAlert] = Field(description="Oldest first.")
    evidence: Evidence = Field(description="Behind the present risk. In a closed case, its last alert's.")
    threshold: float | None = Field(description="The policy's threshold at the latest writing.")
    statement: Statement | None
    history: list[Event] = Field(description="Oldest first.")
    other_cases: list[Case] = Field(description="The same user's, newest first.")
    other_history: list[Event] = Field(description="Notes and verdicts on the user outside this case.")
    also_looking: list[str] = Field(description="Other reviewers who opened it in the last 10 minutes.")
    can_decide: bool = Field(description="False once the user has a later case, which takes the verdicts.")


class Decided(BaseModel):
    """What a verdict did."""

    effect: str
    message: str = Field(description="The effect, in a sentence for the reviewer.")
    waiting_case: str | None = Field(description="The id of a case of the user's that still awaits a person.")
    waiting_alert: Alert | None


class Audit(BaseModel):
    """A user who was drawn at random. No risk or evidence is given, so as not to sway the reviewer."""

    id: str = Field(description="Safe to put in a URL, since it tells nothing of the user.")
    user: str = Field(description="The user's id, as in their writings.")
    k: int = Field(description="How many of the user's writings have counted so far.")


class AuditFile(Audit):
    revision: str = Field(description="Give it back with a verdict, to say what the reviewer was shown.")
    verdict: Answer | None
    also_looking: list[str] = Field(description="Other reviewers who opened it in the last 10 minutes.")


LookDeed = Literal["looked", "listed", "searched"]


class Look(BaseModel):
    """Someone was shown a user, or a list of users."""

    number: int = Field(description="Give the last of a page as `before` for the next page.")
    at: datetime
    reviewer: str | None
    route: Route
    deed: LookDeed = Field(
        description="`looked` at a case, an audit or `monitor explain`, `listed` cases or audits, or "
        "`searched` for a user's cases. The same listing or search is logged once an hour."
    )
    case: str | None = Field(description="The id of the case or the audit that was opened, if any.")
    user: str | None = Field(description="None if the store holds no case or audit that names them.")


class Day(BaseModel):
    day: date = Field(description="In UTC.")
    opened: int = Field(description="How many cases opened that day.")
    confirmed: int = Field(description="How many of them now have a verdict of `risk`.")
    rejected: int = Field(description="How many of them now have a verdict of `no-risk`.")


class Version(BaseModel):
    version: str
    base: str
    added_at: datetime
    serving: bool = Field(description="Whether the service scores with it now.")
    remark: str


class Overview(BaseModel):
    """Counts of cases as they stand, and figures on those that opened in the last days."""

    open: int = Field(description="Cases that await a person.")
    acute: int = Field(description="Open cases with an unanswered `acute` alert.")
    unseen: int = Field(description="Open cases with an alert that no one has looked at.")
    unseen_acute: int = Field(description="Open cases with an `acute` alert that no one has looked at.")
    watching: int = Field(description="Cases that were confirmed or handled.")
    oldest_waiting_since: datetime | None
    open_by_age: dict[str, int] = Field(
        description="Open cases by how long they have waited, shortest first."
    )
    days: list[Day] = Field(description="Oldest first, with today last.")
    capacity: float | None = Field(description="The N of `capacity@N`, if the latest alert came under that.")
    median_seconds_to_look: float | None = Field(
        description="The median wait for a first look, over at most the latest 10,000 cases that had one."
    )
    p90_seconds_to_look: float | None = Field(description="The 90th percentile of the same waits.")
    confirmed: int = Field(description="Cases opened in `days` with a verdict of `risk`.")
    rejected: int = Field(description="Cases opened in `days` with a verdict of `no-risk`.")
    share_confirmed: float | None = Field(description="The share of `risk` among the cases with a verdict.")
    versions: list[Version] = Field(description="Newest first.")
    learning_paused: bool = Field(description="Whether a rollback has paused learning.")
