"""TensorArrays that keep their elements in the handle. The flow only orders the ops."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tenfold.base import errors
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.registry import host_op
from tenfold.ops._operands import require_rank, scalar

UNKNOWN = TensorShape(None)


@dataclass(eq=False)
class TensorArray:
    dtype: DType
    size: int
    element_shape: TensorShape
    dynamic_size: bool = False
    clear_after_read: bool = False
    identical_shapes: bool = False
    adds: bool = False  # a gradient sums what is written to one place
    closed: bool = False
    items: dict[int, Any] = field(default_factory=dict)  # None once cleared
    shapes: dict[int, tuple[int, ...]] = field(default_factory=dict)
    gradients: dict[str, TensorArray] = field(default_factory=dict)

    def read(self, index: int) -> Any:
        if not 0 <= index < self.size:
            raise ValueError(f"cannot read index {index} of an array of size {self.size}")
        if index not in self.items:
            shape = TensorShape(self.shapes.get(index, self.element_shape))
            if not shape.is_fully_defined():
                raise ValueError(f"index {index} was never written, and its shape is {shape}")
            return self.zeros(shape.as_list())
        if (item := self.items[index]) is None:
            raise ValueError(f"index {index} was cleared by an earlier read (clear_after_read)")
        if self.clear_after_read:
            self.items[index] = None
        return item

    def zeros(self, shape: list[Any]) -> np.ndarray:
        return np.full(shape, b"" if self.dtype.numpy.kind == "O" else 0, self.dtype.numpy)

    def write(self, index: int, item: Any) -> None:
        if index < 0 or (index >= self.size and not self.dynamic_size):
            raise ValueError(f"cannot write index {index} of an array of fixed size {self.size}")
        shape = getattr(item, "shape", ())
        if not self.element_shape.is_compatible_with(shape):
            raise ValueError(f"an element of shape {list(shape)} does not fit {self.element_shape}")
        if self.identical_shapes:
            self.element_shape = TensorShape(shape)
        if index in self.items:
            if not self.adds:
                raise ValueError(f"index {index} has already been written")
            if self.shapes[index] != shape:
                raise ValueError(f"cannot add {list(shape)} to {list(self.shapes[index])}")
            item = np.asarray(self.items[index] + item)
        self.items[index], self.shapes[index] = item, shape
        self.size = max(self.size, index + 1)


def _array(handle: Any, dtype: DType | None = None) -> TensorArray:
    # Version 2's handles are declared as strings, so they travel inside an array.
    array = handle.item() if isinstance(handle, np.ndarray) and handle.size == 1 else handle
    if not isinstance(array, TensorArray):
        raise ValueError(f"the handle is a {type(array).__name__}, not a TensorArray")
    if array.closed:
        raise ValueError("the TensorArray has been closed")
    if dtype not in (None, array.dtype):
        raise ValueError(f"the TensorArray holds {array.dtype.name}, not {dtype!r}")
    return array


def _integers(vector: np.ndarray, name: str) -> list[int]:
    require_rank(vector, 1, name)
    return vector.tolist()


def _array_op(action: str, signature: str, **attrs: Any) -> Callable[[Any], Any]:
    """Declares versions 2 and 3, which differ in the type of the handle."""

    def declare(function: Any) -> Any:
        for version, handle in (("V2", "string"), ("V3", "resource")):
            name = f"TensorArray{action}{version}"
            host_op(name, f"handle: {handle}, {signature}", stateful=True, **attrs)(function)
        return function

    return declare


_OPTIONS: dict[str, Any] = {
    "dtype": DType,
    "element_shape": UNKNOWN,
    "dynamic_size": False,
    "clear_after_read": True,
    "tensor_array_name": "",
    "stateful": True,
}


@host_op("TensorArrayV2", "size: int32 -> handle: string", **_OPTIONS)
def create(
    size: np.ndarray,
    *,
    dtype: DType,
    element_shape: TensorShape,
    dynamic_size: bool,
    clear_after_read: bool,
) -> TensorArray:
    count = scalar(size, "size", least=0)
    return TensorArray(dtype, count, element_shape, dynamic_size, clear_after_read)


@host_op(
    "TensorArrayV3",
    "size: int32 -> handle: resource, flow: float32",
    identical_element_shapes=False,
    **_OPTIONS,
)
def create_with_flow(
    size: np.ndarray,
    *,
    dtype: DType,
    element_shape: TensorShape,
    dynamic_size: bool,
    clear_after_read: bool,
    identical_element_shapes: bool,
) -> tuple[TensorArray, float]:
    options = dynamic_size, clear_after_read, identical_element_shapes
    return TensorArray(dtype, scalar(size, "size", least=0), element_shape, *options), 0.0


@_array_op("Size", "flow_in: float32 -> size: int32", shaped="-> -")
def size_of(handle: Any, flow: np.ndarray) -> int:
    return _array(handle).size


@_array_op("Close", "->")
def close(handle: Any) -> None:
    array = _array(handle)
    array.items.clear()
    array.closed = True


@_array_op("Read", "index: int32, flow_in: float32 -> value: dtype")
def read(handle: Any, index: np.ndarray, flow: np.ndarray, *, dtype: DType) -> Any:
    return _array(handle, dtype).read(scalar(index, "index"))


@_array_op("Write", "index: int32, value: T, flow_in: float32 -> flow_out: float32", shaped="-> -")
def write(handle: Any, index: np.ndarray, value: Any, flow: np.ndarray, *, T: DType) -> np.ndarray:
    _array(handle, T).write(scalar(index, "index"), value)
    return flow


def _nothing(array: TensorArray, shape: TensorShape) -> np.ndarray:
    if not shape.is_fully_defined():
        raise errors.UnimplementedError.of(f"there are no elements, and their shape is {shape}")
    return array.zeros([0, *shape])


@_array_op("Gather", "indices: int32, flow_in: float32 -> value: dtype", element_shape=UNKNOWN)
def gather(
    handle: Any, indices: np.ndarray, flow: np.ndarray, *, dtype: DType, element_shape: TensorShape
) -> np.ndarray:
    array = _array(handle, dtype)
    array.element_shape = array.element_shape.merge_with(element_shape)
    items = [array.read(index) for index in _integers(indices, "indices")]
    return np.stack(items) if items else _nothing(array, array.element_shape)


@_array_op(
    "Scatter", "indices: int32, value: T, flow_in: float32 -> flow_out: float32", shaped="-> -"
)
def scatter(
    handle: Any, indices: np.ndarray, value: np.ndarray, flow: np.ndarray, *, T: DType
) -> np.ndarray:
    array, places = _array(handle, T), _integers(indices, "indices")
    if value.shape[:1] != indices.shape:
        raise ValueError(f"{len(places)} indices need as many rows, not shape {list(value.shape)}")
    for row, index in enumerate(places):
        array.write(index, value[row, ...])
    return flow


@_array_op(
    "Concat",
    "flow_in: float32 -> value: dtype, lengths: int64",
    shaped="-> _ ?",
    element_shape_except0=UNKNOWN,
)
def concat(
    handle: Any, flow: np.ndarray, *, dtype: DType, element_shape_except0: TensorShape
) -> tuple[np.ndarray, list[int]]:
    array = _array(handle, dtype)
    if not (items := [array.read(index) for index in range(array.size)]):
        return _nothing(array, element_shape_except0), []
    joined = np.concatenate(items)
    element_shape_except0.assert_is_compatible_with(joined.shape[1:])
    return joined, [len(item) for item in items]


def pieces(lengths: list[int], shape: tuple[int, ...]) -> list[slice]:
    """The runs of rows that have these lengths."""
    if not shape or min(lengths, default=0) < 0 or sum(lengths) != shape[0]:
        raise ValueError(f"cannot split shape {list(shape)} into pieces of lengths {lengths}")
    ends = np.cumsum(lengths).tolist()
    return [slice(end - length, end) for end, length in zip(ends, lengths, strict=True)]


def require_room(count: int, size: int, dynamic_size: bool) -> None:
    if count < size or (count > size and not dynamic_size):
        raise ValueError(f"there are {count} lengths, but the array's size is {size}")


@_array_op(
    "Split", "value: T, lengths: int64, flow_in: float32 -> flow_out: float32", shaped="-> -"
)
def split(
    handle: Any, value: np.ndarray, lengths: np.ndarray, flow: np.ndarray, *, T: DType
) -> np.ndarray:
    array, runs = _array(handle, T), pieces(_integers(lengths, "lengths"), value.shape)
    require_room(len(runs), array.size, array.dynamic_size)
    for index, rows in enumerate(runs):
        array.write(index, value[rows])
    return flow


def _gradient(handle: Any, source: str, leading: tuple[int, ...] = ()) -> TensorArray:
    array = _array(handle)
    if source not in array.gradients:
        array.dynamic_size = False
        element_shape = TensorShape(leading).concatenate(array.element_shape)
        shapes = {index: leading + shape for index, shape in array.shapes.items()}
        made = TensorArray(array.dtype, array.size, element_shape, adds=True, shapes=shapes)
        array.gradients[source] = made
    return array.gradients[source]


@host_op(
    "TensorArrayGradV2",
    "handle: string, flow_in: float32 -> grad_handle: string",
    source=str,
    stateful=True,
)
def gradient(handle: Any, flow: np.ndarray, *, source: str) -> TensorArray:
    return _gradient(handle, source)


@host_op(
    "TensorArrayGradV3",
    "handle: resource, flow_in: float32 -> grad_handle: resource, flow_out: float32",
    shaped="-> _ -",
    source=str,
    stateful=True,
)
@host_op(
    "TensorArrayGradWithShape",
    "handle: resource, flow_in: float32, shape_to_prepend: int32"
    " -> grad_handle: resource, flow_out: float32",
    source=str,
    stateful=True,
)
def gradient_with_flow(
    handle: Any, flow: np.ndarray, leading: np.ndarray | None = None, *, source: str
) -> tuple[TensorArray, np.ndarray]:
    sizes = () if leading is None else tuple(_integers(leading, "shape_to_prepend"))
    return _gradient(handle, source, sizes), flow
