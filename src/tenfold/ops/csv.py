"""Records of comma-separated values as tensors."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.compiler.native import native
from tenfold.core.attributes import INDEX, STRING, as_bytes, empty_list, one_of
from tenfold.core.registry import host_op
from tenfold.ops._numbers_in import numbers
from tenfold.ops._strings import shown, vector

_QUOTE, _RETURN, _NEWLINE = b'"\r\n'
_FEW = 32


@lru_cache
def _field_pattern(delimiter: bytes, quotes: bool) -> re.Pattern[bytes]:
    """Groups: a plain field, a quoted one, and the delimiter after it unless it is the last."""
    mark = re.escape(delimiter)
    plain = rb"([^%s\r\n%s]*+)" % (mark, b'"' * quotes)
    quoted = rb'"((?:[^"]|"")*+)"' if quotes else rb"(?!)()"
    return re.compile(rb"(?:%s|%s)(?:(%s)|\Z)" % (plain, quoted, mark))


def csv_fields(record: bytes, delimiter: bytes, quotes: bool, most: int | None) -> list[bytes]:
    """The fields of a record. Whatever follows the first `most` may be malformed."""
    if not record:
        return []
    if len(record.translate(None, b'"\r\n')) == len(record):
        return record.split(delimiter)
    pattern, position = _field_pattern(delimiter, quotes), 0
    fields: list[bytes] = []
    while len(fields) != most:
        while record[position : position + 1] in (b"\r", b"\n"):
            position += 1
            if position == len(record):  # TensorFlow then sees no last field.
                return fields
        if not (match := pattern.match(record, position)):
            raise ValueError(
                f"field {len(fields)} of {shown(record)} has a stray quote or line break"
            )
        fields.append(match[1] if match[2] is None else match[2].replace(b'""', b'"'))
        if not match[3]:
            break
        position = match.end()
    return fields


@native
def _flag_present(fields: Any, flags: Any, first: bytes, second: bytes) -> int:
    count = 0
    for i in range(len(fields)):
        flags[i] = (fields[i] != first) & (fields[i] != second)
        count += flags[i]
    return count


def csv_column(fields: Any, default: np.ndarray, dtype: DType, absent: tuple[bytes, bytes]) -> Any:
    """The values of a list or a vector of fields, with the default for those that are `absent`."""
    fields = present = fields if isinstance(fields, np.ndarray) else vector(fields)
    if len(fields) > _FEW or not set(absent).isdisjoint(fields):
        is_present = np.empty(len(fields), bool)
        if _flag_present(fields, is_present.view(np.uint8), *absent) < len(fields):
            present = fields[is_present]
    values = present if dtype is dtypes.string else numbers(present, dtype)
    if present is fields:
        return values
    if not default.size:
        which = f" in record {is_present.argmin()}" if len(fields) > 1 else ""
        raise ValueError(f"it is required, but has no value{which}")
    column = np.repeat(default.reshape(1), len(fields))
    column[is_present] = values
    return column


def _unquoted(out: bytearray, record: bytes, at: int) -> int:
    """Gathers the field whose quote is here, and returns its end, or -1 if it has none."""
    out.clear()
    at += 1
    while at < len(record):
        if record[at] == _QUOTE:
            at += 1
            if at == len(record) or record[at] != _QUOTE:
                return at
        out.append(record[at])
        at += 1
    return -1


def _is_plain(byte: int, delimiter: int, quote: int) -> bool:
    return byte != delimiter and byte != quote and byte != _RETURN and byte != _NEWLINE


@native
def _split(records: Any, delimiter: int, quote: int, selected: Any, is_all: int, table: Any) -> int:
    """Fills a row for each selected column. Returns how many records came before an odd one."""
    out = bytearray()
    for i in range(len(records)):
        record, at, column, taken = records[i], 0, 0, 0
        while taken < len(selected) and at <= len(record):
            start, is_quoted = at, at < len(record) and record[at] == quote
            if is_quoted:
                at = _unquoted(out, record, at)
            while not is_quoted and at < len(record) and _is_plain(record[at], delimiter, quote):
                at += 1
            if not len(record) or at < 0 or (at < len(record) and record[at] != delimiter):
                return i
            if column == selected[taken]:
                if is_quoted:
                    table[taken, i] = bytes(out)
                else:
                    table[taken, i] = record[start:at]
                taken += 1
            at, column = at + 1, column + 1
        if taken < len(selected) or (is_all and at <= len(record)):
            return i
    return len(records)


def _table(
    records: np.ndarray, delimiter: bytes, quotes: bool, selected: Sequence[int], count: int
) -> np.ndarray:
    """The `count` columns of fields."""
    table, done = np.empty((count, len(records)), object), 0
    if delimiter not in b'"\r\n' and _split.pays(len(records) * (3 + count / 5)):
        columns = np.array(selected or range(count), np.int64)
        quote = _QUOTE if quotes else -1
        done = _split(records, delimiter[0], quote, columns, int(not selected), table)
    fields: list[bytes] = []
    for number, record in enumerate(records[done:].tolist(), done):
        own = csv_fields(record, delimiter, quotes, selected[-1] + 1 if selected else None)
        if selected:
            own = [own[column] for column in selected if column < len(own)]
        if len(own) != count:
            raise ValueError(f"record {number} has {len(own)} fields, not {count}: {shown(record)}")
        fields += own
    table[:, done:] = vector(fields).reshape(len(records) - done, count).T
    return table


@host_op(
    "DecodeCSV",
    "records: string, record_defaults: *OUT_TYPE -> output: *OUT_TYPE",
    shaped="* -> *",
    OUT_TYPE=one_of(dtypes.float32, dtypes.float64) | INDEX | STRING,
    field_delim=",",
    use_quote_delim=True,
    na_value="",
    select_cols=empty_list(int),
)
def decode_csv(
    records: np.ndarray,
    defaults: list[np.ndarray],
    *,
    OUT_TYPE: Sequence[DType],
    field_delim: str,
    use_quote_delim: bool,
    na_value: str,
    select_cols: tuple[int, ...],
) -> list[np.ndarray]:
    delimiter, count = as_bytes(field_delim), len(defaults)
    if len(delimiter) != 1:
        raise ValueError(f"field_delim must be one byte, but is {field_delim!r}")
    if select_cols and (
        list(select_cols) != sorted(set(select_cols))
        or select_cols[0] < 0
        or len(select_cols) != count
    ):
        raise ValueError(f"select_cols must be {count} rising columns, but is {list(select_cols)}")
    if any(default.ndim > 1 or default.size > 1 for default in defaults):
        raise ValueError("each default must be a scalar, or a vector of at most one value")
    table = _table(records.ravel(), delimiter, use_quote_delim, select_cols, count)
    columns, absent = [], (b"", as_bytes(na_value))
    for index, (default, dtype) in enumerate(zip(defaults, OUT_TYPE, strict=True)):
        try:
            columns.append(csv_column(table[index], default, dtype, absent))
        except ValueError as problem:
            raise ValueError(f"field {index}: {problem}") from None
    return [column.reshape(records.shape) for column in columns]
