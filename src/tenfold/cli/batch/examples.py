"""Reads TFRecord files, as they are or by the names of their features."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from tenfold.base import dtypes, protos
from tenfold.cli.arrays import Arrays
from tenfold.cli.batch.rows import File, Input, Rows, converted, named
from tenfold.cli.batch.text import start_of
from tenfold.core.calling import ops
from tenfold.storage import crc
from tenfold.storage.records import GZIP_MAGIC, read_records

_KINDS = {"bytes_list": dtypes.string, "float_list": dtypes.float32, "int64_list": dtypes.int64}


def _compression(path: str) -> str:
    start = start_of(path, 12)
    if crc.masked(start[:8]) == int.from_bytes(start[8:], "little"):
        return ""
    is_zlib = len(start) > 1 and start[0] & 15 == 8 and not int.from_bytes(start[:2]) % 31
    return "GZIP" if start.startswith(GZIP_MAGIC) else "ZLIB" if is_zlib else ""


def _rows(file: File, convert: Callable[[np.ndarray], Arrays]) -> Iterator[Rows]:
    done = 0
    for records in read_records(file.path, _compression(file.path)):
        numbers = range(done + 1, (done := done + len(records)) + 1)
        yield from converted(file, numbers, np.array(records, object), convert)


def read_serialized(file: File, inputs: Sequence[Input], options: Namespace) -> Iterator[Rows]:
    (target,) = inputs
    return _rows(file, lambda records: {target.name: target.shaped(records)})


def read(file: File, inputs: Sequence[Input], options: Namespace) -> Iterator[Rows]:
    keys_in = cache(partial(named, inputs, noun="feature"))

    def convert(records: np.ndarray) -> Arrays:
        first = protos.parse(records[0], protos.Example, source="it").features.feature
        keys = keys_in(tuple(sorted(first)))
        types = [_stored_type(first[key], x) for key, x in zip(keys, inputs, strict=True)]
        none = np.array([], object)
        *_, values, splits = ops.ParseExampleV2(
            *(records, none, none, none, np.array([key.encode() for key in keys], object), []),
            num_sparse=0,
            sparse_types=[],
            dense_shapes=[],
            ragged_value_types=types,
            ragged_split_types=[dtypes.int64] * len(keys),
        )
        found = zip(inputs, map(np.asarray, values), map(np.diff, splits), strict=True)
        return {target.name: _column(target, flat, sizes) for target, flat, sizes in found}

    return _rows(file, convert)


def _stored_type(feature: Any, target: Input) -> dtypes.DType:
    kind = feature.WhichOneof("kind") or ("bytes_list" if target.is_text else "int64_list")
    if (kind == "bytes_list") != target.is_text:
        raise ValueError(f"{target} cannot take a {kind}")
    return _KINDS[kind]


def _column(target: Input, values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    if (sizes != sizes[0]).any():
        raise ValueError("the records differ in length")
    values = values if sizes[0] == 1 else values.reshape(len(sizes), sizes[0])
    return target.shaped(values if target.is_text else target.cast(values))
