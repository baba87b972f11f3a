"""Arrays and data frames in the forms that the native module takes."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

if TYPE_CHECKING:
    from ._native import _Cells, _Inputs

SECONDS_PER_DAY = 86_400


def as_floats(values: Any, name: str, *, ensure_2d: bool) -> NDArray[np.float64]:
    """Convert to doubles. NaN is let through, so that the core can name its row and column."""
    # scikit-learn's checks cost more than a small fit.
    is_plain = type(values) is np.ndarray and values.dtype == np.float64 and values.flags.aligned
    if is_plain and values.size and values.ndim in ((2,) if ensure_2d else (1, 2)):
        return np.asarray(values)
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    array: NDArray[np.float64] = check_array(
        values, dtype=np.float64, ensure_2d=ensure_2d, ensure_all_finite=False, input_name=name
    )
    return np.require(array, requirements="A")


def as_inputs(X: Any) -> _Inputs:
    """A matrix of numbers or, for a data frame, its columns and their names."""
    if isinstance(X, np.ndarray) or not nw.dependencies.is_into_dataframe(X):
        return as_floats(X, "X", ensure_2d=True)
    frame = nw.from_native(X, eager_only=True)
    named = all(isinstance(name, str) for name in frame.columns)
    return [_cells(column) for column in frame.iter_columns()], frame.columns if named else None


def _cells(column: nw.Series[Any]) -> _Cells:
    dtype = column.dtype
    if dtype.is_numeric() or dtype == nw.Boolean:
        return _floats(column)
    if dtype in (nw.Date, nw.Datetime, nw.Duration):
        # Days, as on the command line.
        if dtype == nw.Duration:
            microseconds = column.dt.total_microseconds()
        else:
            microseconds = column.dt.timestamp("us")
        return _floats(microseconds) / 1e6 / SECONDS_PER_DAY
    declared = dtype in (nw.Categorical, nw.Enum)
    if (declared or dtype == nw.String) and column.implementation.is_pandas():
        codes, levels = column.to_native().factorize()
        return [_label(level) for level in levels], declared, codes
    if (declared or dtype == nw.String) and column.implementation.is_polars():
        return column.to_list(), declared
    cells, missing = column.to_list(), column.is_null().to_list()
    if any(isinstance(cell, complex) for cell in cells[:1]):
        raise ValueError(f"Complex data not supported, as in column {column.name!r}")
    labels = [None if absent else _label(cell) for cell, absent in zip(cells, missing, strict=True)]
    return labels, declared


def _floats(column: nw.Series[Any]) -> NDArray[np.float64]:
    floats = column if column.dtype == nw.Float64 else column.cast(nw.Float64)
    return np.require(floats.to_numpy(), np.float64, requirements="A")


def _label(cell: object) -> str:
    # pandas turns whole numbers into floats as soon as one is missing.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def target_names(y: Any, count: int) -> list[str]:
    """The names of a series or a frame's columns, or else made-up ones."""
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if len(names) == count and all(name and isinstance(name, str) for name in names):
        return names
    return ["y"] if count == 1 else [f"y{k}" for k in range(count)]


def angles(periodic: Any, sphere: Any, inputs: _Inputs) -> dict[str, Any]:
    """The options ``periodic`` and ``sphere``, with each column under the core's name for it."""
    columns, names = (inputs.T, None) if isinstance(inputs, np.ndarray) else inputs

    def name(column: Any) -> str:
        if isinstance(column, Integral) and -len(columns) <= int(column) < len(columns):
            return names[int(column)] if names else f"x{int(column) % len(columns)}"
        if not isinstance(column, str):
            raise ValueError(f"{column!r} is neither the name nor the position of a column")
        return column

    if not isinstance(periodic, Mapping | None):
        raise TypeError(f'periodic is {periodic!r}, but it must be a dict such as {{"hour": 24}}')
    pairs = np.empty((0, 2)) if sphere is None else np.array(sphere, dtype=object, ndmin=2)
    if pairs.shape[1:] != (2,):
        raise TypeError(f'sphere is {sphere!r}, but it must be a pair such as ("lon", "lat")')
    return {
        "periodic": [(name(column), float(period)) for column, period in (periodic or {}).items()],
        "sphere": [list(map(name, pair)) for pair in pairs],
    }
