"""Dense vectors for text, learned without labels: latent semantic analysis and paragraph vectors."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from monitor.arrays import Indices
from monitor.features.vocabulary import UNKNOWN
from monitor.models.composed.paragraphs import MeanParagraphVector
from monitor.models.composed.reader import Reader
from monitor.training.composed.bags import log_ratios
from monitor.training.composed.extra import library
from monitor.training.composed.samples import Documents, Sample

# These bound the time that training takes, and the size of the model file.
_MOST_WORDS = 10_000
_MOST_WRITINGS = 20_000


@dataclass(frozen=True)
class LatentSemantics:
    """A text's TF-IDF vector over its length, projected on the main singular vectors of the writings'."""

    dimensions: int = 100

    def learn(self, sample: Sample) -> tuple[Any, Any]:
        documents = _common_words(sample)
        writings = _some_writings(sample, documents)
        columns = np.concatenate(writings)
        layout = np.ones(len(columns)), columns, np.cumsum([0, *map(len, writings)])
        counts = csr_array(layout, shape=(len(writings), len(documents.vocabulary)))
        counts.sum_duplicates()
        weighting = library("sklearn.feature_extraction.text").TfidfTransformer().fit(counts)
        # It stops short of the matrix's rank if that is lower.
        _, _, components = library("sklearn.utils.extmath").randomized_svd(
            weighting.transform(counts), self.dimensions, n_iter=4, random_state=sample.random.integers(2**31)
        )
        return weighting, components

    def fit(self, sample: Sample) -> Reader:
        documents, (weighting, components) = _common_words(sample), self.learn(sample)
        table = np.pad(components * weighting.idf_, ((0, self.dimensions - len(components)), (0, 0))).T
        return documents.reader(
            table.astype(np.float32), log_ratios(documents.written, sample.labels), mean=True
        )


@dataclass(frozen=True)
class ParagraphVectors:
    """The mean of the writings' paragraph vectors. gensim learns them, as a distributed bag of words."""

    dimensions: int = 50
    epochs: int = 10
    passes: int = 3
    """How often a new writing is read to fit its vector."""
    rate: float = 0.05

    def learn(self, sample: Sample) -> Any:
        doc2vec = library("gensim.models.doc2vec")
        documents = _common_words(sample)
        names = np.array([str(word) for word in range(len(documents.vocabulary))], object)
        writings = _some_writings(sample, documents)
        return doc2vec.Doc2Vec(
            [doc2vec.TaggedDocument(names[words].tolist(), [at]) for at, words in enumerate(writings)],
            vector_size=self.dimensions,
            epochs=self.epochs,
            alpha=self.rate,
            dm=0,
            hs=1,
            negative=0,
            sample=0,
            min_count=1,
            # With more threads, the same seed would not give the same model.
            workers=1,
            seed=int(sample.random.integers(2**31)),
        )

    def fit(self, sample: Sample) -> Reader:
        words, learned = _common_words(sample).vocabulary, self.learn(sample)
        tree = learned.wv.expandos
        paths = [2 * nodes + branches for nodes, branches in zip(tree["point"], tree["code"], strict=True)]
        return MeanParagraphVector(
            vocabulary=words.subset(np.array(learned.wv.index_to_key, np.int64)),
            nodes=learned.syn1[: len(paths) - 1],
            paths=np.concatenate(paths),
            path_bounds=np.cumsum([0, *map(len, paths)]),
            passes=self.passes,
            rate=self.rate,
        )


def _common_words(sample: Sample) -> Documents:
    return sample.documents("words").with_words().widest(_MOST_WORDS)


def _some_writings(sample: Sample, documents: Documents) -> list[Indices]:
    """Writings drawn at random from those with a known word. Each is a list of its words' columns."""
    known, by_writing = sample.training_set.encoding("words")
    columns = documents.vocabulary.find(known.hashes)
    rows = sample.random.permutation(sample.training_set.rows(sample.users))
    writings = (
        columns[by_writing.indices[by_writing.indptr[row] : by_writing.indptr[row + 1]]] for row in rows
    )
    return list(islice(filter(len, (words[words != UNKNOWN] for words in writings)), _MOST_WRITINGS))
