"""Tensors as bytes: raw values, and `TensorProto`."""

from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.compiler.native import native
from tenfold.core.attributes import BOOL, COMPLEX, FLOATS, SIGNED, one_of
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.ops._operands import scalar
from tenfold.ops._serialized import parse_tensor, serialize_tensor
from tenfold.ops._texts import packed

_RAW = FLOATS | SIGNED | one_of(dtypes.uint8, dtypes.uint16)


@native
def _fill(texts: Any, width: int, data: Any) -> None:
    for i in range(len(texts)):
        part = texts[i][:width]
        data[i * width : i * width + len(part)] = part


def _from_bytes(data: Any, shape: Any, width: int, dtype: DType, little_endian: bool) -> Any:
    if width % dtype.size:
        raise ValueError(f"{width} bytes are not a whole number of {dtype.name} values")
    if dtype.is_bool:
        values = np.frombuffer(data, np.uint8) != 0
    else:
        words = np.frombuffer(data, f"u{dtype.real_dtype.size}")
        values = (words if little_endian else words.byteswap()).view(dtype.numpy)
    return values.reshape(*shape, width // dtype.size)


@host_op(
    "DecodeRaw",
    "bytes: string -> output: out_type",
    shaped="* -> *?",
    out_type=_RAW | COMPLEX | BOOL,
    little_endian=True,
)
def decode_raw(x: np.ndarray, *, out_type: DType, little_endian: bool) -> np.ndarray:
    if x.size == 1:
        return _from_bytes(x.item(), x.shape, len(x.item()), out_type, little_endian)
    data, splits = packed(x)
    widths, width = splits[1:] - splits[:-1], len(data) // max(x.size, 1)
    if np.count_nonzero(widths != width):
        raise ValueError(
            f"strings must be of one size, but have {widths.min()} to {widths.max()} bytes"
        )
    return _from_bytes(data, x.shape, width, out_type, little_endian)


@host_op(
    "DecodePaddedRaw",
    "input_bytes: string, fixed_length: int32 -> output: out_type",
    shaped="* -> *?",
    out_type=_RAW,
    little_endian=True,
)
def decode_padded_raw(
    x: np.ndarray, length: np.ndarray, *, out_type: DType, little_endian: bool
) -> Any:
    if (width := scalar(length, "fixed_length")) < 1:
        raise ValueError(f"fixed_length must be positive, but is {width}")
    _fill(x.ravel(), width, data := np.zeros(x.size * width, np.uint8))
    return _from_bytes(data, x.shape, width, out_type, little_endian)


@host_op("ParseTensor", "serialized: string -> output: out_type")
def parse(serialized: np.ndarray, *, out_type: DType) -> np.ndarray:
    return parse_tensor(scalar(serialized, "serialized"), out_type)


@host_op("SerializeTensor", "tensor: T -> serialized: string", shaped="-> -")
def serialize(x: np.ndarray, *, T: DType) -> bytes:
    return serialize_tensor(x, T)


not_differentiable("DecodePaddedRaw DecodeRaw ParseTensor SerializeTensor")
