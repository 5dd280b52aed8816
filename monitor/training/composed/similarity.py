"""Similarity to the training users: to each by retrieval, and to each class as a graph of words."""

from dataclasses import dataclass

import numpy as np

from monitor.models.composed.combining import Classified
from monitor.models.composed.graphs import GraphSimilarities
from monitor.models.composed.heads import Vote
from monitor.models.composed.reader import Reader
from monitor.training.composed.bags import log_ratios
from monitor.training.composed.samples import Sample
from monitor.training.encoding import FEWEST_USERS


@dataclass(frozen=True)
class Retrieval:
    """A history's words as a query on the training users, by cosine over IDF weights. The best hits vote."""

    hits: int = 20
    most_terms: int = 4096
    most_users: int = 1000

    def fit(self, sample: Sample) -> Reader:
        documents = sample.documents("words").widest(self.most_terms)
        idf = np.log((1 + len(sample.users)) / documents.written.sum(axis=0))
        # Shuffled, so that a row's place does not give away whose it is.
        indexed = sample.random.permutation(len(sample.users))[: self.most_users]
        weights = documents.written[indexed].toarray() * idf
        weights /= np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-9)
        leanings = log_ratios(documents.written, sample.labels)
        similarity = documents.reader((weights * idf).T, leanings, once=True)
        vote = Vote(labels=sample.labels[indexed], voters=min(self.hits, len(indexed) // 2))
        return Classified(features=similarity, head=vote, usual=np.zeros(len(indexed)))


@dataclass(frozen=True)
class Graphs:
    """Similarities to a prototype for each class: the mean of its users' graphs of neighbouring words."""

    def fit(self, sample: Sample) -> Reader:
        documents, labels = sample.documents("pairs"), sample.labels
        classes = np.array([~labels, labels], np.float64)
        shared = classes @ documents.written >= FEWEST_USERS
        prototypes = (classes @ documents.counts / classes.sum(axis=1, keepdims=True) * shared).T
        return GraphSimilarities(edges=documents.vocabulary, prototypes=prototypes)
