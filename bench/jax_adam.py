"""Adam as one JAX loop, which is compiled whole."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


def minimise(objective: Callable[[Any, Any], Any], params: Any, batches: Any, rates: Any) -> Any:
    """Takes a step on `objective(params, batch)` for each of `rates`. Without `batches`, each batch is None."""

    def step(state: Any, inputs: Any) -> Any:
        params, mean, square = state
        batch, size, unbias = inputs
        gradient = jax.grad(objective)(params, batch)
        mean = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, mean, gradient)
        square = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, square, gradient)
        params = jax.tree.map(lambda p, m, v: p - size * m / (jnp.sqrt(v * unbias) + EPSILON), params, mean, square)
        return (params, mean, square), None

    counts = jnp.arange(1, len(rates) + 1)
    zeros = jax.tree.map(jnp.zeros_like, params)
    inputs = (batches, rates / (1 - BETA1**counts), 1 / (1 - BETA2**counts))
    (params, _, _), _ = jax.lax.scan(step, (params, zeros, zeros), inputs)
    return params
