"""Bytes and protocol buffers on their way in and out of a `TF_Buffer`."""

from __future__ import annotations

from typing import Any

from tenfold.base import protos
from tenfold.capi.native import (
    Pointer,
    address_of,
    allocate,
    allocated_copy,
    lib,
    read_bytes,
    refuse,
)


def parse(data: bytes, kind: Any) -> Any:
    """The message of the class `kind` that a caller passed."""
    return protos.parse(data, kind, source="the argument", refusal=refuse)


def contents(buffer: Pointer) -> bytes:
    if not buffer:
        raise refuse("a buffer is NULL")
    return read_bytes(buffer.data, buffer.length)


def fill(buffer: Pointer, value: Any) -> None:
    """Puts bytes or a message in a buffer that the caller passed for a result."""
    if not buffer or buffer.data:
        raise refuse("a buffer for a result must be empty")
    data = value if isinstance(value, bytes) else value.SerializeToString(deterministic=True)
    buffer.data, buffer.length = allocated_copy(data), len(data)
    buffer.data_deallocator = address_of("tenfold_free_data")


def new_buffer() -> Pointer:
    return allocate("TF_Buffer")


def buffer_of(value: bytes) -> Pointer:
    """A new buffer of bytes or a message."""
    fill(buffer := new_buffer(), value)
    return buffer


def delete_buffer(buffer: Pointer) -> None:
    if buffer and buffer.data_deallocator:
        buffer.data_deallocator(buffer.data, buffer.length)
    lib.free(buffer)
