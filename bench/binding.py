"""What Python adds to the Rust calls, and `fit` beside scikit-learn's MLPRegressor at equal error."""

import subprocess
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from answer import surface
from autoassoc import Autoassociator
from numpy.typing import NDArray
from sklearn.neural_network import MLPRegressor
from workloads import ROOT

EXAMPLE = ROOT / "target" / "release" / "examples" / "fit_and_encode"
# The peer gets within this factor of our error, in at most this many seconds.
AS_LOW, MOST_SECONDS, MOST_EPOCHS = 1.01, 20, 50


def beside_rust(rows: NDArray[np.float64], tries: int) -> tuple[float, float]:
    """Prints both calls' times, and returns the fit's seconds and its error."""
    with tempfile.TemporaryDirectory() as scratch:
        np.save(Path(scratch) / "rows.npy", rows)
        theirs = subprocess.check_output([str(EXAMPLE), f"{scratch}/rows.npy", str(tries)], text=True).split()
    network = Autoassociator(3, activation="tanh", optimizer={"max_steps": 50}, analyses=["pca"])
    fit = min(timeit.repeat(partial(network.fit, rows), number=1, repeat=tries))
    transform = min(timeit.repeat(partial(network.transform, rows), number=1, repeat=5 * tries))
    for name, python, rust in zip(("fit", "transform"), (fit, transform), map(float, theirs), strict=True):
        verdict = "" if python <= max(1.1 * rust, rust + 1e-3) else ", MISSED"
        print(f"{len(rows):,} rows, {name}: Python {1e3 * python:.2f} ms, Rust {1e3 * rust:.2f} ms{verdict}")
    return fit, -network.score(rows)


def peer(rows: NDArray[np.float64], rate: float, error: float) -> tuple[float, float]:
    """The seconds of its epochs, and the error that they come to, in f32 with mini-batches."""
    scaled = ((rows - rows.mean(axis=0)) / rows.std(axis=0)).astype(np.float32)
    network = MLPRegressor(hidden_layer_sizes=[3], activation="tanh", alpha=0, learning_rate_init=rate, random_state=0)
    seconds, reached = 0.0, np.inf
    while reached > AS_LOW * error and seconds < MOST_SECONDS:
        seconds += timeit.timeit(partial(network.partial_fit, scaled, scaled), number=1)
        reached = float(((network.predict(scaled) - scaled) ** 2).sum(axis=1).mean())
    return seconds, reached


def with_mini_batches(rows: NDArray[np.float64], error: float) -> tuple[float, float]:
    """As `peer`, for a whole `fit` that trains as the peer does, for the fewest epochs that reach the error."""
    for epochs in range(1, MOST_EPOCHS + 1):
        optimizer = {"kind": "adam", "lr": 0.03, "batch_size": 200, "epochs": epochs}
        network = Autoassociator(3, activation="tanh", model={"precision": "f32"}, optimizer=optimizer, analyses=[])
        if -network.fit(rows).score(rows) <= AS_LOW * error:
            break
    return min(timeit.repeat(partial(network.fit, rows), number=1, repeat=3)), -network.score(rows)


def main() -> None:
    for count, tries in ((200, 20), (200_000, 3)):
        rows = surface(count, 20, 3, 0)
        seconds, error = beside_rust(rows, tries)
        theirs, reached = min(peer(rows, rate, error) for rate in (0.01, 0.03))
        print(f"  error {error:.3f} in {seconds:.3f} s; MLPRegressor {reached:.3f} in {theirs:.3f} s", flush=True)
        seconds, reached = with_mini_batches(rows, error)
        print(f"  with the peer's Adam, error {reached:.3f} in {seconds:.3f} s", flush=True)


if __name__ == "__main__":
    main()
