"""The default recipe: three logistic regressions on tallies of windows of each history, stacked."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count

import numpy as np

from monitor.arrays import Floats, Indices, Ints, Singles
from monitor.errors import MonitorError
from monitor.models.linear.count_table import VIEWS
from monitor.models.linear.model import LinearModel
from monitor.models.linear.tally import Tallier, Tallies
from monitor.odds import probability
from monitor.progress import Progress
from monitor.training.calibrate import calibrate
from monitor.training.encoding import FEWEST_USERS, Encoded, encode
from monitor.training.examples import FOLDS, Examples, Fitted
from monitor.training.linear.term_statistics import TermStatistics
from monitor.training.linear.views import View
from monitor.training.linear.windows import draw_windows

Features = tuple[Indices, Floats]


@dataclass(frozen=True)
class LinearRecipe:
    """Trains three of river's logistic regressions, called views, on windows of the users' histories.

    Each view is best at another amount of evidence, and the calibration stacks them (Wolpert's stacked
    generalisation). The defaults were chosen by repeated cross-validation on training users.

    Features are the square roots of a history's counts, because a mean of per-writing scores loses about 0.05
    of AUC by 40 writings. Pairs of words and marks of style add about 0.03 in the first writings. A longer
    half-life gains nothing measurable, and at 20 the recall after a late onset is a quarter lower.

    These gain too little for their cost: character n-grams, suffixes, latent semantic features, a per-writing
    view, more terms, a larger tally, a second and slower tally, smoothing the risk over time, and stacking a
    sentence encoder's scores. `python -m benchmarks.experiment` compares settings.
    """

    most_terms: int = 8192
    half_life: float = 10
    """Informative writings in which a count halves. The feature, its square root, takes twice as many."""
    rarity_power: float = 0.5
    contrast_power: float = 1.0
    contrast_floor: float = 0.3
    contrast_smoothing: float = 20
    """These four shape a term's scale from its rarity and its contrast: see `TermStatistics`."""
    form_scale: float = 0.5
    """How much style and punctuation count beside words."""
    windows: tuple[int, ...] = (4, 16, 64)
    """Each epoch takes from every user a window of each of these lengths, in writings."""
    epochs: int = 10
    earliness: float = 3
    """Windows lean to the start of a history, where decisions fall. At 1 they are spread evenly."""
    gentle_rate: float = 0.16
    """The first view's learning rate. It stays close to naive Bayes, which does best on a few writings."""
    eager_rate: float = 1.3
    """The second view fits closely, which does best on long histories."""
    selective_rate: float = 0.08
    """The third sees only terms past `significance`, which does best where few words carry the signal."""
    significance: float = 2.5
    """The gap between the classes' use of a term, in standard errors."""

    def __call__(self, examples: Examples, seed: int, progress: Progress) -> Fitted:
        encoded = encode(examples, progress)
        if not encoded.vocabulary.has_content.any():
            raise MonitorError(
                f"No word was written by {FEWEST_USERS} or more labelled users. Give more writings."
            )
        epochs_done = count(1)

        def fit(users: Ints) -> Tallier:
            return self._fit(
                encoded,
                examples,
                users,
                seed,
                lambda: progress("Training", next(epochs_done), (FOLDS + 1) * self.epochs),
            )

        readings = np.empty((len(examples.writings), VIEWS + 1))
        informative = np.empty(len(examples.writings), np.bool_)
        for others, held in examples.splits(seed):
            rows, starts, ends = examples.rows(held), examples.bounds[held], examples.bounds[held + 1]
            tallied = fit(others).add(Tallies.empty(len(held)), encoded.terms, encoded.bounds, starts, ends)
            readings[rows], informative[rows] = tallied.readings, tallied.informative

        calibration = calibrate(examples, readings, informative)
        model = LinearModel(_without_unused_terms(fit(np.arange(len(examples.users)))), calibration)
        return Fitted(model, probability(calibration.log_odds(readings)), informative)

    def _fit(
        self, encoded: Encoded, examples: Examples, users: Ints, seed: int, after_epoch: Callable[[], None]
    ) -> Tallier:
        labels = examples.labels[users]
        statistics = TermStatistics.of(encoded.counts[users], labels, self.contrast_smoothing)
        scales = self._scales(encoded, statistics)
        weights, intercepts = np.zeros((len(scales), VIEWS), np.float32), np.zeros(VIEWS)
        tallier = Tallier(encoded.vocabulary, scales, weights, intercepts, 0.5 ** (1 / self.half_life))
        gentle, _, selective = views = self._views(statistics, scales)

        def tally(starts: Ints, ends: Ints) -> Iterator[Features]:
            tallied = tallier.add(Tallies.empty(len(starts)), encoded.terms, encoded.bounds, starts, ends)
            return (tallier.features(tallied.tallies, row) for row in range(len(starts)))

        # A window that holds the whole history is the same in every epoch, and so is tallied once.
        short = users[np.diff(examples.bounds)[users] <= max(self.windows)]
        tallied_once = tally(examples.bounds[short], examples.bounds[short + 1])
        whole = dict(zip(short.tolist(), tallied_once, strict=True))

        random = np.random.default_rng(seed)
        balance = {label: 0.5 / (labels == label).mean() / len(self.windows) for label in (False, True)}
        # The mean over the later epochs is steadier than the last.
        averaged = range(self.epochs // 2, self.epochs)
        for epoch in range(self.epochs):
            for terms, values, label in self._windows(tally, whole, examples, users, random):
                # The eager view sees what the gentle one does, and features are slow to make.
                every, selected = gentle.features(terms, values), selective.features(terms, values)
                for view, features in zip(views, (every, every, selected), strict=True):
                    view.learner.learn_one(features, label, w=balance[label])
            if epoch in averaged:
                weights += np.array([view.weights for view in views]).T / len(averaged)
                intercepts += np.array([view.learner.intercept for view in views]) / len(averaged)
            after_epoch()
        return tallier

    def _scales(self, encoded: Encoded, statistics: TermStatistics) -> Singles:
        """Terms matter more where they are rare, and where the two classes use them unevenly."""
        kept = statistics.writers >= FEWEST_USERS
        kept[np.argsort(-statistics.writers, kind="stable")[self.most_terms :]] = False
        usual_contrast = statistics.contrast[kept].sum() / max(kept.sum(), 1)
        contrast = statistics.contrast / (usual_contrast or 1) + self.contrast_floor
        form = np.where(encoded.vocabulary.has_content, 1, self.form_scale)
        scales = kept * form * statistics.rarity**self.rarity_power * contrast**self.contrast_power
        return np.asarray(scales, np.float32)

    def _views(self, statistics: TermStatistics, scales: Singles) -> list[View]:
        every_term = np.ones(len(scales))
        excess = np.maximum(statistics.significance - self.significance, 0)
        mass = statistics.occurrences * scales**2
        # Scaled so that a typical tally keeps its length, however few terms are significant.
        selected = np.sqrt(excess * mass.sum() / max(excess @ mass, 1e-3 * mass.sum(), 1e-9))
        return [
            View(self.gentle_rate, every_term),
            View(self.eager_rate, every_term),
            View(self.selective_rate, selected),
        ]

    def _windows(
        self,
        tally: Callable[[Ints, Ints], Iterator[Features]],
        whole: Mapping[int, Features],
        examples: Examples,
        users: Ints,
        random: np.random.Generator,
    ) -> Iterator[tuple[Indices, Floats, bool]]:
        """One epoch's examples."""
        owners, sizes, starts, ends = draw_windows(
            examples.bounds, users, self.windows, self.earliness, random
        )
        partial = np.diff(examples.bounds)[owners] > sizes
        parts = tally(starts[partial], ends[partial])
        for user, is_partial in zip(owners.tolist(), partial.tolist(), strict=True):
            yield *(next(parts) if is_partial else whole[user]), bool(examples.labels[user])


def _without_unused_terms(tallier: Tallier) -> Tallier:
    used = tallier.scales.nonzero()[0]
    return tallier._replace(
        vocabulary=tallier.vocabulary.subset(used), scales=tallier.scales[used], weights=tallier.weights[used]
    )
