"""A saved `Monitor`: its model file, what it was taught, and its users' states, in one archive."""

import os
import zipfile
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from monitor.capacity.controller import Controller
from monitor.errors import MonitorError
from monitor.learning.examples import Example
from monitor.models import archive
from monitor.policies.costs import Costs
from monitor.state import STATE_SCHEMA, UserState


class Settings(BaseModel):
    policy: str | None
    own_policy: bool
    """A policy from Python is not saved, and has to be given again."""
    acute: str | None
    costs: Costs
    capacity: dict[int, Controller] = {}
    """What `capacity@N` remembers."""
    taught_for_good: set[str]
    """The users whom the saved model has learned from by their text, which is not saved."""


class _Index(BaseModel):
    state_schema: int = STATE_SCHEMA
    settings: Settings
    users: list[str]
    examples: list[tuple[str, bool | None]]


class Snapshot(NamedTuple):
    settings: Settings
    model: bytes
    examples: Sequence[Example]
    states: dict[str, UserState]

    def save(self, path: str | os.PathLike[str]) -> None:
        labels = [(str(own.user), own.at_risk) for own in self.examples]
        index = _Index(settings=self.settings, users=list(self.states), examples=labels)
        blobs = [self.model, *(own.features for own in self.examples)]
        blobs += [part for own in self.states.values() for part in (own.pack(), own.older_ids)]
        parts = {
            "snapshot": np.frombuffer(b"".join(blobs), np.uint8),
            "ends": np.cumsum([0, *map(len, blobs)]),
        }
        packed = archive.pack(index.model_dump_json().encode(), parts, compress=False)
        if len(packed) > archive.LARGEST_UNPACKED:
            raise MonitorError(f"{path}: the users' states pass 1 GiB. Keep so many in the service's store.")
        archive.write(path, packed, mode=0o600)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Snapshot | None":
        """None for any other file."""
        try:
            with zipfile.ZipFile(path) as file:
                file.getinfo("snapshot.npy")
        except (OSError, KeyError, zipfile.BadZipFile):
            return None
        try:
            text, parts = archive.unpack(Path(path).read_bytes())
            index, data = _Index.model_validate_json(text), parts["snapshot"].tobytes()
            model, *blobs = (data[start:end] for start, end in pairwise(parts["ends"].tolist()))
            rest = iter(blobs)
            examples = [Example(*own, next(rest)) for own in index.examples]
            states = {user: own for user in index.users if (own := UserState.unpack(next(rest), next(rest)))}
            if index.state_schema != STATE_SCHEMA or len(states) < len(index.users):
                raise ValueError("a state cannot be read")
        except (ValueError, KeyError, StopIteration):
            raise MonitorError(
                f"{path}: damaged, or saved by a later release. Copy it again, or upgrade."
            ) from None
        return cls(index.settings, model, examples, states)
