"""The one path from writings to alerts. It has no I/O, clock or global, and changes none of its inputs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise

import numpy as np

from monitor.acute import Heard, Screen
from monitor.alerting import alert_id, explain, explain_statement
from monitor.arrays import Floats, Hashes, ordinals
from monitor.cases import Statement, follow, follow_acute
from monitor.changes import admit
from monitor.features.batches import Batch
from monitor.messages import Alert, Reason, Writing, web_link
from monitor.models.base import Model
from monitor.policies.base import Policy, Scores, passes
from monitor.policies.curve import FixedPolicy
from monitor.policies.recent import window_of, with_recent_risks
from monitor.repeats import Checked, check, to_keep, to_keep_one
from monitor.state import UserState
from monitor.steps import Step, bounds_of, by_user, changes_in, joined, rounds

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
    lift: float = 0.0
    spread: float = 1.0
    """What verdicts have done to the policy: see `LearningSummary`. Peaks are kept as if they had not."""
    _by_k: dict[int, list[float]] = field(default_factory=dict, init=False, repr=False, compare=False)

    def step(
        self,
        states: Mapping[str, UserState],
        writings: Sequence[Writing],
        thresholds: Sequence[float] | None = None,
    ) -> Step:
        """Score a batch and raise its alerts. A user who is not in `states` is new.

        `capacity@N` alone needs `thresholds`, one for each writing. `monitor.capacity` works them out.
        """
        by_position = None if thresholds is None else np.array(thresholds)
        users, positions, batch = by_user(writings)
        before = [states.get(user, NEW_USER) for user in users]
        checked = check(before, *batch)
        changes = changes_in(before, batch, checked.counts & checked.id_is_recent)
        if checked.counts.all() and not changes.any():
            own_states = dict(zip(users, before, strict=True))
            return self._count(
                own_states,
                positions,
                batch,
                batch.writings,
                checked.digests,
                checked.fingerprints,
                by_position,
            )
        planned = rounds(users, batch.bounds, changes, checked.counts)
        return self._step_in_rounds(states, planned, positions, batch.writings, checked, by_position)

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
            row, (recent_risks,) = with_recent_risks(row, np.arange(2), [state.recent_risks], self._window)
            threshold = self.policy.thresholds(row).item()
        kept = to_keep_one(digest, fingerprint, weight)
        state, alert, acute = (
            state.after((scored,), (weight,), kept, evidence, risk, recent_risks),
            None,
            None,
        )
        if informative and (state.case or risk >= threshold):
            case, reason = follow(state.case, k, risk, threshold, writing.time if weight > 0 else None)
            state, alert = (
                state._replace(case=case, peak=self._peak(state.peak, risk, threshold)),
                reason and self._alert(state, writing, threshold, reason),
            )
        if heard := self.screen and self.screen.hear_one(writing):
            state, acute = self._follow_acute(state, writing, heard, k, risk, threshold)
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

    def _step_in_rounds(
        self,
        states: Mapping[str, UserState],
        planned: list[dict[str, list[int]]],
        positions: list[int],
        writings: Sequence[Writing],
        checked: Checked,
        by_position: Floats | None,
    ) -> Step:
        """Each edit or deletion waits for the state that its user's earlier writings lead to."""
        after: dict[str, UserState] = {}
        new_ids: dict[str, bytes] = {}
        scored, parts, deletions = list(writings), [], []
        for turn, groups in enumerate(planned):
            for user, own in groups.items() if turn else ():
                row, state = own[0], after.get(user) or states.get(user, NEW_USER)
                admitted = admit(self.model, state, writings[row])
                if admitted.state is not state:
                    after[user], new_ids[user] = admitted.state, new_ids.get(user, b"") + admitted.new_ids
                if admitted.to_score:
                    scored[row], checked.fingerprints[row] = admitted.to_score, admitted.fingerprint
                    continue
                del own[0]
                if admitted.state is not state:
                    deletions.append(positions[row])
            groups = {user: own for user, own in groups.items() if own}
            if groups or not turn:
                rows = list(chain.from_iterable(groups.values()))
                part = self._count(
                    {user: after.get(user) or states.get(user, NEW_USER) for user in groups},
                    [positions[row] for row in rows],
                    Batch([scored[row] for row in rows], bounds_of(groups)),
                    [writings[row] for row in rows],
                    checked.digests[rows],
                    checked.fingerprints[rows],
                    by_position,
                )
                after |= part.states
                new_ids |= {
                    user: new_ids.get(user, b"") + own for user, own in zip(groups, part.new_ids, strict=True)
                }
                parts.append(part)
        return joined(parts, after, [new_ids[user] for user in after], deletions)

    def _count(
        self,
        before: dict[str, UserState],
        positions: list[int],
        batch: Batch,
        given: Sequence[Writing],
        digests: Hashes,
        fingerprints: Hashes,
        by_position: Floats | None,
    ) -> Step:
        """A step in which every row counts. The model reads `batch`, which has blanks for some of `given`."""
        states, bounds = before.values(), batch.bounds
        evidence, risk, informative, weight, signals = self.model.accumulate(
            [own.evidence for own in states], batch
        )
        k = ordinals(bounds) + np.array([own.k for own in states], np.int64).repeat(np.diff(bounds))
        scores, recent_risks = with_recent_risks(
            Scores(k, risk, informative, None, signals),
            bounds,
            [own.recent_risks for own in states],
            self._window,
        )
        kept = to_keep(digests, fingerprints, np.asarray(weight, np.float64), bounds)
        weights, risks = weight.tolist(), risk[bounds[1:] - 1].tolist()
        after = {
            user: state.after(batch.writings[start:end], weights[start:end], *gathered)
            for user, state, (start, end), *gathered in zip(
                before, states, pairwise(bounds.tolist()), kept, evidence, risks, recent_risks, strict=True
            )
        }
        if by_position is not None:
            scores = scores._replace(given_threshold=by_position[positions])
        thresholds = self.policy.thresholds(scores)
        step = Step(after, bounds, positions, scores, thresholds, {}, {}, [ids for ids, _ in kept], [])
        alerts = self._follow_cases(step, before, batch.writings, weights)
        acute = {}
        for row, heard in sorted(self.screen.hear(given).items()) if self.screen else ():
            user, at = given[row].user, (k[row].item(), risk[row].item(), thresholds[row].item())
            after[user], alert = self._follow_acute(after[user], given[row], heard, *at)
            if alert:
                acute[positions[row]] = alert
        return step._replace(alerts=dict(sorted(alerts.items())), acute=dict(sorted(acute.items())))

    def _follow_cases(
        self, step: Step, before: Mapping[str, UserState], writings: Sequence[Writing], weights: list[float]
    ) -> dict[int, Alert]:
        """Brings the cases in `step.states` up to date, and returns the policy's alerts."""
        after, bounds, positions, scores, thresholds, *_ = step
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
            then, scored_to, peak = before[user], start, state.peak
            columns = (own[start:end].tolist() for own in (scores.informative, scores.risk, thresholds))
            for row, informative, risk, threshold in zip(range(start, end), *columns, strict=True):
                if informative:
                    worrying = writings[row].time if weights[row] > 0 else None
                    case, reason = follow(case, state.k - (end - 1 - row), risk, threshold, worrying)
                    peak = self._peak(peak, risk, threshold)
                    if reason:
                        # The alert shows the evidence as it stood at its own k, wherever the batch ends.
                        rows, scored_to = slice(scored_to, row + 1), row + 1
                        so_far = Batch(writings[rows], np.array([0, rows.stop - rows.start]))
                        (evidence,) = self.model.accumulate([then.evidence], so_far).evidence
                        then = then.after(so_far.writings, weights[rows], (b"", b""), evidence, risk)
                        alerts[positions[row]] = self._alert(then, writings[row], threshold, reason)
            after[user] = state._replace(case=case, peak=peak)
        return alerts

    def _peak(self, peak: float, risk: float, threshold: float) -> float:
        if not 0 < threshold <= risk < 1:
            return peak
        return max(peak, self.lift + math.log(risk / (1 - risk) * (1 - threshold) / threshold) / self.spread)

    def _follow_acute(
        self, state: UserState, writing: Writing, heard: Heard, k: int, risk: float, threshold: float
    ) -> tuple[UserState, Alert | None]:
        statement = Statement(k, heard.concern, heard.sign, writing.id, web_link(writing.url))
        acute, is_due = follow_acute(state.acute, statement, writing.time)
        state = state._replace(acute=acute)
        return state, self._alert(
            state._replace(k=k, risk=risk), writing, threshold, "acute"
        ) if is_due else None

    def _alert(self, state: UserState, trigger: Writing, threshold: float, reason: Reason) -> Alert:
        # A user's k starts again after erasure or expiry, so the triggering record is part of the id.
        cause = [self.deployment, trigger.user, state.episode, state.k]
        cause.append(trigger.id or [trigger.time, trigger.title, trigger.text])
        statement = state.acute.latest if state.acute and reason == "acute" else None
        return Alert(
            id=alert_id(*cause, reason) if statement else alert_id(*cause),
            reason=reason,
            concern=statement.concern if statement else self.model.concern(state.evidence),
            user=trigger.user,
            k=state.k,
            risk=state.risk,
            threshold=threshold,
            model=self.version,
            policy=self.policy.name,
            evidence=explain_statement(statement) if statement else explain(self.model, state),
            episode=state.episode,
            writing_id=trigger.id,
            writing_time=trigger.time,
            writing_url=web_link(trigger.url),
        )


def score(model: Model, states: Mapping[str, UserState], writings: Sequence[Writing]) -> Step:
    """Add a batch to its users' evidence, and raise no alert."""
    return Engine(model, NO_POLICY, "").step(states, writings)
