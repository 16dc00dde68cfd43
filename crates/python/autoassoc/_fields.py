"""A model's outputs in the shapes of the arrays that it was fitted to."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray


def as_fields(rows: NDArray[np.float64], fields: list[dict[str, Any]]) -> Any:
    """One field as an array, and several as a dict. Rows that hold anything else are returned as they are."""
    arrays, first = {}, 0
    for field in fields:
        shape = [axis["length"] for axis in field["axes"]]
        is_feature = np.ones(math.prod(shape) * (2 if field["is_complex"] else 1), dtype=bool)
        is_feature[field["masked"]] = False
        last = first + is_feature.sum()
        if last > rows.shape[1]:
            return rows
        cells = np.full((len(rows), len(is_feature)), np.nan)
        cells[:, is_feature] = rows[:, first:last]
        arrays[field["name"]] = (cells.view(complex) if field["is_complex"] else cells).reshape(len(rows), *shape)
        first = last
    if first != rows.shape[1]:
        return rows
    return arrays if len(arrays) > 1 else arrays[fields[0]["name"]]
