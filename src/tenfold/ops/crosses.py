"""Feature crosses: for each row, every way to take one value from each column."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.core.attributes import INDEX, one_of
from tenfold.core.registry import host_op
from tenfold.ops import _hashes, _sparse
from tenfold.ops._numbers_out import Format, written
from tenfold.ops._operands import require_rank, scalar
from tenfold.ops._sparse import Array, Sparse, operand
from tenfold.ops._texts import joined_columns

_FEATURE = one_of(dtypes.int64, dtypes.string)
_INPUTS = "indices: N*int64, values: *sparse_types, shapes: N*int64, dense_inputs: *dense_types"
_SEPARATOR = b"_X_"


class _Column(NamedTuple):
    values: Array
    lengths: Array  # of the rows
    is_dense: bool = False


def _sparse_column(indices: Array, values: Array, shape: Array) -> _Column:
    _sparse.check_layout(indices, values, shape)
    if shape.size != 2:
        raise ValueError(f"a sparse column must be a matrix, but has shape {shape.tolist()}")
    rows = _sparse.positions(indices[:, :1], shape[:1].tolist())
    return _Column(values[rows.argsort(kind="stable")], np.bincount(rows, minlength=shape[0]))


def _dense_column(x: Array) -> _Column:
    require_rank(x, 2, "a dense column")
    return _Column(x.ravel(), np.full(len(x), x.shape[1]), is_dense=True)


def _columns(
    indices: list[Array], values: list[Array], shapes: list[Array], dense: list[Array]
) -> list[_Column]:
    sparse = [_sparse_column(*parts) for parts in zip(indices, values, shapes, strict=True)]
    return sparse + list(map(_dense_column, dense))


def _crossed(
    columns: list[_Column], convert: Callable[[_Column], Array]
) -> tuple[list[Array], Array]:
    """Each column's converted value in every cross, and the number of crosses in each row."""
    if len(sizes := {len(column.lengths) for column in columns}) != 1:
        raise ValueError(f"the columns must have one number of rows, but have {sorted(sizes)}")
    counts = np.prod([column.lengths for column in columns], 0)
    rows, numbers = _sparse.coordinates(counts)
    chosen = []
    for column in reversed(columns):
        numbers, offsets = np.divmod(numbers, column.lengths[rows])
        chosen.append(convert(column)[_sparse.splits_of(column.lengths)[rows] + offsets])
    return chosen[::-1], counts


def _texts(column: _Column) -> Array:
    values = column.values
    return values if values.dtype == object else written(values, Format("d"))


def _joined(columns: list[_Column], separator: bytes) -> tuple[Array, Array]:
    parts, counts = _crossed(columns, _texts)
    return joined_columns(parts, parts[0].shape, separator), counts


def _fingerprints(column: _Column) -> Array:
    values = column.values
    return _hashes.fingerprints(values) if values.dtype == object else values.view(np.uint64)


def _hashed(
    columns: list[_Column],
    buckets: int,
    seed: Sequence[int],
    convert: Callable[[_Column], Array] = _fingerprints,
) -> tuple[Array, Array]:
    if buckets < 0:
        raise ValueError(f"num_buckets must not be negative, but is {buckets}")
    parts, counts = _crossed(columns, convert)
    seeds = [np.array([number & _hashes.MASK], np.uint64) for number in seed]
    hashes = reduce(_hashes.combine_fingerprints, seeds + parts)
    return (hashes % (buckets or 2**63 - 1)).view(np.int64), counts


def _as_sparse(values: Array, counts: Array) -> Sparse:
    return _sparse.from_rows(values, counts)


def _hashed_or_joined(
    columns: list[_Column], dtype: DType, buckets: int, key: int
) -> tuple[Array, Array]:
    """The output's dtype decides, as in TensorFlow, where `hashed_output` only follows it."""
    return (
        _joined(columns, _SEPARATOR) if dtype is dtypes.string else _hashed(columns, buckets, [key])
    )


_COLUMNS = {"sparse_types": _FEATURE, "dense_types": _FEATURE}
_HASHING = {"hashed_output": bool, "num_buckets": int, "hash_key": int}


@host_op(
    "SparseCross",
    f"{_INPUTS} -> {operand('output_', 'out_type')}",
    shaped="-> ?2 ? 2",
    out_type=_FEATURE,
    internal_type=_FEATURE,
    **_COLUMNS,
    **_HASHING,
)
def cross(*inputs: list[Array], out_type: DType, num_buckets: int, hash_key: int) -> Sparse:
    return _as_sparse(*_hashed_or_joined(_columns(*inputs), out_type, num_buckets, hash_key))


@host_op(
    "SparseCrossV2",
    f"{_INPUTS}, sep: string -> {operand('output_', 'string')}",
    shaped="-> ?2 ? 2",
    **_COLUMNS,
)
def cross_v2(
    indices: list[Array],
    values: list[Array],
    shapes: list[Array],
    dense: list[Array],
    separator: Array,
) -> Sparse:
    return _as_sparse(*_joined(_columns(indices, values, shapes, dense), scalar(separator, "sep")))


@host_op(
    "SparseCrossHashed",
    f"{_INPUTS}, num_buckets: int64, strong_hash: bool, salt: int64 "
    f"-> {operand('output_', 'int64')}",
    shaped="-> ?2 ? 2",
    **_COLUMNS,
)
def cross_hashed(
    indices: list[Array],
    values: list[Array],
    shapes: list[Array],
    dense: list[Array],
    buckets: Array,
    strong: Array,
    salt: Array,
) -> Sparse:
    def convert(column: _Column) -> Array:
        if column.values.dtype == object:
            strings = column.values.tolist()
        elif column.is_dense and not strong:
            return _fingerprints(column)
        else:  # TensorFlow hashes only the low four bytes of a number.
            strings = [number.tobytes()[:4] for number in column.values]
        return (
            _hashes.sip_hashes(strings, salt.tolist()) if strong else _hashes.fingerprints(strings)
        )

    if salt.shape != (2,):
        raise ValueError(f"salt must have 2 numbers, but has shape {list(salt.shape)}")
    columns = _columns(indices, values, shapes, dense)
    return _as_sparse(*_hashed(columns, scalar(buckets, "num_buckets"), [], convert))


@host_op(
    "RaggedCross",
    "ragged_values: *ragged_values_types, ragged_row_splits: *ragged_splits_types, "
    "sparse_indices: Nsparse*int64, sparse_values: *sparse_values_types, "
    "sparse_shape: Nsparse*int64, dense_inputs: *dense_types "
    "-> output_values: out_values_type, output_row_splits: out_row_splits_type",
    shaped="-> ? ? ?",
    input_order=str,
    ragged_values_types=_FEATURE,
    ragged_splits_types=INDEX,
    sparse_values_types=_FEATURE,
    dense_types=_FEATURE,
    out_values_type=_FEATURE,
    out_row_splits_type=INDEX,
    **_HASHING,
)
def ragged_cross(
    values: list[Array],
    splits: list[Array],
    *others: list[Array],
    input_order: str,
    out_values_type: DType,
    num_buckets: int,
    hash_key: int,
) -> tuple[Array, Array]:
    ragged = [
        _Column(x.ravel(), _sparse.check_splits(rows, x.size))
        for x, rows in zip(values, splits, strict=True)
    ]
    kinds = "R" * len(ragged) + "S" * len(others[0]) + "D" * len(others[-1])
    if sorted(input_order) != sorted(kinds):
        raise ValueError(f"input_order is {input_order!r}, but the inputs are {kinds!r}")
    given = ragged + _columns(*others)
    columns = [
        given[kinds.index(kind) + input_order.count(kind, 0, i)]
        for i, kind in enumerate(input_order)
    ]
    crosses, counts = _hashed_or_joined(columns, out_values_type, num_buckets, hash_key)
    return crosses, _sparse.splits_of(counts)
