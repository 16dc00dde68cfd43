"""How autoassoc grows with runs and with rows, and its largest workloads."""

import dataclasses
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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
    parts = {part.__name__: part for part in (runs, rows, single, fashion)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
