"""How a peer's process is started, and what it answers."""

import json
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from minibatch_data import Floats
from minibatch_workloads import WORKLOADS, Workload


@dataclass(frozen=True)
class Timing:
    seconds: float
    method: str
    # ½‖Y − X‖² on all rows, as a mean over seeds; None if only some of the steps were taken.
    cost: float | None


def serve(measure: Callable[[Workload, Floats, int], Timing]) -> None:
    """Takes the arguments WORKLOAD TABLE REPEATS, and prints the timing as JSON."""
    workload, table, repeats = WORKLOADS[sys.argv[1]], Path(sys.argv[2]), int(sys.argv[3])
    print(json.dumps(asdict(measure(workload, workload.rows(table), repeats))))
