"""What a worker's commits did, for the log, the metrics and the end of a run."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from monitor.service.metrics import Metrics
from monitor.steps import Step

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """What one transaction did."""

    step: Step
    duplicates: int
    forgotten: int
    bad: list[tuple[int, int, str]]
    damaged: int
    ignored: int


@dataclass
class Totals:
    """What one run has committed."""

    writings: int = 0
    alerts: int = 0
    duplicates: int = 0
    forgotten: int = 0
    ignored: int = 0
    rejects: Counter[str] = field(default_factory=Counter)

    @property
    def look_unmapped(self) -> bool:
        """Whether the field mapping is more likely at fault than the records."""
        lacking = self.rejects["no_user"] + self.rejects["no_text"]
        return lacking >= max(200, 10 * (self.writings + self.duplicates))


def count(outcome: Outcome, totals: Totals, metrics: Metrics) -> None:
    step = outcome.step
    counted, raised = len(step.positions), [alert for _, alert in step.raised()]
    totals.writings += counted
    totals.alerts += len(raised)
    totals.duplicates += outcome.duplicates
    totals.forgotten += outcome.forgotten
    totals.ignored += outcome.ignored

    metrics.duplicates.inc(outcome.duplicates)
    metrics.deletions.inc(len(step.deletions))
    metrics.forgotten.inc(outcome.forgotten)
    metrics.ignored.inc(outcome.ignored)
    looked_unmapped = totals.look_unmapped
    for reason, number in Counter(reason for _, _, reason in outcome.bad).items():
        if reason not in totals.rejects:
            log.warning("Rejected a record as %s. `monitor rejects` lists each by its place.", reason)
        totals.rejects[reason] += number
        metrics.rejects.labels(reason).inc(number)
    if totals.look_unmapped and not looked_unmapped:
        log.error("Nearly every record lacks a user or a text. Check --field against the records.")
    if outcome.damaged:
        metrics.damaged.inc(outcome.damaged)
        log.error(
            "The stored evidence of %d users was damaged, and starts afresh. Their alerts stand. "
            "`monitor rejects` gives the place of a writing by each. Check the store's disk.",
            outcome.damaged,
        )
    if raised:
        metrics.count_alerts(raised)
    if counted:
        metrics.risk.observe_many(step.scores.risk)
        metrics.uninformative.inc(counted - int(np.count_nonzero(step.scores.informative)))
        metrics.last_writing.set_to_current_time()
        metrics.writings.inc(counted)
