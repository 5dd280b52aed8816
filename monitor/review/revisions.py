"""A revision sums up what a reviewer was shown, so that their decision cannot cover what came since.

It is the user's k and a digest. An ordinary new writing leaves the digest as it is, or no decision on a
busy writer would ever get through. The verdict then speaks for the writings up to that k.
"""

import re
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row

from monitor.alerting import alert_id
from monitor.review.errors import ReviewError, StaleError
from monitor.service.store.alerts import StoredAlert
from monitor.state import UserState

_REVISION = re.compile("([0-9]{1,18})-([0-9a-f]{16})")


def of(k: int, *facts: object) -> str:
    return f"{k}-{alert_id(*facts)[:16]}"


def of_case(case: Row[Any], raised: Sequence[StoredAlert], state: UserState) -> str:
    # An acute statement counts even if it raised no alert, because an earlier one was still unanswered.
    statement = state.acute and state.acute.latest
    return of(state.k, case.id, case.changed_at, [own.number for own in raised], statement and statement.k)


def read_to(given: str, present: str) -> int:
    """The k that the reviewer was shown, if nothing else has changed."""
    if not (parts := _REVISION.fullmatch(given)):
        raise ReviewError("revision: give the one that came with the case when you opened it.")
    k, _, digest = present.partition("-")
    if parts[2] != digest or int(parts[1]) > int(k):
        raise StaleError(
            "An alert, an acute statement or a decision has come since you opened this, so nothing was "
            "recorded. Read what is new, and decide again."
        )
    return int(parts[1])
