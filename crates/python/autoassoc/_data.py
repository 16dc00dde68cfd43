"""Arrays, frames and settings, as the library takes them."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _native

# Up to this, a float holds every whole number.
EXACT = 2**53


def as_json(settings: Mapping[str, Any]) -> str:
    """Without the keys that are None, which TOML cannot have."""

    def plain(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: plain(entry) for key, entry in value.items() if entry is not None}
        if isinstance(value, list | tuple | range | np.ndarray | pd.Index):
            return [plain(entry) for entry in value]
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        return value.item() if isinstance(value, np.generic) else value

    return json.dumps(plain(settings))


def unmasked(data: Any) -> Any:
    """With NaN for what a masked array hides, which other conversions would show."""
    if not isinstance(data, np.ma.MaskedArray):
        return data
    if np.iscomplexobj(data):
        return np.ma.filled(data, complex(np.nan, np.nan))
    return np.ma.filled(data.astype(float), np.nan)


def with_names(data: Any) -> Any:
    """A pandas frame of anything whose columns have names. Other data is returned as it is."""
    if type(data).__module__.startswith("polars"):
        return _from_polars(data)
    if hasattr(data, "column_names") and hasattr(data, "to_pandas"):
        return data.to_pandas()
    if isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        return pd.DataFrame(
            {name: data[name].astype(data.dtype[name].base.newbyteorder("=")) for name in data.dtype.names}
        )
    return data


def as_frame(data: Any) -> _native.Frame:
    """The columns of an array, of a record array, or of a pandas, polars or Arrow table."""
    data = with_names(data)
    if not isinstance(data, pd.DataFrame):
        return _from_array(data)
    frame = _native.Frame(True)
    for name, column in data.items():
        _add(frame, str(name), column, "numbers")
    for level, name in enumerate(data.index.names):
        values = data.index.get_level_values(level)
        if name not in data.columns and (name is not None or isinstance(values, pd.DatetimeIndex | pd.PeriodIndex)):
            _add(frame, str(name or "index"), pd.Series(values), "index")
    return frame


def _from_array(data: Any) -> _native.Frame:
    if hasattr(data, "toarray"):
        raise _native.InputError("the data is sparse; give its .toarray()")
    rows = np.asarray(unmasked(data))
    if rows.ndim != 2:
        raise _native.InputError(f"the data must have rows and columns, and its shape is {rows.shape}")
    if rows.dtype.kind in "mMV":
        raise _native.InputError(
            f"the array holds {rows.dtype}, and no numbers; give a frame, whose columns have types"
        )
    if np.iscomplexobj(rows):
        rows = np.stack([rows.real, rows.imag], axis=-1).reshape(len(rows), 2 * rows.shape[1])
    frame = _native.Frame(False)
    for number, column in enumerate(rows.T, 1):
        frame.add_numbers(f"x{number}", _packed(column), "numbers")
    return frame


def _packed(values: Any) -> NDArray[np.float64]:
    return np.require(values, np.float64, ["CONTIGUOUS", "ALIGNED"])


def _from_polars(data: Any) -> pd.DataFrame:
    # Its own `to_pandas` needs pyarrow.
    data = data.collect() if hasattr(data, "collect") else data
    return pd.DataFrame({one.name: one.to_list() if one.dtype.is_nested() else one.to_numpy() for one in data})


def _add(frame: _native.Frame, name: str, column: "pd.Series[Any]", kind_of_numbers: str) -> None:
    def texts() -> list[str | None]:
        return [None if is_missing else str(value) for value, is_missing in zip(column, column.isna(), strict=True)]

    def add(values: "pd.Series[Any]", kind: str) -> None:
        frame.add_numbers(name, _packed(values.to_numpy(dtype=float, na_value=np.nan)), kind)

    match pd.api.types.infer_dtype(column):
        case "floating" | "mixed-integer-float" | "integer-na" | "decimal" | "empty":
            add(column, kind_of_numbers)
        case "integer":
            add(column, kind_of_numbers)
            if (column.astype(float).abs() >= EXACT).any():
                frame.spell(texts(), True)
        case "complex":
            values = column.to_numpy(dtype=complex, na_value=np.nan)
            frame.add_numbers(f"{name}_real", _packed(values.real), kind_of_numbers)
            frame.add_numbers(f"{name}_imaginary", _packed(values.imag), kind_of_numbers)
        case "boolean":
            add(column, "booleans")
            frame.spell(texts(), False)
        case "datetime64" | "datetime" | "date":
            add((pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds(), "times")
        case "period":
            _add(frame, name, column.dt.to_timestamp(), kind_of_numbers)
        case "timedelta64" | "timedelta":
            add(pd.to_timedelta(column).dt.total_seconds(), kind_of_numbers)
        case "string" | "categorical":
            frame.add_texts(name, texts())
        case other:
            frame.add_numbers(name, np.full(len(column), np.nan), other)
