"""The one path from writings to alerts. It has no I/O, clock or global, and changes none of its inputs.

The service and `observe_many` call `Engine.step`. Replay calls it with no policy, and applies each policy to
the scores. `observe` calls the quicker `Engine.step_one`, which must agree with `step` to the last bit.
Batching must change no result, so nothing is rounded or evicted at the end of a batch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from monitor.acute import Screen
from monitor.arrays import Floats, ordinals
from monitor.changes import admit
from monitor.deciding import Decider
from monitor.messages import Alert, Writing
from monitor.models.base import Model
from monitor.peaks import Baseline
from monitor.policies.base import Policy, Scores
from monitor.policies.curve import FixedPolicy
from monitor.policies.recent import window_of, with_recent_risks
from monitor.repeats import check, to_keep, to_keep_one
from monitor.rounds import changes_in, step_in_rounds
from monitor.state import UserState
from monitor.steps import Rows, Scored, Step, by_user

NEW_USER = UserState()
NO_POLICY = FixedPolicy("none", 2.0)

# Thresholds are worked out for so many values of k at a time.
_BLOCK, _MOST_BLOCKS = 1024, 256


@dataclass(frozen=True)
class Engine:
    model: Model
    policy: Policy
    version: str
    """The name by which alerts refer to the model."""
    deployment: str = ""
    """Goes into each alert's id, so that a verdict meant for one deployment closes no alert of another."""
    screen: Screen | None = None
    baseline: Baseline | None = None
    _by_k: dict[int, list[float]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def step(
        self,
        states: Mapping[str, UserState],
        writings: Sequence[Writing],
        thresholds: Sequence[float] | None = None,
        scored: Scored | None = None,
    ) -> Step:
        """Score a batch and raise its alerts. A user who is not in `states` is new.

        `capacity@N` alone needs `thresholds`, one for each writing. `monitor.capacity` works them out.
        To decide on the same evidence and writings twice, as under other thresholds, give both calls one
        dict as `scored`. The first fills it, and the second reuses the model's and the screen's work.
        """
        by_position = None if thresholds is None else np.array(thresholds)
        count = partial(self._count, by_position, {} if scored is None else scored)
        users, positions, batch = by_user(writings)
        own_states = [states.get(user, NEW_USER) for user in users]
        checked = check(own_states, *batch)
        rows = Rows(positions, batch, batch.writings, checked)
        before = dict(zip(users, own_states, strict=True))
        changes = changes_in(own_states, batch, checked.counts & checked.id_is_known)
        if checked.counts.all() and not changes.any():
            return count(before, rows)
        return step_in_rounds(self.model, count, before, rows, changes)

    def step_one(
        self, state: UserState, writing: Writing
    ) -> tuple[UserState, float, Alert | None, Alert | None]:
        """`step` for one writing: the state, the threshold, and the policy's and the screen's alert, if any.

        A repeat gets `state` itself.
        """
        state, scored, digest, fingerprint, _ = admit(self.model, state, writing)
        if scored is None:
            return state, self.threshold(state.k), None, None
        evidence, risk, informative, weight, signals = self.model.accumulate_one(state.evidence, scored)
        k, recent_risks = state.k + 1, b""
        if signals is None and not self._window:
            threshold = self.threshold(k)
        else:
            row = Scores(np.array([k]), np.array([risk]), np.array([informative]), None, signals)
            row, (recent_risks,) = with_recent_risks(
                row, np.arange(2), [state.recent_risks], self._window, self.policy
            )
            threshold = self.policy.thresholds(row).item()
        kept = to_keep_one(digest, fingerprint, weight)
        state = state.after((scored,), (weight,), kept, evidence, risk, recent_risks)
        alert = acute = None
        if informative and (state.case or risk >= threshold):
            state, alert = self._decider.follow_case(state, writing, weight, threshold)
        if heard := self.screen and self.screen.hear_one(writing):
            state, acute = self._decider.follow_acute(state, writing, heard, k, risk, threshold)
        return state, threshold, alert, acute

    def threshold(self, k: int) -> float:
        """The threshold at a user's k-th writing, with no signal from the model and no recent risks."""
        block, row = divmod(k - 1 if k else 0, _BLOCK)
        if block not in self._by_k:
            if len(self._by_k) == _MOST_BLOCKS:
                self._by_k.clear()
            rows = Scores(1 + block * _BLOCK + np.arange(_BLOCK), np.zeros(_BLOCK), np.ones(_BLOCK, np.bool_))
            rows = rows._replace(recent=np.full((_BLOCK, self._window), np.nan))
            self._by_k[block] = self.policy.thresholds(rows).tolist()
        return self._by_k[block][row]

    @cached_property
    def _window(self) -> int:
        return window_of(self.policy)

    def _count(
        self, by_position: Floats | None, scored: Scored, before: dict[str, UserState], rows: Rows
    ) -> Step:
        """A step in which every row counts."""
        positions, batch, given, checked = rows
        states, (writings, bounds) = before.values(), batch
        if (first := positions[0] if positions else None) not in scored:
            accumulated = self.model.accumulate([own.evidence for own in states], batch)
            scored[first] = accumulated, self.screen.hear(given) if self.screen else {}
        (evidence, risk, informative, weight, signals), statements = scored[first]
        k = ordinals(bounds) + np.array([own.k for own in states], np.int64).repeat(np.diff(bounds))
        scores, recent_risks = with_recent_risks(
            Scores(k, risk, informative, None, signals),
            bounds,
            [own.recent_risks for own in states],
            self._window,
            self.policy,
        )
        kept = to_keep(checked.digests, checked.fingerprints, np.asarray(weight, np.float64), bounds)
        weights, risks = weight.tolist(), risk[bounds[1:] - 1].tolist()
        after = {
            user: state.after(writings[start:end], weights[start:end], ids, gathered, latest, recent)
            for user, state, (start, end), ids, gathered, latest, recent in zip(
                before, states, pairwise(bounds.tolist()), kept, evidence, risks, recent_risks, strict=True
            )
        }
        if by_position is not None:
            scores = scores._replace(given_threshold=by_position[positions])
        thresholds = self.policy.thresholds(scores)
        step = Step(after, bounds, positions, scores, thresholds, {}, {}, [ids for ids, _ in kept], [])
        alerts = self._decider.follow_cases(step, before, writings, weights)
        acute = {}
        for row, heard in sorted(statements.items()):
            user, at = given[row].user, (k[row].item(), risk[row].item(), thresholds[row].item())
            after[user], alert = self._decider.follow_acute(after[user], given[row], heard, *at)
            if alert:
                acute[positions[row]] = alert
        return step._replace(alerts=dict(sorted(alerts.items())), acute=dict(sorted(acute.items())))

    @cached_property
    def _decider(self) -> Decider:
        return Decider(self.model, self.policy.name, self.version, self.deployment, self.baseline)


def score(model: Model, states: Mapping[str, UserState], writings: Sequence[Writing]) -> Step:
    """Add a batch to its users' evidence, and raise no alert."""
    return Engine(model, NO_POLICY, "").step(states, writings)
