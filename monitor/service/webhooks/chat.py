"""What a chat room is told, and how often. One notice speaks for all that waits, so none is flooded."""

import math
from collections.abc import Sequence

import orjson
from xxhash import xxh3_128_hexdigest

from monitor.messages import Reason
from monitor.service.store.deliveries import WaitingCase
from monitor.service.webhooks.bodies import Message, case_url

# A chat room has many readers and keeps everything, so these name no user, concern or risk.
HEADLINES: dict[Reason, str] = {
    "acute": "Urgent: an acute alert needs a reviewer now.",
    "threshold": "A new alert needs a reviewer: a risk has passed the threshold.",
    "worsened": "A new alert needs a reviewer: a case has worsened.",
}
MOST_LISTED = 5
FIRST_GAP, GAP_GROWTH = 4, 4
LONGEST_GAP, LONGEST_ACUTE_GAP = 300, 60


def notice_of(cases: Sequence[WaitingCase], acute: bool, desk_url: str | None, number: int) -> Message | None:
    """For the cases in one lane, whose last delivery has that number. None if there is nothing to tell."""
    # The acute lane tells of a case that has since become acute.
    due = [own for own in cases if acute or own.reason != "acute"]
    lines = [
        (HEADLINES["acute" if acute else own.reason], case_url(desk_url, own.id)) for own in due[:MOST_LISTED]
    ]
    if more := len(due) - len(lines):
        lines.append((f"And {more:,} more{' acute' if acute else ''} in the queue.", desk_url))
    text = "\n".join(" ".join(filter(None, line)) for line in lines)
    body = orjson.dumps({"text": text, "unfurl_links": False})
    return Message(f"notice_{xxh3_128_hexdigest(b'%d%b' % (number, body))}", body.decode()) if due else None


class Pace:
    """The gap between notices grows while they keep coming, and starts again after a quiet spell.

    >>> pace, sent = Pace(acute=False), []
    >>> for second in [*range(1000), *range(5000, 5010)]:
    ...     if second >= pace.next_at:
    ...         pace.sent(second)
    ...         sent.append(second)
    >>> sent
    [0, 4, 20, 84, 340, 640, 940, 5000, 5004]
    """

    def __init__(self, acute: bool) -> None:
        self._longest = LONGEST_ACUTE_GAP if acute else LONGEST_GAP
        self._gap, self.next_at = 0, -math.inf

    def sent(self, now: float) -> None:
        was_quiet = now > self.next_at + self._longest
        self._gap = FIRST_GAP if was_quiet else min(self._gap * GAP_GROWTH, self._longest)
        self.next_at = now + self._gap
