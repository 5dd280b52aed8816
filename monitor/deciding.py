"""From scored writings to alerts: each user's case is followed, and the alerts that are due are made."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress

from monitor.acute import Heard
from monitor.alerting import alert_id, explain, explain_statement
from monitor.arrays import Floats
from monitor.cases import Statement, follow, follow_acute
from monitor.features.batches import Batch
from monitor.messages import Alert, Reason, Writing, web_link
from monitor.models.base import Model
from monitor.peaks import Baseline, Peak
from monitor.policies.base import passes
from monitor.state import UserState
from monitor.steps import Step, bounds_of


@dataclass(frozen=True)
class Decider:
    """The fields are the engine's."""

    model: Model
    policy_name: str
    version: str
    deployment: str
    baseline: Baseline | None

    def follow_case(
        self, state: UserState, writing: Writing, weight: float, threshold: float
    ) -> tuple[UserState, Alert | None]:
        """`follow_cases` for one informative writing, which the state has counted."""
        case, reason = follow(
            state.case, state.k, state.risk, threshold, writing.time if weight > 0 else None
        )
        alert = reason and self._alert(state, writing, threshold, reason)
        return state._replace(case=case, peak=self._peak(state.peak, [(state.risk, threshold)])), alert

    def follow_cases(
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
        stretches: dict[str, list[slice]] = {}
        alerts, reasons = {}, {}
        for owner, user, state in watched:
            case, (start, end) = state.case, bounds[owner : owner + 2].tolist()
            informative, risks, bars = (
                own[start:end].tolist() for own in (scores.informative, scores.risk, thresholds)
            )
            for row, risk, bar in compress(zip(range(start, end), risks, bars, strict=True), informative):
                worrying = writings[row].time if weights[row] > 0 else None
                case, reason = follow(case, state.k - (end - 1 - row), risk, bar, worrying)
                if reason and row == end - 1:
                    alerts[positions[row]] = self._alert(state, writings[row], bar, reason)
                elif reason:
                    reasons[row] = reason
                    stretches.setdefault(user, []).append(slice(start, row + 1))
                    start = row + 1
            peak = self._peak(state.peak, compress(zip(risks, bars, strict=True), informative))
            after[user] = state._replace(case=case, peak=peak)
        # An alert shows the evidence as it stood at its own k, wherever the batch ends.
        for row, then in self._states_after(stretches, before, writings, weights, scores.risk):
            alerts[positions[row]] = self._alert(then, writings[row], thresholds[row].item(), reasons[row])
        return alerts

    def _states_after(
        self,
        stretches: dict[str, list[slice]],
        before: Mapping[str, UserState],
        writings: Sequence[Writing],
        weights: list[float],
        risks: Floats,
    ) -> Iterator[tuple[int, UserState]]:
        """The last row of each of a user's consecutive stretches, and their state after it.

        A call to the model is costly, so one takes every user's first stretch, the next their second.
        """
        states = {user: before[user] for user in stretches}
        while stretches:
            turn = {user: own[0] for user, own in stretches.items()}
            groups = {user: writings[rows] for user, rows in turn.items()}
            batch = Batch(list(chain.from_iterable(groups.values())), bounds_of(groups))
            gathered = self.model.accumulate([states[user].evidence for user in turn], batch).evidence
            for (user, rows), evidence in zip(turn.items(), gathered, strict=True):
                risk = risks[rows.stop - 1].item()
                states[user] = states[user].after(groups[user], weights[rows], (b"", b""), evidence, risk)
                yield rows.stop - 1, states[user]
            stretches = {user: own[1:] for user, own in stretches.items() if len(own) > 1}

    def _peak(self, peak: Peak | None, met: Iterable[tuple[float, float]]) -> Peak | None:
        return self.baseline.higher(peak, met) if self.baseline else peak

    def follow_acute(
        self, state: UserState, writing: Writing, heard: Heard, k: int, risk: float, threshold: float
    ) -> tuple[UserState, Alert | None]:
        statement = Statement(k, heard.concern, heard.sign, writing.id, web_link(writing.url))
        acute, is_due = follow_acute(state.acute, statement, writing.time)
        state = state._replace(acute=acute)
        if not is_due:
            return state, None
        return state, self._alert(state._replace(k=k, risk=risk), writing, threshold, "acute")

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
            policy=self.policy_name,
            evidence=explain_statement(statement) if statement else explain(self.model, state),
            episode=state.episode,
            writing_id=trigger.id,
            writing_time=trigger.time,
            writing_url=web_link(trigger.url),
        )
