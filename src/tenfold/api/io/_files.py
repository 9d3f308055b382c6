"""Reading and writing whole files, and writing record files."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from tenfold.api._wrappers import plain
from tenfold.frontend.resources import path_of
from tenfold.storage.records import WINDOW_BITS, RecordWriter, check_compression, read_records

read_file = plain("ReadFile", "read_file(filename)", "The bytes of a file.")
matching_files = plain("MatchingFiles", "matching_files(pattern)", "The files that match, sorted.")
write_file = plain("WriteFile", "write_file(filename, contents)", "Writes a file, and its folder.")


@dataclass
class TFRecordOptions:
    """How a record file is compressed: not at all, by "ZLIB" or by "GZIP"."""

    compression_type: str | None = None
    flush_mode: int | None = None
    input_buffer_size: int | None = None
    output_buffer_size: int | None = None
    window_bits: int | None = None
    compression_level: int | None = None
    compression_method: int | None = None
    mem_level: int | None = None
    compression_strategy: int | None = None

    def __post_init__(self) -> None:
        numbered: dict[Any, str] = dict(enumerate(["", "ZLIB", "GZIP"]))  # as in TensorFlow 1
        self.compression_type = numbered.get(self.compression_type, self.compression_type)
        check_compression(self.compression_type or "")

    def _compressor(self) -> Any:
        if not self.compression_type:
            return None
        bits = self.window_bits or WINDOW_BITS[self.compression_type]
        level = -1 if self.compression_level is None else self.compression_level
        return zlib.compressobj(
            level, zlib.DEFLATED, bits, self.mem_level or 9, self.compression_strategy or 0
        )


class TFRecordWriter(RecordWriter):
    """Writes records, each with its length and checksums. `options` may be a compression type."""

    def __init__(self, path: Any, options: Any = None) -> None:
        options = options if isinstance(options, TFRecordOptions) else TFRecordOptions(options)
        super().__init__(path_of(path), options._compressor())


def tf_record_iterator(path: Any, options: Any = None) -> Iterator[bytes]:
    """The records of a file."""
    options = options if isinstance(options, TFRecordOptions) else TFRecordOptions(options)
    return chain.from_iterable(read_records(path_of(path), options.compression_type or ""))


class TFRecordCompressionType:
    NONE, ZLIB, GZIP = range(3)
