"""Describes the columns of a data frame or an array, with their types, for Go's table builder."""

import collections
import datetime
import decimal
import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.validation import check_array

from mercer._arrays import make_contiguous
from mercer._library import Message

# Each kind of NumPy array that Go reads directly, with its column type and the type that it is converted to.
_ARRAY_KINDS = {
    "f": ("number", np.float64),
    "i": ("integer", np.int64),
    "u": ("unsigned", np.uint64),
    "b": ("boolean", np.bool),
}
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


class _NestedCellError(Exception):
    """A cell holds a sequence."""


def _encode_cell(cell: object) -> object:
    """Return the JSON scalar for a Python object."""
    match cell:
        case None | str() | bool():
            return cell
        case np.datetime64() | np.timedelta64():
            return _encode_cell(cell.astype(f"{cell.dtype.kind}8[us]").item())
        case np.bool():
            return bool(cell)
        case Integral():
            return int(cell)
        case Real() | decimal.Decimal():
            number = float(cell)
            return number if math.isfinite(number) else None if math.isnan(number) else str(number)
        case datetime.date() | datetime.time():
            return None if cell != cell else cell.isoformat()  # pandas' NaT is a datetime.
        case datetime.timedelta():
            return cell.total_seconds()
        case bytes():
            return cell.decode(errors="backslashreplace")
        case list() | tuple() | set() | np.ndarray():
            raise _NestedCellError(type(cell).__name__)
        case _:
            return None if cell is getattr(nw.dependencies.get_pandas(), "NA", None) else str(cell)


def _encode_cells(cells: Iterable[object]) -> Message:
    try:
        return {"type": "cells", "cells": [cell if type(cell) is str else _encode_cell(cell) for cell in cells]}
    except _NestedCellError as error:
        return {"type": "unsupported", "description": str(error)}


def _encode_array(values: np.ndarray) -> Message:
    kind = values.dtype.kind
    if kind in _ARRAY_KINDS:
        column_type, dtype = _ARRAY_KINDS[kind]
        return {"type": column_type, "values": make_contiguous(values, dtype)}
    if kind == "c":
        return {"type": "unsupported", "description": str(values.dtype)}
    if kind not in "Mm":
        return _encode_cells(values.tolist())
    unit = np.datetime_data(values.dtype)[0]
    unit = unit if unit in _NANOSECONDS else "s"
    return {
        "type": "time" if kind == "M" else "duration",
        "values": make_contiguous(values, f"{kind}8[{unit}]").view(np.int64),
        "missing": np.isnat(values),
        "tick": _NANOSECONDS[unit],
    }


def _encode_series(series: nw.Series[Any]) -> Message:
    dtype = series.dtype
    if dtype.is_nested():
        return {"type": "unsupported", "description": str(dtype)}
    series = series.alias("values")  # Polars takes a name such as "^a$" or "*" as a selector.
    missing = make_contiguous(series.is_null().to_numpy(), np.bool)
    if dtype in (nw.Int128, nw.UInt128) or dtype.is_decimal() or not (dtype.is_numeric() or dtype == nw.Boolean):
        is_temporal = dtype in (nw.Datetime, nw.Date, nw.Duration)
        column = _encode_array(series.to_numpy()) if is_temporal else _encode_cells(series.to_list())
    else:  # With a null, the conversion would turn integers into floats and booleans into objects.
        filled = series.fill_null(False if dtype == nw.Boolean else 0) if missing.any() else series
        column = _encode_array(filled.to_numpy())
    return column | {"missing": missing, "is_category": dtype in (nw.Categorical, nw.Enum)}


class Frame:
    """A pandas, Polars or Arrow table, or a two-dimensional array of any type. An index is ignored."""

    def __init__(self, X: Any) -> None:
        # The column names, or None for an array. A label of another type is converted to a string.
        self.names: list[str] | None = None
        if nw.dependencies.is_into_dataframe(X):
            table = nw.from_native(X, eager_only=True)
            self.columns = [_encode_series(series) for series in table.iter_columns()]
            self.row_count = len(table)
            self.names = [str(label) for label in table.columns]
            counts = collections.Counter(name.strip() for name in self.names)
            if repeated := [name for name, count in counts.items() if count > 1]:
                raise ValueError(f"Several columns of X have the name {repeated[0]!r}, apart from surrounding spaces.")
        elif nw.dependencies.is_polars_lazyframe(X):
            raise ValueError("X is a LazyFrame: call its method collect first.")
        else:
            if isinstance(X, (list, tuple)):  # Otherwise NumPy would convert the numbers beside strings to strings.
                X = np.array(X, dtype=object)
            array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
            self.columns = [_encode_array(values) for values in array.T]
            self.row_count = len(array)
            if isinstance(X, np.ma.MaskedArray):
                for column, mask in zip(self.columns, np.ma.getmaskarray(X).T, strict=True):
                    column["missing"] = make_contiguous(mask | column.get("missing", False))
        if not self.columns or self.row_count == 0:
            raise ValueError(f"X has {self.row_count} rows and {len(self.columns)} columns, but needs one of each.")
        for column, name in zip(self.columns, self.names or (), strict=False):
            column["name"] = name

    def encode(self) -> Message:
        """Return the part of a request."""
        return {"row_count": self.row_count, "columns": self.columns}

    def find_columns(self, parameter: str, columns: Collection[str | int] | None) -> list[int]:
        """Return the index of each column that a parameter lists by name or index."""
        indices = []
        for column in () if columns is None else columns:
            if isinstance(column, str) and column in (self.names or ()):
                indices.append((self.names or []).index(column))
            elif not isinstance(column, str) and 0 <= column < len(self.columns):
                indices.append(int(column))
            else:
                raise ValueError(f"The {parameter!r} parameter lists {column!r}, which is not a column of X.")
        return indices
