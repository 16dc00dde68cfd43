"""Runs autoassoc on chosen cores, and measures it."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from workloads import ROOT

PROGRAM = ROOT / "target" / "release" / "autoassoc"


@dataclass
class Measurement:
    folder: Path
    runs: pd.DataFrame
    # Training, burn's certificates, analyses and the store; not reading the data, the tables or the report.
    running: float
    # The whole command.
    wall: float
    megabytes: float


def start(command: list[str], cores: int) -> "subprocess.Popen[str]":
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=lambda: os.sched_setaffinity(0, chosen)
    )


def run(experiment: str, cores: int, scratch: Path, folder: Path | None = None) -> Measurement:
    """Runs an experiment into a new folder, or again into `folder`."""
    folder = folder or Path(tempfile.mkdtemp(dir=scratch))
    file = scratch / "experiment.toml"
    file.write_text(experiment)
    started = time.perf_counter()
    # GNU time, since a child's own peak would start from this process's.
    memory = scratch / "memory"
    process = start(
        ["time", "-f", "%M", "-o", str(memory), str(PROGRAM), "run", str(file), "--out", str(folder), "-q"], cores
    )
    process.communicate()
    wall = time.perf_counter() - started
    if process.returncode != 0:
        raise SystemExit(f"autoassoc failed on:\n{experiment}")
    running = json.loads((folder / "manifest.json").read_text())["seconds"]["running"]
    runs = pd.read_csv(folder / "runs.csv", float_precision="round_trip")
    return Measurement(folder, runs, running, wall, int(memory.read_text()) / 1024)


def fastest(experiment: str, cores: int, scratch: Path) -> Measurement:
    return min((run(experiment, cores, scratch) for _ in range(3)), key=lambda measurement: measurement.running)
