"""A linear classifier on the embeddings of a frozen sentence encoder."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from monitor.arrays import Floats, Parts, pack_texts, unpack_texts
from monitor.errors import MonitorError
from monitor.features.tokenizer import full_text, full_texts
from monitor.messages import Writing
from monitor.models.learner import Learner
from monitor.models.per_writing.model import PerWritingModel, says_something
from monitor.models.per_writing.sentence_encoder import SentenceEncoder

if TYPE_CHECKING:
    from river.linear_model import LogisticRegression

ONLINE_RATE = 0.05


@dataclass(frozen=True)
class EncoderModel(PerWritingModel):
    """Evidence holds scores and no embedding, since much of a text can be recovered from its embedding."""

    encoder: SentenceEncoder
    weights: Floats
    intercept: float

    kind = "encoder"

    @property
    def space(self) -> str:
        return "pooled-1/encoder"

    def prepare(self) -> None:
        if self.encoder.load()("a").shape != self.weights.shape:
            raise MonitorError("The model's weights do not fit its encoder. Copy it again, or train again.")

    def scores(self, writings: Sequence[Writing]) -> Floats:
        embed = self.encoder.load()
        products = [
            (embed(text) * self.weights).sum() if says_something(text) else np.nan
            for text in full_texts(writings)
        ]
        return np.asarray(np.add(products, self.intercept))

    def learner(self) -> Learner:
        return EncoderLearner(self)

    def to_parts(self) -> Parts:
        return super().to_parts() | {
            "encoder": pack_texts(list(map(str, self.encoder))),
            "weights": self.weights,
            "intercept": np.array(self.intercept),
        }

    @classmethod
    def from_parts(cls, parts: Parts) -> "EncoderModel":
        source, file, tokens, revision, digest = unpack_texts(parts["encoder"])
        encoder = SentenceEncoder(source, file, int(tokens), revision, digest)
        return cls(
            *cls.shared_fields(parts), encoder, parts["weights"].astype(float), float(parts["intercept"])
        )


@dataclass
class EncoderLearner(Learner):
    """river corrects the weights. An embedding gives away its text, so it counts as text."""

    base: EncoderModel

    def learn_one(self, user: Hashable, features: Writing, at_risk: bool) -> None:
        if says_something(text := full_text(features)):
            embedding = self.base.encoder.load()(text)
            # river has no offset, so the model's own score rides on the intercept.
            self._regression.intercept = float(embedding @ self.base.weights + self.base.intercept)
            self._regression.learn_one(dict(enumerate(embedding.tolist())), at_risk)

    def model(self, reference: Sequence[bytes] | None = None) -> EncoderModel:
        learned = self._regression.weights
        correction = [learned.get(at, 0) for at in range(len(self.base.weights))]
        return replace(self.base, weights=self.base.weights + correction)

    @cached_property
    def _regression(self) -> "LogisticRegression":
        from river import linear_model, optim

        return linear_model.LogisticRegression(optim.SGD(ONLINE_RATE))
