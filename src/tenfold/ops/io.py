"""Ops that read files and checkpoints."""

import os
from functools import lru_cache

import numpy as np

from tenfold.base import errors
from tenfold.base.dtypes import DType
from tenfold.core.file_policy import Reads
from tenfold.core.registry import host_op
from tenfold.ops._operands import scalar
from tenfold.storage.bundle import open_checkpoint, reading_many
from tenfold.storage.filesystems import file_system
from tenfold.storage.reader import CheckpointReader


def _single(array: np.ndarray, name: str) -> str:
    if array.size != 1:
        raise ValueError(f"{name} must hold one string, not {array.size}")
    return os.fsdecode(array.item())


@host_op(
    "ReadFile",
    "filename: string -> contents: string",
    shaped="-> -",
    stateful=True,
    effects=[Reads("filename")],
)
def read_file(filename: np.ndarray) -> np.ndarray:
    path = os.fsdecode(scalar(filename, "filename"))
    return np.array(file_system(path).read(path), object)


@host_op(
    "MatchingFiles",
    "pattern: string -> filenames: string",
    shaped="-> ?",
    stateful=True,
    effects=[Reads("pattern", "pattern")],
)
def matching_files(pattern: np.ndarray) -> np.ndarray:
    if pattern.ndim > 1:
        raise ValueError(f"pattern must be a scalar or a vector, not {list(pattern.shape)}")
    patterns = map(os.fsdecode, pattern.flat)
    found = [os.fsencode(path) for each in patterns for path in file_system(each).glob(each)]
    return np.array(sorted(found), object)


@host_op(
    "ShardedFilename",
    "basename: string, shard: int32, num_shards: int32 -> filename: string",
    shaped="-> -",
)
def sharded_filename(basename: np.ndarray, shard: np.ndarray, num_shards: np.ndarray) -> bytes:
    parts = (
        scalar(basename, "basename"),
        scalar(shard, "shard"),
        scalar(num_shards, "num_shards"),
    )
    return b"%s-%05d-of-%05d" % parts


@host_op(
    "ShardedFilespec", "basename: string, num_shards: int32 -> filename: string", shaped="-> -"
)
def sharded_filespec(basename: np.ndarray, num_shards: np.ndarray) -> bytes:
    parts = scalar(basename, "basename"), scalar(num_shards, "num_shards")
    return b"%s-?????-of-%05d" % parts


def _reader(prefix: str) -> CheckpointReader:
    """Old savers have a node for each variable, and each would otherwise parse the whole index."""
    try:
        index = file_system(prefix).read(f"{prefix}.index")
    except errors.NotFoundError:
        return open_checkpoint(prefix)
    return _reader_of_index(prefix, index)


@lru_cache(1)
def _reader_of_index(prefix: str, index: bytes) -> CheckpointReader:
    return open_checkpoint(prefix)


def _region(spec: str, shape: tuple[int, ...]) -> tuple[slice, ...]:
    """`4 6 0,2:-` is rows 0 and 1 of a tensor of shape [4, 6]."""
    *sizes, extents = spec.split()
    if tuple(map(int, sizes)) != shape or extents.count(":") + 1 != len(shape):
        raise ValueError(f"the slice {spec!r} is not one of a tensor of shape {list(shape)}")
    region = []
    for extent, size in zip(extents.split(":"), shape, strict=True):
        start, length = (0, size) if extent == "-" else map(int, extent.split(","))
        if not 0 <= start <= start + length <= size:
            raise errors.InternalError.of(f"the slice {spec!r} lies outside {list(shape)}")
        region.append(slice(start, start + length))
    return tuple(region)


def _restored(reader: CheckpointReader, name: str, spec: str, dtype: DType) -> np.ndarray:
    array = reader.read(name)
    if (stored := reader.entries[name].dtype) is not dtype:
        raise ValueError(f"{name} is {stored.name} in {reader.prefix}, not {dtype.name}")
    return array[_region(spec, array.shape)].copy() if spec else array


@host_op(
    "RestoreV2",
    "prefix: string, tensor_names: string, shape_and_slices: string -> tensors: *dtypes",
    stateful=True,
    effects=[Reads("prefix", "checkpoint")],
)
def restore_v2(
    prefix: np.ndarray, names: np.ndarray, slices: np.ndarray, *, dtypes: tuple[DType, ...]
) -> list[np.ndarray]:
    if not names.shape == slices.shape == (len(dtypes),):
        raise ValueError(
            f"{len(dtypes)} dtypes need as many tensor_names and shape_and_slices, "
            f"not {list(names.shape)} and {list(slices.shape)}"
        )
    reader = _reader(_single(prefix, "prefix"))
    with reading_many():
        return [
            _restored(reader, os.fsdecode(name), spec.decode(), dtype)
            for name, spec, dtype in zip(names, slices, dtypes, strict=True)
        ]


@host_op(
    "RestoreSlice",
    "file_pattern: string, tensor_name: string, shape_and_slice: string -> tensor: dt",
    preferred_shard=-1,
    stateful=True,
    effects=[Reads("file_pattern", "checkpoint")],
)
def restore_slice(
    pattern: np.ndarray, name: np.ndarray, spec: np.ndarray, *, dt: DType
) -> np.ndarray:
    reader = _reader(_single(pattern, "file_pattern"))
    return _restored(reader, _single(name, "tensor_name"), _single(spec, "shape_and_slice"), dt)


@host_op(
    "Restore",
    "file_pattern: string, tensor_name: string -> tensor: dt",
    preferred_shard=-1,
    stateful=True,
    effects=[Reads("file_pattern", "checkpoint")],
)
def restore(pattern: np.ndarray, name: np.ndarray, *, dt: DType) -> np.ndarray:
    return restore_slice(pattern, name, np.array(b"", object), dt=dt)
