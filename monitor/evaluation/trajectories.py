"""Every user's risk after every writing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.arrays import Floats, Ints
from monitor.corpora.corpus import Outline
from monitor.evaluation.chunks import at_chunk_ends, chunk_ends, official_k, with_final_no_risk
from monitor.messages import Alert
from monitor.models.calibration import MOST_LOG_ODDS
from monitor.odds import log_odds
from monitor.policies.base import CHUNKS, DecisionProtocol, Policy, Scores, passes
from monitor.policies.curve import Curve, steps
from monitor.policies.recent import window_of, with_recent_risks
from monitor.policies.rules import NEVER


@dataclass(frozen=True)
class Trajectories:
    """A row for each moment at which a decision may fall. User i owns rows `bounds[i]:bounds[i + 1]`."""

    protocol: DecisionProtocol
    users: list[str]
    bounds: Ints
    scores: Scores
    charged: Ints
    """The delay that an alert at each row is charged: k, or under the chunk protocol the official k."""
    acute: Sequence[Alert] = ()
    """The acute screen's alerts, which are no policy's, and count in no measure."""

    @classmethod
    def gathered(cls, users: list[str], owners: Ints, scores: Scores) -> "Trajectories":
        """From rows in feed order, of which the i-th is that of `users[owners[i]]`."""
        order = np.argsort(owners, kind="stable")
        scores = scores.take(order)
        bounds = owners[order].searchsorted(np.arange(len(users) + 1))
        return cls("writing", users, bounds, scores, scores.k)

    @property
    def counts(self) -> Ints:
        """Each user's writings."""
        return self.scores.k[self.bounds[1:] - 1]

    @property
    def log_odds(self) -> Floats:
        """The risks as log-odds, all finite."""
        return np.clip(log_odds(self.scores.risk), -MOST_LOG_ODDS, MOST_LOG_ODDS)

    def peaks(self, margins: Curve) -> Floats:
        """For each user, the highest level of a threshold with these margins that would still alert them."""
        above = self.log_odds - margins.at(steps(self.scores))
        return np.maximum.reduceat(np.where(self.scores.informative, above, -MOST_LOG_ODDS), self.bounds[:-1])

    def scores_for(self, policy: Policy) -> Scores:
        return with_recent_risks(
            self.scores, self.bounds, [b""] * len(self.users), window_of(policy), policy
        )[0]

    def thresholds(self, policy: Policy) -> Floats:
        thresholds = policy.thresholds(self.scores_for(policy))
        return with_final_no_risk(thresholds) if self.protocol == "chunk" else thresholds

    def alert_rows(self, thresholds: Floats) -> Ints:
        """The row of each user's first alert, and -1 where there is none."""
        passing = passes(self.scores.informative, self.scores.risk, thresholds)
        due = np.append(passing.nonzero()[0], self.bounds[-1])
        first = due[due.searchsorted(self.bounds[:-1])]
        return np.where(first < self.bounds[1:], first, -1)

    def decision_rows(self, thresholds: Floats) -> Ints:
        """The row at which each user is decided: that of an alert or an early "no risk", or their last."""
        alerts, starts = self.alert_rows(thresholds), self.bounds[:-1]
        waited = starts + np.add.reduceat(thresholds != NEVER, starts, dtype=np.int64)
        return np.where(alerts >= 0, alerts, np.minimum(waited, self.bounds[1:] - 1))

    def delays(self, thresholds: Floats) -> Ints:
        rows = self.alert_rows(thresholds)
        return np.where(rows >= 0, self.charged[rows], 0)

    def in_chunks(self, ends: Ints) -> "Trajectories":
        """From the writing protocol to the chunk protocol. `ends` has a row for each user."""
        scores = at_chunk_ends(self.scores, self.bounds, ends)
        bounds = np.arange(len(self.users) + 1) * CHUNKS
        return Trajectories("chunk", self.users, bounds, scores, official_k(ends).ravel(), self.acute)

    def under(self, protocol: DecisionProtocol, corpus: Outline) -> "Trajectories":
        """From the writing protocol to either."""
        return self if protocol == "writing" else self.in_chunks(chunk_ends(corpus, self.users, self.counts))

    def earliest(self) -> Ints:
        """Each user's smallest possible delay."""
        return np.maximum(self.charged[self.bounds[:-1]], 1)

    def risk_after(self, rows: int) -> Floats:
        """Each user's risk after so many writings or chunks, or at the end of a shorter history."""
        return self.scores.risk.take(np.minimum(self.bounds[:-1] + rows, self.bounds[1:]) - 1)
