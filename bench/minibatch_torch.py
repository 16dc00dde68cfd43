"""Times PyTorch in f32, with fused Adam, on one mini-batch workload, by its fastest variant.

Imports, reading the data and the final costs are not timed.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import minibatch_draws as draws
import numpy as np
import torch
from minibatch_data import Floats
from minibatch_timing import Timing, serve
from minibatch_workloads import CORES, RATE, STRENGTH, Workload

# Variants are ranked on this share of the steps.
PROBE_SHARE = 0.02
# A workload that would take longer is timed on as many steps as fit, and scaled.
LIMIT_SECONDS = 8.0


def forward(layers: Any, rows: Any) -> list[Any]:
    """Each layer's outputs. Several seeds are stacked along a first axis."""
    affine = torch.addmm if rows.dim() == 2 else torch.baddbmm
    outputs = []
    for weights, biases in layers[:-1]:
        rows = affine(biases, rows, weights).tanh_()
        outputs.append(rows)
    weights, biases = layers[-1]
    return [*outputs, affine(biases, rows, weights)]


def backward(layers: Any, rows: Any, penalty: str | None) -> None:
    """Starts from the cost's gradient by the outputs, the residual, which saves two passes over them."""
    outputs = forward(layers, rows)
    roots, gradients = [outputs[-1]], [outputs[-1].detach() - rows]
    if penalty == "sparsity":
        codes = outputs[len(layers) // 2 - 1]
        roots.append(codes)
        gradients.append(codes.detach().sign().mul_(STRENGTH))
    if penalty == "contraction":
        # In closed form: a unit's row of the Jacobian is its slope times its weights.
        slopes, weights = 1 - outputs[0].square(), layers[0][0]
        roots.append((slopes.square().sum(-2) * weights.square().sum(-2)).sum())
        gradients.append(torch.tensor(0.5 * STRENGTH))
    torch.autograd.backward(roots, gradients)


def train(workload: Workload, table: Any, steps: int, seeds: list[int]) -> Any:
    def stack(arrays: list[Any]) -> Any:
        return torch.from_numpy(np.stack(arrays) if len(seeds) > 1 else arrays[0])

    rows, features = table.shape
    layers = [
        (stack([weights for weights, _ in layer]), stack([biases[None] for _, biases in layer]))
        for layer in zip(*(draws.glorot((features, *workload.widths), seed) for seed in seeds), strict=True)
    ]
    params = [tensor.requires_grad_() for layer in layers for tensor in layer]
    if workload.batch:
        order = stack([draws.batches(rows, workload.batch, steps, seed) for seed in seeds])
        batches = (torch.nn.functional.embedding(order[..., step, :], table) for step in range(steps))
    else:
        batches = (table.expand(*layers[0][0].shape[:-2], -1, -1) for _ in range(steps))
    # Scaling each gradient up to all rows is the same as scaling Adam's ε down.
    optimizer = torch.optim.Adam(params, lr=RATE, eps=1e-8 * (workload.batch or rows) / rows, fused=True)
    for batch in batches:
        optimizer.zero_grad()
        backward(layers, batch, workload.penalty)
        optimizer.step()
    return layers


def final_costs(layers: Any, table: Any) -> list[float]:
    with torch.no_grad():
        rows = table.expand(*layers[0][0].shape[:-2], -1, -1)
        return [float(cost) for cost in 0.5 * (forward(layers, rows)[-1] - rows).square().sum((-2, -1)).reshape(-1)]


def measure(workload: Workload, rows: Floats, repeats: int) -> Timing:
    # Adam's moments decay into the subnormal range, where arithmetic is slow. JAX flushes them too.
    torch.set_flush_denormal(True)
    table, seeds = torch.from_numpy(rows), list(range(workload.seeds))
    # The seeds that each thread stacks.
    variants = {"seeds stacked" if len(seeds) > 1 else "one seed": [seeds]}
    if len(seeds) > 1:
        variants["seeds shared by two threads"] = [seeds[first::CORES] for first in range(CORES)]

    def timed(method: str, steps: int) -> Timing:
        groups = variants[method]
        torch.set_num_threads(CORES // len(groups))
        work = partial(train, workload, table, steps)
        started = time.perf_counter()
        with ThreadPoolExecutor(CORES) as pool:
            trained = list(pool.map(work, groups) if len(groups) > 1 else map(work, groups))
        seconds = time.perf_counter() - started
        if steps < workload.steps:
            return Timing(seconds * workload.steps / steps, f"{method}; scaled up from {steps:,} steps", None)
        return Timing(seconds, method, float(np.mean([final_costs(layers, table) for layers in trained])))

    # The first optimizer imports much of PyTorch.
    train(workload, table, 1, seeds)
    probes = {method: timed(method, max(1, round(PROBE_SHARE * workload.steps))).seconds for method in variants}
    method = min(probes, key=lambda method: probes[method])
    steps = max(1, round(workload.steps * min(1, LIMIT_SECONDS / probes[method])))
    return min((timed(method, steps) for _ in range(repeats)), key=lambda timing: timing.seconds)


if __name__ == "__main__":
    serve(measure)
