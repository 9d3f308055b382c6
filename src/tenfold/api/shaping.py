"""Reading shapes, and rearranging, joining and splitting tensors."""

import numbers
from typing import Any

import numpy as np

from tenfold.api._static import all_axes, as_tensor, index_vector, known, rank_of, shape_tensor
from tenfold.api._wrappers import mapped, overloadable, plain
from tenfold.api.constants import constant, convert_to_tensor
from tenfold.base import dtypes
from tenfold.base.shapes import TensorShape
from tenfold.core.calling import ops
from tenfold.core.gradients import IndexedSlices
from tenfold.core.tensor import Tensor
from tenfold.frontend.dimensions import positive_axis, sizes_of

newaxis = None

tile = plain("Tile", "tile(input, multiples)", "`input`, repeated whole along each axis.")
reverse = plain("ReverseV2", "reverse(tensor, axis)", "Reverses the axes that are listed.")
roll = plain("Roll", "roll(input, shift, axis)", "Moves elements along axes, wrapping around.")
stop_gradient = mapped("StopGradient", "stop_gradient(input)", "The same value, with no gradient.")
guarantee_const = plain("GuaranteeConst", "guarantee_const(input)", "The same value.")
identity_n = plain("IdentityN", "identity_n(input)", "The same values, for a list of tensors.")
shape_n = plain("ShapeN", "shape_n(input, out_type=int32)", "The shape of each tensor in a list.")
space_to_batch_nd = plain(
    "SpaceToBatchND",
    "space_to_batch_nd(input, block_shape, paddings)",
    "Pads the spatial axes, and moves each position within a block to the batch.",
)
space_to_batch = space_to_batch_nd
batch_to_space = plain(
    "BatchToSpaceND",
    "batch_to_space(input, block_shape, crops)",
    "Undoes `space_to_batch`.",
)


@overloadable
def shape(input: Any, out_type: Any = None, name: str | None = None) -> Any:
    """The size of each axis, as a vector."""
    input, dtype = as_tensor(input), out_type or dtypes.int32
    if (found := input.shape).is_fully_defined():
        return constant(np.array(found.as_list(), np.int64), dtype, name=name or "Shape")
    return ops.Shape(input, out_type=dtype, name=name)


@overloadable
def size(input: Any, out_type: Any = None, name: str | None = None) -> Any:
    """The number of elements."""
    input, dtype = as_tensor(input), out_type or dtypes.int32
    if (count := input.shape.num_elements()) is not None:
        return constant(count, dtype, name=name or "Size")
    return ops.Size(input, out_type=dtype, name=name)


@overloadable
def rank(input: Any, name: str | None = None) -> Any:
    """The number of axes."""
    input = as_tensor(input)
    if (count := rank_of(input)) is not None:
        return constant(count, name=name or "Rank")
    return ops.Rank(input, name=name)


def is_symbolic_tensor(tensor: Any) -> bool:
    """Whether this is a place in a graph."""
    return isinstance(tensor, Tensor) and not hasattr(tensor, "_value")


@overloadable
def identity(input: Any, name: str | None = None) -> Any:
    """A new tensor with the same value."""
    if isinstance(input, IndexedSlices):
        return IndexedSlices(identity(input.values, name), input.indices, input.dense_shape)
    return ops.Identity(input, name=name)


def ensure_shape(x: Any, shape: Any, name: str | None = None) -> Any:
    """`x`, known from here on to have this shape, which is checked when it runs."""
    return ops.EnsureShape(x, shape=shape, name=name)


@overloadable
def reshape(tensor: Any, shape: Any, name: str | None = None) -> Any:
    """The same elements in another shape. One size may be -1, for whatever is left."""
    return ops.Reshape(tensor, shape_tensor(shape), name=name)


@overloadable
def broadcast_to(input: Any, shape: Any, name: str | None = None) -> Any:
    """`input`, repeated along new axes and those of size 1 until it has this shape."""
    return ops.BroadcastTo(input, shape_tensor(shape), name=name)


def broadcast_dynamic_shape(shape_x: Any, shape_y: Any) -> Any:
    """The shape that two shapes broadcast to, as a tensor."""
    return ops.BroadcastArgs(shape_x, shape_y)


def broadcast_static_shape(shape_x: TensorShape, shape_y: TensorShape) -> TensorShape:
    """The `TensorShape` that two others broadcast to."""
    if shape_x.rank is None or shape_y.rank is None:
        return TensorShape(None)
    count = max(shape_x.rank, shape_y.rank)
    padded = [[1] * (count - len(each)) + each.as_list() for each in (shape_x, shape_y)]
    sizes = []
    for pair in zip(*padded, strict=True):
        if len(decided := set(pair) - {1, None}) > 1:
            raise ValueError(f"Incompatible shapes for broadcasting: {shape_x} and {shape_y}")
        sizes.append(decided.pop() if decided else None if None in pair else 1)
    return TensorShape(sizes)


@overloadable
def expand_dims(input: Any, axis: Any, name: str | None = None) -> Any:
    """Inserts an axis of size 1."""
    return ops.ExpandDims(input, axis, name=name)


@overloadable
def squeeze(input: Any, axis: Any = None, name: str | None = None) -> Any:
    """Removes these axes, which have size 1, or else all that have."""
    return ops.Squeeze(input, axis=() if axis is None else np.ravel(axis).tolist(), name=name)


@overloadable
def transpose(
    a: Any, perm: Any = None, conjugate: bool = False, name: str | None = "transpose"
) -> Any:
    """Axis `i` of the result is axis `perm[i]` of `a`. By default the axes are reversed."""
    a = as_tensor(a)
    if perm is None:
        count = rank_of(a)
        perm = all_axes(a)[::-1] if count is None else index_vector(range(count)[::-1])
    op = ops.ConjugateTranspose if conjugate and a.dtype.is_complex else ops.Transpose
    return op(a, shape_tensor(perm), name=name)


@overloadable
def concat(values: Any, axis: Any, name: str | None = "concat") -> Any:
    """Joins tensors along an axis that they have."""
    if not isinstance(values, list | tuple):
        values = [values]
    if len(values) == 1:
        return ops.Identity(values[0], name=name)
    return ops.ConcatV2(values, axis, name=name)


@overloadable
def stack(values: Any, axis: int = 0, name: str | None = "stack") -> Any:
    """Joins tensors of one shape along a new axis."""
    is_list = isinstance(values, list | tuple)
    if axis == 0 and not (is_list and values and all(isinstance(x, Tensor) for x in values)):
        return convert_to_tensor(values, name=name)
    values = list(values)
    if axis != 0 and (count := rank_of(as_tensor(values[0]))) is not None:
        positive_axis(axis, count + 1)
    return ops.Pack(values, axis=axis, name=name)


def parallel_stack(values: Any, name: str | None = "parallel_stack") -> Any:
    """`stack` along the first axis."""
    return stack(values, name=name)


def unstack(value: Any, num: int | None = None, axis: int = 0, name: str | None = "unstack") -> Any:
    """The list of slices along an axis, without that axis."""
    value = as_tensor(value)
    if num is None and (count := rank_of(value)) is not None:
        num = value.shape[positive_axis(axis, count)]
    if num is None:
        raise ValueError(f"Cannot infer argument `num` from shape {value.shape}")
    return ops.Unpack(value, num=num, axis=axis, name=name)


@overloadable
def split(
    value: Any,
    num_or_size_splits: Any,
    axis: Any = 0,
    num: int | None = None,
    name: str | None = "split",
) -> Any:
    """Cuts a tensor into a number of equal parts, or into parts of these sizes."""
    if isinstance(num_or_size_splits, numbers.Integral):
        return ops.Split(axis, value, num_split=num_or_size_splits, name=name)
    sizes = as_tensor(num_or_size_splits)
    if rank_of(sizes) == 0:
        raise ValueError("num_or_size_splits must be a Python integer or a vector, not a scalar")
    if (num := sizes.shape[0] if num is None else num) is None:
        raise ValueError(f"Cannot infer argument `num` from shape {sizes.shape}")
    return ops.SplitV(value, sizes, axis, num_split=num, name=name)


def pad(
    tensor: Any,
    paddings: Any,
    mode: str = "CONSTANT",
    constant_values: Any = 0,
    name: str | None = None,
) -> Any:
    """Adds `paddings[i]` elements before and after axis `i`: a constant, or a mirror image."""
    if (mode := mode.upper()) in ("REFLECT", "SYMMETRIC"):
        return ops.MirrorPad(tensor, paddings, mode=mode, name=name)
    if mode != "CONSTANT":
        raise ValueError(f"mode must be CONSTANT, REFLECT or SYMMETRIC, not {mode!r}")
    if isinstance(constant_values, int | float) and constant_values == 0:
        return ops.Pad(tensor, paddings, name=name)
    return ops.PadV2(tensor, paddings, constant_values, name=name)


def reverse_sequence(
    input: Any,
    seq_lengths: Any,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
) -> Any:
    """Reverses the first `seq_lengths[i]` steps of each sequence `i`."""
    batch_dim = batch_axis or 0
    return ops.ReverseSequence(input, seq_lengths, seq_dim=seq_axis, batch_dim=batch_dim, name=name)


def repeat(input: Any, repeats: Any, axis: int | None = None, name: str | None = None) -> Any:
    """Repeats each slice along an axis, or each element of the flattened tensor."""
    input, repeats = as_tensor(input), as_tensor(repeats, hint=dtypes.int32)
    if axis is None or rank_of(input) == 0:
        input, axis = ops.Reshape(input, [-1]), axis or 0
    if not repeats.dtype.is_integer:
        raise TypeError(f"repeats must be integers, not {repeats.dtype.name}")
    repeats.shape.with_rank_at_most(1)
    if repeats.dtype != dtypes.int32:
        repeats = ops.Cast(repeats, DstT=dtypes.int32)
    axis = positive_axis(axis, rank_of(input))
    if repeats.shape.num_elements() == 1 and rank_of(input) is not None:
        times = ops.Reshape(repeats, index_vector(()))
        times, sizes = times if known(times) is None else known(times), sizes_of(input)
        multiples = [1] * (axis + 1) + [times] + [1] * (len(sizes) - axis - 1)
        sizes[axis] = sizes[axis] * times
        return ops.Reshape(ops.Tile(ops.ExpandDims(input, axis + 1), multiples), sizes, name=name)
    counts = ops.BroadcastTo(repeats, shape(input)[axis : axis + 1])
    positions = ops.Range(0, ops.Sum(counts, 0), 1)
    sources = ops.UpperBound(ops.Cumsum(counts, 0)[None], positions[None])[0]
    return ops.GatherV2(input, sources, axis, name=name)


def required_space_to_batch_paddings(
    input_shape: Any, block_shape: Any, base_paddings: Any = None, name: str | None = None
) -> tuple[Any, Any]:
    """The paddings that make `block_shape` divide `input_shape`, and the crops that undo them."""
    sizes, block = as_tensor(input_shape, dtypes.int32), as_tensor(block_shape, dtypes.int32)
    before = after = none = ops.ZerosLike(block)
    if base_paddings is not None:
        before, after = unstack(as_tensor(base_paddings, dtypes.int32), 2, axis=1)
    extra = -(sizes + before + after) % block
    return stack([before, after + extra], 1), stack([none, extra], 1)
