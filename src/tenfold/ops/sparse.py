"""Rearranging sparse tensors, each of which is its indices, its values and its dense shape."""

import math
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.core.attributes import INDEX, NUMBERS, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient, not_differentiable
from tenfold.core.registry import host_op, op
from tenfold.ops import _sparse
from tenfold.ops._gradients import (
    Gradients,
    Tensor,
    concatenated,
    count_to,
    each,
    gradient_of_input,
    rows,
    size_along,
    total,
    unbroadcast,
)
from tenfold.ops._operands import require_rank, scalar
from tenfold.ops._serialized import parse_tensor, serialize_tensor
from tenfold.ops._sparse import Array, Sparse, operand
from tenfold.ops._strings import vector
from tenfold.prims import Value

_OUTPUT = operand("output_")
_CARRIER = one_of(dtypes.string, dtypes.variant).default(dtypes.string)


@host_op(
    "SparseToDense",
    "sparse_indices: Tindices, output_shape: Tindices, sparse_values: T, default_value: T "
    "-> dense: T",
    validate_indices=True,
    Tindices=INDEX,
)
def to_dense(
    indices: Array, shape: Array, values: Array, default: Array, *, validate_indices: bool
) -> Array:
    require_rank(default, 0, "default_value")
    if indices.ndim < 2:
        indices = indices.reshape(-1, 1)
    if not values.ndim:
        values = values.repeat(len(indices))
    _sparse.check_layout(indices, values, shape)
    flat = _sparse.positions(indices, sizes := shape.tolist())
    if validate_indices:
        _sparse.require_ordered(indices, flat)
        if len(flat) == math.prod(sizes):
            return values.reshape(sizes)
    dense = default.repeat(math.prod(sizes))
    dense[flat] = values
    return dense.reshape(sizes)


@host_op(
    "SparseReshape",
    "input_indices: int64, input_shape: int64, new_shape: int64 "
    "-> output_indices: int64, output_shape: int64",
    shaped="nr r s -> ns s",
)
def reshape(indices: Array, shape: Array, new_shape: Array) -> tuple[Array, Array]:
    require_rank(indices, 2, "input_indices")
    require_rank(new_shape, 1, "new_shape")
    _sparse.check_layout(indices, np.empty(len(indices), bool), shape)
    old, new = shape.tolist(), new_shape.tolist()
    if new.count(-1) == 1 and (known := -math.prod(new)) > 0:
        new[new.index(-1)] = math.prod(old) // known
    if min(new, default=0) < 0 or math.prod(new) != math.prod(old):
        raise ValueError(f"cannot reshape {old} to {new_shape.tolist()}")
    if new == old:
        return indices, shape
    return _sparse.unravel(_sparse.positions(indices, old), new), np.array(new)


@host_op(
    "SparseReorder",
    f"{operand('input_')} -> output_indices: int64, output_values: T",
    shaped="nr n r -> nr n",
)
def reorder(indices: Array, values: Array, shape: Array) -> tuple[Array, Array]:
    _sparse.check_layout(indices, values, shape)
    return _sparse.ordered(indices, values)


@host_op(
    "SparseFillEmptyRows",
    "indices: int64, values: T, dense_shape: int64, default_value: T -> output_indices: int64, "
    "output_values: T, empty_row_indicator: bool, reverse_index_map: int64",
    shaped="nr n r - -> ?r ? ? n",
)
def fill_empty_rows(indices: Array, values: Array, shape: Array, default: Array) -> Any:
    _sparse.check_layout(indices, values, shape)
    return _sparse.fill_empty_rows(indices, values, int(shape[0]), default)


@op(
    "SparseFillEmptyRowsGrad RaggedFillEmptyRowsGrad",
    "reverse_index_map: int64, grad_values: T -> d_values: T, d_default_value: T",
    T=NUMBERS,
)
def fill_empty_rows_gradient(places: Value, upstream: Value) -> tuple[Value, Value]:
    require_rank(places, 1, "reverse_index_map")
    require_rank(upstream, 1, "grad_values")
    p.require_in_range(places, upstream.size, "reverse_index_map")
    filled = p.scatter(upstream, p.zeros((), upstream.dtype), places)
    return p.gather(upstream, places), p.total(filled)


@host_op(
    "SparseConcat",
    f"indices: N*int64, values: N*T, shapes: N*int64 -> {_OUTPUT}",
    shaped="-> ?? ? ?",
    concat_dim=int,
)
def concatenate(
    indices: list[Array], values: list[Array], shapes: list[Array], *, concat_dim: int
) -> Sparse:
    axis = p.normalize_axis(concat_dim, shapes[0].size)
    step = np.arange(shapes[0].size) == axis
    moved, size = [], 0
    for part, items, shape in zip(indices, values, shapes, strict=True):
        _sparse.check_layout(part, items, shape)
        if shape.shape != step.shape or (shape != shapes[0])[~step].any():
            raise ValueError(
                f"cannot join {shapes[0].tolist()} and {shape.tolist()} along axis {axis}"
            )
        moved.append(part + step * size)
        size += shape[axis]
    joined = _sparse.ordered(np.concatenate(moved), np.concatenate(values))
    return *joined, np.where(step, size, shapes[0])


@host_op(
    "SparseSlice",
    f"{operand('')}, start: int64, size: int64 -> {_OUTPUT}",
    shaped="?r ? r -> ?r ? r",
)
def slice_(indices: Array, values: Array, shape: Array, start: Array, size: Array) -> Sparse:
    _sparse.check_layout(indices, values, shape)
    if not start.shape == size.shape == shape.shape:
        raise ValueError(
            f"start {start.tolist()} and size {size.tolist()} must match {shape.tolist()}"
        )
    if (size < 0).any():
        raise ValueError(f"the size {size.tolist()} is negative")
    inside = np.ones(len(indices), bool)
    for column, first, length in zip(indices.T, start, size.astype(np.uint64), strict=True):
        inside &= (column - first).view(np.uint64) < length  # negative ones wrap
    return indices.compress(inside, 0) - start, values[inside], np.clip(shape - start, 0, size)


@host_op(
    "SparseSliceGrad",
    "backprop_val_grad: T, input_indices: int64, input_start: int64, output_indices: int64 "
    "-> val_grad: T",
    T=NUMBERS,
)
def slice_gradient(upstream: Array, indices: Array, start: Array, sliced: Array) -> Array:
    _sparse.check_layout(sliced, upstream, start)
    return _sparse.values_at(indices, sliced + start, upstream)


@host_op(
    "SparseSplit",
    f"split_dim: int64, {operand('')} -> output_indices: num_split*int64, "
    "output_values: num_split*T, output_shape: num_split*int64",
    shaped="-> ?? ? ?",
)
def split(split_dim: Array, indices: Array, values: Array, shape: Array, *, num_split: int) -> Any:
    axis = p.normalize_axis(scalar(split_dim, "split_dim"), shape.size)
    if not 1 <= num_split <= shape[axis]:
        raise ValueError(f"cannot split axis {axis} of {shape.tolist()} into {num_split} parts")
    _sparse.check_layout(indices, values, shape)
    step, (size, longer) = np.arange(shape.size) == axis, divmod(shape[axis], num_split)
    edges = _sparse.splits_of(size + (np.arange(num_split) < longer))
    places = _sparse.positions(indices[:, axis, None], [int(shape[axis])])
    owners = edges.searchsorted(places, "right") - 1
    members = _sparse.members(owners, num_split)
    parts = [
        (indices.take(at, 0) - step * start, values[at], np.where(step, stop - start, shape))
        for at, start, stop in zip(members, edges[:-1], edges[1:], strict=True)
    ]
    return tuple(zip(*parts, strict=True))


def _packed(parts: Sparse, dtype: DType, carrier: DType) -> Array:
    if carrier is dtypes.variant:
        return vector(parts)
    return vector(map(serialize_tensor, parts, (dtypes.int64, dtype, dtypes.int64)))


def _unpacked(row: Array, dtype: DType) -> Sparse:
    parts = []
    for item, wanted in zip(row, (dtypes.int64, dtype, dtypes.int64), strict=True):
        part = parse_tensor(item, wanted) if isinstance(item, bytes) else item
        if not isinstance(part, np.ndarray) or part.dtype != wanted.numpy:
            raise ValueError(f"the variant does not hold a sparse tensor of {dtype.name}")
        parts.append(part)
    _sparse.check_layout(*parts)
    return parts[0], parts[1], parts[2]


_SERIALIZE = f"{operand('sparse_')} -> serialized_sparse: out_type"


@host_op("SerializeSparse", _SERIALIZE, out_type=_CARRIER)
def serialize(indices: Array, values: Array, shape: Array, *, T: DType, out_type: DType) -> Array:
    _sparse.check_layout(indices, values, shape)
    return _packed((indices, values, shape), T, out_type)


@host_op("SerializeManySparse", _SERIALIZE, out_type=_CARRIER)
def serialize_rows(
    indices: Array, values: Array, shape: Array, *, T: DType, out_type: DType
) -> Array:
    _sparse.require_ordered(indices, _sparse.checked_positions(indices, values, shape))
    if shape.size < 2:
        raise ValueError(f"the shape must have a batch axis and another, but is {shape.tolist()}")
    splits = indices[:, 0].searchsorted(np.arange(shape[0] + 1))
    rows = zip(_sparse.runs(indices[:, 1:], splits), _sparse.runs(values, splits), strict=True)
    return np.array([_packed((*row, shape[1:]), T, out_type) for row in rows], object).reshape(
        -1, 3
    )


_DESERIALIZED = operand("sparse_", "dtype")


@host_op(
    "DeserializeSparse",
    f"serialized_sparse: Tserialized -> {_DESERIALIZED}",
    shaped="-> ?? ? ?",
    Tserialized=_CARRIER,
)
@host_op(
    "DeserializeManySparse", f"serialized_sparse: string -> {_DESERIALIZED}", shaped="-> ?? ? ?"
)
def deserialize(serialized: Array, *, dtype: DType) -> Sparse:
    if np.shape(serialized)[-1:] != (3,) or not serialized.size:
        raise ValueError(f"serialized_sparse must be [..., 3], not {list(np.shape(serialized))}")
    indices, values, shapes = zip(
        *[_unpacked(row, dtype) for row in serialized.reshape(-1, 3)], strict=True
    )
    if len({shape.size for shape in shapes}) > 1:
        raise ValueError("the sparse tensors differ in rank")
    batch = serialized.shape[:-1]
    rows = _sparse.unravel(_sparse.coordinates(list(map(len, values)))[0], batch)
    shape = np.array([*batch, *np.max(shapes, 0)], np.int64)
    return np.hstack([rows, np.concatenate(indices)]), np.concatenate(values), shape


@gradient("SparseToDense")
def _to_dense_gradient(call: Call, g: Tensor) -> Gradients:
    indices, shape, values, _ = call.inputs
    picked = ops.GatherNd(g, ops.Reshape(indices, concatenated(-1, size_along(shape, 0))))
    return each(
        call, None, None, lambda: unbroadcast(picked, values), lambda: total(g) - total(picked)
    )


@gradient_of_input("SparseReorder", 1)
def _reorder_gradient(call: Call, _: Tensor, g: Tensor) -> Tensor:
    indices, values, shape = call.inputs
    order = ops.SparseReorder(indices, count_to(size_along(values, 0)), shape)[1]
    return rows(g, ops.InvertPermutation(order))


@gradient_of_input("SparseSlice", 1)
def _slice_gradient(call: Call, *upstream: Tensor) -> Tensor:
    return ops.SparseSliceGrad(upstream[1], call.inputs[0], call.inputs[3], call.outputs[0])


@gradient("SparseFillEmptyRows")
def _fill_gradient(call: Call, *upstream: Tensor) -> Gradients:
    to_values, to_default = ops.SparseFillEmptyRowsGrad(call.outputs[3], upstream[1])
    return [None, to_values, None, to_default]


not_differentiable("SparseConcat")
