"""Joining tensors, and taking them apart."""

import itertools
from collections.abc import Iterable

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.base.shapes import TensorShape
from tenfold.core.attributes import INDEX32, INDEX64, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import gradient, not_differentiable
from tenfold.core.registry import op
from tenfold.ops._gradients import (
    Gradients,
    Tensor,
    concatenated,
    gradient_of_input,
    known,
    settings,
    size_along,
)
from tenfold.ops._operands import vector
from tenfold.prims import ShapeError, Value


@op("ConcatV2", "values: N*T, axis: Tidx -> output: T", Tidx=INDEX32)
def concat_v2(values: list[Value], axis: Value) -> Value:
    return p.concatenate(values, p.scalar(axis))


@op("Concat", "concat_dim: int32, values: N*T -> output: T")
def concat(axis: Value, values: list[Value]) -> Value:
    return concat_v2(values, axis)


@op(
    "ConcatOffset",
    "concat_dim: int32, shape: N*shape_type -> offset: N*shape_type",
    shaped="_ n -> n",
    shape_type=INDEX32,
)
def concat_offset(concat_dim: Value, shapes: list[Value]) -> list[Value]:
    first = vector(shapes[0], "shape")
    axis = p.normalize_axis(p.scalar(concat_dim), len(first))
    offset, offsets = [0] * len(first), []
    for shape in shapes:
        own = vector(shape, "shape", len(first))
        if own[:axis] != first[:axis] or own[axis + 1 :] != first[axis + 1 :]:
            raise ShapeError(f"cannot join {first} and {own} along axis {axis}")
        offsets.append(p.constant(offset, shape.dtype))
        offset[axis] += own[axis]
    return offsets


@op("ParallelConcat", "values: N*T -> output: T", shape=TensorShape)
def parallel_concat(values: list[Value], *, shape: TensorShape) -> Value:
    joined = p.concatenate(values, 0)
    if any(part.shape[0] != 1 for part in values) or not shape.is_compatible_with(joined.shape):
        listed = [list(part.shape) for part in values]
        raise ShapeError(f"the values must be the rows of {shape}, but have shapes {listed}")
    return joined


@op("Pack", "values: N*T -> output: T", axis=0)
def pack(values: list[Value], *, axis: int) -> Value:
    for part in values:
        if type(part) is not Value:
            raise ShapeError(f"cannot stack a {type(part).__name__}: it is not a plain tensor")
        if part.shape != values[0].shape:
            raise ShapeError(
                f"Shapes of all inputs must match: {list(values[0].shape)} vs. {list(part.shape)}"
            )
    return p.stack(values, axis)


@op("Unpack", "value: T -> output: num*T", axis=0)
def unpack(x: Value, *, num: int, axis: int) -> list[Value]:
    axis = p.normalize_axis(axis, x.rank)
    if x.shape[axis] != num:
        raise ShapeError(f"axis {axis} of {list(x.shape)} does not have {num} items")
    shape = x.shape[:axis] + x.shape[axis + 1 :]
    return [p.reshape(part, shape) for part in _cut(x, axis, [1] * num)]


def _cut(x: Value, axis: int, lengths: Iterable[int]) -> list[Value]:
    edges = itertools.accumulate(lengths, initial=0)
    return [p.slice_axis(x, axis, start, stop) for start, stop in itertools.pairwise(edges)]


@op("Split", "split_dim: int32, value: T -> output: num_split*T")
def split(split_dim: Value, x: Value, *, num_split: int) -> list[Value]:
    axis = p.normalize_axis(p.scalar(split_dim), x.rank)
    if num_split < 1 or x.shape[axis] % num_split:
        raise ShapeError(f"cannot split axis {axis} of {list(x.shape)} evenly in {num_split}")
    return _cut(x, axis, [x.shape[axis] // num_split] * num_split)


@op(
    "SplitV",
    "value: T, size_splits: Tlen, split_dim: int32 -> output: num_split*T",
    Tlen=INDEX64 | one_of(dtypes.int8),
)
def split_v(x: Value, size_splits: Value, split_dim: Value, *, num_split: int) -> list[Value]:
    axis = p.normalize_axis(p.scalar(split_dim), x.rank)
    given = vector(size_splits, "size_splits", num_split)
    lengths = list(given)
    if given.count(-1) == 1:
        lengths[given.index(-1)] = x.shape[axis] - sum(given) - 1
    if sum(lengths) != x.shape[axis] or min(lengths, default=0) < 0:
        raise ShapeError(f"cannot split axis {axis} of {list(x.shape)} into sizes {given}")
    return _cut(x, axis, lengths)


def _parts(g: Tensor, inputs: list[Tensor], axis: Tensor) -> Gradients:
    if len(inputs) == 1:
        return [g]
    along = known(axis)
    sizes = concatenated(*[size_along(x, along) for x in inputs])
    return list(ops.SplitV(g, sizes, along, num_split=len(inputs)))


def _joined(parts: tuple[Tensor, ...], axis: Tensor) -> Tensor:
    return parts[0] if len(parts) == 1 else ops.ConcatV2(list(parts), axis)


gradient("ConcatV2")(lambda call, g: [*_parts(g, call.inputs[:-1], call.inputs[-1]), None])
gradient("Concat")(lambda call, g: [None, *_parts(g, call.inputs[1:], call.inputs[0])])
gradient("Pack")(lambda call, g: list(ops.Unpack(g, num=len(call.inputs), **settings(call))))
gradient("Unpack")(lambda call, *parts: ops.Pack(list(parts), axis=call.attrs["axis"]))
gradient_of_input("Split", 1)(lambda call, *parts: _joined(parts, call.inputs[0]))
gradient_of_input("SplitV")(lambda call, *parts: _joined(parts, call.inputs[2]))

not_differentiable("ConcatOffset")
