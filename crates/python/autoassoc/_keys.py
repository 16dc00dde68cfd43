"""The keywords that are keys of `[[dataset]]`, as the library takes them."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from . import _native
from ._data import add_array, is_table, is_xarray

# The keys that give one column, and those that give several.
ONE_COLUMN = ("label", "time", "group", "series", "model_per", "split_column", "score_by", "colour_by")
COLUMNS = ("columns", "exclude", "categorical")
NAMES = ("missing_values", "variables")


def as_texts(keys: Mapping[str, Any], data: list[Any], frames: list[_native.Frame]) -> dict[str, Any]:
    """The keys with text where Python has numbers or a lone name, for this `data`, of which `frames` is in memory.

    Values that are given in the place of a column's name are added to the frame, under that key.
    """
    texts = {key: value for key, value in keys.items() if value is not None}
    for key in texts.keys() & ONE_COLUMN:
        value = texts[key]
        texts[key] = _column(key, value, data) if np.isscalar(value) else _added(key, value, data, frames)
    for key in texts.keys() & COLUMNS:
        texts[key] = [_column(key, name, data) for name in _listed(texts[key])]
    for key in texts.keys() & NAMES:
        texts[key] = [str(name) for name in _listed(texts[key])]
    if "column_weights" in texts:
        texts["column_weights"] = _weights(texts["column_weights"], data, frames)
    if np.isscalar(texts.get("normal")):
        texts["normal"] = str(texts["normal"])
    return texts


def _listed(value: Any) -> Any:
    return [value] if np.isscalar(value) else value


def _column(key: str, name: Any, data: list[Any]) -> str:
    if not np.isscalar(name):
        raise _native.InputError(f"`{key}` takes the names of columns of the data, and not their values")
    # Python counts from 0, and the library from 1.
    in_memory = [one for one in data if not isinstance(one, str | os.PathLike)]
    if not isinstance(name, str) and any(name not in list(getattr(one, "columns", ())) for one in in_memory):
        raise _native.InputError(f"`{key}`: no column is named {name!r}; an array's are x1, x2, …")
    return str(name)


def _added(key: str, values: Any, data: list[Any], frames: list[_native.Frame]) -> str:
    if len(data) != 1 or len(frames) != 1:
        raise _native.InputError(f"`{key}` takes values only for one dataset that is in memory; give a column's name")
    if isinstance(values, pd.Series) and isinstance(data[0], pd.DataFrame) and not values.index.equals(data[0].index):
        raise _native.InputError(f"`{key}` has another index than the data; give its .to_numpy() to match by position")
    taken = {str(name).lower() for name in getattr(data[0], "columns", getattr(data[0], "variables", ()))}
    name = f"{key}_values" if key in taken else key
    array: Any = values if is_xarray(values) else np.asarray(values)
    if is_xarray(array) and is_xarray(data[0]):
        array = array.reindex_like(data[0])
    if array.dtype.kind in "mM":
        array = (array - np.zeros((), array.dtype)) / np.timedelta64(1, "s")
    add_array(frames[0], name, array)
    return name


def _weights(weights: Any, data: list[Any], frames: list[_native.Frame]) -> list[str]:
    if isinstance(weights, str):
        return [weights]
    # Only an array's axes can say how these are spread over the cells.
    if len(frames) == len(data) == 1 and not is_table(data[0]) and (is_xarray(data[0]) or np.ndim(data[0]) > 2):
        return [_added("column_weights", weights, data, frames)]
    if isinstance(weights, Mapping | pd.Series) and all(isinstance(one, pd.DataFrame) for one in data):
        return [repr(float(weights.get(name, 1.0))) for name in _weighted_columns(weights, data[0])]
    return [repr(float(weight)) for weight in np.ravel(weights)]


def _weighted_columns(weights: Any, table: pd.DataFrame) -> list[Any]:
    if strays := [name for name in weights.keys() if name not in table.columns]:
        raise _native.InputError(f"`column_weights`: no column is named {strays[0]!r}; a list goes by position")
    return list(table.columns)
