"""What has happened to a case since a page showed it."""

from typing import NamedTuple

from pydantic import BaseModel

from monitor import review
from monitor.corpora.entries import counted
from monitor.desk import words


class Seen(BaseModel):
    """What the page showed. The page sends it back, so it names no user."""

    alerts: int
    k: int
    status: str
    claimant: str | None

    @staticmethod
    def of(case: review.Case) -> "Seen":
        return Seen(alerts=case.alert_count, k=case.k, status=words.status(case), claimant=case.claimant)


class Changes(NamedTuple):
    sentence: str = ""
    urgent: bool = False


def changes(seen: Seen, case: review.Case, me: str) -> Changes:
    alerts, writings = case.alert_count - seen.alerts, case.k - seen.k
    sentences = []
    if alerts > 0:
        sentences.append(f"{counted(alerts, 'new alert')}.{' The case is acute.' if case.acute else ''}")
    if writings > 0:
        sentences.append(f"{counted(writings, 'new writing')}.")
    if words.status(case) != seen.status:
        sentences.append(f"The case is now “{words.status(case)}”.")
    if case.claimant not in (seen.claimant, me, None):
        sentences.append(f"{words.name(str(case.claimant))} now has this case.")
    return Changes(" ".join(sentences), urgent=alerts > 0 and case.acute)
