"""Ops that write files and checkpoints."""

import os
from contextlib import suppress

import numpy as np

from tenfold.base import errors
from tenfold.base.dtypes import DType
from tenfold.core.file_policy import Writes
from tenfold.core.registry import host_op
from tenfold.ops._operands import scalar
from tenfold.storage.bundle import BundleReader
from tenfold.storage.filesystems import file_system, uris
from tenfold.storage.writer import delete_bundle, write_bundle


@host_op(
    "WriteFile",
    "filename: string, contents: string ->",
    stateful=True,
    effects=[Writes("filename")],
)
def write_file(filename: np.ndarray, contents: np.ndarray) -> None:
    path, data = os.fsdecode(scalar(filename, "filename")), scalar(contents, "contents")
    file_system(path).create_dirs(uris.parent(path))
    with file_system(path).open(path, "wb") as stream:
        stream.write(data)


@host_op(
    "SaveV2",
    "prefix: string, tensor_names: string, shape_and_slices: string, tensors: *dtypes ->",
    stateful=True,
    effects=[Writes("prefix", "checkpoint")],
)
def save_v2(
    prefix: np.ndarray,
    names: np.ndarray,
    slices: np.ndarray,
    tensors: list[np.ndarray],
    *,
    dtypes: tuple[DType, ...],
) -> None:
    if not names.size == slices.size == len(set(names.flat)) == len(tensors):
        raise ValueError(
            f"{len(tensors)} tensors need as many different tensor_names, and shape_and_slices"
        )
    if any(slices.flat):
        raise errors.UnimplementedError.of("Tenfold cannot save partitioned variables")
    named = zip(map(os.fsdecode, names.flat), zip(dtypes, tensors, strict=True), strict=True)
    write_bundle(os.fsdecode(scalar(prefix, "prefix")), dict(named))


@host_op(
    "MergeV2Checkpoints",
    "checkpoint_prefixes: string, destination_prefix: string ->",
    delete_old_dirs=True,
    allow_missing_files=False,
    stateful=True,
    effects=[
        Writes("checkpoint_prefixes", "checkpoint"),
        Writes("destination_prefix", "checkpoint"),
    ],
)
def merge_checkpoints(
    prefixes: np.ndarray,
    destination: np.ndarray,
    *,
    delete_old_dirs: bool,
    allow_missing_files: bool,
) -> None:
    whole = os.fsdecode(scalar(destination, "destination_prefix"))
    parts = list(map(os.fsdecode, prefixes.flat))
    if allow_missing_files:
        parts = [part for part in parts if file_system(part).exists(f"{part}.index")]
    if not parts:
        raise ValueError("none of the checkpoints to merge exists")
    tensors = {}
    for reader in map(BundleReader, parts):
        for name, entry in reader.entries.items():
            if name in tensors:
                raise ValueError(f"{name} is in more than one of the checkpoints")
            tensors[name] = entry.dtype, reader.read(name)
    write_bundle(whole, tensors)
    for part in parts:
        if uris.canonical(part) != uris.canonical(whole):
            delete_bundle(part)
    for folder in set(map(uris.parent, parts)) if delete_old_dirs else ():
        with suppress(errors.OpError):  # it stays unless it is empty
            file_system(folder).delete_dir(folder)
