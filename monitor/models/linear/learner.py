"""Online learning for a model that keeps a tally: river learns weights that correct the model's log-odds."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from monitor.arrays import Floats, Indices
from monitor.messages import Writing
from monitor.models.base import Model, present_log_odds
from monitor.models.calibration import STAGES
from monitor.models.learner import Learner
from monitor.models.linear.guards import LEAST_SPREAD, allowed_spread, apart_from, keeping_mean_risk
from monitor.models.linear.tally import Tallies

if TYPE_CHECKING:
    from river.linear_model import LogisticRegression
    from scipy.sparse import csr_array

    from monitor.models.linear.model import LinearModel

# These were chosen by cross-validation on training users.
RATE, INTERCEPT_RATE = 0.15, 0.1
VERDICT_WEIGHT = 10.0
"""The evidence at a verdict counts as much as this many later writings."""
MOST_BALANCING = 10
"""The rarer label weighs more, up to this many times."""
STRENGTH = np.array([0.2, 0.35, 0.5])
"""How much of the correction applies at each stage of a history. Short tallies are noisy."""

MOST_TERMS = 1024
MOST_USERS = 2000
"""So many of the latest users are remembered, to continue their tallies and to test their labels."""


class _User(NamedTuple):
    tally: bytes = b""
    rest: float = 0.0
    """The part of the model's log-odds that does not come from the tally."""
    at_risk: bool = False


@dataclass
class TallyLearner(Learner):
    """Each example is a user's tally after one more writing, which is what the model scores."""

    base: Model
    words: "LinearModel"
    """The part of `base` that reads the tally."""
    with_words: Callable[["LinearModel"], Model] = lambda words: words
    tally_of: Callable[[bytes], bytes] = bytes
    _users: dict[Hashable, _User] = field(default_factory=dict)
    _seen: list[float] = field(default_factory=lambda: [0.0, 0.0])
    """The weight so far of each label."""
    _intercept: float = 0.0
    _usual: Floats | None = None
    _trust: float = 1.0
    _shift: float = 0.0

    reads_text = False

    def features(self, writings: Sequence[Writing]) -> list[bytes]:
        """The keys of each writing's known terms, sorted so that the order of its words is lost."""
        vocabulary = self.words.tallier.vocabulary
        terms, bounds = vocabulary.encode(writings)
        keys = vocabulary.keys[terms].astype("<u4")
        return [np.sort(keys[start:end][:MOST_TERMS]).tobytes() for start, end in pairwise(bounds)]

    def learn_one(self, user: Hashable, features: bytes, at_risk: bool) -> None:
        terms = self.words.tallier.vocabulary.find_keys(np.frombuffer(features, "<u4").copy())
        before = self._users.get(user, _User())
        tally, log_odds, informative = self._add(before.tally, terms)
        if informative:
            self._learn(user, _User(tally, before.rest, at_risk), before.rest + log_odds, 1.0)

    def learn_evidence(self, user: Hashable, evidence: bytes, at_risk: bool) -> None:
        tally, by_words, _ = self._add(self.tally_of(evidence), np.empty(0, np.int32))
        self._users.pop(user, None)
        if tally:
            log_odds = present_log_odds(self.base, [evidence]).item()
            self._learn(user, _User(tally, log_odds - by_words, at_risk), log_odds, VERDICT_WEIGHT)

    def model(self, reference: Sequence[bytes] | None = None) -> Model:
        learned = self._regression.weights
        correction = np.zeros(len(self.words.tallier.scales))
        correction[np.fromiter(learned, np.int64)] = np.fromiter(learned.values(), float)
        before = present_log_odds(self.base, reference) if reference else np.empty(0)
        if reference is not None:
            self._usual, self._trust, self._shift = *self._restraint(correction, reference, before), 0.0
        correction = self._trust * apart_from(self._usual, correction)
        if reference:
            self._shift = keeping_mean_risk(
                before, present_log_odds(self._corrected(correction, 0), reference)
            )
        return self._corrected(correction, self._shift)

    def _corrected(self, correction: Floats, shift: float) -> Model:
        tallier, calibration = self.words.tallier, self.words.calibration
        # Each column of the new weights holds one stage's whole sum, so a version scores as fast as its base.
        slopes, offsets = calibration.coefficients[:, :-1].T, calibration.coefficients[:, -1] + shift
        weights = (tallier.weights @ slopes + np.outer(correction, STRENGTH)).astype(np.float32)
        return self.with_words(
            replace(
                self.words,
                tallier=tallier._replace(weights=weights, intercepts=tallier.intercepts @ slopes),
                calibration=calibration._replace(coefficients=np.column_stack([np.eye(STAGES), offsets])),
            )
        )

    @cached_property
    def _regression(self) -> "LogisticRegression":
        # river takes a second to import, which a worker that only makes features never spends.
        from river import linear_model, optim

        return linear_model.LogisticRegression(optim.SGD(RATE), intercept_lr=INTERCEPT_RATE)

    def _add(self, tally: bytes, terms: Indices) -> tuple[bytes, float, bool]:
        one = np.arange(2)
        added = self.words.tallier.add(Tallies.unpack([tally]), terms, one * len(terms), one[:1], one[1:])
        log_odds = self.words.calibration.log_odds(added.readings)
        return added.tallies.pack()[0], log_odds.item(), added.informative.item()

    def _learn(self, user: Hashable, now: _User, log_odds: float, weight: float) -> None:
        terms, values = self._features(now.tally)
        self._seen[now.at_risk] += weight
        weight *= min(sum(self._seen) / self._seen[now.at_risk], MOST_BALANCING)
        # river has no offset, so the model's own log-odds ride on the intercept.
        self._regression.intercept = self._intercept + log_odds
        self._regression.learn_one(
            dict(zip(terms.tolist(), values.tolist(), strict=True)), now.at_risk, weight
        )
        self._intercept = self._regression.intercept - log_odds
        self._users.pop(user, None)
        self._users[user] = now
        if len(self._users) > MOST_USERS:
            del self._users[next(iter(self._users))]

    def _features(self, tally: bytes) -> tuple[Indices, Floats]:
        return self.words.tallier.features(Tallies.unpack([tally]), 0)

    def _matrix(self, tallies: Sequence[bytes]) -> "csr_array":
        from scipy.sparse import csr_array

        terms, values = zip(*map(self._features, tallies), strict=True)
        parts = np.concatenate(values), np.concatenate(terms), np.cumsum([0, *map(len, terms)])
        return csr_array(parts, shape=(len(tallies), len(self.words.tallier.scales)))

    def _restraint(
        self, correction: Floats, reference: Sequence[bytes], log_odds: Floats
    ) -> tuple[Floats | None, float]:
        """The usual user's features, whose score must stay, and the share of the correction to apply."""
        controls = [own.tally for own in self._users.values() if not own.at_risk]
        if reference and self._users:
            sample = self._matrix(list(map(self.tally_of, reference)))
            tallies, _, labels = zip(*self._users.values(), strict=True)
            allowed = allowed_spread(sample, log_odds, self._matrix(tallies), np.array(labels))
        elif controls and all(self._seen):
            # With no sample the controls stand in for one, unless that would cancel all that was taught.
            sample, allowed = self._matrix(controls), LEAST_SPREAD
        else:
            return None, 1.0
        usual = sample.mean(axis=0)
        spread: float = float(STRENGTH[-1] * (sample @ apart_from(usual, correction)).std())
        return usual, min(1, allowed / max(spread, 1e-9))
