"""What a `TF_Tensor` is: a value of the runtime's, or memory that C may write at any time."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tenfold.base import dtypes, tensor_protos
from tenfold.base.dtypes import DType
from tenfold.base.forking import renewed
from tenfold.capi.native import Pointer, ffi, lib, read_bytes, refuse

ALIGNMENT = 64
_STRING_SIZE = 24
_exposing = renewed(threading.RLock())  # a collection within it may run a deallocator in C


class Memory:
    """Bytes at a fixed address. `finish` runs when neither a tensor nor an array refers to them."""

    is_movable = False  # whether they are the library's own, and only one tensor's
    _block: Pointer = None  # the allocation that they are in, if it is ours

    def __init__(self, pointer: Pointer, size: int, finish: Callable[[], Any] | None) -> None:
        self.pointer, self.size = pointer, size
        if finish is not None:
            self.when_unused(finish)

    def when_unused(self, finish: Callable[[], Any]) -> None:
        self._finisher = ffi.gc(ffi.NULL, lambda _: finish())

    @classmethod
    def adopted(cls, data: Pointer, size: int, deallocator: Pointer, arg: Pointer) -> Memory:
        """The caller's. Make it first, since the deallocator must run even if a call is refused."""
        memory = cls(data, size, (lambda: deallocator(data, size, arg)) if deallocator else None)
        if size and not data:
            raise refuse("a tensor's data is NULL")
        return memory

    @classmethod
    def zeroed(cls, size: int, holds_strings: bool = False) -> Memory:
        block = ffi.new("char[]", size + ALIGNMENT)
        start = block + -int(ffi.cast("uintptr_t", block)) % ALIGNMENT
        memory = cls(start, size, partial(_free_strings, start, size) if holds_strings else None)
        memory.is_movable, memory._block = True, block
        return memory

    @property
    def __array_interface__(self) -> dict[str, Any]:
        data = int(ffi.cast("uintptr_t", self.pointer)), False
        return {"data": data, "shape": (self.size,), "typestr": "|u1", "version": 3}


def _free_strings(start: Pointer, size: int) -> None:
    for index in range(size // _STRING_SIZE):
        lib.TF_StringDealloc(ffi.cast("TF_TString*", start) + index)


def bytes_needed(dtype: DType, shape: Sequence[int]) -> int:
    if shape and min(shape) < 0:
        raise refuse(f"a tensor cannot have the shape {list(shape)}")
    return math.prod(shape) * (_STRING_SIZE if dtype is dtypes.string else dtype.size)


class CTensor:
    """A value is copied to memory of its own only when C asks for its address."""

    __slots__ = ("_value", "_view", "dtype", "memory", "shape")

    def __init__(self, value: Any, dtype: DType) -> None:
        """`value` is an array that nothing will change, or a resource or variant."""
        self._value, self.dtype = value, dtype
        self.shape: tuple[int, ...] = value.shape if dtype.is_numpy_compatible else ()
        self.memory: Memory | None = None
        self._view: np.ndarray | None = None

    @classmethod
    def over(cls, memory: Memory, dtype: DType, shape: Sequence[int]) -> CTensor:
        tensor = cls.__new__(cls)
        tensor.place(memory, dtype, shape)
        return tensor

    @classmethod
    def empty(cls, dtype: DType, shape: Sequence[int], size: int | None = None) -> CTensor:
        size = bytes_needed(dtype, shape) if size is None else size
        return cls.over(Memory.zeroed(size, dtype is dtypes.string), dtype, shape)

    @classmethod
    def of_proto(cls, proto: Any) -> CTensor:
        return cls(tensor_protos.to_array(proto), dtypes.from_enum(proto.dtype))

    def place(self, memory: Memory, dtype: DType, shape: Sequence[int]) -> None:
        """Makes this a tensor in `memory`."""
        # One string needs a whole cell, which older clients do not know. `live` refuses those.
        if memory.size < bytes_needed(dtype, shape) and dtype is not dtypes.string:
            raise refuse(f"{memory.size} bytes are too few for a {dtype.name} {list(shape)}")
        self.dtype, self.shape, self._view = dtype.base_dtype, tuple(shape), None
        self.memory, self._value = memory, None

    @property
    def size(self) -> int:
        return bytes_needed(self.dtype, self.shape) if self.memory is None else self.memory.size

    def exposed(self) -> Memory:
        """The memory that C reads and writes."""
        with _exposing:
            if (memory := self.memory) is None:
                self.memory = memory = _copied(self._value, self.dtype)
                if self.dtype.is_numpy_compatible:
                    self._value = None
            return memory

    def live(self) -> Any:
        """The value, without a copy: it may change once the present call has returned."""
        if (value := self._view) is not None or (value := self._value) is not None:
            return value
        memory, needed = self.exposed(), bytes_needed(self.dtype, self.shape)
        if not self.dtype.is_numpy_compatible or memory.size < needed:
            raise refuse(f"{memory.size} bytes are no {self.dtype.name} {list(self.shape)}")
        if self.dtype is dtypes.string:
            return _strings(memory, self.shape)
        self._view = np.asarray(memory)[:needed].view(self.dtype.numpy).reshape(self.shape)
        return self._view

    def snapshot(self) -> Any:
        """The value as it is now, for good."""
        value = self.live()
        return np.array(value) if value is self._view else value


def _strings(memory: Memory, shape: tuple[int, ...]) -> np.ndarray:
    cells, strings = ffi.cast("TF_TString*", memory.pointer), np.empty(math.prod(shape), object)
    for index in range(len(strings)):
        cell = cells + index
        strings[index] = read_bytes(lib.TF_StringGetDataPointer(cell), lib.TF_StringGetSize(cell))
    return strings.reshape(shape)


def _copied(value: Any, dtype: DType) -> Memory:
    if dtype is dtypes.string:
        memory = Memory.zeroed(value.size * _STRING_SIZE, holds_strings=True)
        cells = ffi.cast("TF_TString*", memory.pointer)
        for index, text in enumerate(value.flat):
            lib.TF_StringCopy(cells + index, text, len(text))
        return memory
    if not dtype.size:
        return Memory.zeroed(0)
    array = np.ascontiguousarray(value, dtype.numpy)
    memory = Memory.zeroed(size := array.nbytes)
    # Only NumPy's own dtypes export a buffer.
    ffi.memmove(memory.pointer, array if array.dtype.isbuiltin == 1 else array.view("u1"), size)
    return memory
