"""`tf.sparse`."""

from __future__ import annotations

from typing import Any

import tenfold as tf
from tenfold.api._wrappers import named
from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.composite import RaggedTensor, SparseTensor, sparse_parts
from tenfold.frontend.dimensions import as_index, largest, require, size_of


def _zero(dtype: DType) -> Any:
    return tf.zeros([], dtype)


def from_dense(tensor: Any, name: str | None = None) -> Any:
    """The elements that are not zero."""
    x = to_tensor(tensor)
    indices = ops.Where(tf.not_equal(x, _zero(x.dtype)))
    return SparseTensor(indices, tf.gather_nd(x, indices), tf.shape(x, dtypes.int64))


def to_dense(
    sp_input: Any, default_value: Any = None, validate_indices: bool = True, name: str | None = None
) -> Any:
    """A dense tensor, with `default_value` where there is no element."""
    indices, values, shape = sparse_parts(sp_input)
    default = _zero(values.dtype) if default_value is None else default_value
    return ops.SparseToDense(
        indices, shape, values, default, validate_indices=validate_indices, name=name
    )


def to_indicator(sp_input: Any, vocab_size: Any, name: str | None = None) -> Any:
    """For each row, which of `vocab_size` ids are among its values."""
    indices, ids, shape = sparse_parts(sp_input)
    indices = tf.concat([indices[:, :-1], tf.cast(ids, dtypes.int64)[:, None]], 1)
    marks = SparseTensor(
        indices, tf.ones_like(ids, dtypes.bool), tf.concat([shape[:-1], [vocab_size]], 0)
    )
    return to_dense(marks, validate_indices=False, name=name)


def eye(
    num_rows: Any, num_columns: Any = None, dtype: Any = dtypes.float32, name: str | None = None
) -> Any:
    """An identity matrix."""
    shape = [
        as_index(n, dtypes.int64)
        for n in (num_rows, num_rows if num_columns is None else num_columns)
    ]
    places = tf.range(tf.minimum(*shape))
    return SparseTensor(tf.stack([places, places], 1), tf.ones_like(places, dtype), tf.stack(shape))


def reorder(sp_input: Any, name: str | None = None) -> Any:
    """The same elements in row-major order."""
    indices, values = ops.SparseReorder(*sparse_parts(sp_input), name=name)
    return SparseTensor(indices, values, sp_input.dense_shape)


def reshape(sp_input: Any, shape: Any, name: str | None = None) -> Any:
    """The same elements in another shape, of which one size may be -1."""
    indices, values, old = sparse_parts(sp_input)
    if isinstance(shape, list | tuple):
        shape = tf.stack([as_index(size, dtypes.int64) for size in shape])
    indices, new = ops.SparseReshape(indices, old, as_index(shape, dtypes.int64), name=name)
    return SparseTensor(indices, values, new)


def reset_shape(sp_input: Any, new_shape: Any = None) -> Any:
    """The same elements in a larger shape, or by default in the smallest that holds them."""
    indices, values, shape = sparse_parts(sp_input)
    if new_shape is None:
        return SparseTensor(indices, values, largest(indices + 1))
    new_shape = as_index(new_shape, dtypes.int64)
    require(new_shape >= shape, "new_shape must be at least the shape of the tensor")
    return SparseTensor(indices, values, new_shape)


def transpose(sp_input: Any, perm: Any = None, name: str | None = None) -> Any:
    """Permutes the axes, by default reversing them."""
    indices, values, shape = sparse_parts(sp_input)
    perm = tf.range(size_of(shape, 0))[::-1] if perm is None else perm
    return reorder(SparseTensor(tf.gather(indices, perm, axis=1), values, tf.gather(shape, perm)))


def expand_dims(sp_input: Any, axis: Any = None, name: str | None = None) -> Any:
    """Adds an axis of size 1, by default at the end."""
    indices, values, shape = sparse_parts(sp_input)
    axis = (-1 if axis is None else axis) % (size_of(shape, 0) + 1)
    indices = tf.concat([indices[:, :axis], tf.zeros_like(indices[:, :1]), indices[:, axis:]], 1)
    return SparseTensor(indices, values, tf.concat([shape[:axis], [1], shape[axis:]], 0))


def concat(
    axis: Any, sp_inputs: Any, expand_nonconcat_dims: bool = False, name: str | None = None
) -> Any:
    """Joins sparse tensors along `axis`."""
    indices, values, shapes = map(list, zip(*map(sparse_parts, sp_inputs), strict=True))
    if expand_nonconcat_dims:
        rank, widest = size_of(shapes[0], 0), tf.reduce_max(tf.stack(shapes), 0)
        shapes = [tf.where(tf.equal(tf.range(rank), axis % rank), own, widest) for own in shapes]
    return SparseTensor(*ops.SparseConcat(indices, values, shapes, concat_dim=axis, name=name))


def split(
    sp_input: Any = None, num_split: Any = None, axis: Any = None, name: str | None = None
) -> Any:
    """Cuts a sparse tensor into `num_split` along `axis`."""
    parts = ops.SparseSplit(axis, *sparse_parts(sp_input), num_split=num_split, name=name)
    return list(map(SparseTensor, *parts))


def slice(sp_input: Any, start: Any, size: Any, name: str | None = None) -> Any:
    """The block of `size` that begins at `start`."""
    return SparseTensor(*ops.SparseSlice(*sparse_parts(sp_input), start, size, name=name))


def retain(sp_input: Any, to_retain: Any) -> Any:
    """The elements for which `to_retain` is true."""
    indices, values, shape = sparse_parts(sp_input)
    wanted = to_tensor(to_retain)
    wanted.shape.assert_is_compatible_with(values.shape)
    kept = ops.Where(wanted)[:, 0]
    return SparseTensor(tf.gather(indices, kept), tf.gather(values, kept), shape)


def mask(a: Any, mask_indices: Any, name: str | None = None) -> Any:
    """The `IndexedSlices` without the rows named in `mask_indices`."""
    indices, kept = ops.ListDiff(a.indices, mask_indices)
    return tf.IndexedSlices(tf.gather(a.values, kept), indices, a.dense_shape)


def fill_empty_rows(sp_input: Any, default_value: Any, name: str | None = None) -> Any:
    """Puts `default_value` at the start of each empty row, and says which those were."""
    indices, values, empty, _ = ops.SparseFillEmptyRows(
        *sparse_parts(sp_input), default_value, name=name
    )
    return SparseTensor(indices, values, sp_input.dense_shape), empty


def map_values(op: Any, *args: Any, **kwargs: Any) -> Any:
    """`op` on the values of the sparse arguments, which must have the same indices."""
    found = [x for x in tf.nest.flatten((args, kwargs)) if isinstance(x, SparseTensor)]
    if not found:
        raise ValueError("map_values needs a SparseTensor among its arguments")
    for other in found[1:]:
        require(
            tf.equal(found[0].indices, other.indices),
            "the sparse arguments must have the same indices",
        )
    args, kwargs = tf.nest.map_structure(
        lambda x: x.values if isinstance(x, SparseTensor) else x, (args, kwargs)
    )
    return found[0].with_values(op(*args, **kwargs))


def add(a: Any, b: Any, threshold: Any = 0) -> Any:
    """The sum: sparse if both are, without the elements smaller than `threshold`."""
    if not isinstance(a, SparseTensor):
        a, b = b, a
    if not isinstance(b, SparseTensor):
        return ops.SparseTensorDenseAdd(*sparse_parts(a), b)
    return SparseTensor(
        *ops.SparseAdd(*sparse_parts(a), *sparse_parts(b), to_tensor(threshold, a.dtype.real_dtype))
    )


def maximum(sp_a: Any, sp_b: Any, name: str | None = None) -> Any:
    """The larger of each pair of elements."""
    indices, values = ops.SparseSparseMaximum(*sparse_parts(sp_a), *sparse_parts(sp_b), name=name)
    return SparseTensor(indices, values, sp_a.dense_shape)


def minimum(sp_a: Any, sp_b: Any, name: str | None = None) -> Any:
    """The smaller of each pair of elements."""
    indices, values = ops.SparseSparseMinimum(*sparse_parts(sp_a), *sparse_parts(sp_b), name=name)
    return SparseTensor(indices, values, sp_a.dense_shape)


def _reduce(op: str, x: Any, axis: Any, keepdims: Any, output_is_sparse: bool, name: Any) -> Any:
    parts = sparse_parts(x)
    axis = tf.range(size_of(x.dense_shape, 0)) if axis is None else axis
    result = getattr(ops, op + "Sparse" * output_is_sparse)(
        *parts, axis, keep_dims=bool(keepdims), name=name
    )
    return SparseTensor(*result) if output_is_sparse else result


def reduce_sum(
    sp_input: Any,
    axis: Any = None,
    keepdims: Any = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """Sums over `axis`, by default over all."""
    return _reduce("SparseReduceSum", sp_input, axis, keepdims, output_is_sparse, name)


def reduce_max(
    sp_input: Any,
    axis: Any = None,
    keepdims: Any = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """The maximum of the elements that are present, over `axis`."""
    return _reduce("SparseReduceMax", sp_input, axis, keepdims, output_is_sparse, name)


def softmax(sp_input: Any, name: str | None = None) -> Any:
    """The softmax of the elements that are present, along the last axis."""
    return sp_input.with_values(ops.SparseSoftmax(*sparse_parts(sp_input), name=name))


def sparse_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Any:
    """The product of two matrices, of which one is sparse."""
    if isinstance(b, SparseTensor) and not isinstance(sp_a, SparseTensor):
        return tf.linalg.adjoint(sparse_dense_matmul(b, sp_a, not adjoint_b, not adjoint_a))
    return ops.SparseTensorDenseMatMul(
        *sparse_parts(sp_a), b, adjoint_a=adjoint_a, adjoint_b=adjoint_b, name=name
    )


def _segments(function: str, op: str, result: str) -> Any:
    def call(
        data: Any,
        indices: Any,
        segment_ids: Any,
        num_segments: Any = None,
        name: str | None = None,
        sparse_gradient: bool = False,
    ) -> Any:
        if num_segments is None:
            return getattr(ops, op)(data, indices, segment_ids, name=name)
        return getattr(ops, f"{op}WithNumSegments")(
            data, indices, segment_ids, num_segments, name=name
        )

    doc = f"For each segment, {result} of the rows of `data` that `indices` names."
    return named(call, function, doc)


segment_sum = _segments("segment_sum", "SparseSegmentSum", "the sum")
segment_mean = _segments("segment_mean", "SparseSegmentMean", "the mean")
segment_sqrt_n = _segments("segment_sqrt_n", "SparseSegmentSqrtN", "the root-scaled sum")


def bincount(
    values: Any,
    weights: Any = None,
    axis: Any = 0,
    minlength: Any = None,
    maxlength: Any = None,
    binary_output: bool = False,
    name: str | None = None,
) -> Any:
    """How often each integer occurs: in all (`axis=0`) or in each row (`axis=-1`)."""
    if axis not in (None, 0, -1) or (binary_output and weights is not None):
        raise ValueError("axis must be 0 or -1, and binary_output cannot go with weights")
    if isinstance(values, RaggedTensor):
        values = values.to_sparse()
    if not isinstance(values, SparseTensor):
        dense = to_tensor(values)
        values = from_dense(tf.ones_like(dense)).with_values(tf.reshape(dense, [-1]))
    ids = tf.cast(values.values, dtypes.int64)
    require(ids >= 0, "the values must not be negative")
    weights = (
        tf.ones_like(values.values)
        if weights is None
        else tf.reshape(
            weights.values if isinstance(weights, SparseTensor | RaggedTensor) else weights, [-1]
        )
    )
    width = largest(ids + 1)
    width = width if minlength is None else tf.maximum(width, as_index(minlength, dtypes.int64))
    width = width if maxlength is None else tf.minimum(width, as_index(maxlength, dtypes.int64))
    outer = -1 if axis == -1 else 0
    places = tf.concat([values.indices[:, :outer], ids[:, None]], 1)
    kept = ops.Where(ids < width)[:, 0]
    indices, owners = ops.UniqueV2(tf.gather(places, kept), [0])
    counts = ops.UnsortedSegmentSum(tf.gather(weights, kept), owners, size_of(indices, 0))
    shape = tf.concat([values.dense_shape[:outer], width[None]], 0)
    return reorder(SparseTensor(indices, tf.ones_like(counts) if binary_output else counts, shape))


def _crossed(inputs: Any) -> list[list[Any]]:
    def widened(x: Any) -> Any:
        return x if x.dtype is dtypes.string else tf.cast(x, dtypes.int64)

    sparse = [x for x in inputs if isinstance(x, SparseTensor)]
    dense = [widened(to_tensor(x)) for x in inputs if not isinstance(x, SparseTensor)]
    return [
        [x.indices for x in sparse],
        [widened(x.values) for x in sparse],
        [x.dense_shape for x in sparse],
        dense,
    ]


def cross(inputs: Any, name: str | None = None, separator: Any = None) -> Any:
    """For each row, every combination of one value from each input, joined by `separator`."""
    return SparseTensor(
        *ops.SparseCrossV2(*_crossed(inputs), "_X_" if separator is None else separator, name=name)
    )


def cross_hashed(
    inputs: Any, num_buckets: Any = 0, hash_key: Any = None, name: str | None = None
) -> Any:
    """`cross`, with each combination hashed."""
    return SparseTensor(
        *ops.SparseCross(
            *_crossed(inputs),
            hashed_output=True,
            num_buckets=num_buckets,
            hash_key=hash_key or 0xDECAFCAFFE,
            out_type=dtypes.int64,
            internal_type=dtypes.int64,
            name=name,
        )
    )


def sampled_addmm(
    indices: Any,
    values: Any,
    dense_shape: Any,
    mat1: Any,
    mat2: Any,
    beta: Any = 1.0,
    alpha: Any = 1.0,
    output_type: Any = dtypes.float32,
) -> tuple[Any, Any, Any]:
    """The parts of `alpha * mat1 @ mat2 + beta * values`, which is computed only at `indices`."""
    indices, dense_shape = to_tensor(indices), to_tensor(dense_shape, hint=dtypes.int32)
    values, mat1, mat2 = (tf.cast(x, output_type) for x in (values, mat1, mat2))
    sizes = tf.stack([tf.shape(mat1)[-2], tf.shape(mat2)[-1]])
    tf.assert_equal(tf.cast(dense_shape, sizes.dtype), sizes, "dense_shape is not the product's")
    batch = len(mat1.shape) - 2
    rows = tf.gather(mat1, indices[..., 0], batch_dims=batch)
    columns = tf.gather(tf.linalg.matrix_transpose(mat2), indices[..., 1], batch_dims=batch)
    return indices, alpha * tf.reduce_sum(rows * columns, -1) + beta * values, dense_shape
