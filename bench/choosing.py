"""The command line of a benchmark that has several parts, of which any may be chosen."""

import argparse
import tempfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path


def parse(parser: argparse.ArgumentParser, metavar: str, names: Collection[str]) -> argparse.Namespace:
    """The options, with `effort`, and with `chosen`: those of the `names` that were given, or else all of them."""
    parser.add_argument("chosen", nargs="*", metavar=metavar, help=f"by default all: {', '.join(names)}")
    parser.add_argument("--effort", choices=["quick", "normal", "thorough"], default="normal")
    options = parser.parse_args()
    if unknown := [name for name in options.chosen if name not in names]:
        parser.error(f"{unknown[0]} is not one of {', '.join(names)}")
    options.chosen = options.chosen or list(names)
    return options


def run(parser: argparse.ArgumentParser, measures: Mapping[str, Callable[[argparse.Namespace, Path], None]]) -> None:
    """Takes each chosen measure, with the options and a scratch folder."""
    options = parse(parser, "MEASURE", measures)
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.chosen:
            measures[name](options, Path(scratch))
