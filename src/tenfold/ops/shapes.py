"""Ops that read or change a tensor's shape, and ops that make a tensor of a given shape."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes, limits
from tenfold.base.dtypes import DType
from tenfold.core.attributes import BOOL, FLOATS, INDEX32, NUMBERS, REALS, empty_list
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, not_differentiable
from tenfold.core.registry import op
from tenfold.ops._elementwise import conjugated
from tenfold.ops._gradients import (
    Tensor,
    cast,
    conj,
    count_to,
    gradient_of_input,
    known,
    rank_of,
    reshaped,
    shape_of,
    total,
    unbroadcast,
)
from tenfold.ops._operands import single, sizes, vector
from tenfold.prims import Shape, ShapeError, Value


def _shape_of(x: Any) -> Shape:
    """A resource or a variant is a scalar, whatever it holds."""
    return x.shape if type(x) is Value else ()


@op("Shape", "input: T -> output: out_type", out_type=INDEX32)
def shape(x: Any, *, out_type: DType) -> Value:
    return p.constant(_shape_of(x), out_type.numpy)


@op("ShapeN", "input: N*T -> output: N*out_type", out_type=INDEX32)
def shape_n(tensors: list[Any], *, out_type: DType) -> list[Value]:
    return [shape(x, out_type=out_type) for x in tensors]


@op("Size", "input: T -> output: out_type", shaped="-> -", out_type=INDEX32)
def size(x: Any, *, out_type: DType) -> Value:
    return p.constant(math.prod(_shape_of(x)), out_type.numpy)


@op("Rank", "input: T -> output: int32")
def rank(x: Any) -> Value:
    return p.constant(len(_shape_of(x)), np.int32)


@op("Reshape", "tensor: T, shape: Tshape -> output: T", Tshape=INDEX32)
def reshape(x: Value, shape: Value) -> Value:
    wanted = p.ints(shape)
    if not wanted and type(x) is not Value:
        return x
    if 0 in wanted and wanted.count(-1) == 1:
        # Any size would do, so TensorFlow works it out from the sizes that are not zero.
        missing = math.prod(filter(None, x.shape)) // -math.prod(filter(None, wanted))
        wanted[wanted.index(-1)] = missing
    return p.reshape(x, wanted)


@op("Squeeze", "input: T -> output: T", squeeze_dims=empty_list(int))
def squeeze(x: Value, *, squeeze_dims: tuple[int, ...]) -> Value:
    if not squeeze_dims:
        return p.reshape(x, [n for n in x.shape if n != 1])
    axes = {p.normalize_axis(axis, x.rank) for axis in squeeze_dims}
    for axis in axes:
        if x.shape[axis] != 1:
            raise ShapeError(f"cannot squeeze axis {axis} of {list(x.shape)}: its size is not 1")
    return p.reshape(x, [n for axis, n in enumerate(x.shape) if axis not in axes])


@op("ExpandDims", "input: T, dim: Tdim -> output: T", Tdim=INDEX32)
def expand_dims(x: Value, dim: Value) -> Value:
    return p.expand_dims(x, p.scalar(dim))


@op("Transpose", "x: T, perm: Tperm -> y: T", Tperm=INDEX32)
def transpose(x: Value, perm: Value) -> Value:
    return p.transpose(x, [p.normalize_axis(axis, x.rank) for axis in vector(perm, "perm")])


@op("ConjugateTranspose", "x: T, perm: Tperm -> y: T", Tperm=INDEX32)
def conjugate_transpose(x: Value, perm: Value) -> Value:
    return transpose(conjugated(x), perm)


def _repeated(x: Value, shape: Sequence[int]) -> Value:
    """The result may be a view that takes no memory, so no allocation would refuse its size."""
    result = p.broadcast(x, shape)
    limits.REPEATED.check(result.nbytes, "the result")
    return result


@op("BroadcastTo", "input: T, shape: Tidx -> output: T", Tidx=INDEX32)
def broadcast_to(x: Value, shape: Value) -> Value:
    return _repeated(x, sizes(shape))


@op("Tile", "input: T, multiples: Tmultiples -> output: T", Tmultiples=INDEX32)
def tile(x: Value, multiples: Value) -> Value:
    counts = vector(multiples, "multiples", x.rank)
    if min(counts, default=0) < 0:
        raise ShapeError(f"the multiples {counts} must not be negative")
    axes = list(zip(counts, x.shape, strict=True))
    spaced = p.reshape(x, [size for n in x.shape for size in (1, n)])
    repeated = _repeated(spaced, [size for pair in axes for size in pair])
    return p.reshape(repeated, [count * n for count, n in axes])


@op("TileGrad", "input: T, multiples: int32 -> output: T")
def tile_grad(x: Value, multiples: Value) -> Value:
    counts = vector(multiples, "multiples", x.rank)
    axes = list(zip(counts, x.shape, strict=True))
    if any(count < 1 or n % count for count, n in axes):
        raise ShapeError(f"the multiples {counts} must divide the shape {list(x.shape)}")
    tiles = p.reshape(x, [size for count, n in axes for size in (count, n // count)])
    return p.total(tiles, range(0, tiles.rank, 2))


@op("Fill", "dims: index_type, value: T -> output: T", index_type=INDEX32)
def fill(dims: Value, value: Value) -> Value:
    return _repeated(single(value, "value"), sizes(dims))


@op("Empty", "shape: int32 -> output: dtype", init=False)
def empty(shape: Value, *, dtype: DType) -> Value:
    """Zeros serve for unspecified contents too."""
    return p.zeros(sizes(shape), dtype.numpy)


@op("ZerosLike", "x: T -> y: T")
def zeros_like(x: Any) -> Any:
    if type(x) is Value:
        return p.zeros(x.shape, x.dtype)
    if not isinstance(x, p.Structure):
        raise ShapeError(f"a {type(x).__name__} has no zeros")
    leaves, rest = x.flatten()
    return x.unflatten([zeros_like(leaf) for leaf in leaves], rest)


@op("OnesLike", "x: T -> y: T", T=NUMBERS | BOOL)
def ones_like(x: Value) -> Value:
    return p.full(x.shape, 1, x.dtype)


@op(
    "Range",
    "start: Tidx, limit: Tidx, delta: Tidx -> output: Tidx",
    shaped="-> ?",
    Tidx=REALS.default(dtypes.int32),
)
def range_(start: Value, limit: Value, delta: Value) -> Value:
    first, last, step = p.scalar(start), p.scalar(limit), p.scalar(delta)
    if step == 0 or not (first <= last if step > 0 else first >= last):
        raise ShapeError(f"steps of {step} do not lead from {first} to {last}")
    dtype = start.dtype
    if dtype.kind in "iu":
        count = -((first - last) // step)
    else:
        # In the op's own precision, which decides whether the last step falls short of the limit.
        count = math.ceil(dtype.type(last - first) / dtype.type(step))
    return p.iota(count, dtype) * step + first


@op("LinSpace", "start: T, stop: T, num: Tidx -> output: T", shaped="-> ?", T=FLOATS, Tidx=INDEX32)
def lin_space(start: Value, stop: Value, num: Value) -> Value:
    start, stop = single(start, "start"), single(stop, "stop")
    if (count := p.scalar(num)) < 1:
        raise ShapeError(f"num must be positive, not {count}")
    if count == 1:
        return p.reshape(start, [1])
    inner = start + p.iota(count - 1, start.dtype) * ((stop - start) / (count - 1))
    return p.concatenate([inner, p.reshape(stop, [1])], 0)


@op("BroadcastArgs", "s0: T, s1: T -> r0: T", shaped="-> ?", T=INDEX32)
def broadcast_args(s0: Value, s1: Value) -> Value:
    shapes = tuple(vector(s0, "s0")), tuple(vector(s1, "s1"))
    return p.constant(p.broadcast_shapes(*shapes), s0.dtype)


@op("BroadcastGradientArgs", "s0: T, s1: T -> r0: T, r1: T", shaped="-> ? ?", T=INDEX32)
def broadcast_gradient_args(s0: Value, s1: Value) -> list[Value]:
    shapes = tuple(vector(s0, "s0")), tuple(vector(s1, "s1"))
    rank = len(p.broadcast_shapes(*shapes))
    if shapes[0] == shapes[1]:
        return [p.constant([], s0.dtype)] * 2
    # Axes of size 1 are listed even where nothing was broadcast along them.
    aligned = [(1,) * (rank - len(shape)) + shape for shape in shapes]
    return [p.constant([i for i, n in enumerate(shape) if n == 1], s0.dtype) for shape in aligned]


gradient_of_input("Reshape Squeeze ExpandDims")(
    lambda call, g: ops.Reshape(g, shape_of(call.inputs[0]))
)
gradient_of_input("BroadcastTo")(lambda call, g: unbroadcast(g, call.inputs[0]))
gradient_of_input("Fill", 1)(lambda call, g: total(g))
gradient_of_input("ConjugateTranspose")(lambda call, g: conj(_transpose_gradient(call, g)))


@gradient_of_input("Transpose")
def _transpose_gradient(call: Call, g: Tensor) -> Tensor:
    order = known(call.inputs[1])
    if isinstance(order, np.ndarray):
        return ops.Transpose(g, np.argsort(order % max(len(order), 1)).astype(np.int32))
    return ops.Transpose(g, ops.InvertPermutation(order % ops.Size(order)))


@gradient_of_input("Tile")
def _tile_gradient(call: Call, g: Tensor) -> Tensor:
    x, multiples = call.inputs
    pairs = ops.Pack([cast(multiples, dtypes.int32), cast(shape_of(x), dtypes.int32)], axis=1)
    copies = ops.Sum(ops.Reshape(g, ops.Reshape(pairs, [-1])), count_to(rank_of(x)) * 2)
    return reshaped(copies, shape_of(x))


not_differentiable("BroadcastGradientArgs LinSpace OnesLike Range Rank Shape ShapeN Size ZerosLike")
