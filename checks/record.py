"""Writes the record in `results` from the folder that `reproduce` filled."""

import csv
import json
import shutil
import sys
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).resolve().parent.parent / "results"
MAIN = "linear_vs_nonlinear"
# Each experiment whose own figure is kept.
PICTURED = [MAIN, "pca_subspace", "decay_recovers_axes", "canyon"]
OPENING = """\
# Results

This is a record of what `just reproduce` finds. `just record` writes it, and a test fails when the claims or the
findings here are no longer what the program gives. `just reproduce` fills this folder with the full reports, which are
not tracked; it leaves this page and `record/` alone.

## Linear against nonlinear, across datasets

The gain is the share of PCA's squared error on test rows that a network with as many codes saves. A shallow network
has one hidden layer, and a deep one has five. `on surrogates` is the gain on random data with the same correlations.
[Comparing](../docs/comparing.md) explains every column, and [comparison.csv](record/comparison.csv) has all digits.
"""
LEDGER = """\
## The ledger of claims

Each claim is an experiment in [`experiments`](../experiments), with checks that can fail. A claim is called corrected
where it holds only in another form than its source gives. [Theory](../docs/theory.md) states each one, and
[claims.csv](record/claims.csv) has every check with its measured value.

| Claim | Source | Checks passed | Verdict |
| --- | --- | --- | --- |
"""


def manifest(folder: Path) -> Any:
    return json.loads((folder / "manifest.json").read_text())


def figure(folder: Path) -> str:
    """Copies the experiment's own figure, and returns the Markdown that shows it."""
    told = manifest(folder)
    shutil.copy(folder / "figures" / f"{told['figure']}-1.svg", RESULTS / "record" / f"{folder.name}.svg")
    return f"**{told['account']['title']}.**\n\n![{told['account']['title']}](record/{folder.name}.svg)\n"


def ledger(source: Path) -> str:
    with (source / "claims.csv").open(newline="") as file:
        checks = list(csv.DictReader(file))
    accounts = {name: manifest(source / name)["account"] for name in dict.fromkeys(row["claim"] for row in checks)}
    lines = []
    for name, account in sorted(accounts.items(), key=lambda item: item[1]["position"]):
        own = [row for row in checks if row["claim"] == name]
        passed = sum(row["passed"] == "true" for row in own)
        verdict = "fails" if passed < len(own) else "corrected" if account["correction"] else "holds"
        claim = f"[{account['title']}](../experiments/{name}.toml)"
        lines.append(f"| {claim} | {own[0]['source']} | {passed} of {len(own)} | {verdict} |\n")
    return LEDGER + "".join(lines)


def comparison(folder: Path) -> str:
    """The first columns of the printed table, as far as `structure`."""
    rows = [line.split("|") for line in (folder / "comparison.md").read_text().splitlines()]
    end = [cell.strip() for cell in rows[0]].index("structure") + 1
    return "".join("|".join(row[:end]) + "|\n" for row in rows)


def main() -> None:
    source, record = Path(sys.argv[1]), RESULTS / "record"
    shutil.rmtree(record, ignore_errors=True)
    record.mkdir(parents=True)
    for file in (source / "claims.csv", source / MAIN / "comparison.csv"):
        shutil.copy(file, record)
    first, *others = (figure(source / name) for name in PICTURED)
    parts = [OPENING, first, comparison(source / MAIN), ledger(source), "## Three of the claims in pictures\n", *others]
    (RESULTS / "README.md").write_text("\n".join(parts))


if __name__ == "__main__":
    main()
