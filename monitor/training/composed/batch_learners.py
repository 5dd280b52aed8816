"""Classifiers that scikit-learn fits on all rows at once. Each is then copied into arrays for scoring."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csc_matrix, vstack

from monitor.arrays import Bools, Floats
from monitor.models.composed import heads
from monitor.models.composed.reader import Reader
from monitor.models.composed.term_trees import TreesOnTerms
from monitor.policies.base import CHUNKS
from monitor.training.composed.bags import log_ratios
from monitor.training.composed.extra import library
from monitor.training.composed.learners import Random, scales, unscaled
from monitor.training.composed.samples import Sample


@dataclass(frozen=True)
class BatchLogistic:
    """Logistic regression on standardised features, with the classes weighted equally."""

    c: float = 0.003
    """The inverse of the L2 penalty. The default was chosen by cross-validation on training users."""

    def estimator(self) -> Any:
        return library("sklearn.linear_model").LogisticRegression(
            C=self.c, class_weight="balanced", max_iter=1000
        )

    def fit(self, rows: Floats, labels: Bools, random: Random) -> heads.Head:
        fitted = self.estimator().fit((rows - rows.mean(axis=0)) * scales(rows), labels)
        return unscaled(fitted.coef_[0], fitted.intercept_[0], rows)


class BatchMargin(BatchLogistic):
    """A linear support vector machine. Its margin is read as log-odds."""

    def estimator(self) -> Any:
        return library("sklearn.svm").LinearSVC(C=self.c, class_weight="balanced", dual=False)


@dataclass(frozen=True)
class WordForest:
    """A random forest on which words a user has written, with the classes weighted equally."""

    trees: int = 100
    prefixes: tuple[int, ...] = ()
    """Beside each whole history, it is shown the history up to the end of these chunks."""

    def learn(self, sample: Sample) -> Any:
        parts = [sample.documents("words", chunks).written for chunks in (*self.prefixes, CHUNKS)]
        forest = library("sklearn.ensemble").RandomForestClassifier(
            self.trees,
            # More rows than one user gives, so that no leaf describes a single person.
            min_samples_leaf=len(parts) + 1,
            class_weight="balanced",
            random_state=sample.random.integers(2**31),
        )
        # scikit-learn's trees need 32-bit indices, which a csc_matrix takes wherever they fit.
        return forest.fit(csc_matrix(vstack(parts)), np.tile(sample.labels, len(parts)))

    def fit(self, sample: Sample) -> Reader:
        documents = sample.documents("words").with_words()
        trees = [estimator.tree_ for estimator in self.learn(sample).estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        # scikit-learn lists a tree's nodes depth first, as `Trees` does.
        tested, thresholds, above, shares = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("feature", "threshold", "children_right", "value")
        )
        is_branch = above >= 0
        # All the words stay, so that any known word is evidence.
        leanings = log_ratios(documents.written, sample.labels)
        terms = documents.reader(np.zeros((len(leanings), 1)), leanings, once=True)
        places = terms.vocabulary.find(documents.vocabulary.hashes)
        head = heads.Trees(
            columns=len(places),
            roots=roots,
            tested=np.where(is_branch, places[tested * is_branch], heads.LEAF),
            values=np.where(is_branch, thresholds, shares[:, 0, 1]),
            above=(above + np.repeat(roots, sizes)) * is_branch,
        )
        return TreesOnTerms(terms=terms, trees=head)
