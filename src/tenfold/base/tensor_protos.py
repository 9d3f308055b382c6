"""Conversion between `TensorProto` messages and NumPy arrays."""

import math
from typing import Any

import numpy as np

from tenfold.base import dtypes, errors, limits, protos, varints
from tenfold.base.dtypes import DType

# Where a message lists its values. Every integer type that is missing here uses `int_val`.
_VALUE_FIELDS = {
    dtypes.float16: "half_val",
    dtypes.bfloat16: "half_val",
    dtypes.float32: "float_val",
    dtypes.float64: "double_val",
    dtypes.float8_e5m2: "float8_val",
    dtypes.float8_e4m3fn: "float8_val",
    dtypes.complex64: "scomplex_val",
    dtypes.complex128: "dcomplex_val",
    dtypes.int64: "int64_val",
    dtypes.uint32: "uint32_val",
    dtypes.uint64: "uint64_val",
    dtypes.bool: "bool_val",
    dtypes.string: "string_val",
    dtypes.resource: "resource_handle_val",
    dtypes.variant: "variant_val",
}


def to_array(proto: Any) -> np.ndarray:
    """The value of a `TensorProto`, possibly read-only.

    Strings come as an object array of bytes, resources and variants as one of their messages.
    """
    try:
        dtype = dtypes.from_enum(proto.dtype).base_dtype
    except TypeError as error:
        raise errors.InvalidArgumentError.of(f"cannot read a tensor: {error}") from None
    shape = tuple([dim.size for dim in proto.tensor_shape.dim])
    if proto.tensor_shape.unknown_rank or any(size < 0 for size in shape):
        raise errors.InvalidArgumentError.of("a tensor's value needs a fully known shape")
    try:
        if content := proto.tensor_content:
            return _unpack(content, dtype, math.prod(shape)).reshape(shape)
        return _fill(listed_values(proto, dtype), dtype, shape)
    except (ValueError, OverflowError) as error:  # Ours, or NumPy refusing the shape.
        raise errors.InvalidArgumentError.of(
            f"cannot read a {dtype.name} tensor of shape {list(shape)}: {error}"
        ) from None
    except MemoryError:
        raise errors.ResourceExhaustedError.of(
            f"no memory for a {dtype.name} tensor of shape {list(shape)}"
        ) from None


def listed_values(proto: Any, dtype: DType) -> np.ndarray:
    """The vector of values in the field of a `TensorProto` that `dtype` uses."""
    field = _VALUE_FIELDS.get(dtype, "int_val")
    values = getattr(proto, field)
    if field == "float8_val":
        return np.frombuffer(values, dtype.numpy)
    if field == "half_val":  # Bit patterns, not numbers.
        return np.fromiter(values, np.int32, len(values)).astype(np.uint16).view(dtype.numpy)
    if field == "int_val":
        return np.fromiter(values, np.int32, len(values)).astype(dtype.numpy, copy=False)
    if dtype.is_complex:
        return np.fromiter(values, dtype.real_dtype.numpy, len(values)).view(dtype.numpy)
    return np.fromiter(values[:], dtype.numpy, len(values))


def _fill(values: np.ndarray, dtype: DType, shape: tuple[int, ...]) -> np.ndarray:
    """A message may stop early: its last value, or else zero, stands for the rest."""
    count = math.prod(shape)
    if len(values) == count:
        return values.reshape(shape)
    limits.CONSTANT.check(count * values.itemsize, f"a {dtype.name} tensor of shape {list(shape)}")
    if len(values) > count:
        raise ValueError(f"it has {count} elements but lists {len(values)} values")
    if len(values) == 0:
        values = np.full(1, _default(dtype), dtype.numpy)
    if len(values) == 1:
        return np.broadcast_to(values.reshape(()), shape)
    filled = np.empty(count, dtype.numpy)
    filled[: len(values)] = values
    filled[len(values) :] = values[-1:]
    return filled.reshape(shape)


def _default(dtype: DType) -> Any:
    if dtype is dtypes.string:
        return b""
    return 0 if dtype.is_numpy_compatible else None


def _unpack(content: bytes, dtype: DType, count: int) -> np.ndarray:
    if dtype is dtypes.string:
        return _unpack_strings(content, count)
    if not dtype.is_numpy_compatible:
        raise errors.UnimplementedError.of(f"cannot read packed {dtype.name} values")
    if len(content) != count * dtype.size:
        raise ValueError(f"it needs {count * dtype.size} bytes but holds {len(content)}")
    if dtype is dtypes.bool:  # Any byte but 0 and 1 would be undefined as a bool.
        return np.frombuffer(content, np.uint8) != 0
    return np.frombuffer(content, dtype.numpy)


def _unpack_strings(content: bytes, count: int) -> np.ndarray:
    """All the lengths come first, as varints, and then all the bytes."""
    lengths, position = varints.read_many(content, 0, count)
    if position + sum(lengths) != len(content):
        raise ValueError(f"its strings need {position + sum(lengths)} bytes, not {len(content)}")
    return split_strings(content, position, lengths)


def split_strings(content: bytes, position: int, lengths: list[int]) -> np.ndarray:
    """The vector of strings that lie end to end in `content` from `position` on."""
    strings = np.empty(len(lengths), object)
    for index, length in enumerate(lengths):
        strings[index] = content[position : position + length]
        position += length
    return strings


def from_array(array: np.ndarray, dtype: DType | None = None) -> Any:
    """A `TensorProto` of `array`, whose values are cast to `dtype` when that is given."""
    array = np.asarray(array)
    dtype = dtypes.from_numpy(array.dtype) if dtype is None else dtype.base_dtype
    proto = protos.TensorProto(
        dtype=dtype.as_datatype_enum, tensor_shape={"dim": [{"size": n} for n in array.shape]}
    )
    if dtype is dtypes.string:
        items = array.ravel().tolist()
        proto.string_val.extend(items if {*map(type, items)} == {bytes} else map(_as_bytes, items))
    elif not dtype.is_numpy_compatible:
        getattr(proto, _VALUE_FIELDS[dtype]).extend(array.flat)
    elif array.size == 1 or (array.size and not any(array.strides)):
        # Readers of graphs expect a scalar in the typed field; a broadcast one stays small there.
        list_values(proto, array.flat[:1].astype(dtype.numpy), dtype)
    else:
        proto.tensor_content = array.astype(dtype.numpy, copy=False).tobytes()
    return proto


def list_values(proto: Any, value: np.ndarray, dtype: DType) -> None:
    """Puts a vector in the field of a `TensorProto` that `dtype` uses."""
    field = _VALUE_FIELDS.get(dtype, "int_val")
    if field == "float8_val":
        proto.float8_val = value.tobytes()
        return
    if field == "half_val":
        value = value.view(np.uint16)
    elif dtype.is_complex:
        value = value.view(dtype.real_dtype.numpy)
    getattr(proto, field).extend(value.tolist())


def _as_bytes(value: Any) -> bytes:
    if isinstance(value, str):
        return value.encode()
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    raise TypeError(f"a string tensor holds bytes or str, not {type(value).__name__}")
