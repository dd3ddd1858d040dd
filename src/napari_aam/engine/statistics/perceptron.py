"""A small neural network that sorts rows of numbers into classes."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import softmax

HIDDEN = (96, 64)  # units; wider layers gained nothing from 20 examples
BATCH = 256  # rows for each update
LEARNING_RATE = 0.004  # Adam's, at its highest; it falls to zero by the last update
NOISE = 0.1  # deviation added to each input, so that few examples are not learned by heart
WEIGHT_DECAY = 0.7  # share of each weight lost for each unit of learning rate, against overfitting


@dataclass(frozen=True, eq=False)
class Perceptron:
    """Each of `layers` is (inputs + 1, outputs), the biases last. Hidden units are rectified."""

    layers: tuple[np.ndarray, ...]

    def logits(self, rows: np.ndarray) -> np.ndarray:
        return self._activations(rows)[-1]

    def _activations(self, rows: np.ndarray) -> list[np.ndarray]:
        values = [rows]
        for layer in self.layers:
            values.append(values[-1] @ layer[:-1] + layer[-1])
            if layer is not self.layers[-1]:
                np.maximum(values[-1], 0, out=values[-1])
        return values


def learn_perceptron(
    rows: np.ndarray, offsets: np.ndarray, classes: np.ndarray, updates: int, report: Callable[[int], None]
) -> Perceptron:
    """Minimise the cross-entropy of `offsets` (rows, classes) + logits, so that it learns a correction.

    `rows` are float32 and about 1 in size. `report` is told of every hundredth update.
    """
    rng = np.random.default_rng(0)
    shapes = [
        (inputs + 1, outputs) for inputs, outputs in pairwise((rows.shape[1], *HIDDEN, offsets.shape[1]))
    ]
    layers = tuple(rng.normal(0, np.sqrt(1 / shape[0]), shape).astype(np.float32) for shape in shapes)
    layers[-1][:] = 0
    network, noise = Perceptron(layers), rng.standard_normal((4096, rows.shape[1]), np.float32)
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    for update in range(updates):
        if update % 100 == 0:
            report(update)
        batch = rng.integers(len(rows), size=BATCH)
        *inputs, logits = network._activations(
            rows[batch] + NOISE * noise[rng.integers(len(noise), size=BATCH)]
        )
        error = softmax(logits + offsets[batch], axis=1)
        error[np.arange(BATCH), classes[batch]] -= 1
        rate = LEARNING_RATE * min((update + 1) / 100, 1 - update / updates)
        for layer, values, mean, square in reversed(list(zip(layers, inputs, means, squares, strict=True))):
            gradient = np.vstack([values.T @ error, error.sum(axis=0)])
            if layer is not layers[0]:
                error = (error @ layer[:-1].T) * (values > 0)
            mean += 0.1 * (gradient + 1e-12 - mean)  # the tiny terms keep idle weights from slow subnormals
            square += max(0.01, 1 / (update + 1)) * (gradient * gradient + 1e-8 - square)
            layer -= rate * (mean / np.sqrt(square) + WEIGHT_DECAY * layer)
    return network
