"""Stacks, on which a TensorFlow 1 loop keeps values for its gradient."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tenfold.base.dtypes import DType
from tenfold.core.registry import host_op
from tenfold.ops._operands import require_rank


@dataclass(eq=False)
class Stack:
    dtype: DType
    limit: int  # negative: none
    items: list[Any] = field(default_factory=list)
    closed: bool = False


def _checked(handle: object, dtype: DType | None = None) -> Stack:
    if not isinstance(handle, Stack):
        raise ValueError(f"the resource is a {type(handle).__name__}, not a stack")
    if handle.closed:
        raise ValueError("the stack has been closed")
    if dtype not in (None, handle.dtype):
        raise ValueError(f"the stack holds {handle.dtype.name}, not {dtype!r}")
    return handle


@host_op(
    "StackV2", "max_size: int32 -> handle: resource", elem_type=DType, stack_name="", stateful=True
)
def stack(max_size: np.ndarray, *, elem_type: DType) -> Stack:
    require_rank(max_size, 0, "max_size")
    return Stack(elem_type, int(max_size))


@host_op(
    "StackPushV2",
    "handle: resource, elem: T -> output: T",
    shaped="_ * -> *",
    swap_memory=False,
    stateful=True,
)
def push(handle: Stack, item: Any, *, T: DType) -> Any:
    if len(_checked(handle, T).items) == handle.limit:
        raise ValueError(f"the stack is full: its max_size is {handle.limit}")
    handle.items.append(item)
    return item


@host_op("StackPopV2", "handle: resource -> elem: elem_type", stateful=True)
def pop(handle: Stack, *, elem_type: DType) -> Any:
    if not _checked(handle, elem_type).items:
        raise ValueError("the stack is empty")
    return handle.items.pop()


@host_op("StackCloseV2", "handle: resource ->", stateful=True)
def close(handle: Stack) -> None:
    _checked(handle).items.clear()
    handle.closed = True
