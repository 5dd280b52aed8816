"""Classifiers on rows of features. river learns each, and it is then copied into arrays for scoring."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from river import drift, forest, linear_model, naive_bayes, optim, tree
from river.tree.nodes.branch import NominalBinaryBranch, NumericBinaryBranch

from monitor.arrays import Bools, Floats
from monitor.models.composed import heads

Random = np.random.Generator


class Learner(Protocol):
    def fit(self, rows: Floats, labels: Bools, random: Random) -> heads.Head:
        """Learn from a row of features for each example. Both classes are among them."""


@dataclass(frozen=True)
class NaiveBayes:
    """Gaussian naive Bayes."""

    def learn(self, rows: Floats, labels: Bools, random: Random) -> naive_bayes.GaussianNB:
        learner = naive_bayes.GaussianNB()
        for features, label in _epochs(rows, labels, random, 1):
            learner.learn_one(features, label)
        return learner

    def fit(self, rows: Floats, labels: Bools, random: Random) -> heads.Head:
        learner = self.learn(rows, labels, random)
        gaussians = [[learner.gaussians[label][at] for at in range(rows.shape[1])] for label in (False, True)]
        return heads.Gaussians(
            means=np.array([[one.mu for one in own] for own in gaussians]),
            variances=np.array([[one.sigma**2 for one in own] for own in gaussians]),
            prior=math.log(learner.p_class(True) / learner.p_class(False)),
        )


@dataclass(frozen=True)
class Logistic:
    """Logistic regression on standardised features, with the classes weighted equally."""

    l2: float = 0.01
    epochs: int = 12

    def loss(self) -> optim.losses.BinaryLoss:
        return optim.losses.Log()

    def learn(self, rows: Floats, labels: Bools, random: Random) -> linear_model.LogisticRegression:
        rate = optim.schedulers.InverseScaling(0.1, power=0.4)
        learner = linear_model.LogisticRegression(optim.SGD(rate), self.loss(), l2=self.l2, intercept_lr=rate)
        balance = {label: 0.5 / float((labels == label).mean()) for label in (False, True)}
        for features, label in _epochs(
            (rows - rows.mean(axis=0)) * scales(rows), labels, random, self.epochs
        ):
            learner.learn_one(features, label, w=balance[label])
        return learner

    def fit(self, rows: Floats, labels: Bools, random: Random) -> heads.Head:
        learner = self.learn(rows, labels, random)
        learned = learner.weights
        return unscaled(
            np.array([learned.get(at, 0.0) for at in range(rows.shape[1])]), learner.intercept, rows
        )


class Margin(Logistic):
    """A linear support vector machine. Its margin is read as log-odds."""

    def loss(self) -> optim.losses.BinaryLoss:
        return optim.losses.Hinge()


@dataclass(frozen=True)
class RandomForest:
    """Hoeffding trees that split readily and see the rows several times, to grow as batch trees would.

    As in a batch forest, p is the share of the trees that vote for risk.
    """

    trees: int = 50
    epochs: int = 3

    def learn(self, rows: Floats, labels: Bools, random: Random) -> forest.ARFClassifier:
        learner = forest.ARFClassifier(
            n_models=self.trees,
            lambda_value=1,
            disable_weighted_vote=True,
            drift_detector=drift.NoDrift(),
            warning_detector=drift.NoDrift(),
            grace_period=max(len(rows) // 16, 10),
            tau=1.0,
            max_depth=12,
            leaf_prediction="mc",
            seed=int(random.integers(2**32)),
        )
        for features, label in _epochs(rows, labels, random, self.epochs):
            learner.learn_one(features, label)
        return learner

    def fit(self, rows: Floats, labels: Bools, random: Random) -> heads.Head:
        grown = _as_arrays(list(self.learn(rows, labels, random)), rows.shape[1])
        votes = np.where(grown.tested == heads.LEAF, grown.values > 0.5, grown.values)
        return grown.model_copy(update={"values": votes})


@dataclass(frozen=True)
class Tree:
    """One tree that splits on information gain. It grows a level at a time on all rows, as C4.5 would."""

    depth: int = 6
    fewest_to_split: int = 20

    def learn(self, rows: Floats, labels: Bools, random: Random) -> tree.HoeffdingTreeClassifier:
        # river counts a nominal column exactly. Its exhaustive splitter miscounts where a class runs out.
        boolean: list[Any] = np.flatnonzero(np.isin(rows, (0, 1)).all(axis=0)).tolist()
        learner = tree.HoeffdingTreeClassifier(
            tau=1.0, leaf_prediction="mc", nominal_attributes=boolean, binary_split=True
        )
        for _ in range(self.depth):
            # In the first pass no leaf may split. The second weighs nothing, and lets each full leaf do so.
            for patience, weight in ((10**9, 1.0), (self.fewest_to_split, 1e-9)):
                learner.mutate({"grace_period": patience})
                for features, label in _epochs(rows, labels, random, 1):
                    learner.learn_one(features, label, w=weight)
        return learner

    def fit(self, rows: Floats, labels: Bools, random: Random) -> heads.Head:
        return _as_arrays([self.learn(rows, labels, random)], rows.shape[1])


@dataclass(frozen=True)
class Neighbours:
    """k nearest neighbours. As in river's KNNClassifier, to learn a row is to keep it."""

    k: int = 25
    most_rows: int = 4000

    def fit(self, rows: Floats, labels: Bools, random: Random) -> heads.Head:
        # Shuffled, so that a row's place does not give away whose it is.
        kept = random.permutation(len(rows))[: self.most_rows]
        return heads.Nearest(
            labels=labels[kept],
            voters=min(self.k, len(kept) // 2),
            points=rows[kept] * scales(rows),
            scales=scales(rows),
        )


def scales(rows: Floats) -> Floats:
    """What brings each column to unit variance, and 0 for one that does not vary."""
    spreads = rows.std(axis=0)
    return np.asarray((spreads > 1e-9) / np.maximum(spreads, 1e-9))


def unscaled(weights: Floats, intercept: float, rows: Floats) -> heads.Linear:
    """A linear model of the standardised `rows`, as one that reads rows as they come."""
    weights = weights * scales(rows)
    return heads.Linear(weights=weights, intercept=intercept - weights @ rows.mean(axis=0))


def _epochs(
    rows: Floats, labels: Bools, random: Random, epochs: int
) -> Iterator[tuple[dict[Any, float], bool]]:
    examples = [
        (dict(enumerate(row)), label) for row, label in zip(rows.tolist(), labels.tolist(), strict=True)
    ]
    for _ in range(epochs):
        yield from (examples[at] for at in random.permutation(len(examples)).tolist())


def _as_arrays(learners: Sequence[Any], columns: int) -> heads.Trees:
    nodes: list[list[Any]] = []

    def add(node: Any) -> int:
        at = len(nodes)
        if isinstance(node, NominalBinaryBranch | NumericBinaryBranch):
            threshold = node.threshold if isinstance(node, NumericBinaryBranch) else 0.0
            below = node.branch_no({node.feature: threshold})
            nodes.append([node.feature, threshold, 0])
            add(node.children[below])
            nodes[at][2] = add(node.children[1 - below])
        else:
            nodes.append([heads.LEAF, node.stats.get(True, 0) / (sum(node.stats.values()) or 1), 0])
        return at

    # river's public view of a tree needs pandas. A tree that was dealt no row has no root, and no vote.
    roots = [add(root) for learner in learners if (root := learner._root_for_inspection()) is not None]
    tested, values, above = np.array(nodes).T
    return heads.Trees(
        columns=columns,
        roots=np.array(roots),
        tested=tested.astype(int),
        values=values,
        above=above.astype(int),
    )
