"""A small network from sparse features to fingerprint bits, trained on one thread so that it repeats exactly."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from casmi_eval.evidence.kinds.adam import step_adam
from casmi_eval.support.arrays import Array
from casmi_eval.support.compiled import compiler
from casmi_eval.support.draws import Draws, paired

kernel = compiler(error_model="numpy", fastmath=True)

# For each example the start of its features, then all features' rows of the embedding and their values.
Sparse = tuple[Array, Array, Array]

_DROPOUT, _FEATURE_DROPOUT = 0.2, 0.15
_RATE, _EMBEDDING_RATE = 4e-3, 0.06


class Batch(NamedTuple):
    inputs: Sparse
    bits: Array
    hashes: Array  # of each example's structure


@kernel
def _embed(inputs: Sparse, embedding: Array, hidden: Array) -> None:
    starts, features, values = inputs
    for example in range(len(hidden)):
        for entry in range(starts[example], starts[example + 1]):
            row, value = embedding[features[entry]], values[entry]
            for unit in range(len(row)):
                hidden[example, unit] += value * row[unit]


@kernel
def _step_embedding(inputs: Sparse, gradient: Array, embedding: Array, squares: Array, rate: float) -> None:
    """Adagrad with one accumulator a row, touching only the rows in use."""
    starts, features, values = inputs
    for example in range(len(gradient)):
        own, energy = gradient[example], np.float32(0)
        for unit in range(len(own)):
            energy += own[unit] * own[unit]
        for entry in range(starts[example], starts[example + 1]):
            row, value = embedding[features[entry]], values[entry]
            squares[features[entry]] += value * value * energy / len(own)
            step = np.float32(rate * value / np.sqrt(squares[features[entry]]))
            for unit in range(len(row)):
                row[unit] -= step * own[unit]


def _first_layer(inputs: Sparse, layers: Mapping[str, Array]) -> Array:
    hidden = np.tile(layers["embedding_bias"], (len(inputs[0]) - 1, 1))
    _embed(inputs, layers["embedding"], hidden)
    return np.maximum(hidden, 0)


def predict_logits(inputs: Sparse, layers: Mapping[str, Array]) -> Array:
    first = _first_layer(inputs, layers)
    second = first + np.maximum(first @ layers["middle"] + layers["middle_bias"], 0)
    return second @ layers["output"] + layers["output_bias"]


def sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def _initial_weights(rows: Array, width: int, spread: float, draws: Draws) -> Array:
    """A row of `width` weights for each of `rows`, with the standard deviation `spread`."""
    return (draws.uniform_rows(rows, width) - np.float32(0.5)) * np.float32(spread * 12**0.5)


def train_network(
    batches: Iterable[Batch],
    n_steps: int,
    vocabulary: Array,
    width: int,
    bit_numbers: Array,
    frequency: Array,
    draws: Draws,
) -> dict[str, Array]:
    """Minimise the cross-entropy of each batch's bits, starting from their `frequency`.

    Initial weights and dropout are drawn by feature code, bit and structure, so one more of those changes no other's.
    """
    layers = {
        "embedding": _initial_weights(vocabulary, width, 0.02, draws.about("embedding")),
        "embedding_bias": np.zeros(width, np.float32),
        "middle": _initial_weights(np.arange(width), width, width**-0.5, draws.about("middle")),
        "middle_bias": np.zeros(width, np.float32),
        "output": _initial_weights(bit_numbers, width, 0.01, draws.about("output")).T.copy(),
        "output_bias": np.log(frequency / (1 - frequency)).astype(np.float32),
    }
    moments = {name: np.zeros((2, values.size), np.float32) for name, values in layers.items() if name != "embedding"}
    squares = np.full(len(vocabulary), 0.1, np.float32)
    for step, ((starts, features, values), bits, hashes) in enumerate(batches):
        pace = min((step + 1) / 20, 1 - step / n_steps)
        entries = paired(hashes.repeat(np.diff(starts)), vocabulary[features])
        features_kept = _dropout(draws.about("features", step).uniform(entries), _FEATURE_DROPOUT)
        inputs = (starts, features, values * features_kept)
        first = _first_layer(inputs, layers)
        first_kept, second_kept = (
            _dropout(draws.about(layer, step).uniform_rows(hashes, width), _DROPOUT) for layer in ("first", "second")
        )
        first *= first_kept
        middle = np.maximum(first @ layers["middle"] + layers["middle_bias"], 0)
        second = (first + middle) * second_kept
        at_output = sigmoid(second @ layers["output"] + layers["output_bias"]) - bits
        at_second = at_output @ layers["output"].T * second_kept
        at_middle = at_second * (middle > 0)
        at_first = (at_second + at_middle @ layers["middle"].T) * first_kept * (first > 0)
        gradients = {
            "output": second.T @ at_output,
            "output_bias": at_output.sum(0),
            "middle": first.T @ at_middle,
            "middle_bias": at_middle.sum(0),
            "embedding_bias": at_first.sum(0),
        }
        for name, gradient in gradients.items():
            step_adam(layers[name].ravel(), gradient.ravel(), moments[name][0], moments[name][1], _RATE * pace)
        _step_embedding(inputs, at_first, layers["embedding"], squares, _EMBEDDING_RATE * pace**0.5)
    return layers


def _dropout(uniform: Array, share: float) -> Array:
    return (uniform >= share) * np.float32(1 / (1 - share))
