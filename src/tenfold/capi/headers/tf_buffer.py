"""tf_buffer.h, and protocol buffers on their way in and out."""

from __future__ import annotations

from typing import Any

from tenfold.base import protos
from tenfold.capi import calls
from tenfold.capi.declarations import Header
from tenfold.capi.native import (
    Pointer,
    address_of,
    allocate,
    allocated_copy,
    lib,
    read_bytes,
    refuse,
)

header = Header("tf_buffer.h", includes="c_api_macros.h")
header.declare("""
    typedef struct TF_Buffer {
      const void* data;
      size_t length;
      void (*data_deallocator)(void* data, size_t length);
    } TF_Buffer;
""")
header.glue("void tenfold_free_data(void* data, size_t length)", "free(data);")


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


@header("TF_Buffer* TF_NewBuffer(void)")
def new_buffer() -> Pointer:
    return allocate("TF_Buffer")


@header("TF_Buffer* TF_NewBufferFromString(const void* value, size_t length)")
def buffer_of(value: bytes) -> Pointer:
    """A new buffer of bytes or a message."""
    fill(buffer := new_buffer(), value)
    return buffer


@header("void TF_DeleteBuffer(TF_Buffer* buffer)")
def delete_buffer(buffer: Pointer) -> None:
    if buffer and buffer.data_deallocator:
        buffer.data_deallocator(buffer.data, buffer.length)
    lib.free(buffer)


@header("TF_Buffer TF_GetBuffer(TF_Buffer* buffer)")
def get_buffer(buffer: Pointer) -> Pointer:
    return buffer[0]


calls.READERS["bytes"] = contents
