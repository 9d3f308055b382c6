"""Ragged tensors, each of which is a row partition for every ragged axis, and the flat values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.compiler.native import native
from tenfold.core.attributes import FLOATS, INDEX, INDEX64
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, IndexedSlices, gradient, not_differentiable
from tenfold.core.registry import host_op
from tenfold.ops import _sparse
from tenfold.ops._gradients import (
    Gradients,
    Tensor,
    cast,
    count_to,
    each,
    product,
    rows,
    shape_of,
    size_along,
    unbroadcast,
    where,
)
from tenfold.ops._operands import require_rank, scalar
from tenfold.ops._sparse import Array, Sparse
from tenfold.ops._strings import vector

_OUTPUT = "output_nested_splits: {}*Tsplits, output_dense_values: Tvalues"


@dataclass(slots=True, eq=False)
class Ragged:
    """With no splits it is a dense tensor. A variant tensor is an object array of these."""

    splits: Sequence[Array]
    values: Array

    def __post_init__(self) -> None:
        if self.splits and not self.values.ndim:
            raise ValueError("the values of a ragged tensor cannot be a scalar")

    @property
    def row_count(self) -> int:
        if not self.splits and not self.values.ndim:
            raise ValueError("a scalar has no rows")
        return self.splits[0].size - 1 if self.splits else len(self.values)

    def lengths(self) -> list[Array]:
        """The checked lengths of the rows at each level."""
        counts = [*[inner.size - 1 for inner in self.splits[1:]], *self.values.shape[:1]]
        return list(map(_sparse.check_splits, self.splits, counts))

    def rows(self, chosen: Array) -> "Ragged":
        splits = []
        for level in self.splits:
            starts = level[chosen]
            lengths = level[chosen + 1] - starts
            splits.append(_sparse.splits_of(lengths))
            chosen = _progressions(
                starts.astype(np.int64), np.ones_like(lengths, np.int64), splits[-1]
            )
        return Ragged(splits, self.values.take(chosen, 0))

    def unstacked(self) -> list["Ragged"]:
        """Each row, as views."""
        bounds, levels = self.splits[0], []
        for level in self.splits[1:]:
            own = pairwise(bounds.tolist())
            levels.append([level[start : end + 1] - level[start] for start, end in own])
            bounds = level[bounds]
        values = _sparse.runs(self.values, bounds)
        return list(map(Ragged, zip(*levels, strict=True) if levels else repeat(()), values))


@native
def _advance(values: Any, starts: Any, deltas: Any, splits: Any) -> None:
    for row in range(len(starts)):
        own, start, delta = values[splits[row] : splits[row + 1]], starts[row], deltas[row]
        for column in range(len(own)):
            own[column] = start + delta * column


def _progressions(starts: Array, deltas: Array, splits: Array) -> Array:
    """Rows that go up from their starts by their deltas, end to end."""
    if starts.itemsize > 2 and _advance.pays(40 + len(starts) / 10 + int(splits[-1]) / 50):
        _advance(values := np.empty(splits[-1], starts.dtype), starts, deltas, splits)
        return values
    rows, columns = _sparse.coordinates(splits[1:] - splits[:-1])
    return starts.take(rows) + deltas.take(rows) * columns.astype(starts.dtype)


def _places(levels: list[Array], row_count: int) -> list[Array]:
    """The index of every value along each axis, from the row lengths at each level."""
    places = [np.arange(row_count)]
    for lengths in levels:
        rows, columns = _sparse.coordinates(lengths)
        places = [*[place[rows] for place in places], columns]
    return places


def _dense_sizes(levels: list[Array], values: Array) -> list[int]:
    widths = [int(lengths.max(initial=0)) for lengths in levels]
    return [len(levels[0]), *widths, *values.shape[1:]]


def _partition_lengths(kinds: Sequence[str], partitions: list[Array]) -> list[Array]:
    if len(kinds) != len(partitions):
        raise ValueError(f"there are {len(partitions)} partitions of the kinds {list(kinds)}")
    levels, count = [], None
    for kind, partition in zip(kinds, partitions, strict=True):
        if kind == "FIRST_DIM_SIZE" and count is None:
            count = scalar(partition, "the first size")
            continue
        require_rank(partition, 1, "a row partition")
        if kind == "ROW_SPLITS" and count in (None, partition.size - 1):
            levels.append(_sparse.check_splits(partition, partition[-1]))
        elif kind == "VALUE_ROWIDS" and count is not None:
            if (partition[1:] < partition[:-1]).any():
                raise ValueError(f"row ids must be sorted, but are {partition}")
            levels.append(
                np.bincount(_sparse.positions(partition[:, None], [count]), minlength=count)
            )
        else:
            raise ValueError(f"the {kind} partition does not follow from those before it")
        count = int(levels[-1].sum())
    if not levels:
        raise ValueError(f"the partitions {list(kinds)} describe no ragged axis")
    return levels


@host_op(
    "RaggedTensorToTensor",
    "shape: Tshape, values: T, default_value: T, "
    "row_partition_tensors: num_row_partition_tensors*Tindex -> result: T",
    Tindex=INDEX,
    Tshape=INDEX,
    row_partition_types=list[str],
)
def to_dense(
    shape: Array,
    values: Array,
    default: Array,
    partitions: list[Array],
    *,
    row_partition_types: Sequence[str],
) -> Array:
    levels = _partition_lengths(row_partition_types, partitions)
    if values.shape[:1] != (count := levels[-1].sum(),):
        raise ValueError(f"the rows hold {count} values, but values has shape {list(values.shape)}")
    sizes = natural = _dense_sizes(levels, values)
    if shape.ndim or shape != -1:
        if shape.shape != (len(natural),) or (shape < -1).any():
            raise ValueError(
                f"the shape {shape.tolist()} does not fit a tensor of rank {len(natural)}"
            )
        sizes = [n if size < 0 else size for size, n in zip(shape.tolist(), natural, strict=True)]
    inner = tuple(sizes[len(levels) + 1 :])
    if inner != values.shape[1:]:
        raise ValueError(f"the shape {sizes} must end in that of a value, {list(values.shape[1:])}")
    if default.ndim > len(inner):
        raise ValueError(
            f"default_value {list(default.shape)} does not fit values of {list(inner)}"
        )
    dense = np.empty(sizes, values.dtype)
    dense[...] = default
    places = _places(levels, natural[0])
    if any(size < n for size, n in zip(sizes, natural, strict=True)):
        inside = np.all([place < size for place, size in zip(places, sizes, strict=False)], 0)
        places, values = [place[inside] for place in places], values[inside]
    dense[*places] = values
    return dense


@host_op(
    "RaggedTensorToSparse",
    "rt_nested_splits: RAGGED_RANK*Tsplits, rt_dense_values: T "
    "-> sparse_indices: int64, sparse_values: T, sparse_dense_shape: int64",
    shaped="-> ?? ? ?",
    Tsplits=INDEX64,
)
def to_sparse(splits: list[Array], values: Array) -> Sparse:
    levels = Ragged(splits, values).lengths()
    sizes = _dense_sizes(levels, values)
    for axis in range(1, values.ndim):
        levels.append(np.full(math.prod(values.shape[:axis]), values.shape[axis]))
    return np.stack(_places(levels, sizes[0]), 1), values.ravel(), np.array(sizes)


@native
def _count_ranges(starts: Any, limits: Any, deltas: Any, most: int, splits: Any) -> int:
    """Returns whether there are at most so many values. Spans and steps count as unsigned."""
    for row in range(len(starts)):
        low, high, delta = starts[row], limits[row], deltas[row]
        low, high, delta = (low, high, delta) if delta > 0 else (high, low, -delta)
        count = (high - low - 1) // delta + 1 if high > low else 0
        if not 0 <= count <= most - splits[row]:
            return 0
        splits[row + 1] = splits[row] + count
    return 1


@host_op(
    "RaggedRange",
    "starts: T, limits: T, deltas: T -> rt_nested_splits: Tsplits, rt_dense_values: T",
    shaped="-> ? ? ?",
    T=(FLOATS | INDEX).default(dtypes.int32),
    Tsplits=INDEX64,
)
def ranges(*operands: Array, Tsplits: DType) -> tuple[Array, Array]:
    shapes = {x.shape for x in operands if x.ndim}
    if len(shapes) > 1 or any(x.ndim > 1 for x in operands):
        raise ValueError(f"operands must be scalars or vectors of one size, not {sorted(shapes)}")
    shape = shapes.pop() if shapes else (1,)
    starts, limits, deltas = (x.ravel() if x.ndim else x.repeat(shape[0]) for x in operands)
    if np.count_nonzero(deltas) < len(deltas):
        raise ValueError("a delta is 0")
    splits, most = np.zeros(len(starts) + 1, np.int64), int(Tsplits.max)
    if starts.dtype.kind == "i":
        fits = _count_ranges(starts, limits, deltas, most, splits)
    else:
        counts = np.maximum(np.ceil((limits - starts) / deltas), 0)
        if fits := np.add.reduce(counts, dtype=float) <= most:
            splits = _sparse.splits_of(counts)
    if not fits:
        raise ValueError(f"the ranges have more values than {Tsplits.name} can count")
    return splits, _progressions(starts, deltas, splits)


@host_op(
    "RaggedGather",
    "params_nested_splits: PARAMS_RAGGED_RANK*Tsplits, params_dense_values: Tvalues, "
    f"indices: Tindices -> {_OUTPUT.format('OUTPUT_RAGGED_RANK')}",
    shaped="-> ? _",
    Tindices=INDEX,
    Tsplits=INDEX64,
)
def gather(splits: list[Array], values: Array, indices: Array) -> tuple[list[Array], Array]:
    ragged = Ragged(splits, values)
    ragged.lengths()
    result = ragged.rows(_sparse.positions(indices.reshape(-1, 1), [ragged.row_count]))
    # A scalar index picks one row, whose own splits are left out.
    inner = result.splits if indices.ndim else result.splits[1:]
    return [*_uniform_splits(indices.shape), *inner], result.values


def _uniform_splits(shape: tuple[int, ...]) -> list[Array]:
    return [np.arange(math.prod(shape[:axis]) + 1) * shape[axis] for axis in range(1, len(shape))]


@host_op(
    "RaggedFillEmptyRows",
    "value_rowids: int64, values: T, nrows: int64, default_value: T -> output_value_rowids: int64, "
    "output_values: T, empty_row_indicator: bool, reverse_index_map: int64",
)
def fill_empty_rows(rows: Array, values: Array, count: Array, default: Array) -> tuple[Array, ...]:
    require_rank(values, 1, "values")
    if rows.shape != values.shape:
        raise ValueError(f"there are {values.size} values, but row ids of shape {list(rows.shape)}")
    indices, *rest = _sparse.fill_empty_rows(rows[:, None], values, scalar(count, "nrows"), default)
    return indices[:, 0], *rest


@host_op(
    "RaggedTensorToVariant",
    "rt_nested_splits: RAGGED_RANK*Tsplits, rt_dense_values: Tvalues -> encoded_ragged: variant",
    Tsplits=INDEX64,
    batched_input=bool,
)
def to_variant(splits: list[Array], values: Array, *, batched_input: bool) -> Array:
    ragged = Ragged(splits, values)
    ragged.lengths()
    if not batched_input:
        return vector([ragged]).reshape(())
    if not splits:
        return vector(Ragged([], values[row, ...]) for row in range(ragged.row_count))
    return vector(ragged.unstacked())


def _components(encoded: Any, dtype: DType) -> list[Any]:
    parts = np.ravel(encoded).tolist()
    for part in parts:
        if not isinstance(part, Ragged) or part.values.dtype != dtype.numpy:
            raise ValueError(f"the variant does not hold a ragged tensor of {dtype.name}")
    return parts


@host_op(
    "RaggedTensorFromVariant",
    f"encoded_ragged: variant -> {_OUTPUT.format('output_ragged_rank')}",
    input_ragged_rank=int,
    Tsplits=INDEX64,
)
def from_variant(
    encoded: Any, *, input_ragged_rank: int, output_ragged_rank: int, Tvalues: DType
) -> tuple[Sequence[Array], Array]:
    parts, shape = _components(encoded, Tvalues), np.shape(encoded)
    rank = output_ragged_rank - len(shape)
    if output_ragged_rank == 0 and len(shape) == 1 and input_ragged_rank <= 0:
        return [], np.stack([part.values for part in parts]) if parts else np.empty(
            0, Tvalues.numpy
        )
    if rank < 0 or input_ragged_rank not in (-1, rank) or any(len(x.splits) != rank for x in parts):
        raise ValueError(
            f"components in {list(shape)} cannot give ragged rank {output_ragged_rank}"
        )
    if not shape:
        return parts[0].splits, parts[0].values
    levels = [np.array([part.row_count for part in parts], np.int64)]
    for level in range(rank):
        levels.append(np.concatenate([levels[0][:0], *[np.diff(x.splits[level]) for x in parts]]))
    # An empty component need not know the shape of a value.
    values = [x.values for x in parts if len(x.values)] or [x.values for x in parts[:1]]
    splits = [*_uniform_splits(shape), *map(_sparse.splits_of, levels)]
    return splits, np.concatenate(values) if values else np.empty(0, Tvalues.numpy)


@host_op(
    "RaggedTensorToVariantGradient",
    "encoded_ragged_grad: variant, row_splits: Tsplits, dense_values_shape: int32 "
    "-> dense_values_grad: Tvalues",
    Tsplits=INDEX64,
)
def to_variant_gradient(encoded: Any, splits: Array, shape: Array, *, Tvalues: DType) -> Array:
    flat = [part.values.ravel() for part in _components(encoded, Tvalues)]
    return np.concatenate([np.empty(0, Tvalues.numpy), *flat]).reshape(shape)


def _only(call: Call, position: int, g: Tensor) -> Gradients:
    results: Gradients = [None] * len(call.inputs)
    results[position] = g
    return results


gradient("RaggedTensorToSparse")(
    lambda call, _, g, __: _only(call, -1, ops.Reshape(g, shape_of(call.inputs[-1])))
)


@gradient("RaggedFillEmptyRows")
def _fill_gradient(call: Call, *upstream: Tensor) -> Gradients:
    to_values, to_default = ops.RaggedFillEmptyRowsGrad(call.outputs[3], upstream[1])
    return [None, to_values, None, to_default]


@gradient("RaggedGather")
def _gather_gradient(call: Call, *upstream: Tensor) -> Gradients:
    """Gathering the values' row numbers tells where each row came from."""
    *splits, values, indices = call.inputs
    numbers = count_to(size_along(values, 0))
    sources = ops.RaggedGather(splits, numbers, indices, OUTPUT_RAGGED_RANK=len(upstream) - 1)[1]
    return _only(call, -2, IndexedSlices(upstream[-1], sources, ops.Shape(values)))


@gradient("RaggedTensorToTensor")
def _to_dense_gradient(call: Call, g: Tensor) -> Gradients:
    """Padding a tensor of element numbers tells where each element came from, or -1."""
    shape, values, default, *partitions = call.inputs
    count = product(shape_of(values))
    numbers = ops.Reshape(count_to(count), shape_of(values))
    sources = ops.RaggedTensorToTensor(
        shape, numbers, -1, partitions, row_partition_types=call.attrs["row_partition_types"]
    )
    return each(
        call,
        None,
        lambda: ops.Reshape(ops.UnsortedSegmentSum(g, sources, count), shape_of(values)),
        lambda: unbroadcast(where(sources < 0, g), default),
    )


@gradient("RaggedTensorToVariant")
def _to_variant_gradient(call: Call, g: Tensor) -> Gradients:
    *splits, values = call.inputs
    outer = splits[0] if splits and call.attrs["batched_input"] else cast([], call.attrs["Tsplits"])
    for inner in splits[1:] if call.attrs["batched_input"] else ():
        outer = rows(inner, outer)
    result = ops.RaggedTensorToVariantGradient(g, outer, shape_of(values), Tvalues=values.dtype)
    return _only(call, -1, result)


@gradient("RaggedTensorFromVariant")
def _from_variant_gradient(call: Call, *upstream: Tensor) -> Tensor:
    rank = call.inputs[0].shape.rank
    if rank not in (0, 1):
        raise ValueError(
            f"the gradient needs a scalar or a vector of encoded tensors, not rank {rank}"
        )
    return ops.RaggedTensorToVariant(list(call.outputs[:-1]), upstream[-1], batched_input=rank == 1)


not_differentiable("RaggedRange")
