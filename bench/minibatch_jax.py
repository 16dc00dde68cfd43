"""Times JAX in f32 on one mini-batch workload, by its fastest variant.

Imports, compilation, reading the data and the final costs are not timed.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import minibatch_draws as draws
import numpy as np
from jax_adam import minimise
from minibatch_data import Floats
from minibatch_timing import Timing, serve
from minibatch_workloads import CORES, RATE, STRENGTH, Workload

# Trains every seed, and returns each one's layers.
Variant = Callable[[], list[Any]]


def forward(layers: Any, rows: Any) -> list[Any]:
    """Each layer's outputs."""
    outputs = []
    for weights, biases in layers[:-1]:
        rows = jnp.tanh(rows @ weights + biases)
        outputs.append(rows)
    weights, biases = layers[-1]
    return [*outputs, rows @ weights + biases]


def objective(layers: Any, rows: Any, penalty: str | None = None) -> Any:
    outputs = forward(layers, rows)
    value = 0.5 * jnp.sum((outputs[-1] - rows) ** 2)
    if penalty == "sparsity":
        value += STRENGTH * jnp.sum(jnp.abs(outputs[len(layers) // 2 - 1]))
    if penalty == "contraction":
        # In closed form: a unit's row of the Jacobian is its slope times its weights.
        slopes, weights = 1 - outputs[0] ** 2, layers[0][0]
        value += 0.5 * STRENGTH * jnp.sum(slopes**2 * jnp.sum(weights**2, axis=0))
    return value


def train(workload: Workload, layers: Any, batches: Any, table: Any) -> Any:
    def scaled_up(layers: Any, batch: Any) -> Any:
        rows = table if batch is None else table.at[batch].get(mode="promise_in_bounds")
        return len(table) / len(rows) * objective(layers, rows, workload.penalty)

    return minimise(scaled_up, layers, batches, jnp.full(workload.steps, RATE))


def variants(workload: Workload, table: Any) -> dict[str, Variant]:
    rows, features = table.shape

    def start(seed: int) -> Any:
        batches = draws.batches(rows, workload.batch, workload.steps, seed) if workload.batch else None
        return draws.glorot((features, *workload.widths), seed), batches

    def stacked_start(seeds: range) -> Any:
        return jax.tree.map(lambda *arrays: np.stack(arrays), *map(start, seeds))

    def compiled(function: Any, example: Any) -> Any:
        program = jax.jit(function, donate_argnums=0).lower(*example, table).compile()
        return lambda arguments: jax.block_until_ready(program(*jax.device_put(arguments), table))

    def seed_by_seed() -> Variant:
        program = compiled(partial(train, workload), start(0))
        return partial(on_threads, lambda seed: [program(start(seed))], list(range(workload.seeds)))

    def mapped(threads: int) -> Variant:
        groups = [range(first, workload.seeds, threads) for first in range(threads)]
        program = compiled(jax.vmap(partial(train, workload), in_axes=(0, 0, None)), stacked_start(groups[0]))
        return partial(on_threads, lambda seeds: unstack(program(stacked_start(seeds)), len(seeds)), groups)

    if workload.seeds == 1:
        return {"one seed": seed_by_seed()}
    found = {"two seeds at a time on two threads": seed_by_seed(), "vmap": mapped(threads=1)}
    if workload.seeds > CORES:
        found["vmap on two threads"] = mapped(threads=CORES)
    return found


def on_threads(work: Callable[[Any], list[Any]], tasks: list[Any]) -> list[Any]:
    with ThreadPoolExecutor(CORES) as pool:
        return [layers for trained in pool.map(work, tasks) for layers in trained]


def unstack(layers: Any, count: int) -> list[draws.Layers]:
    # In NumPy, since indexing a JAX array would compile on the clock.
    stacked = jax.device_get(layers)
    return [[(weights[seed], biases[seed]) for weights, biases in stacked] for seed in range(count)]


def measure(workload: Workload, rows: Floats, repeats: int) -> Timing:
    table = jax.block_until_ready(jnp.asarray(rows))
    candidates = variants(workload, table)

    def timed(method: str) -> Timing:
        started = time.perf_counter()
        trained = candidates[method]()
        seconds = time.perf_counter() - started
        return Timing(seconds, method, float(np.mean([objective(layers, table) for layers in trained])))

    best = min(map(timed, candidates), key=lambda timing: timing.seconds)
    return min([best, *(timed(best.method) for _ in range(repeats - 1))], key=lambda timing: timing.seconds)


if __name__ == "__main__":
    serve(measure)
