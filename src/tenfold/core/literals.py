"""Python and NumPy values as arrays, with the dtypes that TensorFlow would give them."""

from __future__ import annotations

from itertools import chain
from typing import Any

import numpy as np
from numpy import ndarray

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.base.shapes import Dimension
from tenfold.prims.interpreter import QUIET

Typed = tuple[np.ndarray, DType]

_PLAIN = {
    np.dtype(n): dtypes.as_dtype(n) for n in ("float32", "float64", "int32", "int64", "uint8")
}
_FLOAT32, _INT32 = np.dtype(np.float32), np.dtype(np.int32)
_PYTHON_NUMBERS = frozenset((bool, int, float, complex))
_TAKES = {"b": "biufc", "i": "iufc", "u": "iufc", "f": "fc", "c": "c"}


def is_sizes(value: Any) -> bool:
    """Whether a list or a tuple is short and holds only int32 numbers, as shapes and axes do."""
    if len(value) > 16:
        return False
    for item in value:
        if type(item) is not int or not -0x80000000 <= item <= 0x7FFFFFFF:
            return False
    return True


def common_array(value: Any, dtype: DType | None) -> Typed | None:
    """The quick way for what programs pass most. None for anything else."""
    kind = type(value)
    if kind is float:
        if (dtype is None or dtype is dtypes.float32) and -1e38 < value < 1e38:
            return np.array(value, _FLOAT32), dtypes.float32
    elif kind is ndarray:
        if (found := _PLAIN.get(value.dtype)) and (dtype is None or dtype is found):
            return value.copy(), found
    elif kind is int:
        if -0x80000000 <= value <= 0x7FFFFFFF:
            if dtype is None or dtype is dtypes.int32:
                return np.array(value, _INT32), dtypes.int32
            if dtype is dtypes.float32:
                return np.array(value, _FLOAT32), dtype
    elif kind in (list, tuple) and is_sizes(value):
        is_int32 = dtype is dtypes.int32 or (dtype is None and value)
        return (np.array(value, _INT32), dtypes.int32) if is_int32 else None
    return None


def leaf_types(value: Any) -> set[type]:
    """The types of what nested lists and tuples hold."""
    leaves: set[type] = set()
    items = [value]
    while items:
        kinds = set(map(type, items))
        nested = {kind for kind in kinds if issubclass(kind, list | tuple | range)}
        leaves |= kinds - nested
        if not nested:
            break
        rows = items if nested == kinds else (item for item in items if type(item) in nested)
        items = list(chain.from_iterable(rows))
    return leaves


def _as_bytes(item: Any) -> bytes:
    if isinstance(item, str):
        return item.encode()
    if isinstance(item, bytes):
        return bytes(item)
    raise ValueError(f"Can't convert a sequence that mixes strings and {type(item).__name__}.")


def _strings(value: Any) -> np.ndarray:
    array = np.array(value, object)
    kinds = set(map(type, items := array.ravel().tolist()))
    if kinds <= {bytes}:
        return array
    encoded = map(str.encode if kinds == {str} else _as_bytes, items)
    return np.fromiter(encoded, object, array.size).reshape(array.shape)


def _first_item(value: Any) -> Any:
    while isinstance(value, list | tuple | range) and value:
        value = value[0]
    return value


def _refusal(value: Any, dtype: DType) -> TypeError:
    return TypeError(f"Cannot convert {value!r:.80} to EagerTensor of dtype {dtype.name}")


def _fits(array: np.ndarray, dtype: DType) -> bool:
    """Whether Python's numbers may take this dtype: 1 a float, but not 1.5 an int."""
    if dtype.is_bool and array.dtype.kind == "i":
        return bool(((array == 0) | (array == 1)).all())
    return ("f" if dtype.is_floating else dtype.numpy.kind) in _TAKES[array.dtype.kind]


def _natural_dtype(array: np.ndarray) -> DType:
    if array.dtype.kind == "i" and (array.astype(np.int32) == array).all():
        return dtypes.int32
    return dtypes.float32 if array.dtype.kind == "f" else dtypes.from_numpy(array.dtype)


def from_python(value: Any, dtype: DType | None, leaves: set[type]) -> Typed:
    """`leaves` are the value's `leaf_types`."""
    if Dimension in leaves:
        sizes = np.frompyfunc(lambda x: int(x) if type(x) is Dimension else x, 1, 1)
        value = np.asarray(sizes(np.array(value, object))).tolist()
        leaves = leaf_types(value)
    if any(issubclass(kind, str | bytes) for kind in leaves):
        if dtype not in (None, dtypes.string):
            raise _refusal(value, dtype)
        return _strings(value), dtypes.string
    try:
        array = np.array(value)
    except ValueError:
        raise ValueError("Can't convert non-rectangular Python sequence to Tensor.") from None
    # The first item decides whose rules hold, but NumPy's integers yield to Python's numbers.
    first = _first_item(value)
    yields = isinstance(first, np.integer) and not leaves.isdisjoint(_PYTHON_NUMBERS)
    if hasattr(first, "__array__") and not yields:
        if dtype is None and isinstance(first, np.floating) and array.dtype.kind == "f":
            dtype = dtypes.from_numpy(first.dtype)
        return from_array(array, dtype)
    if array.dtype.kind not in _TAKES:
        raise ValueError(f"Attempt to convert a value ({value!r:.80}) of an unsupported type.")
    if dtype is None:
        if bool in leaves and len(leaves) > 1:
            raise ValueError("Can't convert Python sequence with mixed types to Tensor.")
        dtype = _natural_dtype(array)
    elif array.size and not _fits(array, dtype):
        raise _refusal(value, dtype)
    return QUIET.copy().run(array.astype, dtype.numpy), dtype


def from_array(array: np.ndarray, dtype: DType | None) -> Typed:
    found = dtypes.from_numpy(array.dtype)
    if dtype is not None and (found is dtypes.string) != (dtype is dtypes.string) and array.size:
        raise TypeError(f"Cannot convert an array of {found.name} to a tensor of {dtype.name}")
    if (dtype := dtype or found) is dtypes.string:
        return _strings(array), dtype
    return QUIET.copy().run(np.array, array, dtype.numpy, order="C"), dtype
