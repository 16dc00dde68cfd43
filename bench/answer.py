"""How good, honest and prompt `compare` is: beside a notebook, on data with nothing to find, and by the clock."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import choosing
import numpy as np
import pandas as pd
import product
from numpy.typing import NDArray
from workloads import ROOT

PARTS = ["train", "validation", "test"]
SEEDS = 3
BUNDLED = {"iris": [1], "wine": [3], "breast_cancer": [4], "digits": [4], "japanese_vowels": [3]}
# Of the tables in a folder of references, those that are generated.
SYNTHETIC_REFERENCES = ["roll", "waves"]
NULL_DATASETS = 100
MOST_FALSE_GAINS = 8


@dataclass
class Case:
    name: str
    is_real: bool
    file: Path
    bottleneck: int
    notebook: float


def compare(arguments: list[str], scratch: Path) -> tuple[pd.DataFrame, float]:
    """The table `comparison`, and the whole command's seconds."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        started = time.perf_counter()
        product.call("compare", *arguments, "--out", folder)
        return pd.read_csv(Path(folder) / "comparison.csv"), time.perf_counter() - started


def surface(rows: int, features: int, dimensions: int, seed: int) -> NDArray[np.float64]:
    """A smooth curved surface, as sines of random directions, with a little noise."""
    generator = np.random.default_rng(seed)
    angles = generator.uniform(-1, 1, (rows, dimensions)) @ generator.normal(0, 2, (dimensions, features))
    return np.sin(angles + generator.uniform(0, 6, features)) + generator.normal(0, 0.05, (rows, features))


def folded_sheet(rows: int) -> NDArray[np.float64]:
    """A sheet that is folded to and fro, turned into eight dimensions."""
    generator = np.random.default_rng(0)
    along, across = generator.uniform(-1.5 * np.pi, 1.5 * np.pi, rows), generator.uniform(0, 2, rows)
    points = np.stack([np.sin(along), across, np.sign(along) * (np.cos(along) - 1)], axis=1)
    return np.asarray(points @ generator.normal(size=(3, 8)) + generator.normal(0, 0.02, (rows, 8)))


def own_cases(scratch: Path) -> Iterator[Case]:
    """The bundled sets and two surfaces, with the notebook trained here."""
    from answer_notebook import held_out_cost

    tables = [("sheet", False, folded_sheet(2000), [2]), ("sines", False, surface(3000, 20, 3, 0), [3])]
    for name, bottlenecks in BUNDLED.items():
        frame = pd.read_csv(ROOT / "crates" / "data" / "bundled" / f"{name}.csv")
        features = frame.drop(columns=["label", "utterance", "split"], errors="ignore")
        tables.append((name, True, features.to_numpy(float), bottlenecks))
    for name, is_real, rows, bottlenecks in tables:
        parts = np.random.default_rng(1).permutation(np.resize(["train", "train", *PARTS], len(rows)))
        pd.DataFrame(rows).add_prefix("x").assign(part=parts).to_csv(scratch / f"{name}.csv", index=False)
        for bottleneck in bottlenecks:
            notebook = held_out_cost([rows[parts == part] for part in PARTS], bottleneck, SEEDS)
            yield Case(name, is_real, scratch / f"{name}.csv", bottleneck, notebook)


def reference_cases(folder: Path) -> Iterator[Case]:
    for row in pd.read_csv(folder / "reference.csv").to_dict("records"):
        is_real = row["table"] not in SYNTHETIC_REFERENCES
        yield Case(row["table"], is_real, folder / f"{row['table']}.parquet", row["bottleneck"], row["notebook"])


def beside_notebook(options: argparse.Namespace, scratch: Path) -> None:
    ratios: dict[str, list[float]] = {"real": [], "synthetic": [], "all": []}
    for case in reference_cases(options.reference) if options.reference else own_cases(scratch):
        arguments = f"--split-column part --bottleneck {case.bottleneck} --seeds {SEEDS} --effort {options.effort}"
        table, seconds = compare([str(case.file), *arguments.split(), "--no-surrogates"], scratch)
        ours, pca = table["nonlinear_cost"].item(), table["pca_cost"].item()
        print(
            f"{case.name}, bottleneck {case.bottleneck}: {ours:.1f} in {seconds:.1f} s;",
            f"{ours / case.notebook:.2f} of the notebook's, {ours / pca:.2f} of PCA's; {table['finding'].item()}",
            flush=True,
        )
        for kind in ("real" if case.is_real else "synthetic", "all"):
            ratios[kind].append(ours / case.notebook)
    means = (f"{kind} {np.exp(np.mean(np.log(values))):.3f}" for kind, values in ratios.items() if values)
    print("geometric means of our test cost over the notebook's:", ", ".join(means))


def false_gains(options: argparse.Namespace, scratch: Path) -> None:
    """A Gaussian signal of rank 2, ten times as wide as its noise, in which there is nothing for a curve to find."""
    for split in ("random", "chronological"):
        claims = 0
        for seed in range(NULL_DATASETS):
            generator = np.random.default_rng(seed)
            axes = np.linalg.qr(generator.normal(size=(10, 2)))[0]
            np.save(
                scratch / "null.npy", 10 * generator.normal(size=(300, 2)) @ axes.T + generator.normal(size=(300, 10))
            )
            arguments = [str(scratch / "null.npy"), "--bottleneck", "2", "--split", split, "--effort", options.effort]
            claims += compare([*arguments, "--no-surrogates"], scratch)[0]["finding"].item() == "nonlinear is better"
        print(f"{split} splits: a gain is claimed on {claims} of {NULL_DATASETS}", flush=True)
        if claims > MOST_FALSE_GAINS:
            raise SystemExit(f"that is more than {MOST_FALSE_GAINS}")


def times(options: argparse.Namespace, scratch: Path) -> None:
    np.save(scratch / "large.npy", surface(100_000, 50, 6, 1))
    for data in ("wine", "digits", str(scratch / "large.npy")):
        arguments = [data, "--effort", options.effort]
        tested, alone = (compare(arguments + extra, scratch)[1] for extra in ([], ["--no-surrogates"]))
        print(f"compare {Path(data).stem}: {tested:.1f} s, and {alone:.1f} s without surrogates", flush=True)


def main() -> None:
    measures = {"notebook": beside_notebook, "null": false_gains, "times": times}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--reference",
        type=Path,
        metavar="DIR",
        help="Parquet tables with a column `part`, and reference.csv with `table`, `bottleneck` and `notebook`",
    )
    choosing.run(parser, measures)


if __name__ == "__main__":
    main()
