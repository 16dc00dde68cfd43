"""The random part of a peer's run: its initial weights, and the order of its rows."""

from itertools import pairwise

import numpy as np
from minibatch_data import Floats
from numpy.typing import NDArray

# Each layer's weights, inputs by outputs, and its biases.
Layers = list[tuple[Floats, Floats]]


def glorot(encoder: tuple[int, ...], seed: int) -> Layers:
    """Layers of these widths from the input to the code, and their mirror image."""
    generator = np.random.default_rng(seed)
    layers = []
    for inputs, outputs in pairwise(encoder + encoder[-2::-1]):
        limit = np.sqrt(6 / (inputs + outputs))
        weights = generator.uniform(-limit, limit, (inputs, outputs))
        layers.append((weights.astype(np.float32), np.zeros(outputs, dtype=np.float32)))
    return layers


def batches(rows: int, size: int, steps: int, seed: int) -> NDArray[np.int32]:
    """The rows of each step, reshuffled for each epoch.

    NumPy shuffles, since JAX does so by sorting, which on a small network takes as long as the epoch.
    A short last batch is dropped, since a compiled loop needs one shape.
    """
    generator = np.random.default_rng(seed)
    per_epoch = rows // size
    epochs = [generator.permutation(rows)[: per_epoch * size] for _ in range(-(-steps // per_epoch))]
    return np.concatenate(epochs, dtype=np.int32).reshape(-1, size)[:steps]
