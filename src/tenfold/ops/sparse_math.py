"""Arithmetic on sparse tensors."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.core.attributes import FLOATS, INDEX, INDEX64, NUMBERS, REALS
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient, not_differentiable
from tenfold.core.registry import host_op, op
from tenfold.ops import _sparse
from tenfold.ops._elementwise import conjugated
from tenfold.ops._gradients import (
    Gradients,
    Tensor,
    adjoint,
    cast,
    conj,
    each,
    gradient_of_input,
    rank_of,
    rows,
    shape_as,
    size_along,
    transposed,
)
from tenfold.ops._operands import scalar
from tenfold.ops._sparse import Array, Sparse, operand
from tenfold.prims import ShapeError, Value

_BOTH = f"{operand('a_')}, {operand('b_')}"


def _axes(indices: Value, values: Value, shape: Value) -> tuple[list[Value], tuple[int, ...]]:
    """The checked indices along each axis, and the dense shape."""
    _sparse.check_layout(indices, values, shape)
    sizes = tuple(p.ints(shape))
    columns = [indices[:, axis] for axis in range(len(sizes))]
    for axis, column in enumerate(columns):
        p.require_in_range(column, sizes[axis], f"indices along axis {axis}")
    return columns, sizes


@op(
    "SparseTensorDenseAdd",
    "a_indices: Tindices, a_values: T, a_shape: Tindices, b: T -> output: T",
    shaped="_ _ _ * -> *",
    T=NUMBERS,
    Tindices=INDEX,
)
def add_dense(indices: Value, values: Value, shape: Value, dense: Value) -> Value:
    columns, sizes = _axes(indices, values, shape)
    if sizes != dense.shape:
        raise ShapeError(f"cannot add the shapes {list(sizes)} and {list(dense.shape)}")
    return p.scatter(dense, values, *columns, combine=p.add)


@op(
    "SparseTensorDenseMatMul",
    "a_indices: Tindices, a_values: T, a_shape: int64, b: T -> product: T",
    T=NUMBERS,
    Tindices=INDEX64,
    adjoint_a=False,
    adjoint_b=False,
)
def matmul(
    indices: Value, values: Value, shape: Value, b: Value, *, adjoint_a: bool, adjoint_b: bool
) -> Value:
    columns, sizes = _axes(indices, values, shape)
    if len(sizes) != 2 or b.rank != 2:
        raise ShapeError(f"a {list(sizes)} and b {list(b.shape)} must be matrices")
    if adjoint_a:
        columns, sizes, values = columns[::-1], sizes[::-1], conjugated(values)
    if adjoint_b:
        b = conjugated(p.transpose(b, (1, 0)))
    if sizes[1] != b.shape[0]:
        raise ShapeError(f"cannot multiply a {list(sizes)} by b {list(b.shape)}")
    terms = p.widened(p.expand_dims(values, 1)) * p.widened(p.gather(b, columns[1]))
    product = p.scatter(
        p.zeros((sizes[0], b.shape[1]), terms.dtype), terms, columns[0], combine=p.add
    )
    return p.convert(product, b.dtype)


def _with_dense(
    combine: Callable[..., Value], indices: Value, values: Value, shape: Value, dense: Value
) -> Value:
    columns, sizes = _axes(indices, values, shape)
    if p.broadcast_shapes(sizes, dense.shape) != sizes:
        raise ShapeError(f"cannot broadcast {list(dense.shape)} to {list(sizes)}")
    # Gathering clamps, which broadcasts the axes of size 1.
    return combine(values, p.gather(dense, *columns[-dense.rank :]) if dense.rank else dense)


for _name, _combine in {"Add": p.add, "Mul": p.multiply, "Div": p.divide}.items():
    op(f"SparseDenseCwise{_name}", f"{operand('sp_')}, dense: T -> output: T", T=NUMBERS)(
        partial(_with_dense, _combine)
    )


def _aligned(*parts: Array) -> tuple[Array, Array, Array, Any]:
    """The indices that either tensor has, the values of each there, and where each has its own."""
    a, b = parts[:3], parts[3:]
    _sparse.check_layout(*a)
    _sparse.check_layout(*b)
    if a[2].tolist() != b[2].tolist():
        raise ValueError(f"the shapes {a[2].tolist()} and {b[2].tolist()} differ")
    indices, in_a, in_b = _sparse.union(a[0], b[0])
    left, right = np.zeros((2, len(indices)), a[1].dtype)
    left[in_a], right[in_b] = a[1], b[1]
    return indices, left, right, (in_a, in_b)


@host_op(
    "SparseAdd",
    f"{_BOTH}, thresh: Treal -> {operand('sum_')}",
    shaped="?r ? r -> ?r ? r",
    T=NUMBERS,
    Treal=REALS,
)
def add(*operands: Array) -> Sparse:
    indices, left, right, places = _aligned(*operands[:6])
    sums = left + right
    kept = abs(sums) >= scalar(operands[6], "thresh")
    if kept.all():
        return indices, sums, operands[2]
    kept |= np.bincount(np.concatenate(places)) < 2  # only true sums are dropped
    return indices.compress(kept, 0), sums[kept], operands[2]


@host_op(
    "SparseAddGrad",
    "backprop_val_grad: T, a_indices: int64, b_indices: int64, sum_indices: int64 "
    "-> a_val_grad: T, b_val_grad: T",
    T=NUMBERS,
)
def add_gradient(upstream: Array, a: Array, b: Array, sums: Array) -> tuple[Array, Array]:
    return _sparse.values_at(a, sums, upstream), _sparse.values_at(b, sums, upstream)


def _extreme(combine: np.ufunc, *operands: Array) -> tuple[Array, Array]:
    indices, left, right, _ = _aligned(*operands)
    return indices, combine(left, right)


def _reduced(
    combine: np.ufunc, indices: Array, values: Array, shape: Array, axes: Array, *, keep_dims: bool
) -> Sparse:
    """Only the stored values take part: a maximum may be negative."""
    _sparse.checked_positions(indices, values, shape)
    kept = np.ones(shape.size, bool)
    kept[[p.normalize_axis(axis, shape.size) for axis in axes.ravel().tolist()]] = False
    if keep_dims:
        indices, shape = indices * kept, np.where(kept, shape, 1)
    else:
        indices, shape = indices[:, kept], shape[kept]
    indices, values = _sparse.ordered(indices, values)
    starts = _sparse.run_starts(indices)
    wide = p.widened(p.constant(values)).array
    return indices.take(starts, 0), combine.reduceat(wide, starts, dtype=wide.dtype), shape


def _reduced_densely(combine: np.ufunc, *operands: Array, keep_dims: bool) -> Array:
    indices, values, shape = _reduced(combine, *operands, keep_dims=keep_dims)
    dense = np.zeros(math.prod(shape.tolist()), values.dtype)
    dense[_sparse.positions(indices, shape.tolist())] = values
    return dense.reshape(shape.tolist())


def _declare_reduction(name: str, combine: np.ufunc, types: Any) -> None:
    inputs = f"{operand('input_')}, reduction_axes: int32"
    host_op(name, f"{inputs} -> output: T", T=types, keep_dims=False)(
        partial(_reduced_densely, combine)
    )
    host_op(
        f"{name}Sparse",
        f"{inputs} -> {operand('output_')}",
        shaped="-> ?? ? ?",
        T=types,
        keep_dims=False,
    )(partial(_reduced, combine))


_declare_reduction("SparseReduceSum", np.add, NUMBERS)
_declare_reduction("SparseReduceMax", np.maximum, REALS)
for _name, _ufunc in {"Maximum": np.maximum, "Minimum": np.minimum}.items():
    host_op(
        f"SparseSparse{_name}",
        f"{_BOTH} -> output_indices: int64, output_values: T",
        shaped="?r ? r -> ?r ? r",
        T=REALS,
    )(partial(_extreme, _ufunc))


@host_op("SparseSoftmax", f"{operand('sp_')} -> output: T", shaped="nr n r -> n", T=FLOATS)
def softmax(indices: Array, values: Array, shape: Array) -> Array:
    """The results come in row-major order, whatever the order of the indices."""
    _sparse.check_layout(indices, values, shape)
    if shape.size < 2:
        raise ValueError(f"the shape must have at least 2 axes, but is {shape.tolist()}")
    indices, values = _sparse.ordered(indices, p.widened(p.constant(values)).array)
    starts = _sparse.run_starts(indices[:, :-1])
    lengths = np.diff(starts, append=len(values))
    with np.errstate(invalid="ignore"):
        weights = np.exp(values - np.maximum.reduceat(values, starts).repeat(lengths))
    return weights / np.add.reduceat(weights, starts).repeat(lengths)


not_differentiable("SparseSparseMaximum SparseSparseMinimum")
gradient("SparseTensorDenseAdd")(lambda call, g: [None, ops.GatherNd(g, call.inputs[0]), None, g])


@gradient("SparseAdd")
def _add_gradient(call: Call, *upstream: Tensor) -> Gradients:
    to_a, to_b = ops.SparseAddGrad(upstream[1], call.inputs[0], call.inputs[3], call.outputs[0])
    return [None, to_a, None, None, to_b, None, None]


@gradient("SparseDenseCwiseAdd")
def _dense_add_gradient(call: Call, g: Tensor) -> Gradients:
    raise NotImplementedError("SparseDenseCwiseAdd has no gradient, as in TensorFlow")


@gradient("SparseDenseCwiseMul SparseDenseCwiseDiv")
def _scaling_gradient(call: Call, g: Tensor) -> Gradients:
    indices, values, _, dense = call.inputs
    shape = shape_as(dense, indices)
    places = ops.Minimum(indices[:, size_along(indices, 1) - rank_of(dense) :], shape - 1)
    met = ops.GatherNd(dense, places)
    if call.type == "SparseDenseCwiseMul":
        return [None, g * met, None, ops.ScatterNd(places, g * values, shape)]
    return [None, g / met, None, ops.ScatterNd(places, g * -values / ops.Square(met), shape)]


@gradient_of_input("SparseReduceSum", 1)
def _sum_gradient(call: Call, g: Tensor) -> Tensor:
    indices, _, shape, axes = call.inputs
    axes = ops.Reshape(axes, [-1, 1]) % ops.Size(shape)
    kept = ops.TensorScatterUpdate(shape, axes, cast(ops.OnesLike(axes[:, 0]), shape.dtype))
    return ops.GatherNd(ops.Reshape(g, kept), ops.Minimum(indices, kept - 1))


@gradient_of_input("SparseSoftmax", 1)
def _softmax_gradient(call: Call, g: Tensor) -> Tensor:
    (indices, _, shape), (y,) = call.inputs, call.outputs
    strides = ops.Cumprod(shape[:-1], 0, exclusive=True, reverse=True)
    distinct, groups = ops.Unique(ops.Sum(indices[:, :-1] * strides, 1))
    return (g - rows(ops.UnsortedSegmentSum(g * y, groups, ops.Size(distinct)), groups)) * y


@gradient("SparseTensorDenseMatMul")
def _matmul_gradient(call: Call, g: Tensor) -> Gradients:
    indices, values, shape, b = call.inputs
    flip_a, flip_b = call.attrs["adjoint_a"], call.attrs["adjoint_b"]

    def to_values() -> Tensor:
        outer, inner = ops.Unpack(indices, num=2, axis=1)[:: -1 if flip_a else 1]
        sums = ops.Sum(rows(g, outer) * rows(transposed(b) if flip_b else conj(b), inner), 1)
        return conj(sums) if flip_a else sums

    def to_b() -> Tensor:
        result = ops.SparseTensorDenseMatMul(indices, values, shape, g, adjoint_a=not flip_a)
        return adjoint(result) if flip_b else result

    return each(call, None, to_values, None, to_b)


not_differentiable("SparseAddGrad")
