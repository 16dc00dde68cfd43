"""Arrays, frames and settings in the formats that the library reads: .npy, Arrow and JSON."""

import io
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from . import _native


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
    if _is_columnar(data):
        return _collected(data).to_pandas()
    if isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        return pd.DataFrame(
            {name: data[name].astype(data.dtype[name].base.newbyteorder("=")) for name in data.dtype.names}
        )
    return data


def is_xarray(data: Any) -> bool:
    return type(data).__module__.startswith("xarray")


def is_table(data: Any) -> bool:
    """Whether its columns have names and types."""
    return _is_columnar(data) or isinstance(with_names(data), pd.DataFrame)


def as_frame(data: Any) -> _native.Frame:
    """An array, a record array, an xarray object, or a pandas, polars or Arrow table."""
    if hasattr(data, "toarray"):
        raise _native.InputError("the data is sparse; give its .toarray()")
    if is_table(data):
        table = pa.table(_collected(data)) if _is_columnar(data) else _from_pandas(with_names(data))
        stream = io.BytesIO()
        with pa.ipc.new_stream(stream, table.schema) as writer:
            writer.write_table(table)
        return _native.Frame(stream.getvalue())
    frame = _native.Frame(None)
    if is_xarray(data):
        _add_xarray(frame, data)
    else:
        rows = np.asarray(unmasked(np.asanyarray(data)))
        add_array(frame, "", rows.astype(float) if rows.dtype.kind in "OUS" else rows)
    return frame


def add_array(frame: _native.Frame, name: str, array: Any, attributes: Mapping[Any, Any] | None = None) -> None:
    """Adds an array of NumPy or xarray, whose values are taken only if they are used."""
    if array.dtype.kind == "O":
        array = _as_text(array)
    # Neither order then needs more than a plain copy.
    is_fortran = isinstance(array, np.ndarray) and not array.flags.c_contiguous and array.flags.f_contiguous
    header = io.BytesIO()
    declared = {"descr": np.lib.format.dtype_to_descr(array.dtype), "fortran_order": is_fortran, "shape": array.shape}
    np.lib.format.write_array_header_2_0(header, declared)

    def values() -> bytes:
        return np.asarray(array, dtype=array.dtype).tobytes("F" if is_fortran else "C")

    texts = {str(key): value for key, value in (attributes or {}).items() if isinstance(value, str)}
    frame.add(name, header.getvalue(), values, [str(axis) for axis in getattr(array, "dims", ())], texts)


def _as_text(array: Any) -> Any:
    texts = np.where(pd.isna(np.asarray(array)), "", np.asarray(array).astype(str))
    return array.copy(data=texts) if is_xarray(array) else texts


def _add_xarray(frame: _native.Frame, data: Any) -> None:
    import xarray

    if isinstance(data, xarray.DataArray):
        data = data.to_dataset(name=data.name if data.name is not None and data.name not in data.coords else "")
    stacked = [name for name in data.dims if isinstance(data.indexes.get(name), pd.MultiIndex)]
    data = xarray.decode_cf(data.reset_index(stacked))
    coordinates = " ".join(map(str, data.coords))
    for name, variable in data.variables.items():
        # As a netCDF file has them: moments are counts with units, and each variable lists the coordinates.
        if variable.dtype.kind in "mM" or isinstance(data.indexes.get(name), xarray.CFTimeIndex):
            variable = xarray.conventions.encode_cf_variable(xarray.Variable(variable.dims, variable.values))
        add_array(frame, str(name), variable.to_base_variable(), {**variable.attrs, "coordinates": coordinates})


def _is_columnar(data: Any) -> bool:
    return type(data).__module__.startswith("polars") or hasattr(data, "column_names") and hasattr(data, "to_pandas")


def _collected(data: Any) -> Any:
    return data.collect() if hasattr(data, "collect") else data


def _from_pandas(data: pd.DataFrame) -> pa.Table:
    columns = [part for name, column in data.items() for part in _columns(str(name), column)]
    index = []
    for level, name in enumerate(data.index.names):
        values = data.index.get_level_values(level)
        if name not in data.columns and (name is not None or isinstance(values, pd.DatetimeIndex | pd.PeriodIndex)):
            index += _columns(str(name or "index"), pd.Series(values))
    notes = {"pandas": json.dumps({"index_columns": [field.name for field, _ in index]})}
    schema = pa.schema([field for field, _ in columns + index], notes)
    return pa.Table.from_arrays([values for _, values in columns + index], schema=schema)


def _columns(name: str, column: "pd.Series[Any]") -> list[tuple[pa.Field, pa.Array]]:
    """A column in Arrow, after converting the types that Arrow lacks or would take for plain numbers."""
    values: Any = column
    match kind := pd.api.types.infer_dtype(column):
        case "floating" | "mixed-integer-float" | "integer-na" | "decimal" | "empty":
            values = column.to_numpy(dtype=float, na_value=np.nan)
        case "complex":
            values = column.to_numpy(dtype=complex, na_value=np.nan)
            real, imaginary = pd.Series(values.real), pd.Series(values.imag)
            return _columns(f"{name}_real", real) + _columns(f"{name}_imaginary", imaginary)
        case "period":
            values = column.dt.to_timestamp()
        case "categorical":
            values = column.map(str, na_action="ignore").astype(object)
        case _ if isinstance(column.dtype, pd.SparseDtype):
            values = np.asarray(column)
        case _ if isinstance(column.dtype, np.dtype):
            values = column.astype(column.dtype.newbyteorder("="))
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        array = None
    if array is None or pa.types.is_struct(array.type):
        # The library names such a type in its note, and does not read it.
        unread = pa.field(name, pa.float64(), metadata={"ARROW:extension:name": f"pandas.{kind}"})
        return [(unread, pa.nulls(len(column), pa.float64()))]
    return [(pa.field(name, array.type), array)]
