"""The command `autoassoc`."""

import signal
import sys
from pathlib import Path

from . import _native


def main() -> int:
    # The program handles Ctrl-C itself.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(Path(sys.argv[0]).absolute(), sys.argv)
