"""autoassoc's whole command beside the training loops of JAX and PyTorch in f32, on the same two cores.

It fails if our final cost is more than a tenth above a peer's. A missed ratio is only marked, since times are noisy.
"""

import argparse
import json
import tempfile
from pathlib import Path

import minibatch_data as data
import numpy as np
import product
from minibatch_timing import Timing
from minibatch_workloads import CORES, MNIST, STANDARD, WORKLOADS, Workload

PEERS = ["jax", "torch"]
# The two sides draw their own initial weights and batches, so their costs differ as those of seeds do.
COST_ALLOWANCE = 1.1


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"by default all: {', '.join(WORKLOADS)}")
    parser.add_argument("--table", type=Path, metavar="FILE", help="a .mat whose X replaces the 6,435 x 36 table")
    parser.add_argument("--mnist", type=Path, metavar="DIR", help="the folder of MNIST's uncompressed IDX files")
    parser.add_argument("--peers", default=",".join(PEERS), help="jax, torch, jax,torch (the default) or none")
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="each time is the least of N (default 3)")
    parser.add_argument("--precision", choices=["f32", "f64"], default="f32", help="autoassoc's (default f32)")
    options = parser.parse_args()
    options.peers = [] if options.peers == "none" else options.peers.split(",")
    for names, known in [(options.workloads, list(WORKLOADS)), (options.peers, PEERS)]:
        if unknown := [name for name in names if name not in known]:
            parser.error(f"{unknown[0]} is not one of {', '.join(known)}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    for file in [options.table, options.mnist and options.mnist / data.TRAINING_IMAGES]:
        if file and not file.is_file():
            parser.error(f"there is no file {file}")
    return options


def table_file(workload: Workload, options: argparse.Namespace, scratch: Path) -> Path:
    """The unscaled table, which both sides read."""
    if workload.table == MNIST:
        return Path(options.mnist).resolve() / data.TRAINING_IMAGES
    given = options.table and workload.table == STANDARD
    np.save(scratch / "table.npy", data.matlab(options.table) if given else data.generated(*workload.table))
    return scratch / "table.npy"


def compare(workload: Workload, options: argparse.Namespace, scratch: Path) -> bool:
    """Prints both sides' times and costs, and tells whether our cost is low enough."""
    table = table_file(workload, options, scratch)
    experiment = workload.experiment(table, options.precision)
    ours = min((product.run(experiment, CORES, scratch) for _ in range(options.repeats)), key=lambda run: run.wall)
    if (ours.runs["steps"] != workload.steps).any():
        raise SystemExit(f"autoassoc stopped early on:\n{experiment}")
    cost = ours.runs["cost"].mean(skipna=False)
    untuned = "" if workload.required else " (untuned)"
    print(f"{workload.name}{untuned}: {workload.describe(ours.runs['features'][0])}")
    print(f"  autoassoc {ours.wall:.2f} s ({options.precision}; {ours.running:.2f} s running), cost {cost:.6g}")
    low_enough = True
    for peer in options.peers:
        printed = product.script(f"minibatch_{peer}.py", [workload.name, str(table), str(options.repeats)], CORES)
        theirs = Timing(**json.loads(printed))
        ratio = theirs.seconds / ours.wall
        line = f"  {peer} {theirs.seconds:.2f} s ({theirs.method})"
        line += f": {ratio:.2f}x" if theirs.cost is None else f", cost {theirs.cost:.6g}: {ratio:.2f}x"
        if peer == "jax" and workload.required:
            line += f", required {workload.required}x" + ("" if ratio >= workload.required else ", MISSED")
        print(line, flush=True)
        low_enough &= theirs.cost is None or bool(cost <= COST_ALLOWANCE * theirs.cost)
    return low_enough


def main() -> None:
    options = arguments()
    too_costly = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.workloads or WORKLOADS:
            if WORKLOADS[name].table == MNIST and not options.mnist:
                print(f"{name}: skipped, since it needs --mnist DIR")
            elif not compare(WORKLOADS[name], options, Path(scratch)):
                too_costly.append(name)
    if too_costly:
        raise SystemExit(f"our final cost is over {COST_ALLOWANCE} times a peer's on: {', '.join(too_costly)}")


if __name__ == "__main__":
    main()
