"""Ops that put the same elements in another order."""

import numpy as np

from tenfold import prims as p
from tenfold.core.attributes import INDEX, INDEX32, INDEX64
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, not_differentiable
from tenfold.core.registry import op
from tenfold.ops._gradients import Tensor, gradient_of_input, settings
from tenfold.ops._operands import require_shape, vector
from tenfold.ops._strided import items_of
from tenfold.prims import ShapeError, Value


@op("ReverseV2", "tensor: T, axis: Tidx -> output: T", Tidx=INDEX32)
def reverse_v2(x: Value, axis: Value) -> Value:
    axes = vector(axis, "axis")
    if not x.rank:
        return x
    if len({each % x.rank for each in axes}) != len(axes):
        raise ShapeError(f"the axes {axes} name one axis more than once")
    return p.reverse(x, axes)


@op("Reverse", "tensor: T, dims: bool -> output: T")
def reverse(x: Value, dims: Value) -> Value:
    return p.reverse(x, np.flatnonzero(vector(dims, "dims", x.rank)).tolist()) if x.rank else x


@op(
    "ReverseSequence",
    "input: T, seq_lengths: Tlen -> output: T",
    seq_dim=int,
    batch_dim=0,
    Tlen=INDEX64,
)
def reverse_sequence(x: Value, lengths: Value, *, seq_dim: int, batch_dim: int) -> Value:
    if seq_dim == batch_dim or not (0 <= seq_dim < x.rank and 0 <= batch_dim < x.rank):
        raise ShapeError(
            f"seq_dim {seq_dim} and batch_dim {batch_dim} must be two axes of {list(x.shape)}"
        )
    batch, steps = x.shape[batch_dim], x.shape[seq_dim]
    require_shape(lengths, (batch,), "seq_lengths")
    p.require_in_range(lengths, steps + 1, "seq_lengths")
    perm = [batch_dim, seq_dim, *(a for a in range(x.rank) if a not in (batch_dim, seq_dim))]
    step = p.iota(steps, lengths.dtype)
    mirrored = lengths[:, None] - 1 - step
    source = p.select(mirrored < 0, step, mirrored)
    moved = p.gather(p.transpose(x, perm), p.iota(batch, trailing=1), source)
    return p.transpose(moved, np.argsort(perm))


@op("Roll", "input: T, shift: Tshift, axis: Taxis -> output: T", Tshift=INDEX, Taxis=INDEX)
def roll(x: Value, shift: Value, axis: Value) -> Value:
    if not x.rank or shift.shape != axis.shape:
        raise ShapeError(
            f"cannot roll {list(x.shape)} by a shift of shape {list(shift.shape)} "
            f"along axes of shape {list(axis.shape)}"
        )
    for amount, named in zip(items_of(p.reshape(shift, [shift.size])), p.ints(axis), strict=True):
        along = p.normalize_axis(named, x.rank)
        size = x.shape[along]
        if isinstance(amount, Value):
            source = p.iota(size, shift.dtype) + size - p.remainder(amount, size)
            x = p.gather(x, p.remainder(source, size), axis=along)
        elif size:
            cut = -amount % size
            parts = p.slice_axis(x, along, cut, size), p.slice_axis(x, along, 0, cut)
            x = p.concatenate(parts, along)
    return x


@op("InvertPermutation", "x: T -> y: T", shaped="n -> n", T=INDEX32)
def invert_permutation(x: Value) -> Value:
    if x.rank != 1:
        raise ShapeError(f"a permutation must be a vector, but has shape {list(x.shape)}")
    inverse = p.scatter(p.full(x.shape, -1, x.dtype), p.iota(x.size, x.dtype), x)
    p.require(
        inverse >= 0,
        lambda: f"x must hold each of [0, {x.size}), but lacks {inverse.array.argmin()}",
    )
    return inverse


def _check_formats(source: str, target: str) -> None:
    if len(source) not in (4, 5) or sorted(source) != sorted(target):
        raise ShapeError(f"{source!r} and {target!r} must be orders of the same 4 or 5 letters")


@op("DataFormatDimMap", "x: T -> y: T", T=INDEX32, src_format="NHWC", dst_format="NCHW")
def data_format_dim_map(x: Value, *, src_format: str, dst_format: str) -> Value:
    _check_formats(src_format, dst_format)
    table = p.constant([dst_format.index(letter) for letter in src_format], x.dtype)
    return p.gather(table, p.remainder(x + table.size, table.size))


@op("DataFormatVecPermute", "x: T -> y: T", T=INDEX32, src_format="NHWC", dst_format="NCHW")
def data_format_vec_permute(x: Value, *, src_format: str, dst_format: str) -> Value:
    _check_formats(src_format, dst_format)
    source, target = src_format, dst_format
    if x.shape[:1] == (len(source) - 2,):  # the spatial axes alone
        source, target = (each.replace("N", "").replace("C", "") for each in (source, target))
    if x.shape not in ((len(source),), (len(source), 2)):
        raise ShapeError(f"the shape {list(x.shape)} does not fit the format {src_format}")
    return p.gather(x, p.constant([source.index(letter) for letter in target], np.int32))


gradient_of_input("ReverseV2")(lambda call, g: ops.ReverseV2(g, call.inputs[1]))
gradient_of_input("Reverse")(lambda call, g: ops.Reverse(g, call.inputs[1]))
gradient_of_input("Roll")(lambda call, g: ops.Roll(g, -call.inputs[1], call.inputs[2]))


@gradient_of_input("ReverseSequence")
def _reverse_sequence_gradient(call: Call, g: Tensor) -> Tensor:
    return ops.ReverseSequence(g, call.inputs[1], **settings(call))


not_differentiable("InvertPermutation")
