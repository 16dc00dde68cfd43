"""The tables of the mini-batch benchmarks, and how they are scaled."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

TRAINING_IMAGES, TEST_IMAGES = "train-images-idx3-ubyte", "t10k-images-idx3-ubyte"
IDX_HEADER_BYTES, PIXELS = 16, 784


def generated(rows: int, features: int) -> Floats:
    """A curved four-dimensional surface with noise, so that a nonlinear network has something to learn."""
    generator = np.random.default_rng(0)
    dimensions, folds, noise = 4, 24, 0.2
    coordinates = generator.standard_normal((rows, dimensions))
    folded = np.tanh(coordinates @ generator.standard_normal((dimensions, folds)) + generator.standard_normal(folds))
    surface = folded @ generator.standard_normal((folds, features)) / np.sqrt(folds)
    return np.asarray(surface + noise * generator.standard_normal((rows, features)), dtype=np.float32)


def matlab(path: Path) -> Floats:
    """The matrix X of a .mat file."""
    # SciPy has no type stubs, and is absent where only the linters are installed.
    from scipy.io import loadmat  # type: ignore[import-untyped, import-not-found, unused-ignore]

    return np.ascontiguousarray(loadmat(path)["X"], dtype=np.float32)


def pixels(path: Path) -> Floats:
    """An uncompressed IDX file of MNIST's images, in [0, 1]."""
    images = np.fromfile(path, dtype=np.uint8, offset=IDX_HEADER_BYTES).reshape(-1, PIXELS)
    return np.asarray(images / np.float32(255), dtype=np.float32)


def standardised(table: Floats) -> Floats:
    means, deviations = table.mean(axis=0, dtype=np.float64), table.std(axis=0, dtype=np.float64)
    return np.asarray((table - means) / np.where(deviations > 0, deviations, 1), dtype=np.float32)
