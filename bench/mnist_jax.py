"""Trains a deep autoencoder on MNIST in JAX, and prints its seconds and its test error as JSON.

    mnist_jax.py DIR SETTING EPOCHS

Imports, compilation, reading the images and scoring the test images are not timed.
"""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import minibatch_draws as draws
import numpy as np
from jax_adam import minimise
from minibatch_data import PIXELS, TEST_IMAGES, TRAINING_IMAGES, pixels

CODES, BATCH, SEED = 30, 200, 0
WARMUP_SHARE, DECAY_SHARE = 0.05, 0.6
# Some pixels are always 0, which has no logit.
LEAST_MEAN = 1e-3


@dataclass(frozen=True)
class Setting:
    """SiLU hidden units, centred inputs, a linear code and a sigmoid output."""

    hidden: tuple[int, ...]
    cost: str
    rate: float


SETTINGS = {
    "large": Setting((1000, 500, 250), "cross-entropy", rate=2e-3),
    "medium": Setting((512, 256), "squared", rate=3e-3),
    "small": Setting((400, 200), "cross-entropy", rate=3e-3),
}


def logits(layers: Any, centred: Any) -> Any:
    values = centred
    linear = (len(layers) // 2 - 1, len(layers) - 1)
    for index, (weights, biases) in enumerate(layers):
        values = values @ weights + biases
        if index not in linear:
            values = jax.nn.silu(values)
    return values


def squared_error(sums: Any, images: Any) -> Any:
    return jnp.sum((jax.nn.sigmoid(sums) - images) ** 2) / len(images)


def cross_entropy(sums: Any, images: Any) -> Any:
    """Has the cross-entropy's gradient but not its value, which training never reads and which costs logarithms."""
    return jnp.sum(jax.lax.stop_gradient(jax.nn.sigmoid(sums) - images) * sums) / len(images)


def schedule(peak: float, steps: int) -> Any:
    """A linear warm-up, a plateau, and a linear decay to zero."""
    progress = (jnp.arange(steps) + 0.5) / steps
    return peak * jnp.minimum(1, jnp.minimum(progress / WARMUP_SHARE, (1 - progress) / DECAY_SHARE))


def measure(setting: Setting, epochs: int, folder: Path) -> dict[str, Any]:
    training, test = pixels(folder / TRAINING_IMAGES), pixels(folder / TEST_IMAGES)
    centre = training.mean(axis=0, dtype=np.float64).astype(np.float32)
    steps = epochs * (len(training) // BATCH)
    cost = {"squared": squared_error, "cross-entropy": cross_entropy}[setting.cost]

    def train(layers: Any, batches: Any, images: Any) -> Any:
        def objective(layers: Any, batch: Any) -> Any:
            chosen = images[batch]
            return cost(logits(layers, chosen - centre), chosen)

        return minimise(objective, layers, batches, schedule(setting.rate, steps))

    def start() -> Any:
        layers = draws.glorot((PIXELS, *setting.hidden, CODES), SEED)
        # The output starts at the mean image, which lowers the final error by about 0.1.
        mean = centre.clip(LEAST_MEAN, 1 - LEAST_MEAN)
        layers[-1] = (layers[-1][0], np.log(mean / (1 - mean)))
        return layers, draws.batches(len(training), BATCH, steps, SEED)

    images = jax.block_until_ready(jnp.asarray(training))
    compiled = jax.jit(train, donate_argnums=0).lower(*start(), images).compile()
    started = time.perf_counter()
    layers = jax.block_until_ready(compiled(*jax.device_put(start()), images))
    seconds = time.perf_counter() - started
    widths = "-".join(map(str, setting.hidden))
    return {
        "seconds": seconds,
        "method": f"{widths}, {setting.cost}, Adam at {setting.rate}, {epochs} epochs",
        "error": float(squared_error(logits(layers, test - centre), test)),
    }


def main() -> None:
    folder, setting, epochs = Path(sys.argv[1]), SETTINGS[sys.argv[2]], int(sys.argv[3])
    print(json.dumps(measure(setting, epochs, folder)))


if __name__ == "__main__":
    main()
