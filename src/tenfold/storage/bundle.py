"""Tensor bundles, the checkpoint format of TensorFlow 1.0 and later.

`PREFIX.index` is a table from each tensor's name to its dtype, its shape and the place of its bytes
in one of the `PREFIX.data-*` files.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, BinaryIO, Literal

import numpy as np

from tenfold.base import dtypes, errors, protos, tensor_protos, varints
from tenfold.base.allocation import aligned_bytes
from tenfold.storage import crc, slices
from tenfold.storage.filesystems import file_system, uris
from tenfold.storage.filesystems.interface import ABSENT
from tenfold.storage.reader import CheckpointReader, Entry, damaged, parse_entry
from tenfold.storage.table import read_table

FORMAT_VERSION = 1
OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"
_CHECKSUM_SIZE = 4
_streams: ContextVar[dict[str, tuple[BinaryIO, int]]] = ContextVar("streams")


def shard_path(prefix: str, shard: int, count: int) -> str:
    return f"{prefix}.data-{shard:05d}-of-{count:05d}"


def lengths_checksum(lengths: list[int], order: Literal["big", "little"]) -> int:
    """It covers the lengths of strings as their writer held them in memory, not as stored."""
    return crc.extend(0, b"".join(n.to_bytes(4 if n < 2**32 else 8, order) for n in lengths))


def files_beside(prefix: str) -> list[str]:
    """The paths that are `prefix`, a dot and more."""
    try:
        names = file_system(prefix).children(uris.parent(prefix) or ".")
    except ABSENT:
        return []
    stem = os.path.basename(prefix)
    return sorted(prefix + name[len(stem) :] for name in names if name.startswith(f"{stem}."))


def legacy_files(prefix: str) -> list[str]:
    """The V1 checkpoint of this name, or its shards that match this pattern."""
    files = file_system(prefix)
    return list(filter(files.is_file, [prefix] if files.exists(prefix) else files.glob(prefix)))


def checkpoint_exists(prefix: str) -> bool:
    return file_system(prefix).exists(f"{prefix}.index") or bool(legacy_files(prefix))


def open_checkpoint(prefix: str | os.PathLike[str]) -> CheckpointReader:
    """A reader for the bundle at `prefix`, or else for the V1 file or pattern of that name."""
    prefix = os.fspath(prefix)
    if not file_system(prefix).exists(f"{prefix}.index") and (paths := legacy_files(prefix)):
        from tenfold.storage.legacy import LegacyReader

        return LegacyReader(prefix, paths)
    return BundleReader(prefix)


@contextmanager
def reading_many() -> Iterator[None]:
    """Keeps data files open meanwhile. That saves round trips, and a save cannot swap them."""
    token = _streams.set({})
    try:
        yield
    finally:
        for stream, _ in _streams.get().values():
            stream.close()
        _streams.reset(token)


class BundleReader(CheckpointReader):
    """Reads the bundle whose index is `prefix + ".index"`."""

    def __init__(self, prefix: str) -> None:
        super().__init__(prefix)
        self._index_path = path = f"{prefix}.index"
        table = read_table(path)
        header = protos.parse(table.pop(b"", b""), protos.BundleHeaderProto, source=path)
        if not header.HasField("version"):
            raise errors.DataLossError.of(f"{path} is damaged: it has no checkpoint header")
        if header.version.min_consumer > FORMAT_VERSION:
            raise errors.InvalidArgumentError.of(
                f"{path} needs version {header.version.min_consumer} of the checkpoint format, "
                f"and only version {FORMAT_VERSION} is supported"
            )
        self._shard_count: int = header.num_shards
        self._big_endian: bool = header.endianness == protos.BundleHeaderProto.BIG
        self._records = {
            key: protos.parse(value, protos.BundleEntryProto, source=path)
            for key, value in table.items()
        }
        for key, record in self._records.items():
            if not key.startswith(slices.KEY_PREFIX):
                name = key.decode(errors="surrogateescape")
                self.entries[name] = parse_entry(name, record.dtype, record.shape, path)

    def _read(self, name: str) -> np.ndarray:
        if _streams.get(None) is None:
            with reading_many():
                return self._read(name)
        key, entry = name.encode(errors="surrogateescape"), self.entries[name]
        record = self._records[key]
        try:
            if not record.slices:
                self._check(name, record, entry)
                return self._load(name, record, entry)
            parts = [self._part(key, slice_proto, entry) for slice_proto in record.slices]
            for part in parts:
                self._check(name, *part)
            return slices.assemble(
                entry.shape, entry.dtype.numpy, record.slices, lambda i: self._load(name, *parts[i])
            )
        except ValueError as error:
            raise damaged(self._index_path, name, error) from None

    def _part(self, key: bytes, slice_proto: Any, whole: Entry) -> tuple[Any, Entry]:
        shape = slices.slice_shape(slice_proto, whole.shape)
        record = self._records.get(slices.slice_key(key, slice_proto))
        if record is None:
            raise ValueError("one of its slices is missing")
        return record, Entry(whole.dtype, shape)

    def _shard_path(self, record: Any) -> str:
        return shard_path(self.prefix, record.shard_id, self._shard_count)

    def _opened(self, path: str) -> tuple[BinaryIO, int]:
        """The stream of a data file, and its size."""
        if path not in (streams := _streams.get()):
            stream = file_system(path).open(path)
            streams[path] = stream, stream.seek(0, os.SEEK_END)
        return streams[path]

    def _check(self, name: str, record: Any, entry: Entry) -> None:
        """Holds the index to the size of the data file, so that it cannot exhaust memory."""
        count = math.prod(entry.shape)
        if entry.dtype is dtypes.string:
            fits = record.size >= count + _CHECKSUM_SIZE  # Each length takes at least a byte.
        else:
            fits = record.size == count * entry.dtype.size
        if not fits or record.dtype != entry.dtype.as_datatype_enum:
            raise ValueError(f"{record.size} bytes are not {entry.dtype.name} {list(entry.shape)}")
        if record.offset < 0 or not 0 <= record.shard_id < self._shard_count:
            raise ValueError(f"there is no byte {record.offset} of shard {record.shard_id}")
        path, end = self._shard_path(record), record.offset + record.size
        _, file_size = self._opened(path)
        if end > file_size:
            raise damaged(path, name, f"it ends at byte {end}, but the file has only {file_size}")

    def _load(self, name: str, record: Any, entry: Entry) -> np.ndarray:
        path = self._shard_path(record)
        data = aligned_bytes(record.size)  # kernels may read it where it lies
        stream: Any = self._opened(path)[0]
        try:
            stream.seek(record.offset)
            if stream.readinto(data.data) != record.size:
                raise ValueError("the file shrank while it was read")
            values, checksum = self._decode(data, entry)
        except ValueError as error:
            raise damaged(path, name, error) from None
        if crc.mask(checksum) != record.crc32c:
            raise damaged(path, name, "its bytes do not match their checksum")
        return values.reshape(entry.shape)

    def _decode(self, data: np.ndarray, entry: Entry) -> tuple[np.ndarray, int]:
        """The vector of values in `data`, sharing its memory if it can, and their checksum."""
        if entry.dtype is dtypes.string:
            return self._decode_strings(data.tobytes(), math.prod(entry.shape))
        checksum = crc.extend(0, data)
        if entry.dtype is dtypes.bool:  # Any byte but 0 and 1 would be undefined as a bool.
            np.minimum(data, 1, out=data)
        if self._big_endian:
            data.view(f"u{entry.dtype.real_dtype.size}").byteswap(inplace=True)
        return data.view(entry.dtype.numpy), checksum

    def _decode_strings(self, data: bytes, count: int) -> tuple[np.ndarray, int]:
        """Strings are stored as their lengths, a checksum of the lengths, and then their bytes."""
        lengths, position = varints.read_many(data, 0, count)
        if position + _CHECKSUM_SIZE + sum(lengths) != len(data):
            raise ValueError("the lengths of its strings do not add up to its size")
        checksum = lengths_checksum(lengths, "big" if self._big_endian else "little")
        checksum = crc.extend(checksum, data[position:])
        return tensor_protos.split_strings(data, position + _CHECKSUM_SIZE, lengths), checksum


def stored_objects(reader: CheckpointReader) -> Any:
    """The nodes of the checkpoint's object graph."""
    data = reader.read(OBJECT_GRAPH_KEY).item()
    nodes = protos.parse(data, protos.TrackableObjectGraph, source=reader.prefix).nodes
    links = [child.node_id for node in nodes for child in node.children]
    links += [slot.slot_variable_node_id for node in nodes for slot in node.slot_variables]
    if not all(0 <= number < len(nodes) for number in [0, *links]):
        raise errors.DataLossError.of(f"{reader.prefix} is damaged: it lacks some of its objects")
    return nodes
