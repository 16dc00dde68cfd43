"""The time to Hinton and Salakhutdinov's test error on MNIST: autoassoc's whole command beside JAX's training loop."""

import argparse
import json
import tempfile
from pathlib import Path

import product
from minibatch_data import TEST_IMAGES, TRAINING_IMAGES
from minibatch_workloads import CORES
from workloads import ROOT

EXPERIMENT = ROOT / "experiments" / "large" / "mnist.toml"
# The summed squared error of a test image with 30 codes, for pixels in [0, 1].
TARGET_ERROR = 3.00
REQUIRED_RATIO = 1.5
# The setting of mnist_jax.py that gets there soonest: `large` takes as long for 8 epochs, and has 3.11 after them.
JAX_SETTING = "medium"
# These give 2.9995 and 2.98. The second is for a processor whose rounding tips the first over the target.
JAX_EPOCHS = (20, 21)


def require_target(side: str, error: float) -> None:
    if not error <= TARGET_ERROR:
        raise SystemExit(f"{side}'s test error is above {TARGET_ERROR:.2f}")


def time_jax(folder: Path) -> float:
    for epochs in JAX_EPOCHS:
        theirs = json.loads(product.script("mnist_jax.py", [str(folder), JAX_SETTING, str(epochs)], CORES))
        print(f"jax {theirs['seconds']:.1f} s ({theirs['method']}), test error {theirs['error']:.4f}", flush=True)
        if theirs["error"] <= TARGET_ERROR:
            break
    require_target("JAX", theirs["error"])
    return float(theirs["seconds"])


def time_autoassoc(folder: Path) -> float:
    paths = {"path": folder / TRAINING_IMAGES, "test_path": folder / TEST_IMAGES}
    settings = [f"dataset.{key}={path}" for key, path in paths.items()]
    with tempfile.TemporaryDirectory() as scratch:
        ours = product.run_file(EXPERIMENT, settings, CORES, Path(scratch))
    runs = ours.runs.sort_values("model_projection_steps")
    error, projected = 2 * runs["test_cost"] / runs["test_rows"]
    print(f"autoassoc {ours.wall:.1f} s, {ours.megabytes:.0f} MB, test error {error:.4f}; {projected:.4f} projected")
    require_target("autoassoc", error)
    return ours.wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder of MNIST's uncompressed IDX files")
    folder = parser.parse_args().folder.resolve()
    for file in (folder / TRAINING_IMAGES, folder / TEST_IMAGES, EXPERIMENT):
        if not file.is_file():
            parser.error(f"there is no file {file}")
    ratio = time_jax(folder) / time_autoassoc(folder)
    print(f"{ratio:.2f}x, required {REQUIRED_RATIO}x" + ("" if ratio >= REQUIRED_RATIO else ", MISSED"))


if __name__ == "__main__":
    main()
