"""A laboratory for autoassociators (autoencoders): does nonlinearity help on this data, and how sure can you be?"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import InputError

if TYPE_CHECKING:
    from ._estimators import Autoassociator, Detector
    from ._questions import Results, compare, detect, open_results, run

__all__ = ["Autoassociator", "Detector", "InputError", "Results", "compare", "detect", "open_results", "run"]


def __getattr__(name: str) -> object:
    # pandas and scikit-learn take a second to import, which the command should not wait for.
    if name not in __all__:
        raise AttributeError(f"module 'autoassoc' has no attribute {name!r}")
    module = "._estimators" if name in ("Autoassociator", "Detector") else "._questions"
    return getattr(import_module(module, __name__), name)


def __dir__() -> list[str]:
    return __all__
