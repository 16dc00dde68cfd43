"""Whether answers hold on fresh rows, when the rows that they came from depend on each other or have gaps."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

import choosing
import numpy as np
import pandas as pd
import product
from numpy.typing import NDArray

Floats = NDArray[np.float64]
COLUMNS = 20
FRESH_ROWS = 20_000
PROMISED_RATE = 0.05


def mixing(generator: np.random.Generator, columns: int = COLUMNS) -> Floats:
    """What turns independent columns into correlated ones, with a falling spectrum."""
    deviations = np.arange(1, columns + 1) ** -generator.uniform(0.4, 1.0)
    return np.asarray(deviations[:, None] * np.linalg.qr(generator.normal(size=(columns, columns)))[0])


def recording(generator: np.random.Generator, rows: int, persistence: float) -> Floats:
    values = generator.normal(size=(rows, COLUMNS))
    for row in range(1, rows):
        values[row] = persistence * values[row - 1] + np.sqrt(1 - persistence**2) * values[row]
    return values


def replicates(generator: np.random.Generator, rows: int) -> Floats:
    """Each sample is measured a few times in a row, with a little error."""
    times = int(generator.integers(2, 7))
    samples = np.repeat(generator.normal(size=(rows // times, COLUMNS)), times, axis=0)
    return np.asarray(np.sqrt(0.99) * samples + 0.1 * generator.normal(size=samples.shape))


def repeats(generator: np.random.Generator, rows: int) -> Floats:
    times = int(generator.integers(2, 7))
    return generator.permutation(np.tile(generator.normal(size=(rows // times, COLUMNS)), (times, 1)))


# Each gives rows whose columns are independent and standard normal, as the fresh rows' are.
KINDS: dict[str, Callable[[np.random.Generator, int], Floats]] = {
    "short memory": lambda generator, rows: recording(generator, rows, generator.uniform(0.6, 0.9)),
    "long memory": lambda generator, rows: recording(generator, rows, generator.uniform(0.97, 0.995)),
    "replicates": replicates,
    "repeats": repeats,
    "gaps": lambda generator, rows: generator.normal(size=(rows, COLUMNS)),
}


def applied(model: Path, scratch: Path) -> pd.DataFrame:
    product.call("apply", model, scratch / "fresh.npy", "-o", scratch / "scored.parquet")
    return pd.read_parquet(scratch / "scored.parquet")


def seed_of(model: Path) -> int:
    contents = model.read_bytes()
    header = json.loads(contents[8 : 8 + int.from_bytes(contents[:8], "little")])
    return int(json.loads(header["__metadata__"]["training"])["seed"])


def fresh_gain(folder: Path, scratch: Path) -> float:
    """What the saved model saves of the cost of PCA on the same training rows."""
    runs = pd.read_csv(folder / "runs.csv")
    # Scores are in the units of a split's own scaling, so those of different splits cannot be compared.
    linear = runs[runs["linear"] & (runs["seed"] == seed_of(folder / "model.safetensors"))]["run_id"].iloc[0]
    product.call("export", folder, "--run", linear, "-o", scratch / "pca.safetensors")
    ours, pca = (applied(model, scratch) for model in (folder / "model.safetensors", scratch / "pca.safetensors"))
    return float(1 - ours["score"].sum() / pca["score"].sum())


def gains(options: argparse.Namespace, scratch: Path) -> None:
    held = 0
    for number in range(40):
        generator = np.random.default_rng([options.first_seed, number])
        kind, axes = list(KINDS)[number % len(KINDS)], mixing(generator)
        rows = KINDS[kind](generator, int(generator.integers(400, 1500))) @ axes
        if kind == "gaps":
            rows[generator.random(rows.shape) < 0.1] = np.nan
        np.save(scratch / "rows.npy", rows)
        np.save(scratch / "fresh.npy", generator.normal(size=(FRESH_ROWS, COLUMNS)) @ axes)
        folder, bottleneck = scratch / f"gain{number}", generator.integers(1, 5)
        settings = ["--bottleneck", bottleneck, "--missing", "fill", "--effort", options.effort, "--no-surrogates"]
        product.call("compare", scratch / "rows.npy", *settings, "--out", folder)

        found, fresh = pd.read_csv(folder / "comparison.csv").iloc[0], fresh_gain(folder, scratch)
        low = found["gain"] if np.isnan(found["gain_low"]) else found["gain_low"]
        held += fresh >= low - 1e-9
        print(
            f"{kind}: reported {found['gain']:.3f}, from {low:.3f}; fresh {fresh:.3f}; {found['finding']}", flush=True
        )
    print(f"the fresh gain is not below the interval on {held} of 40")
    if held < 36:
        raise SystemExit("that is fewer than 36")


def independent_rows(generator: np.random.Generator, order: str) -> Floats:
    rows, columns = int(generator.integers(150, 3000)), int(generator.integers(3, 40))
    classes = np.sort(generator.integers(generator.integers(2, 11), size=rows))
    centres = generator.uniform(0.3, 4) * generator.normal(size=(10, columns))
    values = (generator.normal(size=(rows, columns)) + centres[classes]) @ mixing(generator, columns)
    if generator.random() < 0.3:
        values = np.exp(values / values.std(axis=0))
    if order == "class":
        return np.asarray(values)
    return np.asarray(values[np.argsort(values[:, 0])] if order == "column" else generator.permutation(values))


def recordings(options: argparse.Namespace, scratch: Path) -> None:
    """No label is given, so the classes must be told from a recording by the rows alone."""
    experiment = scratch / "split.toml"
    experiment.write_text(
        'analysis = []\ndataset = { kind = "file", path = "rows.npy", test_fraction = 0.2 }\n'
        'model = { bottleneck = 1, activation = "identity" }\n'
    )
    mistaken = 0
    for number in range(100):
        generator = np.random.default_rng([options.first_seed, number])
        np.save(scratch / "rows.npy", independent_rows(generator, ["none", "class", "column"][number % 3]))
        product.call("run", experiment, "--out", scratch / "split")
        mistaken += (
            "blocks" in json.loads((scratch / "split" / "manifest.json").read_text())["datasets"][0]["splits"][0]
        )
    print(f"independent rows are taken for a recording in {mistaken} of 100 datasets")
    if mistaken > 3:
        raise SystemExit("that is more than 3")


def false_alarms(options: argparse.Namespace, scratch: Path) -> None:
    rates = []
    for number in range(60):
        generator = np.random.default_rng([options.first_seed, number])
        axes = mixing(generator)
        np.save(scratch / "rows.npy", repeats(generator, int(generator.integers(800, 2000))) @ axes)
        np.save(scratch / "fresh.npy", generator.normal(size=(FRESH_ROWS, COLUMNS)) @ axes)
        product.call("detect", scratch / "rows.npy", "--out", scratch / "detector")
        rates.append((applied(scratch / "detector" / "model.safetensors", scratch)["decision"] == "reject").mean())
    mean, error = np.mean(rates), np.std(rates, ddof=1) / np.sqrt(len(rates))
    print(f"with repeated rows, false alarms on fresh rows are {mean:.1%} ± {error:.1%}")
    if mean > PROMISED_RATE + 2 * error:
        raise SystemExit(f"that is more than the promised {PROMISED_RATE:.0%}")


def main() -> None:
    measures = {"gains": gains, "recordings": recordings, "alarms": false_alarms}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0, help="another gives other datasets")
    choosing.run(parser, measures)


if __name__ == "__main__":
    main()
