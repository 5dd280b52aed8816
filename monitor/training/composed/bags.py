"""Scores that are a sum over terms: naive Bayes on a history or on each writing, and SS3."""

from dataclasses import dataclass

import numpy as np
from river.naive_bayes import MultinomialNB
from scipy.sparse import csr_array

from monitor.arrays import Bools, Floats
from monitor.models.composed.features.units import Unit
from monitor.models.composed.post_labels import LabelSequence
from monitor.models.composed.reader import Reader
from monitor.models.composed.term_sums import TermSums
from monitor.training.composed.samples import Sample


@dataclass(frozen=True)
class BagOfTerms:
    """Multinomial naive Bayes' log-odds, with the classes taken as equally likely."""

    unit: Unit = "words"
    boolean: bool = False
    """Whether a term counts once, however often the user wrote it."""
    per_term: bool = False
    """Whether to divide by the terms counted, which suits a feature of another classifier."""

    def fit(self, sample: Sample) -> TermSums:
        documents = sample.documents(self.unit)
        ratios = log_ratios(documents.written if self.boolean else documents.counts, sample.labels)
        return documents.reader(ratios[:, None], ratios, once=self.boolean, mean=self.per_term)


@dataclass(frozen=True)
class PostLabels:
    """Statistics of the labels that naive Bayes gives to a history's writings, one by one."""

    unit: Unit = "timed-ngrams"

    def fit(self, sample: Sample) -> Reader:
        return LabelSequence(labeller=BagOfTerms(self.unit).fit(sample))


@dataclass(frozen=True)
class Ss3:
    """SS3: a history's sum of word values for the class at risk, less its sum for the controls."""

    smoothness: float = 0.455
    significance: float = 1.0
    sanction: float = 1.0

    def fit(self, sample: Sample) -> Reader:
        documents = sample.documents("words")
        values = self.word_values(_class_totals(documents.counts, sample.labels))
        leads = values[1] - values[0]
        return documents.reader(leads[:, None], leads)

    def word_values(self, counts: Floats) -> Floats:
        """Each word's global value in each of two classes, from a row of counts for each."""
        largest = counts.max(axis=1, keepdims=True, initial=1)
        local = np.where(counts < 2, 0, (counts / largest) ** self.smoothness)
        least = local.min(axis=0)
        excess = (local - least) / (self.significance * np.where(least > 0, least, 1))
        significant = np.where(least > 0, 0.5 + 0.5 * np.tanh(3 * excess - 3), local > 0)
        elsewhere = significant[::-1]
        return np.asarray(local * significant * ((1 - elsewhere) / (1 + elsewhere)) ** self.sanction)


def log_ratios(documents: csr_array, labels: Bools) -> Floats:
    """For each term, the log of its probability among users at risk over that among controls."""
    learner = MultinomialNB()
    # The learner only adds counts up, so one example for each class teaches it what all the documents would.
    for label, totals in zip((False, True), _class_totals(documents, labels), strict=True):
        learner.learn_one(dict(enumerate(totals.tolist())), label)
    chance = learner.p_feature_given_class
    return np.log([chance(term, True) / chance(term, False) for term in range(documents.shape[1])])


def _class_totals(documents: csr_array, labels: Bools) -> Floats:
    return np.asarray(np.array([~labels, labels], np.float64) @ documents)
