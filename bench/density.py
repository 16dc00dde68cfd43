"""The analysis `density` on 50,000 parameters: the whole command beside as many Hessian products in f64 JAX."""

import tempfile
import time
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import product
from workloads import WORKLOADS

WIDTHS = [64, 128, 128, 4, 128, 128, 64]
PROBES, STEPS = 4, 50
REQUIRED_RATIO = 1.5
EXPERIMENT = f"""
dataset = {{ kind = "digits" }}
model = {{ bottleneck = 4, hidden = [128, 128], activation = "tanh" }}
optimizer = {{ kind = "adam", max_steps = 0 }}
analysis = {{ kind = "density", probes = {PROBES}, steps = {STEPS} }}
"""


def jax_seconds() -> float:
    """Products alone, compiled beforehand, with the forward pass and the gradient linearised once."""
    jax.config.update("jax_enable_x64", True)
    rows = jnp.asarray(WORKLOADS["digits"].data())
    draw, shapes = jax.nn.initializers.glorot_uniform(), zip(WIDTHS, WIDTHS[1:], strict=False)
    params = [(draw(jax.random.key(seed), shape), jnp.zeros(shape[1])) for seed, shape in enumerate(shapes)]

    def cost(layers: Any) -> Any:
        outputs = rows
        for weights, biases in layers[:-1]:
            outputs = jnp.tanh(outputs @ weights + biases)
        return 0.5 * jnp.sum((outputs @ layers[-1][0] + layers[-1][1] - rows) ** 2)

    @jax.jit  # type: ignore[untyped-decorator]
    def products(layers: Any) -> Any:
        _, hessian_times = jax.linearize(jax.grad(cost), layers)

        def power_step(_: int, vector: Any) -> Any:
            image = hessian_times(vector)
            length = jnp.sqrt(sum(jnp.sum(leaf**2) for leaf in jax.tree.leaves(image)))
            return jax.tree.map(lambda leaf: leaf / length, image)

        return jax.lax.fori_loop(0, PROBES * STEPS, power_step, layers)

    compiled = products.lower(params).compile()
    started = time.perf_counter()
    jax.block_until_ready(compiled(params))
    return time.perf_counter() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        ours = product.run(EXPERIMENT, 2, Path(scratch))
    theirs = jax_seconds()
    ratio = theirs / ours.wall
    print(f"{PROBES * STEPS} products on {ours.runs['parameters'].item():,} parameters:", end=" ")
    print(f"autoassoc {ours.wall:.2f} s, jax {theirs:.2f} s: {ratio:.2f}x, required {REQUIRED_RATIO}x", end="")
    print("" if ratio >= REQUIRED_RATIO else ", MISSED")


if __name__ == "__main__":
    main()
