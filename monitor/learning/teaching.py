"""river's learners, taught by the reviewed users. Each user has one learner that never sees them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from monitor.arrays import Bools, Floats, Indices, Ints
from monitor.features.vocabulary import UNKNOWN
from monitor.learning.pupil import Pupil, Sketched
from monitor.learning.subjects import Subject
from monitor.models.linear.count_table import VIEWS
from monitor.models.linear.tally import Tallies
from monitor.training.encoding import FEWEST_USERS
from monitor.training.linear.term_statistics import TermStatistics
from monitor.training.linear.views import View
from monitor.training.linear.windows import draw_windows

# One pass over a tally reads this many learners.
FOLDS = VIEWS


@dataclass(frozen=True)
class Teaching:
    """The defaults were chosen by cross-validation on training users."""

    windows: tuple[int, ...] = (4, 16, 64)
    epochs: int = 10
    rate: float = 2.5
    earliness: float = 3
    """Windows lean to the first writings, as in training."""
    form_scale: float = 0.5
    contrast_power: float = 1.0
    contrast_floor: float = 0.3
    contrast_smoothing: float = 20

    def __call__(self, pupil: Pupil, reviewed: Sequence[Subject], folds: Ints, seed: int) -> Floats:
        """A column of term weights for each fold, learned from the users of the other folds."""
        labels = np.array([each.at_risk for each in reviewed], np.bool_)
        stored = pupil.tallies([each.reviewed for each in reviewed])
        sketched = pupil.open([each.history or each.fresh for each in reviewed])
        # An audited user's sketches begin at their first writing, and so hold all that the evidence does.
        whole = np.array([bool(each.history) for each in reviewed], np.bool_)
        counts = _counts(pupil, stored, sketched)
        views = [
            View(
                self.rate, self._emphasis(pupil, counts[(folds != fold).nonzero()[0]], labels[folds != fold])
            )
            for fold in range(FOLDS)
        ]

        random = np.random.default_rng(seed)
        # Every user gives as many examples, and both verdicts weigh the same, however lopsided their counts.
        balance = 0.5 / np.where(labels, labels.mean(), 1 - labels.mean()) / len(self.windows)
        weights = np.zeros((counts.shape[1], FOLDS))
        usual = np.zeros(counts.shape[1])
        averaged = range(self.epochs // 2, self.epochs)
        for epoch in range(self.epochs):
            for user, terms, values in self._examples(pupil, stored, sketched, whole, random):
                usual[terms] += values
                for fold, view in enumerate(views):
                    if fold != folds[user]:
                        view.learn_one(terms, values, bool(labels[user]), balance[user])
            if epoch in averaged:
                weights += np.array([view.weights for view in views]).T / len(averaged)
        # Each learner has a level of its own, which would be noise where their scores are pooled.
        direction = usual * weights.any(axis=1)
        return np.asarray(weights - np.outer(direction, usual @ weights / max(usual @ direction, 1e-9)))

    def _examples(
        self, pupil: Pupil, stored: Tallies, sketched: Sketched, whole: Bools, random: np.random.Generator
    ) -> Iterator[tuple[int, Indices, Floats]]:
        """One epoch, shuffled. The stored evidence stands in for any window that the sketches cannot fill."""
        tallier, users = pupil.words.tallier, np.arange(len(sketched.users) - 1)
        owners, sizes, starts, ends = draw_windows(
            sketched.users, users, self.windows, self.earliness, random
        )
        windows = tallier.add(
            Tallies.empty(len(owners)), sketched.terms, sketched.bounds, starts, ends
        ).tallies
        # A coin decides the longest window, so that the stored evidence is learned from in any case.
        by_coin = (sizes == max(self.windows)) & (random.random(len(owners)) < 0.5)
        use_stored = ((ends - starts < sizes) | by_coin) & ~whole[owners]
        for row, user in enumerate(owners.tolist()):
            yield (
                user,
                *(tallier.features(stored, user) if use_stored[row] else tallier.features(windows, row)),
            )

    def _emphasis(self, pupil: Pupil, counts: csr_array, labels: Bools) -> Floats:
        """Scales cannot move, since tallies are kept by them. This stresses what the verdicts tell apart."""
        statistics = TermStatistics.of(counts, labels, self.contrast_smoothing)
        # As in training, a term of a very few users must not come to stand for them.
        kept = statistics.writers >= FEWEST_USERS
        usual = statistics.contrast[kept].sum() / max(kept.sum(), 1)
        scales = pupil.words.tallier.scales.astype(np.float64)
        wanted = (
            statistics.rarity**0.5
            * (statistics.contrast / (usual or 1) + self.contrast_floor) ** self.contrast_power
        )
        wanted = wanted * np.where(pupil.words.tallier.vocabulary.has_content, 1, self.form_scale)
        emphasis = kept * wanted / np.maximum(scales, 1e-9) * (scales > 0)
        mass = statistics.occurrences * scales**2
        return np.asarray(emphasis * np.sqrt(mass.sum() / max(emphasis**2 @ mass, 1e-9)))


def _counts(pupil: Pupil, stored: Tallies, sketched: Sketched) -> csr_array:
    """How often each user wrote each term, by the stored evidence or the sketches, whichever saw more."""
    vocabulary = pupil.words.tallier.vocabulary
    shape = (len(stored.bounds) - 1, len(vocabulary))

    def by_user(terms: Indices, amounts: Floats, bounds: Ints) -> csr_array:
        users, known = np.repeat(np.arange(shape[0]), np.diff(bounds)), terms != UNKNOWN
        return csr_array((amounts[known], (users[known], terms[known])), shape=shape)

    tallied = by_user(vocabulary.find_keys(stored.keys), stored.counts.astype(np.float64), stored.bounds)
    written = by_user(sketched.terms, np.ones(len(sketched.terms)), sketched.bounds[sketched.users])
    return tallied.maximum(written)
