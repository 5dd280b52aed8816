"""Why a reviewer's request was refused. Nothing has changed, and no message holds a user's id."""

from monitor.errors import MonitorError


class ReviewError(MonitorError):
    pass


class NoSuchCaseError(ReviewError):
    def __init__(self) -> None:
        super().__init__("There is no such case. The link may be wrong, or the user may have been erased.")


class ClaimedError(ReviewError):
    def __init__(self, claimant: str) -> None:
        super().__init__(f"{claimant} is working on this case. Ask them, or take it over.")
        self.claimant = claimant


class StaleError(ReviewError):
    """The reviewer was shown something that is no longer so."""
