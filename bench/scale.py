"""How autoassoc grows with runs, rows, columns and classes, and its largest workloads."""

import dataclasses
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import product
from workloads import WORKLOADS

FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")


def one_step_runs(count: int) -> str:
    return dataclasses.replace(WORKLOADS["census"], seeds=count).adam(steps=1)


def runs(scratch: Path) -> None:
    measured = {count: product.run(one_step_runs(count), 2, scratch) for count in (10_000, 100_000, 1_000_000)}
    for count, measurement in measured.items():
        files = len(list((measurement.folder / "store").iterdir()))
        print(f"{count} one-step runs: {measurement.wall:.2f} s, {measurement.megabytes:.0f} MB, {files} store files")
    again = product.run(one_step_runs(10_000), 2, scratch, measured[10_000].folder)
    print(f"10,000 again, all finished: {again.wall:.2f} s")
    folder, started = measured[100_000].folder, time.perf_counter()
    subprocess.run([product.PROGRAM, "report", folder], check=True, capture_output=True)
    seconds, size = time.perf_counter() - started, (folder / "report.html").stat().st_size
    print(f"report of 100,000: {seconds:.2f} s, {size / 1e6:.2f} MB")


def rows(scratch: Path) -> None:
    for activation in ("sigmoid", "identity"):
        for count in (20_000, 200_000):
            experiment = f"""
                seeds = 4
                analysis = []
                dataset = {{ kind = "gaussian", rows = {count}, features = 64, noise = 0.3 }}
                model = {{ bottleneck = 16, activation = "{activation}" }}
                optimizer = {{ kind = "adam", max_steps = 100 }}
            """
            print(f"{activation}, {count} rows: {product.fastest(experiment, 2, scratch).running:.2f} s")


def command_seconds(arguments: list[str], scratch: Path) -> float:
    """The least of three whole commands, each of which finds no results."""

    def once() -> float:
        shutil.rmtree(scratch / "fresh", ignore_errors=True)
        started = time.perf_counter()
        subprocess.run([product.PROGRAM, *arguments], check=True, capture_output=True, cwd=scratch)
        return time.perf_counter() - started

    return min(once() for _ in range(3))


def plan_run_apply(table: pd.DataFrame, dataset: str, scratch: Path) -> list[float]:
    """The seconds that each of the three takes, for a linear detector on the table."""
    table.to_csv(scratch / "data.csv", index=False)
    (scratch / "e.toml").write_text(f"""
        dataset = {{ kind = "file", path = "data.csv", validation_fraction = 0.2, test_fraction = 0.2, {dataset} }}
        model = {{ bottleneck = 2, activation = "identity", weight_decay = 0.1 }}
        optimizer = {{ max_steps = 20 }}
        analysis = {{ kind = ["pca", "end_of_learning", "hessian", "detection"], products = 40 }}
    """)
    seconds = [command_seconds([command, "e.toml", "--out", "fresh"], scratch) for command in ("plan", "run")]
    run = pd.read_csv(scratch / "fresh" / "runs.csv")["run_id"][0]
    export = [str(product.PROGRAM), "export", "fresh", "--run", run, "-o", "model"]
    subprocess.run(export, check=True, capture_output=True, cwd=scratch)
    return [*seconds, command_seconds(["apply", "model", "data.csv", "-o", "scores.csv"], scratch)]


def print_growth(what: str, small: list[float], large: list[float]) -> None:
    for command, before, after in zip(("plan", "run", "apply"), small, large, strict=True):
        print(f"{what}, {command}: {before:.3f} s and {after:.3f} s, {after / before:.1f}x")


def normal_table(height: int, width: int) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).standard_normal((height, width))).add_prefix("c")


def columns(scratch: Path) -> None:
    small, large = (plan_run_apply(normal_table(100, width), "", scratch) for width in (2_000, 20_000))
    print_growth("100 rows of 2,000 and 20,000 columns", small, large)


def classes(scratch: Path) -> None:
    def table(count: int) -> pd.DataFrame:
        return normal_table(50 * count, 8).assign(machine=[f"m{row % count}" for row in range(50 * count)])

    small, large = (plan_run_apply(table(count), 'model_per = "machine"', scratch) for count in (100, 1_000))
    print_growth("100 and 1,000 classes of 50 rows", small, large)


def single(scratch: Path) -> None:
    experiment = dataclasses.replace(WORKLOADS["mnist_5k"], seeds=1).adam(steps=200)
    one, two = (product.fastest(experiment, cores, scratch) for cores in (1, 2))
    same = one.runs["cost"].equals(two.runs["cost"])
    print(f"one mnist_5k run: {one.running:.2f} s on one core, {two.running:.2f} s on two")
    print(f"  {one.running / two.running:.2f}x; the same bits: {same}")


def fashion(scratch: Path) -> None:
    if not FASHION.exists():
        print("Fashion-MNIST: not measured; install Debian's dataset-fashion-mnist")
        return
    experiment = f"""
        dataset = {{ kind = "file", path = "{FASHION}" }}
        model = {{ bottleneck = 32, activation = ["identity", "sigmoid"] }}
        optimizer = {{ max_evaluations = 300 }}
        analysis = {{ kind = ["pca", "end_of_learning", "hessian"], products = 150 }}
    """
    measurement = product.run(experiment, 2, scratch)
    print(f"Fashion-MNIST: {measurement.wall:.0f} s, {measurement.megabytes:.0f} MB")
    print(
        measurement.runs[["model_activation", "evaluations", "seconds", "stop", "pca_gap", "verdict"]].to_string(
            index=False
        )
    )


def main() -> None:
    parts = {part.__name__: part for part in (runs, rows, columns, classes, single, fashion)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
