"""Raw records to verdicts."""

from pydantic import ValidationError

from monitor.messages import Verdict
from monitor.records import BadRecord, decode

CAUSES = {
    "bad_verdict": 'the record needs a user, and a verdict of "risk" or "no-risk"',
    "unknown_user": "nothing is stored on that user. Check the id: the user may be forgotten or have expired",
    "other_alert": "that is no alert of the user's latest case. See `monitor explain`",
    "late_verdict": "the user has had a verdict or an alert since this was sent. Review them again",
}


class BadVerdict(BadRecord):
    def __str__(self) -> str:
        return f"{CAUSES[self.reason]}."


def parse_verdict(raw: bytes) -> Verdict:
    """
    >>> parse_verdict(b'{"user": 7, "verdict": "No_Risk", "reviewer": "ana", "tool": "ignored"}')
    Verdict(user='7', verdict='no-risk', alert=None, reviewer='ana')
    """
    try:
        return Verdict.model_validate(decode(raw))
    except ValidationError:
        raise BadVerdict("bad_verdict") from None
