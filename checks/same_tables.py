#!/usr/bin/env python3
"""Exits with an error unless two results folders hold the same Parquet tables, to the bit, but for `seconds`."""

import sys
from pathlib import Path

import pandas as pd

first, second = (
    {path.name: pd.read_parquet(path) for path in Path(folder).glob("*.parquet")} for folder in sys.argv[1:]
)
assert "runs.parquet" in first and first.keys() == second.keys(), "the folders have different tables"
for name, table in first.items():
    ours, theirs = (frame.drop(columns="seconds", errors="ignore") for frame in (table, second[name]))
    pd.testing.assert_frame_equal(ours, theirs, check_exact=True, obj=name)
print(f"identical: {', '.join(sorted(first))}")
