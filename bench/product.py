"""Runs autoassoc on chosen cores, and measures it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from workloads import ROOT

# The environment may name another build, such as an earlier commit's.
PROGRAM = Path(os.environ.get("AUTOASSOC") or ROOT / "target" / "release" / "autoassoc")


@dataclass
class Measurement:
    folder: Path
    runs: pd.DataFrame
    # Training, burn's certificates, analyses and the store; not reading the data, the tables or the report.
    running: float
    # The whole command.
    wall: float
    megabytes: float


def call(*arguments: object, folder: Path | None = None) -> None:
    """One command on all cores, which must succeed. Relative paths start at any `folder`."""
    subprocess.run([PROGRAM, *map(str, arguments)], cwd=folder, check=True, capture_output=True)


def start(command: list[str], cores: int) -> "subprocess.Popen[str]":
    chosen = sorted(os.sched_getaffinity(0))[:cores]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=lambda: os.sched_setaffinity(0, chosen)
    )


def script(name: str, arguments: list[str], cores: int) -> str:
    """What a script of this folder prints, in a process of its own."""
    process = start([sys.executable, str(Path(__file__).with_name(name)), *arguments], cores)
    printed = process.communicate()[0]
    if process.returncode != 0:
        raise SystemExit(f"{name} failed: {arguments}")
    return printed


def run(experiment: str, cores: int, scratch: Path, folder: Path | None = None) -> Measurement:
    """Runs an experiment into a new folder, or again into `folder`."""
    file = scratch / "experiment.toml"
    file.write_text(experiment)
    return run_file(file, [], cores, scratch, folder)


def run_file(file: Path, settings: list[str], cores: int, scratch: Path, folder: Path | None = None) -> Measurement:
    """As `run`, for an experiment's file and overrides of the form KEY=VALUE."""
    folder = folder or Path(tempfile.mkdtemp(dir=scratch))
    overrides = [word for setting in settings for word in ("--set", setting)]
    command = [str(PROGRAM), "run", str(file), *overrides, "--out", str(folder), "-q"]
    started = time.perf_counter()
    # GNU time, since a child's own peak would start from this process's.
    memory = scratch / "memory"
    process = start(["time", "-f", "%M", "-o", str(memory), *command], cores)
    printed = process.communicate()[0]
    wall = time.perf_counter() - started
    if process.returncode != 0:
        raise SystemExit(f"{printed}autoassoc failed on:\n{file.read_text()}")
    running = json.loads((folder / "manifest.json").read_text())["seconds"]["running"]
    runs = pd.read_csv(folder / "runs.csv", float_precision="round_trip")
    return Measurement(folder, runs, running, wall, int(memory.read_text()) / 1024)


def fastest(experiment: str, cores: int, scratch: Path) -> Measurement:
    return min((run(experiment, cores, scratch) for _ in range(3)), key=lambda measurement: measurement.running)
