"""autoassoc beside JAX and PyTorch: the same cores, the same initial weights, and final costs that must agree."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import product
from safetensors.numpy import load_file
from workloads import TARGET_GAP, TENSORS, WORKLOADS, Workload

# Adam magnifies rounding, so engines that agree to 1e-15 at each step drift apart over hundreds of them.
AGREEMENT = 1e-4


def peer(arguments: list[str], cores: int) -> str:
    process = product.start([sys.executable, str(Path(__file__).with_name("peer.py")), *arguments], cores)
    printed = process.communicate()[0]
    if process.returncode != 0:
        raise SystemExit(f"the peer failed: {arguments}")
    return printed


def initial_weights(workload: Workload, scratch: Path) -> Path:
    untrained = product.run(workload.adam(steps=0), workload.cores, scratch)
    model, models = scratch / "model.safetensors", []
    for run in untrained.runs["run_id"]:
        subprocess.run(
            [product.PROGRAM, "export", untrained.folder, "--run", run, "-o", model], check=True, capture_output=True
        )
        models.append(load_file(model))
    np.savez(
        scratch / "weights.npz",
        allow_pickle=False,
        **{name: np.stack([model[name] for model in models]) for name in TENSORS},
    )
    return scratch / "weights.npz"


def compare_steps(workload: Workload, peak: float, scratch: Path) -> None:
    weights = initial_weights(workload, scratch)
    ours = product.fastest(workload.adam(workload.steps), workload.cores, scratch)
    alone = product.fastest(workload.adam(workload.steps), 1, scratch)
    rows, features = ours.runs["rows"][0], ours.runs["features"][0]
    # A gradient is five products of rows x features x bottleneck.
    operations = 10.0 * rows * features * workload.bottleneck * ours.runs["evaluations"].sum()
    share = operations / ours.running / peak
    print(f"{workload.name}: autoassoc {ours.running:.3f} s, {share:.0%} of peak; whole command {ours.wall:.2f} s")
    print(f"  on one core {alone.running:.3f} s, so two give {alone.running / ours.running:.2f}x")
    for name in ("jax", "torch"):
        theirs = json.loads(peer([name, workload.name, str(weights)], workload.cores))
        differences = np.abs(np.array(theirs["costs"]) / ours.runs["cost"].to_numpy() - 1)
        print(
            f"  {name} {theirs['seconds']:.3f} s ({theirs['method']}): {theirs['seconds'] / ours.running:.2f}x;",
            end=" ",
        )
        print(f"final costs differ by {np.median(differences):.0e} in the median, {differences.max():.0e} at most")
        if np.median(differences) > AGREEMENT:
            raise SystemExit("the final costs do not agree")


def compare_answer(workload: Workload, scratch: Path) -> None:
    weights = initial_weights(workload, scratch)
    ours = product.fastest(workload.experiment(f"target_gap = {TARGET_GAP}"), workload.cores, scratch)
    if set(ours.runs["stop"]) != {"target"}:
        raise SystemExit("autoassoc did not reach the target")
    theirs = json.loads(peer(["jax", workload.name, str(weights)], workload.cores))
    each, evaluations = ours.running / workload.seeds, ours.runs["evaluations"].mean()
    print(
        f"time to a gap of {TARGET_GAP}, a seed, on one core: autoassoc {each:.4f} s in {evaluations:.0f} evaluations"
    )
    seconds = theirs["seconds"] / workload.seeds
    print(f"  jax {seconds:.3f} s ({theirs['method']}): {seconds / each:.0f}x")


def main() -> None:
    peak = float(peer(["peak"], 2))
    print(f"matrix-product peak on two cores: {peak / 1e9:.0f} GFLOP/s")
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or WORKLOADS:
            if name == "answer":
                compare_answer(WORKLOADS[name], Path(scratch))
            else:
                compare_steps(WORKLOADS[name], peak, Path(scratch))


if __name__ == "__main__":
    main()
