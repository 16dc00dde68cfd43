"""Whether `compare` finds structure between columns where there is some, and nowhere else."""

import argparse
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import choosing
import numpy as np
import pandas as pd
import product
from numpy.random import Generator
from numpy.typing import NDArray

Floats = NDArray[np.float64]
EACH = 20
BETWEEN, SINGLE = "between columns", "in single columns"
TRANSFORMS: list[Callable[[Floats], Floats]] = [np.exp, np.tanh, np.sinh, lambda values: values + values**3 / 3]


def white(generator: Generator) -> Floats:
    return generator.normal(size=(generator.integers(300, 1000), generator.integers(3, 9)))


def mixed(generator: Generator, sources: Floats) -> Floats:
    """Correlated columns of unit variance, with a spectrum that falls slowly or steeply."""
    columns = sources.shape[1]
    deviations = np.arange(1, columns + 1) ** -generator.uniform(0.3, 2.0)
    values = (sources * deviations) @ np.linalg.qr(generator.normal(size=(columns, columns)))[0]
    return np.asarray(values / values.std(axis=0))


def correlated(generator: Generator) -> Floats:
    return mixed(generator, white(generator))


def independent(generator: Generator) -> Floats:
    values = white(generator)
    skewed, uniform = np.exp(generator.uniform(0.5, 1.0) * values), generator.random(values.shape)
    # Yes/no rows need more columns, or there are hardly any distinct ones.
    answers = generator.random((len(values), values.shape[1] + 4)) < generator.uniform(0.2, 0.5)
    return np.asarray([skewed, uniform, answers][generator.integers(3)], dtype=float)


def transformed(generator: Generator) -> Floats:
    """Half of them have two sources and no noise."""
    values = correlated(generator)
    if generator.random() < 0.5:
        values = values[:, :2] @ generator.normal(size=(2, values.shape[1]))
    columns = (values / values.std(axis=0)).T
    return np.column_stack([TRANSFORMS[generator.integers(len(TRANSFORMS))](column) for column in columns])


def cut(generator: Generator) -> Floats:
    values = mixed(generator, generator.normal(size=(generator.integers(300, 1000), generator.integers(6, 13))))
    edges = np.sort(generator.uniform(-1.2, 1.2, size=generator.choice([1, 4])))
    return np.digitize(values, edges).astype(float)


def autoregressive(generator: Generator) -> Floats:
    values, persistence = white(generator), generator.uniform(0.7, 0.99)
    for row in range(1, len(values)):
        values[row] = persistence * values[row - 1] + np.sqrt(1 - persistence**2) * values[row]
    return mixed(generator, values)


def smooth(generator: Generator) -> Floats:
    kernel = np.exp(-0.5 * (np.arange(-50, 51) / generator.uniform(2, 12)) ** 2)
    return mixed(generator, np.column_stack([np.convolve(column, kernel, "valid") for column in white(generator).T]))


def wide(generator: Generator) -> Floats:
    factors = generator.integers(0, 6)
    shared = generator.normal(size=(200, factors)) @ generator.normal(size=(factors, 1000))
    return np.asarray(shared + generator.normal(size=(200, 1000)))


def curve(generator: Generator) -> Floats:
    columns, position = generator.integers(4, 11), generator.uniform(-1, 1, size=(300, 1))
    waves = np.sin(generator.uniform(1, 4, size=columns) * position + generator.uniform(0, 2 * np.pi, size=columns))
    return np.asarray(waves + generator.uniform(0.05, 0.2) * generator.normal(size=waves.shape))


@dataclass
class Kind:
    rows: Callable[[Generator], Floats]
    options: str = ""
    bottlenecks: tuple[int, ...] = (1, 2)


KINDS = {
    "white": Kind(white),
    "correlated": Kind(correlated),
    "independent": Kind(independent),
    "transformed": Kind(transformed),
    "cut": Kind(cut),
    "autoregressive": Kind(autoregressive),
    "autoregressive_random": Kind(autoregressive, "--split random"),
    "smooth_random": Kind(smooth, "--split random"),
    "wide": Kind(wide),
    "curve": Kind(curve, bottlenecks=(1,)),
}


def structures(name: str, options: argparse.Namespace, scratch: Path) -> Counter[str]:
    found: Counter[str] = Counter()
    for number in range(EACH):
        generator = np.random.default_rng([options.first_seed, list(KINDS).index(name), number])
        kind, file, folder = KINDS[name], scratch / "rows.npy", scratch / f"{name}{number}"
        np.save(file, kind.rows(generator))
        settings = ["--bottleneck", str(generator.choice(kind.bottlenecks)), *kind.options.split()]
        command = [str(product.PROGRAM), "compare", str(file), *settings, "--effort", options.effort]
        subprocess.run([*command, "--out", str(folder)], check=True, capture_output=True)
        row = pd.read_csv(folder / "comparison.csv").iloc[0]
        found[row["structure"] if row["finding"] == "nonlinear is better" else "no gain"] += 1
    print(f"{name}: " + ", ".join(f"{count} {structure}" for structure, count in found.most_common()), flush=True)
    return found


def shortfalls(found: dict[str, Counter[str]]) -> list[str]:
    false = [counts[BETWEEN] for name, counts in found.items() if name != "curve"]
    single = sum(counts[SINGLE] for name, counts in found.items() if name in ("white", "correlated"))
    print(f"{sum(false)} of {EACH * len(false)} datasets without structure between columns get `{BETWEEN}`")
    targets = {
        f"more than 9 get a false `{BETWEEN}`": sum(false) <= 9,
        f"more than 3 of one kind get a false `{BETWEEN}`": max(false, default=0) <= 3,
        f"more than 4 Gaussian datasets get `{SINGLE}`": single <= 4,
        "more than one curve is missed": "curve" not in found or found["curve"][BETWEEN] >= EACH - 1,
    }
    return [shortfall for shortfall, is_met in targets.items() if not is_met]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0, help="another gives other datasets")
    options = choosing.parse(parser, "KIND", KINDS)
    with tempfile.TemporaryDirectory() as scratch:
        found = {name: structures(name, options, Path(scratch)) for name in options.chosen}
    if missed := shortfalls(found):
        raise SystemExit("; ".join(missed))


if __name__ == "__main__":
    main()
