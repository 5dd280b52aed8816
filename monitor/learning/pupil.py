"""A model as learning sees it: a linear score over a tally, and for the starter its signs besides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats, Indices, Ints, Words
from monitor.messages import Writing
from monitor.models.base import Model
from monitor.models.calibration import STAGES
from monitor.models.linear.count_table import VIEWS
from monitor.models.linear.model import LinearModel
from monitor.models.linear.tally import WRITINGS, Tallied, Tallier, Tallies
from monitor.models.starter.model import SIGN_BYTES, StarterModel, follow_signs, sign_counts, stated_signs

MOST_SKETCHED_TERMS = 1024


class Sketched(NamedTuple):
    """Sketches opened out. User i owns writings `users[i]:users[i + 1]`, and `bounds` does so for terms."""

    terms: Indices
    bounds: Ints
    users: Ints
    signs: Words


class Rows(NamedTuple):
    """Moments in users' histories. User i owns rows `bounds[i]:bounds[i + 1]`."""

    base: Floats
    """The log-odds under the model that learning started from."""
    learned: Floats
    stages: Floats
    """How much of each of calibration's stages applies, a column each."""
    informative: Bools
    bounds: Ints

    def log_odds(self, mix: Floats) -> Floats:
        """`mix` is the trust in the base, the learned score's slope at each stage, then their offsets."""
        return np.asarray(self.columns() @ mix)

    def columns(self) -> Floats:
        return np.column_stack([self.base, self.stages * self.learned[:, None], self.stages])


@dataclass(frozen=True)
class Pupil:
    words: LinearModel
    points: Floats | None = None

    @classmethod
    def of(cls, model: Model) -> "Pupil | None":
        """None for a model that cannot learn online."""
        if isinstance(model, StarterModel):
            return cls(model.words, model.points)
        return cls(model) if isinstance(model, LinearModel) else None

    def sketch(self, writings: Sequence[Writing]) -> list[bytes]:
        """Each writing's signs, then the keys of its known terms, sorted to lose their order."""
        vocabulary = self.words.tallier.vocabulary
        terms, bounds = vocabulary.encode(writings)
        signs = np.zeros(len(writings)) if self.points is None else stated_signs(writings)
        sketches = []
        for stated, (start, end) in zip(signs, pairwise(bounds), strict=True):
            known = terms[start:end][:MOST_SKETCHED_TERMS]
            sketches.append(np.append(stated, np.sort(vocabulary.keys[known])).astype("<u4").tobytes())
        return sketches

    def open(self, by_user: Sequence[Sequence[bytes]]) -> Sketched:
        sketches = list(chain.from_iterable(by_user))
        keys = np.frombuffer(b"".join(own[4:] for own in sketches), "<u4").copy()
        return Sketched(
            self.words.tallier.vocabulary.find_keys(keys),
            np.cumsum([0, *(len(own) // 4 - 1 for own in sketches)]),
            np.cumsum([0, *map(len, by_user)]),
            np.frombuffer(b"".join(own[:4] for own in sketches), "<u4").copy(),
        )

    def tallies(self, evidence: Sequence[bytes]) -> Tallies:
        return Tallies.unpack([own if self.points is None else own[SIGN_BYTES:] for own in evidence])

    def standing(self, evidence: Sequence[bytes], weights: Floats, columns: Ints) -> Rows:
        """One row for each user's evidence. The i-th is read by `weights[:, columns[i]]`."""
        return self._rows(evidence, self.open([[bytes(4)]] * len(evidence)), weights, columns)

    def following(self, histories: Sequence[Sequence[bytes]], weights: Floats, columns: Ints) -> Rows:
        """One row for each writing of each history."""
        return self._rows([b""] * len(histories), self.open(histories), weights, columns)

    def taught(self, weights: Floats, mix: Floats) -> Model:
        """The model whose log-odds are `Rows.log_odds(mix)`. Each view carries one stage."""
        tallier, calibration = self.words.tallier, self.words.calibration
        trust, slopes, offsets = mix[0], mix[1 : 1 + STAGES], mix[1 + STAGES :]
        by_stage = trust * calibration.coefficients[:, :VIEWS].T
        moved = tallier.weights @ by_stage + np.outer(weights, slopes)
        offsets = offsets + trust * calibration.coefficients[:, VIEWS]
        words = replace(
            self.words,
            tallier=tallier._replace(
                weights=moved.astype(np.float32), intercepts=tallier.intercepts @ by_stage
            ),
            calibration=calibration._replace(coefficients=np.column_stack([np.eye(STAGES, VIEWS), offsets])),
        )
        return words if self.points is None else StarterModel(trust * self.points, words)

    def _rows(self, evidence: Sequence[bytes], sketched: Sketched, weights: Floats, columns: Ints) -> Rows:
        tallier, calibration = self.words.tallier, self.words.calibration
        tallies, users = self.tallies(evidence), sketched.users

        def read(by: Tallier) -> Tallied:
            return by.add(tallies, sketched.terms, sketched.bounds, users[:-1], users[1:])

        by_base = read(tallier)
        by_learned = read(tallier._replace(weights=weights.astype(np.float32), intercepts=np.zeros(VIEWS)))
        base, informative = calibration.log_odds(by_base.readings), by_base.informative
        if self.points is not None:
            informative = informative | (sketched.signs > 0)
            counts = sign_counts(evidence)
            base = base + follow_signs(counts, sketched.signs, informative, sketched.users, self.points)[0]
        own = np.repeat(columns, np.diff(sketched.users))
        learned = by_learned.readings[np.arange(len(own)), own]
        return Rows(base, learned, self._stages(by_base.readings[:, WRITINGS]), informative, sketched.users)

    def _stages(self, writings: Floats) -> Floats:
        """Read off the calibration itself: its log-odds when one view scores 1 at its own stage."""
        shares = self.words.calibration._replace(coefficients=np.eye(STAGES, VIEWS + 1), prior=0.0)
        units = (np.column_stack([np.tile(unit, (len(writings), 1)), writings]) for unit in np.eye(VIEWS))
        return np.column_stack([shares.log_odds(readings) for readings in units])
