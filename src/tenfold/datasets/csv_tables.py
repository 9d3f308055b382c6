"""`make_csv_dataset`: batches of named columns, whose names and types come from the files."""

from __future__ import annotations

import itertools
import os
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.datasets.dataset import Dataset
from tenfold.datasets.readers import CsvDataset, in_lanes
from tenfold.ops._numbers_in import numbers
from tenfold.ops.csv import csv_fields
from tenfold.storage.filesystems import file_system
from tenfold.storage.lines import read_rows
from tenfold.storage.records import check_compression

_OTHER_DELIMITERS = b",;\t|"


def _matching(file_pattern: Any) -> list[str]:
    patterns = file_pattern if isinstance(file_pattern, list | tuple) else [file_pattern]
    paths = [path for x in map(os.fsdecode, patterns) for path in file_system(x).glob(x)]
    if not paths:
        raise ValueError(f"No files match {file_pattern!r}.")
    return paths


def epochs(dataset: Dataset, shuffle: bool, buffer_size: int, seed: Any, count: Any) -> Dataset:
    dataset = dataset.shuffle(buffer_size, seed) if shuffle else dataset
    return dataset if count == 1 else dataset.repeat(count)


class _Sample:
    """Reads the start of files, as `CsvDataset` will."""

    def __init__(self, compression: str | None, delimiter: str, quotes: bool) -> None:
        self._options = check_compression(compression or ""), delimiter.encode(), quotes

    def rows(self, path: str) -> Iterator[tuple[str, list[bytes]]]:
        """Each row's place and fields."""
        for rows, lines in read_rows(path, *self._options):
            for row, line in zip(rows, lines, strict=True):
                place = f"line {line + 1} of {path}"
                try:
                    yield place, csv_fields(row, *self._options[1:], None) or [b""]
                except ValueError as problem:
                    raise ValueError(f"{place}: {problem}") from None

    def header(self, paths: list[str], encoding: str) -> list[str]:
        headers = [next(self.rows(path), ("", None))[1] for path in paths]
        for path, header in zip(paths, headers, strict=True):
            if header is None:
                raise ValueError(f"{path} is empty, and so has no header.")
            if header != headers[0]:
                raise ValueError(f"{path} has another header than {paths[0]}.")
        self._check_delimiter(paths[0])
        try:
            return [name.decode(encoding) for name in headers[0] or ()]
        except UnicodeDecodeError:
            raise ValueError(
                f"The header of {paths[0]} is not {encoding}: pass `encoding`."
            ) from None

    def _check_delimiter(self, path: str) -> None:
        """With the wrong one, a table would pass for a single column of text."""
        lines = [
            row for rows, _ in itertools.islice(read_rows(path, *self._options), 1) for row in rows
        ]
        if not lines or self._options[1] in lines[0]:
            return
        for mark in _OTHER_DELIMITERS:
            if all(mark in line for line in lines[:10] if line):
                raise ValueError(
                    f"{path} seems to be separated by {chr(mark)!r}: pass `field_delim`."
                )


def _narrowest(fields: list[bytes]) -> DType:
    """A column that has no values at all is taken for text."""
    for dtype in (dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64) if fields else ():
        with suppress(ValueError):
            values = numbers(fields, dtype)
            if dtype is dtypes.float64 or np.isfinite(values).all():
                return dtype
    return dtypes.string


def _inferred(rows: Iterator[Any], width: int, columns: Sequence[int], absent: Any) -> list[Any]:
    table = []
    for place, fields in rows:
        if len(fields) != width:
            found = "is empty" if fields == [b""] else f"has {len(fields)} fields"
            raise ValueError(f"Expected {width} fields, one for each name, but {place} {found}.")
        table.append(fields)
    types = [_narrowest([row[n] for row in table if row[n] not in absent]) for n in columns]
    return [[b""] if dtype is dtypes.string else np.zeros(1, dtype.numpy) for dtype in types]


def _selected(chosen: Sequence[Any], names: list[str]) -> list[int]:
    columns = [names.index(x) if x in names else x for x in chosen]
    for column in columns:
        if column not in range(len(names)) or columns.count(column) > 1:
            raise ValueError(f"The column {column!r} is selected twice, or is not among {names}.")
    return sorted(columns)


def make_csv_dataset(
    file_pattern: Any,
    batch_size: Any,
    column_names: Sequence[str] | None = None,
    column_defaults: Sequence[Any] | None = None,
    label_name: str | None = None,
    select_columns: Sequence[Any] | None = None,
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    header: bool = True,
    num_epochs: Any = None,
    shuffle: bool = True,
    shuffle_buffer_size: int = 10000,
    shuffle_seed: Any = None,
    prefetch_buffer_size: Any = None,
    num_parallel_reads: Any = None,
    sloppy: bool = False,
    num_rows_for_inference: int | None = 100,
    compression_type: str | None = None,
    ignore_errors: bool = False,
    encoding: str = "utf-8",
) -> Dataset:
    """Batches that are a dict of columns or, with `label_name`, a pair of that and the label."""
    paths, sample = _matching(file_pattern), _Sample(compression_type, field_delim, use_quote_delim)
    if column_names is None and not header:
        raise ValueError("Without a header, `column_names` is needed.")
    names = sample.header(paths, encoding) if column_names is None else list(column_names)
    if len(set(names)) != len(names):
        raise ValueError(f"The columns of {paths[0]} need names that differ, but are {names}.")
    columns = range(len(names)) if select_columns is None else _selected(select_columns, names)
    if column_defaults is None:
        bodies = (itertools.islice(sample.rows(path), int(header), None) for path in paths)
        rows = itertools.islice(itertools.chain.from_iterable(bodies), num_rows_for_inference)
        sound = (row for row in rows if not ignore_errors or len(row[1]) == len(names))
        column_defaults = _inferred(sound, len(names), columns, (b"", na_value.encode()))
    if len(column_defaults) != len(names := [names[column] for column in columns]):
        raise ValueError(f"`column_defaults` needs an item for each of the columns {names}.")
    if label_name is not None and label_name not in names:
        raise ValueError(f"The label {label_name!r} is not among the columns {names}.")

    def read(path: Any) -> Dataset:
        chosen = None if select_columns is None else list(columns)
        options = header, field_delim, use_quote_delim, na_value, chosen
        rows = CsvDataset(path, column_defaults, compression_type, None, *options)
        return rows.ignore_errors() if ignore_errors else rows

    def named(*values: Any) -> Any:
        features = OrderedDict(zip(names, values, strict=True))
        return features if label_name is None else (features, features.pop(label_name))

    files = Dataset.from_tensor_slices(paths)
    files = files.shuffle(len(paths), shuffle_seed) if shuffle else files
    dataset = in_lanes(files, read, num_parallel_reads)
    dataset = epochs(dataset, shuffle, shuffle_buffer_size, shuffle_seed, num_epochs)
    dataset = dataset.batch(batch_size, drop_remainder=num_epochs is None).map(named)
    return dataset.prefetch(prefetch_buffer_size)
