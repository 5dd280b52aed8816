"""Small inputs for the parts of recipes."""

import numpy as np

from monitor.corpora.corpus import Corpus
from monitor.features.batches import Batch
from monitor.messages import Writing
from monitor.models.composed.features.tokenized import TokenizedBatch
from monitor.progress import silent
from monitor.training.composed import Sample
from monitor.training.composed.training_set import TrainingSet
from monitor.training.examples import Examples

_TINY = {
    "bow-rf": "trees=10",
    "fhdo-lsa": "dimensions=8",
    "fhdo-pv": "dimensions=8,epochs=1",
    "fhdo-lstm": "dimensions=8,units=4,updates=25,l2=0.001",
    "uarizona-gru": "units=4,updates=25",
    "uarizona-ensemble": "units=4,updates=2",
}


def tiny(recipe):
    """The recipe's name, with options that make a costly one quick to train."""
    return f"{recipe}:{_TINY[recipe]}" if recipe in _TINY else recipe


def corpus_of(at_risk, controls):
    """From each user's texts."""
    histories = {f"u{number:03}": texts for number, texts in enumerate([*at_risk, *controls])}
    writings = [Writing(user=user, text=text) for user, texts in histories.items() for text in texts]
    return Corpus(writings, {user: number < len(at_risk) for number, user in enumerate(histories)})


def shortened(corpus, length=20):
    """Each user's first writings. Histories of one length make the policies much quicker to fit."""
    return Corpus([own for history in corpus.histories().values() for own in history[:length]], corpus.labels)


def sample_of(at_risk, controls):
    return Sample(TrainingSet(Examples.of(corpus_of(at_risk, controls)), 0, silent))


def batch_of(*history):
    writings = [Writing(user="u", text=item) if isinstance(item, str) else item for item in history]
    return TokenizedBatch(Batch(writings, np.array([0, len(writings)])))


def values(reader, *history):
    """A row after each of one user's writings."""
    return reader.read([b""], batch_of(*history)).values
