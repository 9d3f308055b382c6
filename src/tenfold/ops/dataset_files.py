"""Datasets that read files. One that is damaged raises once, and the next file follows."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tenfold.base import dtypes, errors, limits
from tenfold.base.dtypes import DType
from tenfold.core.attributes import INDEX, STRING, one_of
from tenfold.core.file_policy import Reads, Writes
from tenfold.core.registry import host_op
from tenfold.ops._pipeline.blocks import Block
from tenfold.ops._pipeline.streams import SHAPES, Dataset, Run, Stream, checked, refusal, scalar
from tenfold.ops._strings import shown, vector
from tenfold.ops.csv import csv_column, csv_fields
from tenfold.storage.filesystems import file_system
from tenfold.storage.lines import read_lines, read_rows
from tenfold.storage.records import (
    RecordWriter,
    check_compression,
    compressor,
    extended,
    pieces,
    read_records,
)

Array = np.ndarray
# From a path to its elements, whose origins count from 0, and errors that reading can go on after.
Reader = Callable[[str], Iterator[Block | errors.OpError]]
_FILES: dict[str, Any] = {"stateful": True, "effects": [Reads("filenames")]}
_SOURCE = "filenames: string, compression_type: string, buffer_size: int64"


@dataclass(eq=False)
class Files(Stream):
    """A checkpoint, like the child of a fork, opens the file again and reads up to its place."""

    kept = "number given"
    run: Run
    stage: str
    unit: str
    paths: list[str]
    reader: Reader
    number: int = 0
    given: int = 0  # elements and errors of this file
    _items: Iterator[Block | errors.OpError] | None = None
    _seen: int = 0
    _process: int = 0

    def produce(self, most: int) -> None:
        if self.number >= len(self.paths):
            self.ended = True
            return
        path = self.paths[self.number]
        if self._items is None or self._process != os.getpid():
            self._items, self._seen, self._process = self.reader(path), 0, os.getpid()
        try:
            item = next(self._items, None)
        except errors.OpError as error:
            item = None
            self.ready.append(error.of(f"{self.stage}: {error}"))
        if item is None:
            self.number, self.given, self._items = self.number + 1, 0, None
            return
        start, count = self.given - self._seen, getattr(item, "count", 1)
        self._seen += count
        if start >= count:
            return
        self.given = self._seen
        if isinstance(item, Block):
            item.origins += self.run.origin(f"{self.unit} {{}} of {path}")
            self.give(item.part(start, count))
        else:
            self.ready.append(item.of(f"{self.stage}: {item}"))


def of_files(stage: str, unit: str, paths: Sequence[str], reader: Reader) -> Dataset:
    return Dataset(lambda run: Files(run, stage, unit, list(paths), reader))


def _paths(filenames: Array) -> list[str]:
    if filenames.ndim > 1:
        raise ValueError(f"filenames must be a scalar or a vector, not {list(filenames.shape)}")
    return list(map(os.fsdecode, filenames.flat))


def _compression(name: Array) -> str:
    return check_compression(os.fsdecode(scalar(name, "compression_type")))


def _strings(read: Callable[..., Iterator[list[bytes]]], *options: Any) -> Reader:
    def reader(path: str) -> Iterator[Block]:
        count = 0
        for items in read(path, *options):
            yield Block(len(items), [vector(items)], np.arange(count, count := count + len(items)))

    return reader


@host_op("TFRecordDataset", f"{_SOURCE} -> handle: variant", metadata="", **_FILES)
@host_op(
    "TFRecordDatasetV2", f"{_SOURCE}, byte_offsets: int64 -> handle: variant", metadata="", **_FILES
)
def records(filenames: Array, compression: Array, _: Array, offsets: Any = 0) -> Dataset:
    if np.any(offsets):
        raise errors.UnimplementedError.of("a record file is read only from its start")
    reader = _strings(read_records, _compression(compression))
    return of_files("TFRecordDataset", "record", _paths(filenames), reader)


@host_op("TextLineDataset", f"{_SOURCE} -> handle: variant", metadata="", **_FILES)
def lines(filenames: Array, compression: Array, _: Array) -> Dataset:
    reader = _strings(read_lines, _compression(compression))
    return of_files("TextLineDataset", "line", _paths(filenames), reader)


def _fixed_records(
    path: str, compression: str, header: int, size: int, footer: int
) -> Iterator[list[bytes]]:
    problem = refusal(
        f"{path} is not a header of {header} bytes, records of {size} and a footer of {footer}"
    )
    if not compression and (file_system(path).size(path) - header - footer) % size:
        raise problem
    source = pieces(path, compression)
    data = extended(b"", source, header + footer)
    if len(data) < header + footer:
        raise problem
    data = data[header:]
    while count := (len(data := extended(data, source, size + footer)) - footer) // size:
        yield [data[at : at + size] for at in range(0, count * size, size)]
        data = data[count * size :]
    if len(data) != footer:
        raise problem


_SIZES = "filenames: string, header_bytes: int64, record_bytes: int64, footer_bytes: int64"


@host_op(
    "FixedLengthRecordDataset",
    f"{_SIZES}, buffer_size: int64 -> handle: variant",
    metadata="",
    **_FILES,
)
@host_op(
    "FixedLengthRecordDatasetV2",
    f"{_SIZES}, buffer_size: int64, compression_type: string -> handle: variant",
    metadata="",
    **_FILES,
)
def fixed_length(
    filenames: Array, header: Array, size: Array, footer: Array, _: Array, compression: Any = None
) -> Dataset:
    sizes = [scalar(header, "header_bytes", 0), scalar(size, "record_bytes", 1)]
    sizes.append(scalar(footer, "footer_bytes", 0))
    limits.RECORD.check(max(sizes), "a record, header or footer")
    kind = "" if compression is None else _compression(compression)
    reader = _strings(_fixed_records, kind, *sizes)
    return of_files("FixedLengthRecordDataset", "record", _paths(filenames), reader)


@dataclass
class Csv:
    compression: str
    has_header: bool
    delimiter: bytes
    quotes: bool
    absent: tuple[bytes, bytes]
    selected: list[int]
    excluded: list[int]
    defaults: list[Array]
    types: Sequence[DType]

    def _fields(self, row: bytes) -> list[bytes]:
        fields = csv_fields(row, self.delimiter, self.quotes, None) or [b""]
        if self.selected:
            fields = [fields[column] for column in self.selected if column < len(fields)]
        elif self.excluded:
            fields = [field for column, field in enumerate(fields) if column not in self.excluded]
        if len(fields) != len(self.types):
            found = f"{shown(row)} has {len(fields)}" if row else "it is empty"
            raise ValueError(
                f"expected {len(self.types)} fields between {shown(self.delimiter)}, but {found}"
            )
        return fields

    def _columns(self, rows: list[bytes]) -> list[Array]:
        columns, table = [], zip(*map(self._fields, rows), strict=True)
        for fields, default, dtype in zip(table, self.defaults, self.types, strict=True):
            try:
                columns.append(csv_column(fields, default, dtype, self.absent))
            except ValueError as problem:
                raise ValueError(f"field {len(columns)}: {problem}") from None
        return columns

    def _parsed(self, path: str, rows: list[bytes], numbers: Sequence[int]) -> Iterator[Any]:
        try:
            columns = self._columns(rows)
        except ValueError as problem:
            if len(rows) == 1:
                yield refusal(f"line {numbers[0] + 1} of {path}: {problem}")
                return
        else:
            yield Block(len(rows), columns, np.array(numbers, np.int64))
            return
        step = -(-len(rows) // 16)
        for at in range(0, len(rows), step):
            yield from self._parsed(path, rows[at : at + step], numbers[at : at + step])

    def __call__(self, path: str) -> Iterator[Block | errors.OpError]:
        skip = int(self.has_header)
        for rows, numbers in read_rows(path, self.compression, self.delimiter, self.quotes):
            if rows[skip:]:
                yield from self._parsed(path, rows[skip:], numbers[skip:])
            skip = 0 if rows else skip
        if skip:
            raise refusal(f"{path} is empty, and so has no header")


_CSV = f"""{_SOURCE}, header: bool, field_delim: string, use_quote_delim: bool, na_value: string,
    select_cols: int64, record_defaults: *output_types"""
_CSV_ATTRS = {"output_types": one_of(dtypes.float32, dtypes.float64) | INDEX | STRING, **SHAPES}


def _rising(columns: Array, name: str) -> list[int]:
    listed = columns.ravel().tolist()
    if listed != sorted(set(listed)) or min(listed, default=0) < 0:
        raise ValueError(f"{name} must rise, and not be negative, but is {listed}")
    return listed


@host_op("CSVDataset", f"{_CSV} -> handle: variant", **_CSV_ATTRS, **_FILES)
@host_op("CSVDatasetV2", f"{_CSV}, exclude_cols: int64 -> handle: variant", **_CSV_ATTRS, **_FILES)
def csv(filenames: Array, compression: Array, *inputs: Any, output_types: Any) -> Dataset:
    _, header, delimiter, quotes, na_value, select, defaults, *exclude = inputs
    selected = _rising(select, "select_cols")
    excluded = _rising(exclude[0], "exclude_cols") if exclude else []
    if len(mark := scalar(delimiter, "field_delim")) != 1:
        raise ValueError(f"field_delim must be one byte, but is {shown(mark)}")
    if selected and (excluded or len(selected) != len(defaults)):
        raise ValueError("select_cols needs one default for each column, and no exclude_cols")
    if any(default.ndim > 1 or default.size > 1 for default in defaults):
        raise ValueError("each default must be a scalar, or a vector of at most one value")
    reader = Csv(
        _compression(compression),
        scalar(header, "header"),
        mark,
        scalar(quotes, "use_quote_delim"),
        (b"", scalar(na_value, "na_value")),
        selected,
        excluded,
        defaults,
        output_types,
    )
    return of_files("CsvDataset", "line", _paths(filenames), reader)


@host_op(
    "DatasetToTFRecord",
    "input_dataset: variant, filename: string, compression_type: string ->",
    stateful=True,
    effects=[Writes("filename")],
)
def to_records(source: Any, filename: Array, compression: Array) -> None:
    path, stream = os.fsdecode(scalar(filename, "filename")), checked(source).ahead(Run())
    with RecordWriter(path, compressor(_compression(compression))) as writer:
        while (row := stream.row()) is not None:
            writer.write(scalar(row[0], "a record"))
