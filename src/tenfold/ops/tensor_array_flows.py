"""TensorArray ops for which the flow is the list of elements, so that they can be traced.

The runtime uses them where that gives the same results. They keep no record of what has been read
or written: doing either twice is no error, and an unwritten element has the shape of the others.
"""

from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core import registry
from tenfold.core.registry import Op
from tenfold.ops import lists
from tenfold.ops._tensor_list import TensorList
from tenfold.ops.tensor_arrays import pieces, require_room
from tenfold.prims import Value

CARRIED: dict[str, Op] = {}


class Handle(Enum):
    FIXED = "fixed"
    DYNAMIC = "dynamic"


def _carried(action: str) -> Callable[[Any], Any]:
    def declare(function: Any) -> Any:
        declared = registry.get(f"TensorArray{action}V3")
        CARRIED[declared.name] = declared.lowered_by(function)
        return function

    return declare


@_carried("")
def create(
    size: Value, *, dtype: DType, element_shape: TensorShape, dynamic_size: bool
) -> tuple[Handle, TensorList]:
    flow = TensorList(lists.held(dtype), element_shape).resized(p.scalar(size))
    return Handle.DYNAMIC if dynamic_size else Handle.FIXED, flow


@_carried("Size")
def size_of(handle: Handle, flow: TensorList) -> Value:
    return p.constant(len(flow), np.int32)


@_carried("Close")
def close(handle: Handle) -> None:
    """The elements go when their flow does."""


@_carried("Read")
def read(handle: Handle, index: Value, flow: TensorList, *, dtype: DType) -> Any:
    return lists.checked(flow, dtype).get(index)


@_carried("Write")
def write(handle: Handle, index: Value, value: Any, flow: TensorList, *, T: DType) -> TensorList:
    flow = lists.checked(flow, T)
    return (flow.reaching(index) if handle is Handle.DYNAMIC else flow).set(index, value)


@_carried("Gather")
def gather(
    handle: Handle, indices: Value, flow: TensorList, *, dtype: DType, element_shape: TensorShape
) -> Value:
    return lists.checked(flow, dtype).gather(indices, element_shape)


@_carried("Scatter")
def scatter(
    handle: Handle, indices: Value, value: Value, flow: TensorList, *, T: DType
) -> TensorList:
    flow = lists.checked(flow, T)
    return (flow.reaching(indices) if handle is Handle.DYNAMIC else flow).scatter(indices, value)


@_carried("Concat")
def concat(
    handle: Handle, flow: TensorList, *, dtype: DType, element_shape_except0: TensorShape
) -> tuple[Value, Value]:
    hint = TensorShape([None]).concatenate(element_shape_except0)
    return lists.checked(flow, dtype).concatenate(hint)


@_carried("Split")
def split(
    handle: Handle, value: Value, lengths: Value, flow: TensorList, *, T: DType
) -> TensorList:
    runs = pieces(p.ints(lengths), value.shape)
    require_room(len(runs), len(lists.checked(flow, T)), handle is Handle.DYNAMIC)
    return flow.with_rows([value[rows] for rows in runs])
