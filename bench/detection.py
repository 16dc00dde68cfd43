"""How well `detect` does beside its baselines, how soon, and whether its threshold keeps its promise."""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import product

# A bundled set, and the class that is taken as normal.
BUNDLED = {"iris": "versicolor", "wine": "2", "breast_cancer": "benign", "digits": "8", "japanese_vowels": "1"}
RATE, DRAWS = 0.05, 200
Job = tuple[str, list[str]]


def detect(arguments: list[str], scratch: Path) -> tuple[pd.DataFrame, float]:
    """The table `ranking`, and the whole command's seconds."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        started = time.perf_counter()
        subprocess.run([product.PROGRAM, "detect", *arguments, "--out", folder], check=True, capture_output=True)
        return pd.read_csv(Path(folder) / "ranking.csv", index_col="method"), time.perf_counter() - started


def one_class(folder: Path) -> Iterator[Job]:
    for train in sorted(folder.glob("*_train.parquet")):
        name = train.name.removesuffix("_train.parquet")
        yield (
            name,
            [str(train), "--test-path", str(folder / f"{name}_test.parquet"), "--label", "label", "--seeds", "3"],
        )


def contaminated(folder: Path) -> Iterator[Job]:
    for file in sorted(folder.glob("*.mat")):
        yield file.stem, [str(file), "--label", "y", "--contaminated", "--seeds", "10"]


def bundled() -> Iterator[Job]:
    for name, normal in BUNDLED.items():
        yield name, [name, "--normal", normal, "--false-alarm-rate", "0.1"]


def areas(title: str, jobs: Iterator[Job], scratch: Path) -> None:
    rows = {}
    for name, arguments in jobs:
        ranking, seconds = detect(arguments, scratch)
        rows[name] = {**ranking["roc_auc"].to_dict(), "seconds": seconds}
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(f"{title}: ROC-AUC\n{table.round(3).to_string()}\n", flush=True)


def false_alarms(scratch: Path) -> None:
    """Fresh rows for each draw, so that the rates are independent."""
    rates = []
    for seed in range(DRAWS):
        rows = np.random.default_rng(seed).standard_t(5, size=(600, 6))
        np.save(scratch / "normal.npy", rows[:100])
        np.save(scratch / "new.npy", rows[100:])
        arguments = [str(scratch / "normal.npy"), "--test-path", str(scratch / "new.npy"), "--first-seed", str(seed)]
        rates.append(float(detect(arguments, scratch)[0]["false_alarms"]["model"]))
    mean, error = np.mean(rates), np.std(rates, ddof=1) / np.sqrt(DRAWS)
    print(f"false alarms over {DRAWS} draws: {mean:.2%} ± {error:.2%}, for a promise of {RATE:.0%}")
    if mean > RATE + 3 * error:
        raise SystemExit("the promise is broken")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--one-class", type=Path, metavar="DIR", help="only NAME_train.parquet and NAME_test.parquet")
    parser.add_argument("--contaminated", type=Path, metavar="DIR", help="only .mat files of X and y, as ODDS has")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if options.one_class:
            areas("one class", one_class(options.one_class), scratch)
        if options.contaminated:
            areas("contaminated", contaminated(options.contaminated), scratch)
        if not options.one_class and not options.contaminated:
            areas("bundled sets", bundled(), scratch)
            false_alarms(scratch)


if __name__ == "__main__":
    main()
