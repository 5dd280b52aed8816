"""Classifier heads: a trained classifier as arrays, which maps rows of features to log-odds.

The sums run in compiled loops, because a matrix product's last digits would depend on the size of the batch.
"""

import math
from abc import abstractmethod
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from monitor.arrays import Floats, Ints
from monitor.compiled import compiled, inlined
from monitor.models.composed.components import Component, Integers, Numbers, require
from monitor.odds import log_odds

LEAF = -1
# river adds this to each density.
_LEAST_DENSITY = 1e-9
# A unanimous vote still needs finite log-odds.
_LEAST_SHARE = 1e-4


class Head(Component):
    @property
    @abstractmethod
    def width(self) -> int:
        """The columns that it reads."""

    @abstractmethod
    def log_odds(self, rows: Floats) -> Floats: ...

    @property
    def cautions(self) -> tuple[str, ...]:
        return ()


class Linear(Head):
    """Logistic regression, or a linear support vector machine."""

    weights: Numbers
    intercept: float

    @model_validator(mode="after")
    def _is_a_row(self) -> Self:
        require(self.weights.ndim == 1, "the weights are not a row")
        return self

    @property
    def width(self) -> int:
        return len(self.weights)

    def log_odds(self, rows: Floats) -> Floats:
        return row_sums(rows * self.weights) + self.intercept


class Gaussians(Head):
    """Naive Bayes. Row 0 is the controls', and row 1 that of the users at risk."""

    means: Numbers
    variances: Numbers
    prior: float

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        require(self.means.shape == self.variances.shape == (2, self.means.shape[-1]), "a class is missing")
        return self

    @property
    def width(self) -> int:
        return int(self.means.shape[1])

    def log_odds(self, rows: Floats) -> Floats:
        return _log_likelihood_ratios(rows, self.means, self.variances) + self.prior


class Trees(Head):
    """The mean of some trees' shares of users at risk. All their nodes are in one list, parents first."""

    columns: int = Field(gt=0)
    roots: Integers
    tested: Integers
    """The column that each node tests, or `LEAF`."""
    values: Numbers
    """A branch's threshold, or a leaf's share."""
    above: Integers
    """The node for a row above the threshold. Any other goes to the next node."""

    @model_validator(mode="after")
    def _every_walk_ends_at_a_leaf(self) -> Self:
        size = len(self.tested)
        require(self.tested.shape == self.values.shape == self.above.shape == (size,), "nodes are missing")
        require(self.roots.ndim == 1 and len(self.roots), "there is no tree")
        require(((self.roots >= 0) & (self.roots < size)).all(), "a root is missing")
        require(((self.tested >= LEAF) & (self.tested < self.columns)).all(), "a column is missing")
        goes_on = (self.above > np.arange(size)) & (self.above < size)
        require((goes_on | (self.tested == LEAF)).all(), "a branch leads nowhere")
        return self

    @property
    def width(self) -> int:
        return self.columns

    def log_odds(self, rows: Floats) -> Floats:
        return share_to_log_odds(_walk(rows, self.roots, self.tested, self.values, self.above))


class Vote(Head):
    """The share at risk among the most similar training users. A row holds its similarity to each."""

    labels: Integers
    voters: int = Field(gt=0)

    @model_validator(mode="after")
    def _has_enough_voters(self) -> Self:
        require(self.labels.ndim == 1 and self.voters <= len(self.labels), "there are too few voters")
        return self

    @property
    def width(self) -> int:
        return len(self.labels)

    @property
    def cautions(self) -> tuple[str, ...]:
        return (
            f"The model file holds {len(self.labels):,} rows that each describe one training user, with a "
            "label but no id. Guard it as you guard the corpus.",
        )

    def log_odds(self, rows: Floats) -> Floats:
        return share_to_log_odds(_vote(rows, self.labels, self.voters))


class Nearest(Vote):
    """k nearest neighbours, by Euclidean distance after scaling."""

    points: Numbers
    """Scaled already."""
    scales: Numbers

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        require(self.scales.ndim == 1, "the scales are not a row")
        require(self.points.shape == (len(self.labels), len(self.scales)), "a point is missing")
        return self

    @property
    def width(self) -> int:
        return len(self.scales)

    def log_odds(self, rows: Floats) -> Floats:
        by_column = np.ascontiguousarray(self.points.T)
        return share_to_log_odds(_vote_by_distance(rows * self.scales, by_column, self.labels, self.voters))


def share_to_log_odds(shares: Floats) -> Floats:
    return log_odds(np.clip(shares, _LEAST_SHARE, 1 - _LEAST_SHARE))


@inlined
def sigmoid(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


@compiled
def row_sums(rows: Floats) -> Floats:
    sums = np.zeros(len(rows))
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            sums[row] += rows[row, column]
    return sums


@compiled
def _log_likelihood_ratios(rows: Floats, means: Floats, variances: Floats) -> Floats:
    ratios = np.zeros(len(rows))
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            for side in range(2):
                gap, variance = rows[row, column] - means[side, column], variances[side, column]
                density = _LEAST_DENSITY
                if variance > 0:
                    density += np.exp(-gap * gap / (2 * variance)) / np.sqrt(2 * np.pi * variance)
                ratios[row] += (2 * side - 1) * np.log(density)
    return ratios


@compiled
def _walk(rows: Floats, roots: Ints, tested: Ints, values: Floats, above: Ints) -> Floats:
    shares = np.zeros(len(rows))
    for row in range(len(rows)):
        for node in roots:
            while tested[node] != LEAF:
                node = node + 1 if rows[row, tested[node]] <= values[node] else above[node]
            shares[row] += values[node]
        shares[row] /= len(roots)
    return shares


@compiled
def _vote(similarity: Floats, labels: Ints, voters: int) -> Floats:
    shares, best, votes = np.empty(len(similarity)), np.empty(voters), np.zeros(voters)
    for row in range(len(similarity)):
        best[:] = -np.inf
        for other in range(len(labels)):
            at, own = voters - 1, similarity[row, other]
            if own > best[at]:
                while at and own > best[at - 1]:
                    best[at], votes[at] = best[at - 1], votes[at - 1]
                    at -= 1
                best[at], votes[at] = own, labels[other]
        shares[row] = votes.sum() / voters
    return shares


@compiled
def _vote_by_distance(rows: Floats, by_column: Floats, labels: Ints, voters: int) -> Floats:
    shares, similarity = np.empty(len(rows)), np.empty((1, len(labels)))
    for row in range(len(rows)):
        similarity[:] = 0
        for column in range(rows.shape[1]):
            own = rows[row, column]
            for other in range(len(labels)):
                similarity[0, other] -= (own - by_column[column, other]) ** 2
        shares[row] = _vote(similarity, labels, voters)[0]
    return shares
