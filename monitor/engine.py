"""The one path from writings to alerts. It has no I/O, clock or global, and changes none of its inputs."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, compress, pairwise
from typing import NamedTuple

import numpy as np
import orjson

from monitor.arrays import Floats, Ints, ordinals
from monitor.features.batches import Batch
from monitor.messages import Alert, Evidence, WeightyWriting, Writing
from monitor.models.base import Model
from monitor.policies.base import Policy, Scores, passes
from monitor.repeats import sift, sift_one
from monitor.state import UserState

MOST_TERMS_CITED = 10
NEW_USER = UserState()

# Thresholds are worked out for so many values of k at a time.
_PAGE, _MOST_PAGES = 1024, 256


class Scored(NamedTuple):
    """A batch after scoring. Rows are grouped by user, and a repeated writing has none."""

    states: dict[str, UserState]
    """The new state of each user with a row. The i-th of them owns rows `bounds[i]:bounds[i + 1]`."""
    bounds: Ints
    positions: list[int]
    """Each row's index among the writings given."""
    scores: Scores


class Step(NamedTuple):
    """A batch after scoring and deciding."""

    states: dict[str, UserState]
    positions: list[int]
    scores: Scores
    thresholds: Floats
    alerts: dict[int, Alert]
    """By the index of the triggering writing, ascending."""


@dataclass(frozen=True)
class Engine:
    model: Model
    policy: Policy
    version: str
    """The name by which alerts refer to the model."""
    _pages: dict[int, list[float]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def step(self, states: Mapping[str, UserState], writings: Sequence[Writing]) -> Step:
        """Score a batch and raise its alerts. A user who is not in `states` is new."""
        after, bounds, positions, scores = score(self.model, states, writings)
        thresholds = self.policy.thresholds(scores)
        due = passes(scores.informative, scores.risk, thresholds).nonzero()[0]
        alerts = {}
        if len(due):
            users = list(after)
            for row, owner in zip(
                due.tolist(), (bounds.searchsorted(due, "right") - 1).tolist(), strict=True
            ):
                user = users[owner]
                if not after[user].alerted:
                    after[user] = after[user]._replace(alerted=True)
                    # The alert shows the evidence as it stood at its own k, wherever the batch ends.
                    so_far = [writings[position] for position in positions[bounds[owner] : row + 1]]
                    state = score(self.model, states, so_far).states[user]
                    alerts[positions[row]] = self._alert(state, so_far[-1], float(thresholds[row]))
        return Step(after, positions, scores, thresholds, dict(sorted(alerts.items())))

    def step_one(self, state: UserState, writing: Writing) -> tuple[UserState, float, Alert | None]:
        """`step` for one writing: the state, the threshold and any alert. A repeat gets `state` itself."""
        if (new_id := sift_one(state.seen_ids, writing)) is None:
            return state, self.threshold(state.k), None
        evidence, risk, informative, weight, signals = self.model.accumulate_one(state.evidence, writing)
        state = state.after((writing,), (weight,), new_id, evidence, risk)
        threshold = self.threshold(state.k) if signals is None else self._thresholds(state.k, 1, signals)[0]
        if state.alerted or not passes(informative, risk, threshold):
            return state, threshold, None
        return state._replace(alerted=True), threshold, self._alert(state, writing, threshold)

    def threshold(self, k: int) -> float:
        """The threshold at a user's k-th writing, with no signal from the model."""
        page, row = divmod(k - 1, _PAGE)
        if page not in self._pages:
            if len(self._pages) == _MOST_PAGES:
                self._pages.clear()
            self._pages[page] = self._thresholds(1 + page * _PAGE, _PAGE)
        return self._pages[page][row]

    def _thresholds(self, first_k: int, rows: int, signals: Floats | None = None) -> list[float]:
        scores = Scores(first_k + np.arange(rows), np.zeros(rows), np.ones(rows, np.bool_), None, signals)
        return list(self.policy.thresholds(scores).tolist())

    def _alert(self, state: UserState, trigger: Writing, threshold: float) -> Alert:
        return Alert(
            id=_alert_id(state, trigger),
            user=trigger.user,
            k=state.k,
            risk=state.risk,
            threshold=threshold,
            model=self.version,
            policy=self.policy.name,
            evidence=explain(self.model, state),
            episode=state.episode,
            writing_id=trigger.id,
            writing_time=trigger.time,
        )


def score(model: Model, states: Mapping[str, UserState], writings: Sequence[Writing]) -> Scored:
    """Add a batch to its users' evidence, leaving out writings whose id was seen before."""
    by_user: defaultdict[str, list[int]] = defaultdict(list)
    for position, writing in enumerate(writings):
        by_user[writing.user].append(position)
    before = [states.get(user, NEW_USER) for user in by_user]
    positions = list(chain.from_iterable(by_user.values()))
    bounds = [0, *accumulate(map(len, by_user.values()))]
    grouped = [writings[position] for position in positions]
    batch = Batch(grouped, np.array(bounds))

    counts, new_ids = sift([state.seen_ids for state in before], *batch)
    if np.count_nonzero(counts) < len(counts):
        kept = sorted(compress(positions, counts))
        scored = score(model, states, [writings[position] for position in kept])
        return scored._replace(positions=[kept[position] for position in scored.positions])

    evidence, risk, informative, weight, signals = model.accumulate([own.evidence for own in before], batch)
    after = {}
    weights, risks = weight.tolist(), risk[batch.bounds[1:] - 1].tolist()
    for user, state, (start, end), *gathered in zip(
        by_user, before, pairwise(bounds), new_ids, evidence, risks, strict=True
    ):
        after[user] = state.after(grouped[start:end], weights[start:end], *gathered)
    k_before = np.array([state.k for state in before], np.int64)
    k = ordinals(batch.bounds) + np.repeat(k_before, np.diff(batch.bounds))
    return Scored(after, batch.bounds, positions, Scores(k, risk, informative, None, signals))


def explain(model: Model, state: UserState) -> Evidence:
    """The writings and terms that weigh most in a user's present risk."""
    return Evidence(
        writings=[WeightyWriting(id=name, k=k, weight=weight) for _, k, weight, name in state.cited],
        terms=model.weightiest_terms(state.evidence, MOST_TERMS_CITED),
    )


def _alert_id(state: UserState, trigger: Writing) -> str:
    # A user's k starts again after erasure or expiry, so the triggering record is part of the id.
    record = trigger.id or [trigger.time, trigger.title, trigger.text]
    return hashlib.sha256(orjson.dumps([trigger.user, state.episode, state.k, record])).hexdigest()[:32]
