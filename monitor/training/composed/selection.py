"""Words chosen by information gain."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import entr

from monitor.arrays import Bools, Floats
from monitor.features import tokenizer
from monitor.features.vocabulary import UNKNOWN, Vocabulary
from monitor.models.composed.combining import Classified
from monitor.models.composed.features.units import terms_of
from monitor.models.composed.heads import Linear
from monitor.models.composed.reader import Reader
from monitor.training.composed.samples import Documents, Sample

# A word that is capitalised more often than this is taken for a name.
_NAME_SHARE = 0.75


@dataclass(frozen=True)
class TellingWords:
    """A column of 0 or 1 for each of the `most` words of highest information gain, less any names."""

    most: int = 100

    def fit(self, sample: Sample) -> Reader:
        documents = sample.documents("words")
        gains = _signed_gains(documents, sample.labels)
        best = np.argsort(-np.abs(gains), kind="stable")[: self.most]
        best = best[~_are_names(documents.vocabulary.subset(best), sample)]
        return documents.only(best).reader(np.eye(len(best), len(best) or 1), gains[best], once=True)


@dataclass(frozen=True)
class WhiteList:
    """Above 0 once a user has written every word of a list: those that point most to risk in chunk 1."""

    size: int = 3

    def fit(self, sample: Sample) -> Reader:
        documents = sample.documents("words", chunks=1)
        gains = _signed_gains(documents, sample.labels) * ~_are_names(documents.vocabulary, sample)
        best = np.argsort(-gains, kind="stable")[: self.size]
        best = best[gains[best] > 0]
        written = documents.only(best).reader(np.ones((len(best), 1)), gains[best], once=True)
        head = Linear(weights=np.ones(1), intercept=0.5 - max(len(best), 1))
        return Classified(features=written, head=head, usual=np.zeros(1))


def information_gain(written: csr_array, labels: Bools) -> Floats:
    """In bits: how much it tells of a document's label to know whether it has each term.

    >>> information_gain(csr_array([[1, 1], [1, 0], [0, 1], [0, 0]]), np.array([True, True, False, False]))
    array([1., 0.])
    """
    classes = np.array([~labels, labels], np.float64)
    sizes = classes.sum(axis=1, keepdims=True)
    having = classes @ written

    def entropy(counts: Floats) -> Floats:
        """Times the documents counted."""
        return np.asarray(entr(counts).sum(axis=0) - entr(counts.sum(axis=0)))

    return np.asarray((entropy(sizes) - entropy(having) - entropy(sizes - having)) / len(labels) / np.log(2))


def _signed_gains(documents: Documents, labels: Bools) -> Floats:
    """Negative for a word that a larger share of the controls wrote."""
    written = documents.written
    gaps = (labels / labels.sum() - ~labels / (~labels).sum()) @ written
    return np.asarray(information_gain(written, labels) * np.sign(gaps))


def _are_names(words: Vocabulary, sample: Sample) -> Bools:
    uses, capitalised = np.zeros((2, len(words)))
    for _, batch in sample.batches():
        found = words.find(terms_of(batch, "words").hashes)
        has_capital = batch.tokens.kinds[batch.is_word] == tokenizer.CAPITALISED
        uses += np.bincount(found[found != UNKNOWN], minlength=len(words))
        capitalised += np.bincount(found[(found != UNKNOWN) & has_capital], minlength=len(words))
    is_pronoun = np.array([word.partition("'")[0] == "i" for word in words.spellings], np.bool_)
    return np.asarray((capitalised > _NAME_SHARE * uses) & ~is_pronoun)
