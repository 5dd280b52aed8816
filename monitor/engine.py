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
from monitor.cases import follow
from monitor.features.batches import Batch
from monitor.messages import Alert, Evidence, Reason, WeightyWriting, Writing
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
    new_ids: list[bytes]
    """For each of those users, the digests of the ids that counted."""
    weights: list[float]


class Step(NamedTuple):
    """A batch after scoring and deciding."""

    states: dict[str, UserState]
    positions: list[int]
    scores: Scores
    thresholds: Floats
    alerts: dict[int, Alert]
    """By the index of the triggering writing, ascending."""
    new_ids: list[bytes]


@dataclass(frozen=True)
class Engine:
    model: Model
    policy: Policy
    version: str
    """The name by which alerts refer to the model."""
    deployment: str = ""
    """Goes into each alert's id, so that a verdict meant for one deployment closes no alert of another."""
    _pages: dict[int, list[float]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def step(self, states: Mapping[str, UserState], writings: Sequence[Writing]) -> Step:
        """Score a batch and raise its alerts. A user who is not in `states` is new."""
        after, bounds, positions, scores, new_ids, weights = score(self.model, states, writings)
        thresholds = self.policy.thresholds(scores)
        due = passes(scores.informative, scores.risk, thresholds).nonzero()[0]
        due_owners = set((bounds.searchsorted(due, "right") - 1).tolist())
        watched = [
            (owner, user, state)
            for owner, (user, state) in enumerate(after.items())
            if state.case or owner in due_owners
        ]
        alerts = {}
        for owner, user, state in watched:
            case, (start, end) = state.case, bounds[owner : owner + 2].tolist()
            then, scored_to = states.get(user, NEW_USER), start
            columns = (own[start:end].tolist() for own in (scores.informative, scores.risk, thresholds))
            for row, informative, risk, threshold in zip(range(start, end), *columns, strict=True):
                if informative:
                    worrying = writings[positions[row]].time if weights[row] > 0 else None
                    case, reason = follow(case, state.k - (end - 1 - row), risk, threshold, worrying)
                    if reason:
                        # The alert shows the evidence as it stood at its own k, wherever the batch ends.
                        so_far = [writings[position] for position in positions[scored_to : row + 1]]
                        then, scored_to = score(self.model, {user: then}, so_far).states[user], row + 1
                        alerts[positions[row]] = self._alert(then, so_far[-1], threshold, reason)
            after[user] = state._replace(case=case)
        return Step(after, positions, scores, thresholds, dict(sorted(alerts.items())), new_ids)

    def step_one(self, state: UserState, writing: Writing) -> tuple[UserState, float, Alert | None]:
        """`step` for one writing: the state, the threshold and any alert. A repeat gets `state` itself."""
        if (new_id := sift_one(state, writing)) is None:
            return state, self.threshold(state.k), None
        evidence, risk, informative, weight, signals = self.model.accumulate_one(state.evidence, writing)
        state = state.after((writing,), (weight,), new_id, evidence, risk)
        threshold = self.threshold(state.k) if signals is None else self._thresholds(state.k, 1, signals)[0]
        if not (informative and (state.case or risk >= threshold)):
            return state, threshold, None
        case, reason = follow(state.case, state.k, risk, threshold, writing.time if weight > 0 else None)
        return state._replace(case=case), threshold, reason and self._alert(state, writing, threshold, reason)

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

    def _alert(self, state: UserState, trigger: Writing, threshold: float, reason: Reason) -> Alert:
        # A user's k starts again after erasure or expiry, so the triggering record is part of the id.
        record = trigger.id or [trigger.time, trigger.title, trigger.text]
        return Alert(
            id=_alert_id(self.deployment, trigger.user, state.episode, state.k, record),
            reason=reason,
            concern=self.model.concern(state.evidence),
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

    counts, new_ids = sift(before, *batch)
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
    return Scored(
        after, batch.bounds, positions, Scores(k, risk, informative, None, signals), new_ids, weights
    )


def explain(model: Model, state: UserState) -> Evidence:
    """The writings and terms that weigh most in a user's present risk."""
    return Evidence(
        writings=[WeightyWriting(id=name, k=k, weight=weight) for _, k, weight, name in state.cited],
        terms=model.weightiest_terms(state.evidence, MOST_TERMS_CITED),
    )


def alert_after_verdict(answered: Alert, state: UserState, model: Model, version: str) -> Alert:
    """For a case that opens on evidence which the verdict on an earlier alert did not speak for."""
    assert state.case
    return answered.model_copy(
        update={
            "id": _alert_id(answered.id, state.k),
            "reason": "threshold",
            "concern": model.concern(state.evidence),
            "k": state.k,
            "risk": state.risk,
            "threshold": state.case.threshold,
            "model": version,
            "evidence": explain(model, state),
            "episode": state.episode,
            "writing_id": None,
            "writing_time": None,
        }
    )


def _alert_id(*cause: object) -> str:
    """The same cause gives the same id, in a retry, after a restart and in a restored store."""
    return hashlib.sha256(orjson.dumps(cause)).hexdigest()[:32]
