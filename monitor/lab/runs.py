"""A run that is entered in the lab: a model with a policy, and what it has decided so far."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.model_file import STARTER, ModelFile
from monitor.policies.capacity import capacity_of
from monitor.state import UserState
from monitor.steps import Scored


def split_run(text: str) -> tuple[str, str | None]:
    """MODEL:POLICY, where either may hold a colon: the model is the longest beginning that names a file.

    >>> split_run("starter:fixed@0.9"), split_run("starter"), split_run("absent:v2.model:erde@5")
    (('starter', 'fixed@0.9'), ('starter', None), ('absent:v2.model', 'erde@5'))
    """
    ends = [end for end, character in enumerate(f"{text}:") if character == ":"]
    # Unlike `Path.is_file`, this takes a name that is too long for a file as naming none.
    found = [end for end in ends if os.path.isfile(text[:end]) or text[:end] == STARTER]  # noqa: PTH113
    end = max(found or ends[:-1] or ends)
    return text[:end], text[end + 1 :] or None


class EnteredRun:
    def __init__(self, model_file: ModelFile, policy: str | None) -> None:
        # The acute screen's alerts are no policy's decisions, here as in a replay.
        self._engine = model_file.engine(policy, acute="off")
        if capacity_of(self._engine.policy):
            raise MonitorError(
                f"Policy {self._engine.policy.name} counts cases a day, and the lab has rounds, not days. "
                "Use another, such as budget@0.05."
            )
        self.name = f"model {model_file.version} with {self._engine.policy.name}"
        """The same wherever the model's file lies, and however the policy is spelled."""
        self.alerted: set[str] = set()
        self._states: dict[str, UserState] = {}

    def observe(self, writings: Sequence[Writing], by_model: dict[str, Scored]) -> None:
        """Runs that are given one `by_model` for these writings score them once for each model."""
        scored = by_model.setdefault(self._engine.version, {})
        step = self._engine.step(self._states, writings, scored=scored)
        self._states |= step.states
        self.alerted.update(alert.user for alert in step.alerts.values())

    def decisions(self, nicks: Mapping[str, Any]) -> list[dict[str, Any]]:
        """For every user, also those who are alerted already or have no more writings."""
        return [
            {"nick": nick, "decision": int(user in self.alerted), "score": self._states[user].risk}
            for user, nick in nicks.items()
        ]


def load_runs(texts: Sequence[str], trust_code: bool) -> tuple[list[EnteredRun], list[str]]:
    """The runs, and what whoever enters them should be told."""
    chosen = list(map(split_run, texts))
    files = {path: ModelFile.load(path, trust_code=trust_code) for path in dict(chosen)}
    runs = [EnteredRun(files[path], policy) for path, policy in chosen]
    cautions = (line for path, policy in chosen for line in files[path].cautions(policy))
    return runs, list(dict.fromkeys(cautions))
