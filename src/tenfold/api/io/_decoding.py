"""Tensors from bytes and text, and back."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

from tenfold.api._wrappers import mapped, plain
from tenfold.base import dtypes
from tenfold.base.shapes import unknown_shape
from tenfold.core.calling import ops
from tenfold.frontend.composite import SparseTensor, sparse_parts

decode_base64 = mapped("DecodeBase64", "decode_base64(input)", "The bytes of web-safe base64.")
encode_base64 = mapped("EncodeBase64", "encode_base64(input, pad=False)", "Web-safe base64.")
decode_compressed = mapped(
    "DecodeCompressed", "decode_compressed(bytes, compression_type='')", "Undoes 'ZLIB' or 'GZIP'."
)
serialize_tensor = plain("SerializeTensor", "serialize_tensor(tensor)", "A TensorProto's bytes.")
parse_tensor = plain(
    "ParseTensor",
    "parse_tensor(serialized, out_type)",
    "The inverse of `serialize_tensor`.",
    attrs="out_type",
)


def decode_raw(
    input_bytes: Any,
    out_type: Any,
    little_endian: bool = True,
    fixed_length: Any = None,
    name: str | None = None,
) -> Any:
    """The bytes of each string as numbers, after padding or cutting to `fixed_length`."""
    attrs = {"out_type": out_type, "little_endian": little_endian, "name": name}
    if fixed_length is None:
        return ops.DecodeRaw(input_bytes, **attrs)
    return ops.DecodePaddedRaw(input_bytes, fixed_length, **attrs)


def decode_csv(
    records: Any,
    record_defaults: Any,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Any = None,
    name: str | None = None,
) -> Any:
    """A tensor for each column. An empty default makes its column required."""
    if select_cols is not None:
        rising = all(a < b for a, b in pairwise([-1, *select_cols]))
        if not rising or len(select_cols) != len(record_defaults):
            raise ValueError(f"select_cols must rise from 0, one for each default: {select_cols}")
    return ops.DecodeCSV(
        records,
        list(record_defaults),
        field_delim=field_delim,
        use_quote_delim=use_quote_delim,
        na_value=na_value,
        select_cols=select_cols,
        name=name,
    )


def serialize_sparse(sp_input: Any, out_type: Any = dtypes.string, name: str | None = None) -> Any:
    """The three parts of a sparse tensor, each serialized."""
    return ops.SerializeSparse(*sparse_parts(sp_input), out_type=out_type, name=name)


def serialize_many_sparse(
    sp_input: Any, out_type: Any = dtypes.string, name: str | None = None
) -> Any:
    """`serialize_sparse` for each row."""
    return ops.SerializeManySparse(*sparse_parts(sp_input), out_type=out_type, name=name)


def deserialize_many_sparse(
    serialized_sparse: Any, dtype: Any, rank: Any = None, name: str | None = None
) -> Any:
    """The inverse of `serialize_many_sparse`."""
    result = SparseTensor(*ops.DeserializeManySparse(serialized_sparse, dtype=dtype, name=name))
    result.set_shape(unknown_shape(rank))
    return result


def decode_proto(
    bytes: Any,
    message_type: str,
    field_names: Any,
    output_types: Any,
    descriptor_source: Any = "local://",
    message_format: str = "binary",
    sanitize: bool = False,
    name: str | None = None,
) -> Any:
    """How many values each message has in each field, and for each field those values, padded."""
    fields = {
        "message_type": message_type,
        "field_names": field_names,
        "output_types": output_types,
    }
    form = {"descriptor_source": descriptor_source, "message_format": message_format}
    return ops.DecodeProtoV2(bytes, **fields, **form, sanitize=sanitize, name=name)


def fingerprint(data: Any, method: Any = "farmhash64", name: str | None = None) -> Any:
    """Eight bytes that identify each row, the same on every machine."""
    return ops.Fingerprint(data, method, name=name)
