"""A recurrent network that takes one step for each writing. Its hidden state is the user's evidence."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from monitor.arrays import Bools, Floats, Ints, as_rows
from monitor.compiled import compiled, inlined
from monitor.models.composed.components import Numbers, require
from monitor.models.composed.features.tokenized import TokenizedBatch
from monitor.models.composed.heads import sigmoid
from monitor.models.composed.rates import running_totals
from monitor.models.composed.reader import (
    Reader,
    Reading,
    as_evidence,
    contrast,
    join_evidence,
    split_evidence,
)

Cell = Literal["lstm", "gru"]
GATES: dict[Cell, int] = {"lstm": 4, "gru": 3}
"""Blocks of columns in the weights. An LSTM's are input, forget, candidate and output, and a GRU's are reset,
update and candidate."""


class HiddenState(Reader):
    """A column for each hidden unit. A writing with no word is passed over."""

    cell: Cell
    features: Reader
    """Gives the network's input, from each writing by itself."""
    input_weights: Numbers
    hidden_weights: Numbers
    biases: Numbers
    usual: Numbers
    """The mean input from a control."""
    leanings: Numbers
    """How strongly each input points to risk. With `usual`, it serves only to explain an alert."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        inputs, units = len(self.features.names), len(self.hidden_weights)
        width = GATES[self.cell] * units
        require(
            self.hidden_weights.shape == (units, width) and self.biases.shape == (width,), "a gate is missing"
        )
        require(self.input_weights.shape == (inputs, width), "an input has no weights")
        require(self.usual.shape == self.leanings.shape == (inputs,), "an input is missing")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return ("",) * len(self.hidden_weights)

    @cached_property
    def _named(self) -> list[int]:
        return [column for column, name in enumerate(self.features.names) if name]

    def read(self, evidence: Sequence[bytes], batch: TokenizedBatch) -> Reading:
        inputs, has_words, informative = read_each(self.features, batch)
        packed_states, packed_totals = split_evidence(evidence, 2)
        is_lstm = self.cell == "lstm"
        states = as_rows(packed_states, len(self.hidden_weights) * (1 + is_lstm))
        weights = self.input_weights, self.hidden_weights, self.biases
        hidden = _run(inputs, has_words, batch.bounds, is_lstm, *weights, states)
        totals = as_rows(packed_totals, len(self._named) + 1)
        counted = np.column_stack([inputs[:, self._named], has_words]) * has_words[:, None]
        running_totals(counted, batch.bounds, 0, totals)
        return Reading(join_evidence(as_evidence(states), as_evidence(totals)), hidden, informative)

    def term_weights(self, evidence: bytes) -> dict[str, float]:
        """A hidden state names nothing, so this tells how the user's inputs differ from a control's."""
        (totals,) = as_rows(split_evidence([evidence], 2)[1], len(self._named) + 1)
        excess, names = totals[:-1] / max(totals[-1], 1) - self.usual[self._named], self.features.names
        return {
            contrast(names[column], above): float(above * self.leanings[column])
            for column, above in zip(self._named, excess, strict=True)
        }


def read_each(features: Reader, batch: TokenizedBatch) -> tuple[Floats, Bools, Bools]:
    """For each writing by itself: its features, whether it has a word, and whether it is informative."""
    _, values, informative = features.read([b""] * len(batch.writings), batch.apart())
    return values, batch.per_writing(batch.is_word) > 0, informative


@inlined
def _add_product(vector: Floats, matrix: Floats, total: Floats) -> None:
    for row in range(len(vector)):
        for column in range(len(total)):
            total[column] += vector[row] * matrix[row, column]


@compiled
def _run(
    inputs: Floats,
    has_words: Bools,
    bounds: Ints,
    is_lstm: bool,
    input_weights: Floats,
    hidden_weights: Floats,
    biases: Floats,
    states: Floats,
) -> Floats:
    """Updates `states`, whose rows hold the hidden units, and after them an LSTM's memory cells."""
    units = len(hidden_weights)
    hidden, new, old = np.empty((len(inputs), units)), np.empty(len(biases)), np.empty(len(biases))
    for user in range(len(bounds) - 1):
        state = states[user]
        for row in range(bounds[user], bounds[user + 1]):
            if has_words[row]:
                for column in range(len(biases)):
                    new[column], old[column] = biases[column], 0.0
                _add_product(inputs[row], input_weights, new)
                _add_product(state[:units], hidden_weights, old)
                for unit in range(units):
                    second, third, fourth = unit + units, unit + 2 * units, unit + 3 * units
                    admit, keep = sigmoid(new[unit] + old[unit]), sigmoid(new[second] + old[second])
                    if is_lstm:
                        state[second] = keep * state[second] + admit * np.tanh(new[third] + old[third])
                        state[unit] = sigmoid(new[fourth] + old[fourth]) * np.tanh(state[second])
                    else:
                        state[unit] = keep * state[unit] + (1 - keep) * np.tanh(
                            new[third] + admit * old[third]
                        )
            for unit in range(units):
                hidden[row, unit] = state[unit]
    return hidden
