"""The recipe `encoder`."""

from collections.abc import Hashable
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field
from pydantic.dataclasses import dataclass
from river import linear_model, optim

from monitor.arrays import Bools, Floats, Singles
from monitor.features.tokenizer import full_texts
from monitor.models.per_writing.encoder import EncoderModel
from monitor.models.per_writing.sentence_encoder import SentenceEncoder
from monitor.progress import Progress
from monitor.training.examples import FOLDS, Examples, Fitted
from monitor.training.per_writing.recipe import STRICT, PerWritingRecipe, with_words

# Chosen by cross-validation on training users.
_LEARNING_RATE = 0.05
_FEWEST_STEPS = 10_000


@dataclass(frozen=True, kw_only=True, config=STRICT)
class EncoderRecipe(PerWritingRecipe):
    """A logistic regression on a frozen sentence encoder; needs erisk-monitor[encoder]

    `encoder` is a folder or, if there is none of that name, a repository on the Hugging Face Hub. It holds
    tokenizer.json and `file`, an ONNX network that returns a vector for each token. Their mean is the
    embedding. The default encoder is for English. Only the first `tokens` tokens of a writing are read.

    The model file holds no code. It names the encoder as you typed it, with its commit and a checksum, and
    refuses other contents. Opening the file downloads that commit once. With no network, put the two files in
    a folder of that name under the working directory.
    """

    encoder: str = "Xenova/all-MiniLM-L6-v2"
    file: str = "onnx/model_quantized.onnx"
    tokens: Annotated[int, Field(ge=8, le=8192)] = 256

    def __call__(self, examples: Examples, seed: int, progress: Progress) -> Fitted:
        texts, labels = full_texts(examples.writings), examples.per_writing(examples.labels) == 1
        usable = with_words(texts)
        encoder = SentenceEncoder.pinned(self.encoder, self.file, self.tokens)
        embed = encoder.load()
        embeddings = np.full((len(texts), len(embed("a"))), np.nan, np.float32)
        for row in usable.nonzero()[0].tolist():
            embeddings[row] = embed(texts[row])
            progress("Encoding writings", row + 1, len(texts))

        scores = np.empty(len(texts))
        for done, (others, held) in enumerate(examples.splits(seed)):
            progress("Training", done, FOLDS + 1)
            seen, unseen = np.intersect1d(examples.rows(others), usable.nonzero()), examples.rows(held)
            weights, intercept = fit_logistic(embeddings[seen], labels[seen], seed)
            scores[unseen] = embeddings[unseen] @ weights + intercept
        weights, intercept = fit_logistic(embeddings[usable], labels[usable], seed)
        model = partial(EncoderModel, encoder=encoder, weights=weights, intercept=intercept)
        return self.calibrated(examples, scores, model)


def fit_logistic(embeddings: Singles, labels: Bools, seed: int) -> tuple[Floats, float]:
    """river's weights and intercept, averaged over the later half of training, which steadies them.

    The classes are drawn equally often, so that every fold's scores centre on zero.
    """
    chances = 1 / np.bincount(labels)[labels.astype(int)]
    chances /= chances.sum()
    center = chances @ embeddings
    order = np.random.default_rng(seed).choice(len(labels), max(len(labels), _FEWEST_STEPS), p=chances)
    learner = linear_model.LogisticRegression(optim.SGD(_LEARNING_RATE), intercept_lr=0)
    snapshots = []
    for rows in np.array_split(order, 40):
        for row, label in zip(rows.tolist(), labels[rows].tolist(), strict=True):
            features: dict[Hashable, float] = dict(enumerate((embeddings[row] - center).tolist()))
            learner.learn_one(features, label)
        learned = learner.weights
        snapshots.append([learned[column] for column in range(len(center))])
    weights = np.mean(snapshots[len(snapshots) // 2 :], axis=0)
    return weights, -float(center @ weights)
