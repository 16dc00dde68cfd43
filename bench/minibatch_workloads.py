"""The mini-batch workloads, and the experiments in which autoassoc gets them."""

import json
from dataclasses import dataclass
from pathlib import Path

import minibatch_data as data
import numpy as np

CORES = 2
RATE = 1e-3
# Of either penalty.
STRENGTH = 0.1
# The rows and features of the table that `--table` replaces, and of MNIST's training images.
STANDARD, MNIST = (6435, 36), (60_000, data.PIXELS)


@dataclass(frozen=True)
class Workload:
    """Adam on ½‖Y − X‖², with tanh hidden units, a linear output, biases and a Glorot-uniform start."""

    name: str
    table: tuple[int, int]
    # The encoder's widths, of which the last is the code's. The decoder mirrors them.
    widths: tuple[int, ...]
    # None is all rows.
    batch: int | None
    seeds: int
    steps: int
    penalty: str | None = None
    # JAX's time over ours must be at least this.
    required: float | None = None

    def describe(self, features: int) -> str:
        shape = "-".join(map(str, (features, *self.widths, *self.widths[-2::-1], features)))
        batch = f"batch {self.batch}" if self.batch else "full batch"
        penalty = f", {self.penalty}" if self.penalty else ""
        return f"{shape}, {batch}{penalty}, {self.seeds} x {self.steps:,} steps"

    def rows(self, path: Path) -> data.Floats:
        """The table, scaled as `experiment` has autoassoc scale it."""
        return data.pixels(path) if self.table == MNIST else data.standardised(np.load(path))

    def experiment(self, path: Path, precision: str) -> str:
        lines = [
            f"seeds = {self.seeds}",
            "analysis = []",
            "[[dataset]]",
            'kind = "file"',
            f"path = {json.dumps(str(path))}",
            'scale = "common_minmax"' if self.table == MNIST else 'scale = "standard"',
            "[[model]]",
            f"hidden = {list(self.widths[:-1])}",
            f"bottleneck = {self.widths[-1]}",
            'activation = "tanh"',
            'precision = "f32"' if precision == "f32" else "",
            f'penalties = [{{ kind = "{self.penalty}", strength = {STRENGTH} }}]' if self.penalty else "",
            "[[optimizer]]",
            'kind = "adam"',
            f"lr = {RATE}",
            f"batch_size = {self.batch}" if self.batch else "",
            f"max_steps = {self.steps}",
            "tolerance = 0.0",
        ]
        return "".join(f"{line}\n" for line in lines if line)


REQUIRED = [
    Workload("small", STANDARD, (32, 4), batch=32, seeds=4, steps=50_000, required=2.0),
    Workload("medium", STANDARD, (64, 64, 4), batch=128, seeds=4, steps=20_000, required=1.5),
    Workload("large", STANDARD, (256, 128, 8), batch=256, seeds=2, steps=3000, required=1.2),
    Workload("sparsity", STANDARD, (16,), batch=None, seeds=2, steps=1000, penalty="sparsity", required=1.5),
    Workload("contraction", STANDARD, (16,), batch=None, seeds=2, steps=1000, penalty="contraction", required=1.5),
    # Twenty epochs.
    Workload("mnist", MNIST, (1000, 500, 250, 30), batch=200, seeds=1, steps=6000, required=1.2),
]
# Shapes that the kernels were not tuned to. Each batch divides its table, so both sides take the same rows a step.
UNTUNED = [
    Workload("odd_widths", (6006, 37), (50, 23, 3), batch=77, seeds=4, steps=15_000),
    Workload("batch_50", (6000, 36), (64, 64, 4), batch=50, seeds=4, steps=12_000),
    Workload("batch_1000", (6000, 36), (64, 64, 4), batch=1000, seeds=4, steps=1500),
    Workload("features_5", (6400, 5), (32, 32, 2), batch=64, seeds=4, steps=20_000),
    Workload("features_5000", (2000, 5000), (128, 16), batch=100, seeds=2, steps=300),
]
WORKLOADS = {workload.name: workload for workload in REQUIRED + UNTUNED}
