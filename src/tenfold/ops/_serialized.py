"""Tensors as the bytes of a `TensorProto`."""

import numpy as np

from tenfold.base import dtypes, errors, protos, tensor_protos
from tenfold.base.dtypes import DType


def _require_plain(dtype: DType) -> None:
    if not dtype.is_numpy_compatible:
        raise errors.UnimplementedError.of(f"{dtype.name} tensors have no serialized form")


def serialize_tensor(x: np.ndarray, dtype: DType) -> bytes:
    _require_plain(dtype)
    if dtype is dtypes.string:
        return tensor_protos.from_array(x, dtype).SerializeToString()
    # Unlike in a graph, even one number is packed.
    return protos.TensorProto(
        dtype=dtype.as_datatype_enum,
        tensor_shape={"dim": [{"size": size} for size in x.shape]},
        tensor_content=x.tobytes(),
    ).SerializeToString()


def parse_tensor(data: bytes, dtype: DType) -> np.ndarray:
    _require_plain(dtype)
    proto = protos.parse(data, protos.TensorProto, source="the string", refusal=ValueError)
    array = tensor_protos.to_array(proto)
    if proto.dtype != dtype.as_datatype_enum:
        raise ValueError(f"the tensor is {dtypes.from_enum(proto.dtype).name}, not {dtype.name}")
    return array
