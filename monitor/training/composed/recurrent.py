"""Training an LSTM or a GRU with JAX, on the features of one writing after another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from monitor.arrays import Bools, Floats, Ints, ordinals
from monitor.errors import MonitorError
from monitor.models.composed.combining import Classified
from monitor.models.composed.heads import Linear
from monitor.models.composed.reader import Reader
from monitor.models.composed.recurrent import GATES, Cell, HiddenState, read_each
from monitor.training.composed.extra import library
from monitor.training.composed.learners import Random, scales
from monitor.training.composed.samples import NO_EVIDENCE, Part, Sample

# An update reads the next `_WINDOW` writings of `_LANES` histories. One shape means one compilation.
_WINDOW, _LANES = 16, 64
# These, and the defaults of `Recurrent`, were chosen by cross-validation on training users.
_LEARNING_RATE = 0.01
_DROPOUT = 0.5
# The gate that keeps the old state starts mostly open, or the network would begin with no memory.
_KEEP_BIAS = 3.0


class Weights(NamedTuple):
    inputs: Any
    hidden: Any
    biases: Any
    output: Any
    intercept: Any


class Histories(NamedTuple):
    """A row for each writing that has a word. The i-th user's are `bounds[i]:bounds[i + 1]`."""

    inputs: Floats
    labels: Bools
    bounds: Ints


@dataclass(frozen=True)
class Recurrent:
    """Log-odds from a one-layer network that is taught to tell the user's label after every writing."""

    features: tuple[Part, ...]
    cell: Cell = "lstm"
    units: int = 32
    updates: int = 100
    l2: float = 0.001
    """The penalty on the squared weights. A network with more inputs needs more of it."""

    def fit(self, sample: Sample) -> Reader:
        features = sample.joined(self.features)
        inputs, labels, bounds = _histories(features, sample)
        centre, scale = inputs.mean(axis=0), scales(inputs)
        learned = self.learn(Histories((inputs - centre) * scale, labels, bounds), sample.random)
        usual, input_weights = inputs[~labels].mean(axis=0), learned.inputs * scale[:, None]
        network = HiddenState(
            cell=self.cell,
            features=features,
            input_weights=input_weights,
            hidden_weights=learned.hidden,
            biases=learned.biases - centre @ input_weights,
            usual=usual,
            leanings=(inputs[labels].mean(axis=0) - usual) * scale**2,
        )
        head = Linear(weights=learned.output, intercept=learned.intercept)
        return Classified(features=network, head=head, usual=np.zeros(self.units))

    def learn(self, histories: Histories, random: Random) -> Weights:
        jax, (optimiser, update) = library("jax"), _compiled_update(self.cell, self.l2)
        weights = self._initial(histories.inputs.shape[1], random)
        # A GPU would not give the same weights from the same seed.
        with jax.default_device(jax.devices("cpu")[0]):
            moments, state = optimiser.init(weights), np.zeros((2, _LANES, self.units), np.float32)
            for window in _windows(histories, self.updates, random):
                weights, moments, state = update(weights, moments, state, *window)
        return Weights(*(np.asarray(array, np.float64) for array in weights))

    def _initial(self, inputs: int, random: Random) -> Weights:
        width = GATES[self.cell] * self.units
        weights = Weights(
            inputs=random.normal(0, 0.3 * inputs**-0.5, (inputs, width)),
            hidden=random.normal(0, 0.3 * self.units**-0.5, (self.units, width)),
            biases=_KEEP_BIAS * (np.arange(width) // self.units == 1),
            output=np.zeros(self.units),
            intercept=0,
        )
        return Weights(*(np.asarray(array, np.float32) for array in weights))


def forward(cell: Cell, weights: Weights, state: Any, inputs: Any, goes_on: Any) -> tuple[Any, Any]:
    """The last state, and the log-odds at each step of each lane. Where `goes_on` is 0, a new user starts."""
    jax, jnp = library("jax"), library("jax.numpy")

    def step(state: Any, given: Any) -> tuple[Any, Any]:
        new, same_user = given
        hidden, memory = state * same_user[:, None]
        new, old = (jnp.split(part, GATES[cell], axis=1) for part in (new, hidden @ weights.hidden))
        admit, keep = jax.nn.sigmoid(new[0] + old[0]), jax.nn.sigmoid(new[1] + old[1])
        if cell == "lstm":
            memory = keep * memory + admit * jnp.tanh(new[2] + old[2])
            hidden = jax.nn.sigmoid(new[3] + old[3]) * jnp.tanh(memory)
        else:
            hidden = keep * hidden + (1 - keep) * jnp.tanh(new[2] + admit * old[2])
        return jnp.stack([hidden, memory]), hidden

    state, hidden = jax.lax.scan(step, state, (inputs @ weights.inputs + weights.biases, goes_on))
    return state, hidden @ weights.output + weights.intercept


@cache
def _compiled_update(cell: Cell, l2: float) -> tuple[Any, Callable[..., Any]]:
    jax, optax = library("jax"), library("optax")
    optimiser = optax.adam(_LEARNING_RATE)

    def loss(weights: Weights, state: Any, inputs: Any, goes_on: Any, labels: Any, shares: Any) -> Any:
        state, log_odds = forward(cell, weights, state, inputs, goes_on)
        penalty = l2 * sum((own**2).sum() for own in (weights.inputs, weights.hidden, weights.output))
        return (shares * optax.sigmoid_binary_cross_entropy(log_odds, labels)).mean() + penalty, state

    def update(weights: Weights, moments: Any, state: Any, *window: Any) -> Any:
        gradient, state = jax.grad(loss, has_aux=True)(weights, state, *window)
        changes, moments = optimiser.update(gradient, moments, weights)
        return optax.apply_updates(weights, changes), moments, state

    return optimiser, jax.jit(update)


def _histories(features: Reader, sample: Sample) -> Histories:
    blocks = []
    for users, batch in sample.batches():
        inputs, has_words, _ = read_each(features, batch)
        blocks.append((inputs[has_words], np.repeat(users, np.diff(batch.bounds))[has_words]))
    inputs, owners = map(np.concatenate, zip(*blocks, strict=True))
    labels = sample.training_set.examples.labels[owners]
    if labels.all() or not labels.any():
        raise MonitorError(NO_EVIDENCE)
    return Histories(inputs, labels, np.flatnonzero(np.diff(owners, prepend=-1, append=-1)))


def _windows(histories: Histories, count: int, random: Random) -> Iterator[list[Any]]:
    """Truncated backpropagation through time: each lane runs through whole histories, in a random order."""
    inputs, labels, bounds = histories
    lengths, at_risk = np.diff(bounds), labels[bounds[:-1]]
    # Both classes weigh the same in the loss, and so does each user within a class.
    shares = np.repeat(1 / (lengths * np.where(at_risk, at_risk.sum(), (~at_risk).sum())), lengths)
    shares /= shares.mean()
    goes_on = ordinals(bounds) > 1
    needed = count * _WINDOW * _LANES
    users = np.concatenate([random.permutation(len(lengths)) for _ in range(needed // len(inputs) + 1)])
    stream = np.repeat(bounds[users], lengths[users]) + ordinals(np.cumsum([0, *lengths[users]])) - 1
    for rows in stream[:needed].reshape(_LANES, count, _WINDOW).transpose(1, 2, 0):
        kept = random.random((*rows.shape, inputs.shape[1]), np.float32) >= _DROPOUT
        window = inputs[rows] * kept / (1 - _DROPOUT), goes_on[rows], labels[rows], shares[rows]
        yield [part.astype(np.float32) for part in window]
