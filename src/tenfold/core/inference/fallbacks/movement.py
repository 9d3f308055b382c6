"""Ops that move, pick, join or reduce the elements of tensors."""

from __future__ import annotations

import math
from typing import Any

from tenfold.base.shapes import TensorShape, unknown_shape
from tenfold.core.inference.facts import ANY_SHAPE, Facts, broadcast, merged
from tenfold.core.inference.rules import otherwise
from tenfold.prims import normalize_axis


@otherwise("CollectiveGatherV2")
def _gathered(x: Facts, *_: Facts) -> TensorShape:
    return TensorShape([None]) + x.shape[1:]


@otherwise("Reshape")
def _reshape(x: Facts, shape: Facts) -> TensorShape:
    wanted, count = shape.as_shape(), x.shape.num_elements()
    if count is None or not wanted:
        return wanted
    sizes = wanted.as_list()
    if known := math.prod(size for size in sizes if size is not None):
        if count % known:
            raise ValueError(f"cannot reshape {x.shape} ({count} values) to {wanted}")
        if sizes.count(None) == 1 and count:
            sizes[sizes.index(None)] = count // known
    return TensorShape(sizes)


@otherwise("Squeeze")
def _squeeze(x: Facts, *, squeeze_dims: tuple[int, ...]) -> TensorShape:
    if not x.shape or not squeeze_dims:
        return ANY_SHAPE
    axes = {normalize_axis(axis, len(x.shape)) for axis in squeeze_dims}
    if any(x.shape[axis] not in (1, None) for axis in axes):
        raise ValueError(f"cannot squeeze the axes {sorted(axes)} of {x.shape}")
    return TensorShape([size for axis, size in enumerate(x.shape) if axis not in axes])


@otherwise("Slice")
def _slice(x: Facts, begin: Facts, size: Facts) -> TensorShape:
    if (rank := x.shape.rank if x.shape else begin.shape.num_elements()) is None:
        return size.as_shape()
    unknown: list[Any] = [None] * rank
    parts = list(x.shape or unknown), begin.items() or unknown, size.items() or unknown
    return TensorShape(
        [
            count if count != -1 else None if n is None or start is None else n - start
            for n, start, count in zip(*parts, strict=True)
        ]
    )


@otherwise("StridedSlice")
def _strided_slice(
    x: Facts,
    *operands: Facts,
    begin_mask: int,
    end_mask: int,
    ellipsis_mask: int,
    new_axis_mask: int,
    shrink_axis_mask: int,
) -> TensorShape:
    count = merged(operand.shape for operand in operands).num_elements()
    if not x.shape or count is None:
        return ANY_SHAPE
    named = count - ((ellipsis_mask | new_axis_mask) % (1 << count)).bit_count()
    if (spare := len(x.shape) - named) < 0:
        raise ValueError(f"an index of {named} axes does not fit the shape {x.shape}")
    rest, sizes = x.shape.as_list(), []
    items = zip(*[operand.items() or [None] * count for operand in operands], strict=True)
    for position, (start, stop, step) in enumerate(items):
        bit = 1 << position
        if ellipsis_mask & bit:
            sizes += rest[:spare]
            del rest[:spare]
        elif new_axis_mask & bit:
            sizes.append(1)
        elif shrink_axis_mask & bit:
            if (n := rest.pop(0)) is not None and start is not None and not -n <= start < n:
                raise ValueError(f"slice index {start} out of bounds: size is {n}")
        else:
            n = rest.pop(0)
            open_start, open_stop = begin_mask & bit, end_mask & bit
            known = (open_start or start is not None) and (open_stop or stop is not None)
            taken = slice(None if open_start else start, None if open_stop else stop, step)
            sizes.append(len(range(n)[taken]) if known and step and n is not None else None)
    return TensorShape(sizes + rest)


@otherwise("Pack")
def _pack(inputs: list[Facts], *, axis: int) -> TensorShape:
    if not (shape := merged(x.shape for x in inputs)):
        return shape
    axis = normalize_axis(axis, len(shape) + 1)
    return shape[:axis] + TensorShape([len(inputs)]) + shape[axis:]


@otherwise("ConcatV2")
def _concat(inputs: list[Facts], axis: Facts) -> TensorShape:
    rank = merged(unknown_shape(x.shape.rank) for x in inputs).rank
    if rank is None or axis.value is None:
        return unknown_shape(rank)
    at = normalize_axis(axis.value.item(), rank)
    shapes = [x.shape.with_rank(rank) for x in inputs]
    lengths: list[Any] = [shape[at] for shape in shapes]
    length = TensorShape([None if None in lengths else sum(lengths)])
    return merged(shape[:at] + length + shape[at + 1 :] for shape in shapes)


@otherwise("Sum Mean Prod Max Min All Any EuclideanNorm ReduceJoin")
def _reduced(x: Facts, axes: Facts, *, keep_dims: bool) -> TensorShape:
    if not x.shape or axes.value is None:
        return unknown_shape(x.shape.rank if keep_dims else None)
    gone = {normalize_axis(axis, len(x.shape)) for axis in axes.value.reshape(-1).tolist()}
    sizes = [1 if axis in gone else size for axis, size in enumerate(x.shape)]
    return TensorShape([n for axis, n in enumerate(sizes) if keep_dims or axis not in gone])


@otherwise("Where")
def _where(x: Facts) -> TensorShape:
    return TensorShape([None, x.shape.rank])


@otherwise("DynamicPartition")
def _partitions(x: Facts, partitions: Facts, *, num_partitions: int) -> list[TensorShape]:
    rest = x.shape[len(partitions.shape) :] if partitions.shape else ANY_SHAPE
    return [unknown_shape(1) + rest] * num_partitions


@otherwise("DynamicStitch ParallelDynamicStitch")
def _stitched(indices: list[Facts], parts: list[Facts]) -> TensorShape:
    pairs = zip(indices, parts, strict=True)
    rest = merged(x.shape[len(index.shape) :] for index, x in pairs if index.shape)
    tops = [None if x.value is None else int(x.value.max(initial=-1)) + 1 for x in indices]
    return TensorShape([None if None in tops else max(filter(None, tops), default=0)]) + rest


@otherwise("BroadcastArgs")
def _broadcast_args(first: Facts, second: Facts) -> TensorShape:
    return TensorShape([broadcast(first.as_shape(), second.as_shape()).rank])


@otherwise("BroadcastTo")
def _broadcast_to(x: Facts, shape: Facts) -> TensorShape:
    wanted = shape.as_shape()
    if not x.shape or not wanted:
        return wanted
    kept = [None if size == 1 else size for size in x.shape.with_rank_at_most(len(wanted))]
    return wanted.merge_with(unknown_shape(len(wanted) - len(kept)) + kept)


@otherwise("Bincount")
def _bins(_: Facts, size: Facts, weights: Facts) -> TensorShape:
    return size.as_shape() if size.value is not None else ANY_SHAPE
