"""How good and prompt `compare` is on simulations and other wide data, and how fast its models encode."""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import choosing
import numpy as np
import pandas as pd
import product
from answer import compare, surface
from numpy.typing import NDArray

ONE_SPLIT = ["--seeds", "1", "--scale", "common", "--no-surrogates"]


def families() -> Iterator[tuple[str, int, NDArray[np.float64]]]:
    """Solutions in closed form, each with its number of parameters."""
    generator, x = np.random.default_rng(0), np.linspace(0, 1, 2000)

    def drawn(low: float, high: float) -> NDArray[np.float64]:
        return generator.uniform(low, high, (800, 1))

    yield "travelling front", 1, np.tanh((x - drawn(0.1, 0.9)) / 0.01)
    yield "front of any width", 2, np.tanh((x - drawn(0.2, 0.8)) / drawn(0.02, 0.1))
    yield "damped wave", 2, np.exp(-drawn(0, 4) * x) * np.sin(drawn(10, 40) * x)
    first, second = (np.exp(-(((x - drawn(low, low + 0.3)) / 0.08) ** 2)) for low in (0.1, 0.6))
    yield "two pulses", 3, first + drawn(0.5, 1.5) * second
    angle = drawn(0, 10 * np.pi)
    helix = np.hstack([np.cos(angle), np.sin(angle), angle / 10]) @ generator.normal(size=(3, 300))
    yield "helix of five turns, with noise", 1, helix + generator.normal(0, 0.01, helix.shape)


def describe(row: "pd.Series[float]", seconds: float) -> str:
    ours, plain = (row[side] / row["pca_cost"] for side in ("nonlinear_cost", "feedforward_cost"))
    return f"{ours:.2g} of PCA's cost by {row['method']}, and {plain:.2g} by a plain network; {seconds:.1f} s"


def generated(options: argparse.Namespace, scratch: Path) -> None:
    for name, parameters, rows in families():
        np.save(scratch / "family.npy", rows)
        arguments = [str(scratch / "family.npy"), "--bottleneck", str(parameters), "--effort", options.effort]
        table, seconds = compare(arguments + ONE_SPLIT, scratch)
        print(f"{name}, {parameters} codes: {describe(table.iloc[0], seconds)}", flush=True)


def references(options: argparse.Namespace, scratch: Path) -> None:
    if not options.reference:
        return
    for case in pd.read_csv(options.reference / "reference.csv").to_dict("records"):
        file = options.reference / f"{case['table']}.npz"
        arguments = f"--split-column part --bottleneck {case['bottleneck']} --effort {options.effort}".split()
        table, seconds = compare([str(file), *arguments, *ONE_SPLIT], scratch)
        ratio = table["nonlinear_cost"].item() / case["quadratic"]
        print(f"{case['table']}, {case['bottleneck']} codes: {ratio:.2g} of the quadratic manifold's cost;", end=" ")
        print(describe(table.iloc[0], seconds), flush=True)


def widths(options: argparse.Namespace, scratch: Path) -> None:
    for columns in (10_000, 100_000):
        rows = surface(500, columns, 2, 2)
        np.save(scratch / "wide.npy", rows)
        started = time.perf_counter()
        np.linalg.svd(rows, full_matrices=False)
        theirs = time.perf_counter() - started
        arguments = f"--bottleneck 2 --seeds 2 --no-surrogates --effort {options.effort}".split()
        ours = compare([str(scratch / "wide.npy"), *arguments], scratch)[1]
        print(f"500 x {columns}: compare takes {ours:.1f} s, and NumPy's SVD {theirs:.1f} s", flush=True)


def encoding(options: argparse.Namespace, scratch: Path) -> None:
    rows = pd.DataFrame(surface(110_000, 50, 4, 3)).add_prefix("x")
    rows[:10_000].to_parquet(scratch / "rows.parquet", index=False)
    rows[10_000:].to_parquet(scratch / "new.parquet", index=False)
    fit = f"compare rows.parquet --bottleneck 4 --seeds 1 --no-surrogates --effort {options.effort} --out fit"
    product.call(*fit.split(), folder=scratch)
    chosen = pd.read_csv(scratch / "fit" / "runs.csv").query("method in ['projected network', 'radial on network']")
    for run in chosen.to_dict("records"):
        export = f"export fit --run {run['run_id']} -o model"
        product.call(*export.split(), folder=scratch)
        for steps in (run["model_projection_steps"], 0):
            apply = f"apply model new.parquet -o codes.parquet --projection-steps {steps}"
            started = time.perf_counter()
            product.call(*apply.split(), folder=scratch)
            rate = 100_000 / (time.perf_counter() - started)
            print(f"{run['method']}, {steps} steps: apply takes {rate:,.0f} rows a second", flush=True)


def main() -> None:
    measures = {"generated": generated, "references": references, "widths": widths, "encoding": encoding}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--reference",
        type=Path,
        metavar="DIR",
        help=".npz files with `X` and `part`, and reference.csv with `table`, `bottleneck` and `quadratic`",
    )
    choosing.run(parser, measures)


if __name__ == "__main__":
    main()
