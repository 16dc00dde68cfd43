"""How often `dimension` is right on generated manifolds with slight noise, and whether noise gets one."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import product
from numpy.typing import NDArray

ROWS = 2500
KINDS = ("waves", "network", "polynomial", "normal waves")


def manifold(kind: str, dimensions: int, generator: np.random.Generator) -> NDArray[np.float64]:
    """A smooth image of a cube or a Gaussian in 8 to 40 columns, with noise of 1% to 5% of each column's spread."""
    columns = int(generator.integers(8, 41))
    places = generator.uniform(-1, 1, (ROWS, dimensions))
    if kind == "normal waves":
        places = 0.6 * generator.normal(size=(ROWS, dimensions))
    if kind == "network":
        rows = np.tanh(1.5 * places @ generator.normal(size=(dimensions, 32)) + generator.normal(size=32))
        rows = rows @ generator.normal(size=(32, columns))
    elif kind == "polynomial":
        first, second, third = (places @ generator.normal(size=(dimensions, columns)) for _ in range(3))
        rows = first + second**2 + 0.3 * third**3
    else:
        frequencies = 2.5 * generator.normal(size=(dimensions, columns)) / dimensions**0.5
        rows = np.sin(places @ frequencies + generator.uniform(0, 2 * np.pi, columns))
    noise = generator.uniform(0.01, 0.05) * rows.std(axis=0) * generator.normal(size=rows.shape)
    return np.asarray(rows + noise)


def found(rows: NDArray[np.float64], options: list[str]) -> tuple[int | None, str]:
    """The dimension, and the unexplained share at each bottleneck that was tried."""
    with tempfile.TemporaryDirectory() as scratch:
        data, out = Path(scratch, "rows.npy"), Path(scratch, "out")
        np.save(data, rows)
        command = [str(product.PROGRAM), "compare", str(data), "--no-surrogates", "--out", str(out), *options]
        subprocess.run(command, check=True, capture_output=True)
        table = pd.read_csv(out / "comparison.csv")
    shares = zip(table["bottleneck"], table["nonlinear_unexplained"], strict=True)
    dimension = table["dimension"][0]
    return None if pd.isna(dimension) else int(dimension), " ".join(f"{width}: {share:.2g}" for width, share in shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options are given to `compare`.")
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments, options = parser.parse_known_args()
    right = 0
    for index in range(arguments.count):
        dimensions, kind = 1 + index % 4, KINDS[index // 4 % len(KINDS)]
        rows = manifold(kind, dimensions, np.random.default_rng([arguments.first_seed, index]))
        dimension, shares = found(rows, options)
        right += dimension == dimensions
        print(f"{kind}, {dimensions} in {rows.shape[1]} columns: {dimension} ({shares})", flush=True)
    print(f"right on {right} of {arguments.count}, required 85%")
    for columns in (4, 6, 20):
        noise = np.random.default_rng([arguments.first_seed, columns]).normal(size=(ROWS, columns))
        print(f"white noise in {columns} columns: {found(noise, options)[0]}, required None", flush=True)


if __name__ == "__main__":
    main()
