"""The models that train on burn's autodiff, beside JAX and PyTorch in f32, on one core.

Our time is the whole command's. The peers' imports, compilation and final costs are not timed.
"""

import argparse
import json
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import minibatch_data as data
import minibatch_draws as draws
import numpy as np
import product

RATE, BATCH, NOISE_VARIANCE = 1e-3, 128, 0.1
SIDE, FILTERS = 28, (16, 32)
# The two sides draw their own initial weights and batches.
COST_ALLOWANCE = 1.1


@dataclass(frozen=True)
class Workload:
    model: dict[str, Any]
    steps: int
    # The peer's time over ours must be at least this.
    required: float


WORKLOADS = {
    "variational": Workload({"kind": "variational", "hidden": [64, 64], "bottleneck": 4}, 2000, 0.33),
    "variational_512": Workload({"kind": "variational", "hidden": [512, 512], "bottleneck": 4}, 1000, 0.7),
    "convolutional": Workload({"kind": "convolutional", "filters": list(FILTERS), "bottleneck": 16}, 500, 0.5),
}


def variational_in_jax(workload: Workload, rows: data.Floats) -> tuple[float, float]:
    import jax
    import jax.numpy as jnp
    from jax_adam import minimise

    depth, codes = len(workload.model["hidden"]), workload.model["bottleneck"]
    widths = (rows.shape[1], *workload.model["hidden"], codes)
    # The last layer is the log-variances'.
    layers = [*draws.glorot(widths, 0), draws.glorot(widths[-2:], 1)[0]]

    def through(hidden: Any, last: Any, values: Any) -> tuple[Any, Any]:
        for weights, biases in hidden:
            values = jnp.tanh(values @ weights + biases)
        return values @ last[0] + last[1], values

    def objective(layers: Any, batch: Any, table: Any) -> Any:
        inputs = table[batch[0]]
        means, features = through(layers[:depth], layers[depth], inputs)
        logarithms = features @ layers[-1][0] + layers[-1][1]
        outputs, _ = through(layers[depth + 1 : -2], layers[-2], means + batch[1] * jnp.exp(0.5 * logarithms))
        divergence = 0.5 * jnp.sum(means**2 + jnp.exp(logarithms) - logarithms - 1)
        return len(table) / BATCH * (0.5 * jnp.sum((outputs - inputs) ** 2) + NOISE_VARIANCE * divergence)

    def train(layers: Any, order: Any, table: Any) -> Any:
        noise = jax.random.normal(jax.random.key(0), (workload.steps, BATCH, codes))
        rates = jnp.full(workload.steps, RATE)
        return minimise(lambda layers, batch: objective(layers, batch, table), layers, (order, noise), rates)

    arguments = (layers, draws.batches(len(rows), BATCH, workload.steps, 0), jnp.asarray(rows))
    program = jax.jit(train).lower(*arguments).compile()
    started = time.perf_counter()
    layers = jax.block_until_ready(program(*arguments))
    seconds = time.perf_counter() - started
    outputs, _ = through(layers[depth + 1 : -2], layers[-2], through(layers[:depth], layers[depth], rows)[0])
    return seconds, float(0.5 * jnp.sum((outputs - rows) ** 2))


def convolutional_in_torch(workload: Workload, rows: data.Floats) -> tuple[float, float]:
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    pairs, inner = list(pairwise((1, *FILTERS))), (FILTERS[-1], SIDE // 4, SIDE // 4)
    features, codes = int(np.prod(inner)), workload.model["bottleneck"]
    down = [part for a, b in pairs for part in (nn.Conv2d(a, b, 3, 2, 1), nn.Tanh())]
    up = [part for a, b in pairs[::-1] for part in (nn.Tanh(), nn.ConvTranspose2d(b, a, 3, 2, 1, 1))]
    middle = [nn.Flatten(), nn.Linear(features, codes), nn.Linear(codes, features), nn.Unflatten(1, inner)]
    network = nn.Sequential(*down, *middle, *up)
    for tensor in network.parameters():
        (nn.init.xavier_uniform_ if tensor.dim() > 1 else nn.init.zeros_)(tensor)
    images = torch.from_numpy(rows).reshape(-1, 1, SIDE, SIDE)
    optimizer = torch.optim.Adam(network.parameters(), lr=RATE, fused=True)
    started = time.perf_counter()
    for batch in torch.from_numpy(draws.batches(len(rows), BATCH, workload.steps, 0)):
        optimizer.zero_grad()
        inputs = images[batch]
        (0.5 * (network(inputs) - inputs).square().sum()).backward()
        optimizer.step()
    seconds = time.perf_counter() - started
    with torch.no_grad():
        return seconds, float(0.5 * (network(images) - images).square().sum())


def experiment(workload: Workload, table: Path) -> str:
    model = "".join(f"{key} = {json.dumps(value)}\n" for key, value in workload.model.items())
    width = f"image_width = {SIDE}\n" if workload.model["kind"] == "convolutional" else ""
    return (
        f'analysis = []\n[[dataset]]\nkind = "file"\npath = {json.dumps(str(table))}\nscale = "none"\n{width}'
        f'[[model]]\n{model}activation = "tanh"\nprecision = "f32"\n'
        f'[[optimizer]]\nkind = "adam"\nlr = {RATE}\nbatch_size = {BATCH}\n'
        f"max_steps = {workload.steps}\ntolerance = 0.0\n"
    )


def compare(name: str, rows: data.Floats, repeats: int, scratch: Path) -> bool:
    """Prints both sides' times and costs, and tells whether our cost is low enough."""
    workload, table = WORKLOADS[name], scratch / "table.npy"
    np.save(table, rows)
    ours = min((product.run(experiment(workload, table), 1, scratch) for _ in range(repeats)), key=lambda run: run.wall)
    seconds, cost = min(
        json.loads(product.script("burn_models.py", ["--peer", name, str(table)], 1)) for _ in range(repeats)
    )
    ratio, own_cost = seconds / ours.wall, float(ours.runs["cost"][0])
    print(f"{name}: autoassoc {ours.wall:.2f} s ({ours.runs['seconds'][0]:.2f} s training), cost {own_cost:.6g}")
    missed = "" if ratio >= workload.required else ", MISSED"
    print(f"  peer {seconds:.2f} s, cost {cost:.6g}: {ratio:.2f}x, required {workload.required}x{missed}", flush=True)
    return bool(own_cost <= COST_ALLOWANCE * cost)


def main() -> None:
    if sys.argv[1:2] == ["--peer"]:
        peer = convolutional_in_torch if sys.argv[2] == "convolutional" else variational_in_jax
        print(json.dumps(peer(WORKLOADS[sys.argv[2]], np.load(sys.argv[3]))))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"by default all: {', '.join(WORKLOADS)}")
    parser.add_argument("--mnist", type=Path, metavar="DIR", help="the folder of MNIST's uncompressed IDX files")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="each time is the least of N (default 3)")
    options, too_costly = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.workloads or WORKLOADS:
            if name != "convolutional":
                rows = data.standardised(data.generated(1792, 64))
            elif options.mnist:
                rows = data.pixels(options.mnist / data.TEST_IMAGES)
            else:
                print(f"{name}: skipped, since it needs --mnist DIR")
                continue
            if not compare(name, rows, options.repeats, Path(scratch)):
                too_costly.append(name)
    if too_costly:
        raise SystemExit(f"our final cost is over {COST_ALLOWANCE} times a peer's on: {', '.join(too_costly)}")


if __name__ == "__main__":
    main()
