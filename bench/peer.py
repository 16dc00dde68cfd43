"""Times one peer on one workload, and prints its seconds, its method and its final costs as JSON.

Imports, compilation and reading the data are not timed. Each peer gets its fastest variant.
"""

import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from workloads import TARGET_GAP, TENSORS, WORKLOADS, Array, Workload, floor

REPEATS = 3
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8

# Each variant trains every seed, and returns the final costs.
Variants = dict[str, Callable[[], Any]]


def jax_adam(data: Array) -> tuple[Any, Any, Any]:
    """The cost, one Adam step on (params, mean, square, step), and the first such state."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    rows = jnp.asarray(data)

    def cost(params: Any) -> Any:
        encoder, encoder_bias, decoder, decoder_bias = params
        return 0.5 * jnp.sum((jax.nn.sigmoid(rows @ encoder.T + encoder_bias) @ decoder.T + decoder_bias - rows) ** 2)

    def step(rate: float, state: Any) -> Any:
        params, mean, square, count = state
        value, gradient = jax.value_and_grad(cost)(params)
        mean = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, mean, gradient)
        square = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, square, gradient)
        size, unbias = rate / (1 - BETA1 ** (count + 1)), 1 / (1 - BETA2 ** (count + 1))
        params = jax.tree.map(lambda p, m, v: p - size * m / (jnp.sqrt(v * unbias) + EPSILON), params, mean, square)
        return (params, mean, square, count + 1), value

    def start(params: Any) -> Any:
        zeros = jax.tree.map(jnp.zeros_like, params)
        return params, zeros, zeros, jnp.float64(0)

    return cost, step, start


def jax_steps(workload: Workload, data: Array, weights: list[Array]) -> Variants:
    import jax

    cost, step, start = jax_adam(data)

    def train(params: Any) -> Any:
        state, _ = jax.lax.scan(lambda state, _: step(workload.rate, state), start(params), length=workload.steps)
        return cost(state[0])

    def on_two_threads(batched: Any) -> Any:
        halves = zip(*(np.array_split(tensor, 2) for tensor in weights), strict=True)
        with ThreadPoolExecutor(2) as pool:
            return np.concatenate(list(pool.map(lambda half: np.asarray(batched(half)), halves)))

    together, in_turn = jax.jit(jax.vmap(train)), jax.jit(partial(jax.lax.map, train))
    variants: Variants = {
        "vmap": lambda: np.asarray(together(tuple(weights))),
        "vmap, two threads": partial(on_two_threads, together),
        "one seed at a time, two threads": partial(on_two_threads, in_turn),
    }
    if workload.seeds >= 100:
        variants["vmap in cache-sized batches, two threads"] = partial(
            on_two_threads, jax.jit(partial(jax.lax.map, train, batch_size=25))
        )
    return variants


def jax_answer(workload: Workload, data: Array, weights: list[Array]) -> Variants:
    import jax

    _, step, start = jax_adam(data)
    target = (1 + TARGET_GAP) * floor(data, workload.bottleneck)

    def train(rate: float, params: Any) -> Any:
        def goes_on(carry: Any) -> Any:
            return (carry[1] >= target) & (carry[0][3] < workload.steps)

        return jax.lax.while_loop(goes_on, lambda carry: step(rate, carry[0]), (start(params), np.inf))[1]

    compiled = jax.jit(train)

    def every_seed(rate: float) -> list[float]:
        costs = [float(compiled(rate, params)) for params in zip(*weights, strict=True)]
        return costs if max(costs) < target else []

    return {f"Adam at {rate}": partial(every_seed, rate) for rate in (0.01, 0.03, 0.1)}


def torch_steps(workload: Workload, data: Array, weights: list[Array]) -> Variants:
    import torch

    torch.set_num_threads(workload.cores)
    rows = torch.from_numpy(data)

    def train(batch: int) -> Array:
        costs = []
        for first in range(0, workload.seeds, batch):
            params = [torch.tensor(tensor[first : first + batch], requires_grad=True) for tensor in weights]
            targets = rows.expand(len(params[0]), -1, -1)
            optimizer = torch.optim.Adam(params, lr=workload.rate, fused=True)
            for step in range(workload.steps + 1):
                codes = torch.baddbmm(params[1][:, None], targets, params[0].mT).sigmoid_()
                outputs = torch.baddbmm(params[3][:, None], codes, params[2].mT)
                if step < workload.steps:
                    # The residual is the cost's gradient by the outputs, which saves two passes over them.
                    optimizer.zero_grad()
                    outputs.backward(outputs.detach() - targets)
                    optimizer.step()
            costs.append(0.5 * (outputs.detach() - targets).square().sum((1, 2)).numpy())
        return np.concatenate(costs)

    batches = [workload.seeds, 250] if workload.seeds >= 100 else [workload.seeds, 1]
    return {f"batches of {batch}": partial(train, batch) for batch in batches}


def product_peak() -> float:
    """The most f64 operations a second that NumPy's or PyTorch's product of two large matrices reaches."""
    import torch

    size = 3000
    matrix = np.random.default_rng(0).standard_normal((size, size))
    products: Variants = {
        "numpy": lambda: matrix @ matrix,
        "torch": lambda: torch.from_numpy(matrix) @ torch.from_numpy(matrix),
    }
    return 2.0 * size**3 / min(seconds(product) for product in products.values() for _ in range(REPEATS))


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    if sys.argv[1] == "peak":
        print(product_peak())
        return
    peer, workload, stored = sys.argv[1], WORKLOADS[sys.argv[2]], np.load(sys.argv[3])
    build = {"jax": jax_answer if workload.name == "answer" else jax_steps, "torch": torch_steps}[peer]
    variants = build(workload, workload.data(), [stored[name] for name in TENSORS])
    # The first call compiles, and shows whether the variant gets there at all.
    costs = {method: list(variant()) for method, variant in variants.items()}
    times = {method: seconds(variant) for method, variant in variants.items() if costs[method]}
    method = min(times, key=lambda method: times[method])
    best = min(times[method], *(seconds(variants[method]) for _ in range(REPEATS - 1)))
    print(json.dumps({"seconds": best, "method": method, "costs": [float(cost) for cost in costs[method]]}))


if __name__ == "__main__":
    main()
