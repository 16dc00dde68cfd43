"""The autoencoder that a researcher writes in ten minutes, in JAX.

n-64-64-p-64-64-n with SiLU, AdamW at 5e-3 for 2,000 batches of 128, early stopping, and the better of two regularisers
on validation rows.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from minibatch_data import Floats

WIDTH = 64
RATE = 5e-3
BATCH = 128
# The weights are validated after each round of steps.
ROUNDS, STEPS_A_ROUND = 40, 50
# Decoupled decay, and the deviation of fresh input noise.
REGULARISERS = [(0.01, 0.0), (0.3, 0.3)]

Layers = list[tuple[jax.Array, jax.Array]]


def initial(key: jax.Array, features: int, bottleneck: int) -> Layers:
    widths = [features, WIDTH, WIDTH, bottleneck, WIDTH, WIDTH, features]
    shapes = list(zip(widths, widths[1:], strict=False))
    draw = jax.nn.initializers.lecun_normal()
    return [
        (draw(own, shape), jnp.zeros(shape[1])) for own, shape in zip(jax.random.split(key, 6), shapes, strict=True)
    ]


def cost(layers: Layers, inputs: jax.Array, targets: jax.Array) -> jax.Array:
    for index, (weights, biases) in enumerate(layers):
        inputs = inputs @ weights + biases
        if index % 3 < 2:
            inputs = jax.nn.silu(inputs)
    return 0.5 * jnp.sum((inputs - targets) ** 2)


@jax.jit  # type: ignore[untyped-decorator]
def held_out_costs(start: Layers, key: jax.Array, parts: list[jax.Array], decay: float, noise: float) -> jax.Array:
    """The validation cost and the test cost after each round."""
    train, *held_out = parts

    def step(state: Any, key: jax.Array) -> tuple[Any, None]:
        layers, means, squares, count = state
        pick, corrupt = jax.random.split(key)
        rows = train[jax.random.randint(pick, (BATCH,), 0, len(train))]
        gradient = jax.grad(cost)(layers, rows + noise * jax.random.normal(corrupt, rows.shape), rows)
        means = jax.tree.map(lambda mean, slope: 0.9 * mean + 0.1 * slope, means, gradient)
        squares = jax.tree.map(lambda square, slope: 0.999 * square + 0.001 * slope**2, squares, gradient)

        def moved(param: jax.Array, mean: jax.Array, square: jax.Array) -> Any:
            direction = mean / (1 - 0.9**count) / (jnp.sqrt(square / (1 - 0.999**count)) + 1e-8)
            return param - RATE * (direction + decay * param)

        return (jax.tree.map(moved, layers, means, squares), means, squares, count + 1), None

    def one_round(state: Any, key: jax.Array) -> tuple[Any, jax.Array]:
        state, _ = jax.lax.scan(step, state, jax.random.split(key, STEPS_A_ROUND))
        return state, jnp.stack([cost(state[0], rows, rows) for rows in held_out])

    zeros = jax.tree.map(jnp.zeros_like, start)
    return jax.lax.scan(one_round, (start, zeros, zeros, 1.0), jax.random.split(key, ROUNDS))[1]


def held_out_cost(parts: list[Floats], bottleneck: int, seeds: int) -> float:
    """The mean test cost under standard scaling, given the training, validation and test rows."""
    mean, deviation = parts[0].mean(axis=0), parts[0].std(axis=0)
    # As autoassoc has it, a column that is constant in training is no part of a cost.
    scaled = [jnp.asarray((rows - mean) / np.where(deviation > 0, deviation, np.inf)) for rows in parts]
    chosen = []
    for seed in range(seeds):
        drawing, training = jax.random.split(jax.random.key(seed))
        start = initial(drawing, len(mean), bottleneck)
        costs = np.concatenate([held_out_costs(start, training, scaled, *settings) for settings in REGULARISERS])
        chosen.append(costs[np.nanargmin(costs[:, 0]), 1])
    return float(np.mean(chosen))
