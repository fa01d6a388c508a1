"""The caller's values as NumPy arrays of a type that the wire has, with nothing dropped.

None, pandas.NA and masked entries become NaN, which the daemon refuses or takes as absent.
"""
from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from .wire import DTYPES, Error

if TYPE_CHECKING:
    Array = np.ndarray[Any, Any]

NUMERIC = "biufc"
KINDS = {np.dtype(dtype): kind for kind, dtype in DTYPES.items()}
NESTED = (np.ma.MaskedArray, list, tuple)


def numbers(what: str, values: Any) -> Array:
    """Copies only to change the type. `what` names the values in an error."""
    if type(values) is np.ndarray and values.dtype in KINDS:
        return values
    try:
        found = np.asarray(_unmasked(values))
        if found.dtype.kind == "O":
            found = np.array([_number(value) for value in found.flat]).reshape(found.shape)
            found = found if found.imag.any() else found.real
        if found.dtype.kind not in NUMERIC:
            raise TypeError(f"its type is {found.dtype}")
    except (TypeError, ValueError, OverflowError) as error:
        raise Error("bad_request", f"{what} is not an array of numbers: {error}") from None
    kind = "c128" if found.dtype.kind == "c" else "f32" if np.can_cast(found.dtype, "f4") else "f64"
    return found.astype(DTYPES[kind], copy=False)


def frame_numbers(frame: Any) -> Array:
    """The cells of a DataFrame whose columns have distinct labels."""
    dtype, *others = set(frame.dtypes)
    if not others and isinstance(dtype, np.dtype) and dtype.kind in NUMERIC:
        return numbers("the frame", frame.to_numpy())
    return np.stack([_column(label, frame[label]) for label in frame.columns], axis=1)


def picked(values: Array, order: list[int | None], axis: int) -> Array:
    """The entries at those indexes along the axis, with NaN for None."""
    if order == list(range(values.shape[axis])):
        return values
    taken = np.take(values, [index or 0 for index in order], axis)
    np.moveaxis(taken, axis, 0)[[index is None for index in order]] = np.nan
    return taken


def as_bytes(values: Array, copy: bool) -> bytes | memoryview:
    if copy or not values.flags.c_contiguous:
        return values.tobytes()
    return values.reshape(-1).view(np.uint8).data


def _column(label: Any, column: Any) -> Array:
    is_nullable = not isinstance(column.dtype, np.dtype) and hasattr(column, "isna")
    if is_nullable and column.dtype.kind in "biuf":
        column = column.to_numpy(float, na_value=np.nan)
    return numbers(f"column {str(label)!r}", column)


def _unmasked(values: Any) -> Any:
    """np.asarray would drop the masks, at any depth."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(values.mask, np.nan, values.data)
    if isinstance(values, list | tuple) and any(issubclass(kind, NESTED)
                                                for kind in set(map(type, values))):
        return [_unmasked(value) for value in values]
    return values


def _number(value: Any) -> complex:
    if value is None or value is np.ma.masked or value is getattr(sys.modules.get("pandas"),
                                                                  "NA", None):
        return complex(np.nan)
    if isinstance(value, np.datetime64 | np.timedelta64):
        raise TypeError(f"it holds the time {value}")
    try:
        return complex(value)
    except (TypeError, ValueError):
        raise TypeError(f"it holds {value!r:.40}") from None
