"""Lookup tables. TensorFlow 1 passes them as string references, and the V2 ops as resources."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.attributes import as_bytes
from tenfold.core.file_policy import Reads
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op, op
from tenfold.core.resources import Context
from tenfold.ops._numbers_in import to_number
from tenfold.ops._operands import require_rank, scalar
from tenfold.ops._strings import known_sizes, shown
from tenfold.ops._tables import DenseTable, StaticTable, Table
from tenfold.prims import Value, concrete
from tenfold.storage.filesystems import file_system

F = TypeVar("F", bound=Callable[..., Any])

_HANDLES = {"": "table_handle: ref string", "V2": "table_handle: resource"}
_NAMING: dict[str, Any] = {"container": "", "shared_name": "", "use_node_name_sharing": False}
_VALUE_SHAPE: dict[str, Any] = {"value_shape": TensorShape([])}
_DENSE: dict[str, Any] = {"initial_num_buckets": 131072, "max_load_factor": 0.8, **_VALUE_SHAPE}
_WHOLE_LINE, _LINE_NUMBER = -2, -1


def _checked(table: Any, key_dtype: DType | None = None, value_dtype: DType | None = None) -> Table:
    if not isinstance(table, Table):
        raise ValueError(f"the resource is a {type(table).__name__}, not a table")
    given = key_dtype or table.key_dtype, value_dtype or table.value_dtype
    if given != (table.key_dtype, table.value_dtype):
        raise ValueError(
            f"the table maps {table.key_dtype.name} to {table.value_dtype.name}, "
            f"not {given[0].name} to {given[1].name}"
        )
    return table


def _create(
    kind: type[Table],
    *reserved: np.ndarray | Value,
    key_dtype: DType,
    value_dtype: DType,
    value_shape: TensorShape,
    initial_num_buckets: int,
    max_load_factor: float,
    container: str,
    shared_name: str,
    use_node_name_sharing: bool,
    context: Context | None,
) -> Table:
    keys = tuple(concrete(key, "iuO") if isinstance(key, Value) else key for key in reserved)
    dense = (keys, initial_num_buckets, max_load_factor) if kind is DenseTable else ()
    new = partial(kind, key_dtype, value_dtype, known_sizes(value_shape), *dense)
    if context is None:
        return new()
    name = shared_name or (context.name if use_node_name_sharing else "")
    return _checked(context.shared(container, name, new), key_dtype, value_dtype)


def _declare_table(name: str, kind: type[Table], inputs: str = "", **attrs: Any) -> None:
    """Declares an anonymous table, and the two ops that keep theirs under a name."""
    create = partial(_create, kind, **{key: _DENSE[key] for key in _DENSE.keys() - attrs})
    attrs |= {"key_dtype": DType, "value_dtype": DType}
    signature = f"{inputs} -> {_HANDLES['V2']}"
    anonymous = partial(create, context=None, **_NAMING)
    host_op(f"Anonymous{name}", signature, shaped="-> -", stateful=True, **attrs)(anonymous)
    host_op(f"{name}V2", signature, shaped="-> -", **_NAMING, **attrs)(create)
    # The oldest form of the dense table has no deleted_key.
    op(name, f"{inputs.partition(',')[0]} -> {_HANDLES['']}", **_NAMING, **attrs)(create)


_declare_table("HashTable", StaticTable)
_declare_table("MutableHashTable", Table)
_declare_table("MutableHashTableOfTensors", Table, **_VALUE_SHAPE)
_declare_table(
    "MutableDenseHashTable", DenseTable, "empty_key: key_dtype, deleted_key: key_dtype", **_DENSE
)


def _table_op(name: str, signature: str, **attrs: Any) -> Callable[[F], F]:
    def declare(function: F) -> F:
        for suffix, handle in _HANDLES.items():
            host_op(name + suffix, f"{handle}, {signature}", stateful=True, **attrs)(function)
        return function

    return declare


@_table_op("LookupTableFind", "keys: Tin, default_value: Tout -> values: Tout")
def find(table: Any, keys: np.ndarray, default: np.ndarray, *, Tin: DType, Tout: DType) -> Any:
    return _checked(table, Tin, Tout).find(keys, default)


@_table_op("LookupTableInsert", "keys: Tin, values: Tout ->")
def insert(table: Any, keys: np.ndarray, values: np.ndarray, *, Tin: DType, Tout: DType) -> None:
    _checked(table, Tin, Tout).insert(keys, values)


@host_op("LookupTableRemoveV2", "table_handle: resource, keys: Tin ->", stateful=True)
def remove(table: Any, keys: np.ndarray, *, Tin: DType) -> None:
    _checked(table, Tin).remove(keys)


@_table_op("LookupTableImport", "keys: Tin, values: Tout ->")
def restore(table: Any, keys: np.ndarray, values: np.ndarray, *, Tin: DType, Tout: DType) -> None:
    _checked(table, Tin, Tout).restore(keys, values)


@_table_op("LookupTableExport", "-> keys: Tkeys, values: Tvalues")
def export(table: Any, *, Tkeys: DType, Tvalues: DType) -> tuple[np.ndarray, np.ndarray]:
    return _checked(table, Tkeys, Tvalues).export()


@_table_op("LookupTableSize", "-> size: int64", shaped="-> -")
def size(table: Any) -> int:
    return len(_checked(table).rows)


def _static(table: Table) -> StaticTable:
    if not isinstance(table, StaticTable):
        raise ValueError("only a static table can be initialized, and this one is mutable")
    return table


@_table_op("InitializeTable", "keys: Tkey, values: Tval ->")
def initialize(
    table: Any, keys: np.ndarray, values: np.ndarray, *, Tkey: DType, Tval: DType
) -> None:
    require_rank(keys, 1, "keys")
    _static(_checked(table, Tkey, Tval)).restore(keys, values)


def _lines(path: str, count: int) -> list[bytes]:
    """The first `count` lines, or all for -1. As in TensorFlow, a byte order mark is kept."""
    lines = [line.removesuffix(b"\r") for line in file_system(path).read(path).split(b"\n")]
    if not lines[-1]:
        lines.pop()
    if count < 0 and not lines:
        raise errors.OutOfRangeError.of(f"{path} is empty")
    if count >= 0:
        del lines[count:]
    if b"" in lines:
        raise ValueError(f"line {lines.index(b'') + 1} of {path} is empty")
    if len(lines) < count:
        raise ValueError(f"{path} has {len(lines)} lines, but vocab_size is {count}")
    return lines


def _column(path: str, lines: list[bytes], index: int, dtype: DType, delimiter: bytes) -> list[Any]:
    if index == _WHOLE_LINE and dtype is dtypes.string:
        return lines
    column: list[Any] = []
    try:
        for line in lines:
            fields = [line] if index == _WHOLE_LINE else line.split(delimiter)[index:]
            if not fields:
                raise ValueError(f"it has no column {index} when split at {shown(delimiter)}")
            column.append(fields[0] if dtype is dtypes.string else to_number(fields[0], dtype))
    except ValueError as problem:
        raise ValueError(f"line {len(column) + 1} of {path}: {problem}") from None
    return column


@_table_op(
    "InitializeTableFromTextFile",
    "filename: string ->",
    key_index=int,
    value_index=int,
    vocab_size=-1,
    delimiter="\t",
    offset=0,
    effects=[Reads("filename")],
)
def initialize_from_file(
    handle: Any,
    filename: np.ndarray,
    *,
    key_index: int,
    value_index: int,
    vocab_size: int,
    delimiter: str,
    offset: int,
) -> None:
    table, mark = _static(_checked(handle)), as_bytes(delimiter)
    if len(mark) != 1:
        raise ValueError(f"the delimiter must be one byte, but is {delimiter!r}")
    sources = [(key_index, table.key_dtype), (value_index, table.value_dtype)]
    for index, dtype in sources:
        if index < _WHOLE_LINE or (index == _LINE_NUMBER and dtype is not dtypes.int64):
            raise ValueError(f"the index {index} cannot give {dtype.name} keys or values")
    if table.rows:
        return
    path = os.fsdecode(scalar(filename, "filename"))
    lines = _lines(path, vocab_size)
    numbers = range(offset, offset + len(lines))
    keys, values = (
        np.fromiter(
            numbers if index == _LINE_NUMBER else _column(path, lines, index, dtype, mark),
            dtype.numpy,
        )
        for index, dtype in sources
    )
    if lines:
        table.restore(keys, values)


not_differentiable(
    "HashTable HashTableV2 InitializeTable InitializeTableFromTextFile "
    "InitializeTableFromTextFileV2 InitializeTableV2 LookupTableFind LookupTableFindV2 "
    "LookupTableInsert LookupTableInsertV2 LookupTableSize LookupTableSizeV2 "
    "MutableDenseHashTable MutableDenseHashTableV2 MutableHashTable MutableHashTableOfTensors "
    "MutableHashTableOfTensorsV2 MutableHashTableV2"
)
