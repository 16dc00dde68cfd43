"""Reading a large table, and `apply` on it: autoassoc's whole process beside pandas with pyarrow, and NumPy."""

import argparse
import multiprocessing
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import product
import pyarrow.csv
from safetensors.numpy import load_file
from workloads import ROOT

COLUMNS = 50
READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    "csv": lambda path: pd.read_csv(path, engine="pyarrow"),
    "parquet": pd.read_parquet,
}


def fastest(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def command(arguments: list[object], scratch: Path, program: Path = product.PROGRAM) -> tuple[float, float]:
    """Its seconds, and its peak memory in bytes."""
    words = [str(word) for word in ["time", "-f", "%M", "-o", scratch / "memory", program, *arguments]]
    seconds = fastest(lambda: subprocess.run(words, check=True, capture_output=True))
    return seconds, 1024 * int((scratch / "memory").read_text())


def read_matrix(data: Path) -> float:
    started = time.perf_counter()
    if data.suffix == ".h5":
        h5py.File(data)["u"][:]
    else:
        READERS[data.suffix[1:]](data).to_numpy()
    return time.perf_counter() - started


def read_afresh(data: Path) -> float:
    """In a new process, whose memory is as untouched as ours."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(read_matrix, [data])


def apply_in_numpy(model: Path, data: Path, output: Path) -> None:
    """The columns that `apply` writes, for a network with one hidden layer of tanh units."""
    tensors, frame = load_file(model), READERS[data.suffix[1:]](data)
    inputs = (frame.to_numpy() - tensors["scaler.offset"]) / tensors["scaler.spread"]
    codes = np.tanh(inputs @ tensors["layers.0.weight"].T + tensors["layers.0.bias"])
    outputs = codes @ tensors["layers.1.weight"].T + tensors["layers.1.bias"]
    squares = (outputs - inputs) ** 2
    first, second, third = (pd.Series(frame.columns[column]) for column in np.argsort(-squares, axis=1)[:, :3].T)
    parts = [
        pd.DataFrame({"score": squares.sum(axis=1), "top_features": first + ", " + second + ", " + third}),
        pd.DataFrame(codes).add_prefix("code_"),
        pd.DataFrame(outputs * tensors["scaler.spread"] + tensors["scaler.offset"]).add_prefix("reconstructed_"),
    ]
    pd.concat(parts, axis=1).to_parquet(output)


def experiment(data: Path) -> str:
    return f"""
        analysis = []
        dataset = {{ kind = "file", path = "{data}" }}
        model = {{ bottleneck = 8, activation = "tanh" }}
        optimizer = {{ max_steps = 5 }}
    """


def measure(rows: int, scratch: Path) -> None:
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, COLUMNS)).round(6)).add_prefix("c")
    frame.to_parquet(scratch / "table.parquet")
    # pandas' own writer takes a minute.
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(frame), scratch / "table.csv")
    frame.head(1000).to_parquet(scratch / "head.parquet")
    del frame
    trained, model = product.run(experiment(scratch / "head.parquet"), 2, scratch), scratch / "model.safetensors"
    command(["export", trained.folder, "--run", trained.runs["run_id"][0], "-o", model], scratch)
    for kind in READERS:
        data = scratch / f"table.{kind}"
        (scratch / "plan.toml").write_text(experiment(data))
        ours, memory = command([data], scratch, ROOT / "target" / "release" / "examples" / "read")
        theirs = min(read_afresh(data) for _ in range(3))
        script = f"import pandas; pandas.read_{kind}('{data}', engine='pyarrow').to_numpy()"
        whole, their_memory = command(["-c", script], scratch, Path(sys.executable))
        matrix = 8 * rows * COLUMNS
        print(f"{kind}: read in {ours:.2f} s, and {memory / matrix:.2f} times the matrix's memory")
        print(f"  pandas' call {theirs:.2f} s: {theirs / ours:.2f}x, required 1x")
        print(f"  its process {whole:.2f} s: {whole / ours:.2f}x, and {their_memory / matrix:.2f} times the memory")
        ours, memory = command(["plan", scratch / "plan.toml"], scratch)
        print(f"  with plan's hashing and scaling {ours:.2f} s, and {memory / matrix:.2f} times")
        ours, _ = command(["apply", model, data, "-o", scratch / "ours.parquet"], scratch)
        theirs = fastest(partial(apply_in_numpy, model, data, scratch / "theirs.parquet"))
        print(f"  apply {ours:.2f} s, pandas and NumPy {theirs:.2f} s: {theirs / ours:.2f}x, required 2x", flush=True)
        scores = [pd.read_parquet(scratch / f"{side}.parquet", columns=["score"]) for side in ("ours", "theirs")]
        np.testing.assert_allclose(scores[0], scores[1], rtol=1e-10)


def measure_wide(scratch: Path) -> None:
    """Ten times the columns, in Parquet and in Arrow."""
    for suffix, write in (("parquet", pd.DataFrame.to_parquet), ("arrow", pd.DataFrame.to_feather)):
        times = []
        for columns in (2000, 20_000):
            data = scratch / f"wide.{suffix}"
            write(pd.DataFrame(np.random.default_rng(0).normal(size=(500, columns))).add_prefix("c"), data)
            times.append(command([data], scratch, ROOT / "target" / "release" / "examples" / "read")[0])
        print(f"{suffix}, 2,000 and 20,000 columns: {times[0]:.3f} s and {times[1]:.3f} s, required within 12 times")


def measure_hdf5(scratch: Path) -> None:
    """An array of 1 GB, as it is and compressed."""
    data, field = scratch / "field.h5", np.random.default_rng(0).normal(size=(2000, 250, 250)).round(2)
    for compression in (None, "gzip"):
        with h5py.File(data, "w") as file:
            file.create_dataset("u", data=field, compression=compression)
        ours, memory = command([data], scratch, ROOT / "target" / "release" / "examples" / "read")
        theirs = min(read_afresh(data) for _ in range(3))
        print(
            f"HDF5, compression {compression}: read in {ours:.2f} s, and {memory / field.nbytes:.2f} times its memory"
        )
        print(f"  h5py's call {theirs:.2f} s: {theirs / ours:.2f}x, required 0.67x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        measure(parser.parse_args().rows, Path(scratch))
        measure_wide(Path(scratch))
        measure_hdf5(Path(scratch))


if __name__ == "__main__":
    main()
