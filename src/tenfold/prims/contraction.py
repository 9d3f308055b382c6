"""Sums of products: matrix products and convolutions."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tenfold.base.forking import between_forks
from tenfold.prims.elementwise import broadcast_shapes, convert, widened
from tenfold.prims.ir import Kind, Shape, ShapeError, TensorType, Value, primitive
from tenfold.prims.movement import (
    broadcast,
    dilate,
    pad,
    reshape,
    reverse,
    sliced,
    transpose,
    windows,
)
from tenfold.prims.reduction import total

Widths = tuple[tuple[int, int], ...]

_ONE_THREAD = 8192  # multiplications, for which BLAS wakes no thread
_PATCH_BYTES = 4 << 20


class Roles(NamedTuple):
    """The labels of a contraction, by where they appear."""

    batch: list[int]
    rows: list[int]  # in the left operand and the result
    columns: list[int]  # in the right operand and the result
    depth: list[int]  # in both operands, summed over


def roles(left: Shape, right: Shape, out: Shape) -> Roles:
    return Roles(
        [label for label in out if label in left and label in right],
        [label for label in out if label not in right],
        [label for label in out if label not in left],
        [label for label in left if label not in out],
    )


@primitive(Kind.CONTRACTION)
def contracted(a: Value, b: Value, *, left: Shape, right: Shape, out: Shape) -> TensorType:
    """An einsum in which each label is in at least two of the three, and only once in each."""
    if a.dtype != b.dtype:
        raise ShapeError(f"cannot multiply {a.dtype} by {b.dtype}")
    sizes = dict(zip(left, a.shape, strict=True))
    for label, size in zip(right, b.shape, strict=True):
        if sizes.setdefault(label, size) != size:
            raise ShapeError(
                f"cannot multiply a {list(a.shape)} by b {list(b.shape)}: "
                f"a has {sizes[label]} values to match b's {size}"
            )
    return TensorType(a.dtype, tuple(sizes[label] for label in out))


@contracted.numpy
def _contracted(
    a: np.ndarray, b: np.ndarray, *, left: Shape, right: Shape, out: Shape
) -> np.ndarray:
    if (left, right, out) == ((0, 1), (1, 2), (0, 2)):
        return a.dot(b) if a.size * b.shape[1] <= _ONE_THREAD else _matrix_product(a, b)
    if left == (0, 1) and a.size * b.size <= _ONE_THREAD:
        if (right, out) == ((0, 2), (1, 2)):
            return a.T.dot(b)
        if (right, out) == ((2, 1), (0, 2)):
            return a.dot(b.T)
    return _regrouped(a, b, left, right, out)


_matrix_product = between_forks(np.matmul)


@between_forks
def _regrouped(a: np.ndarray, b: np.ndarray, left: Shape, right: Shape, out: Shape) -> np.ndarray:
    batch, rows, columns, depth = roles(left, right, out)
    sizes = dict(zip(left + right, a.shape + b.shape, strict=True))
    if batch and left[-1] in batch and math.prod(sizes[label] for label in columns) == 1:
        # Depthwise: BLAS would need the channels moved outermost, for products too thin to pay.
        return np.einsum(a, left, b, right, out)

    def grouped(x: np.ndarray, labels: Shape, *groups: list[int]) -> np.ndarray:
        x = x.transpose([labels.index(label) for group in groups for label in group])
        return x.reshape([math.prod(sizes[label] for label in group) for group in groups])

    matrices = grouped(b, right, batch, depth, columns)
    if batch or a.flags.c_contiguous or a.nbytes <= _PATCH_BYTES:
        product = grouped(a, left, batch, rows, depth) @ matrices
    else:
        product = np.empty([*(sizes[label] for label in rows), matrices.shape[2]], a.dtype)
        _multiply_in_blocks(a.transpose([*map(left.index, rows + depth)]), matrices[0], product)
    order = batch + rows + columns
    return product.reshape([sizes[label] for label in order]).transpose([*map(order.index, out)])


def _multiply_in_blocks(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """Windows are a view many times the size of their image, so they are copied bit by bit."""
    if a.nbytes <= _PATCH_BYTES or out.ndim == 1:
        np.matmul(a.reshape(-1, len(b)), b, out=out.reshape(-1, b.shape[1]))
    elif len(a) == 1:
        _multiply_in_blocks(a[0], b, out[0])
    else:
        for half in slice(len(a) // 2), slice(len(a) // 2, None):
            _multiply_in_blocks(a[half], b, out[half])


def contract(
    a: Value, left: Iterable[Hashable], b: Value, right: Iterable[Hashable], out: Iterable[Hashable]
) -> Value:
    """`contract(a, "mk", b, "kn", "mn")`. A label that only one operand has is summed first."""
    left, right, out = list(left), list(right), list(out)
    number = {label: i for i, label in enumerate(dict.fromkeys(left + right))}

    def kept(x: Value, labels: list[Hashable], others: list[Hashable]) -> tuple[Value, Shape]:
        lone = [axis for axis, label in enumerate(labels) if label not in others]
        return total(widened(x), lone), tuple(number[label] for label in labels if label in others)

    wide_a, a_labels = kept(a, left, right + out)
    wide_b, b_labels = kept(b, right, left + out)
    labels = tuple(number[label] for label in out)
    return convert(contracted(wide_a, wide_b, left=a_labels, right=b_labels, out=labels), a.dtype)


def matmul(a: Value, b: Value, transpose_a: bool = False, transpose_b: bool = False) -> Value:
    """Multiplies the last two axes; the others broadcast."""
    if a.rank < 2 or b.rank < 2:
        raise ShapeError(f"cannot multiply {list(a.shape)} by {list(b.shape)}: both need two axes")
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    spread = [axis for axis in range(-len(batch), 0) if batch[axis] != 1]

    def labelled(x: Value, last: str) -> tuple[Value, list[Hashable]]:
        axes = [axis for axis in spread if axis >= 2 - x.rank and x.shape[axis - 2] != 1]
        return reshape(x, [*(batch[axis] for axis in axes), *x.shape[-2:]]), [*axes, *last]

    product = contract(
        *labelled(a, "km" if transpose_a else "mk"),
        *labelled(b, "nk" if transpose_b else "kn"),
        [*spread, "m", "n"],
    )
    return reshape(product, batch + product.shape[-2:])


def _groups(shape: Shape, w_shape: Shape) -> int:
    """Into how many groups a filter splits the channels of an input."""
    channels, (depth, filters) = shape[-1], w_shape[-2:]
    if not depth or not channels or channels % depth or filters % (channels // depth):
        raise ShapeError(
            f"an input of {channels} channels does not split into the groups of "
            f"the filter {list(w_shape)}"
        )
    return channels // depth


def _patches(x: Value, sizes: Shape, strides: Shape, dilations: Shape, padding: Widths) -> Value:
    x = pad(x, [(0, 0), *padding, (0, 0)])
    return windows(x, sizes=sizes, strides=strides, dilations=dilations)


@primitive(Kind.CONTRACTION)
def convolved(
    x: Value, w: Value, *, strides: Shape, dilations: Shape, padding: Widths
) -> TensorType:
    """`x` is [batch, *space, channels] and `w` is [*window, channels a group, filters]."""
    if x.rank != len(strides) + 2 or w.rank != x.rank or x.dtype != w.dtype:
        raise ShapeError(
            f"input {list(x.shape)} and filter {list(w.shape)} need {len(strides) + 2} axes"
        )
    _groups(x.shape, w.shape)
    patches = _patches(Value(*x.type), w.shape[:-2], strides, dilations, padding)
    return TensorType(x.dtype, (*patches.shape[: x.rank - 1], w.shape[-1]))


def multiplications(node: Value) -> int:
    """How many a contraction takes. For any other value, none."""
    if node.primitive is convolved:
        return node.size * math.prod(node.inputs[1].shape[:-1])
    if node.primitive is correlated:
        return node.inputs[1].size * math.prod(node.shape[:-1])
    if node.primitive is contracted:
        summed = zip(node.params["left"], node.inputs[0].shape, strict=True)
        return node.size * math.prod(n for label, n in summed if label not in node.params["out"])
    return 0


def _space_labels(rank: int) -> tuple[list[Hashable], list[Hashable]]:
    """Labels for the batch and the positions, and for the window."""
    return list(range(rank + 1)), list(range(-rank, 0))


def _split_last(x: Value, groups: int) -> Value:
    return reshape(x, (*x.shape[:-1], groups, x.shape[-1] // groups))


@convolved.expansion
def _convolved(x: Value, w: Value, *, strides: Shape, dilations: Shape, padding: Widths) -> Value:
    patches = _patches(x, w.shape[:-2], strides, dilations, padding)
    places, window = _space_labels(len(strides))
    groups, shape = x.shape[-1] // w.shape[-2], (*patches.shape[: x.rank - 1], w.shape[-1])
    if groups == 1:
        return contract(patches, [*places, *window, "c"], w, [*window, *"cf"], [*places, "f"])
    if groups == x.shape[-1] == w.shape[-1]:
        w = reshape(w, (*w.shape[:-2], groups))
        return contract(patches, [*places, *window, "g"], w, [*window, "g"], [*places, "g"])
    product = contract(
        _split_last(patches, groups),
        [*places, *window, *"gc"],
        _split_last(w, groups),
        [*window, *"cgf"],
        [*places, *"gf"],
    )
    return reshape(product, shape)


def _sliding(
    strides: Sequence[int], dilations: Sequence[int], padding: Iterable[Sequence[int]]
) -> dict[str, Shape | Widths]:
    widths = tuple((int(low), int(high)) for low, high in padding)
    return {"strides": tuple(strides), "dilations": tuple(dilations), "padding": widths}


def convolve(
    x: Value,
    w: Value,
    strides: Sequence[int],
    dilations: Sequence[int],
    padding: Iterable[Sequence[int]],
) -> Value:
    params = _sliding(strides, dilations, padding)
    return convert(convolved(widened(x), widened(w), **params), x.dtype)


def convolve_transposed(
    y: Value,
    w: Value,
    shape: Shape,
    strides: Sequence[int],
    dilations: Sequence[int],
    padding: Sequence[Sequence[int]],
) -> Value:
    """The gradient of `convolve` for its input, which has `shape`.

    Each phase of a stride sees its own share of the taps, so this is one convolution of stride 1
    with a set of filters a phase, and no product with an inserted zero.
    """
    rank, depth, filters = len(strides), w.shape[-2], w.shape[-1]
    groups, dilations = _groups(shape, w.shape), list(dilations)
    if not y.size or not math.prod(shape):
        return broadcast(total(y) * 0, shape)
    # A window that never moves takes any stride, and its own size leaves each phase one tap.
    strides = [
        w.shape[axis] if y.shape[axis + 1] == dilations[axis] == 1 else stride
        for axis, stride in enumerate(strides)
    ]
    for axis, stride in enumerate(strides):
        if stride > 1:
            w, dilations[axis] = dilate(w, axis, dilations[axis]), 1
    w = pad(w, [*((0, -n % s) for n, s in zip(w.shape, strides, strict=False)), (0, 0), (0, 0)])
    taps = [n // s for n, s in zip(w.shape, strides, strict=False)]
    interleaved = [n for pair in zip(taps, strides, strict=True) for n in pair]
    w = reshape(w, (*interleaved, depth, groups, filters // groups))
    tap_axes, phase_axes = range(0, 2 * rank, 2), range(1, 2 * rank, 2)
    w = transpose(
        reverse(w, tap_axes), [*tap_axes, 2 * rank + 2, 2 * rank + 1, *phase_axes, 2 * rank]
    )
    w = reshape(w, (*taps, filters // groups, -1))

    widths, crop = [], []
    for axis, (stride, (low, _)) in enumerate(zip(strides, padding, strict=True)):
        reach, size = (taps[axis] - 1) * dilations[axis], shape[axis + 1]
        skipped = min(low // stride, reach)
        needed = -(-(low + size) // stride)
        widths.append((reach - skipped, max(needed - y.shape[axis + 1], 0)))
        crop.append(range(low - skipped * stride, low - skipped * stride + size))
    x = convolve(y, w, [1] * rank, dilations, widths)
    space = x.shape[1:-1]
    x = reshape(x, (shape[0], *space, groups, *strides, depth))
    order = [axis for i in range(rank) for axis in (1 + i, rank + 2 + i)]
    x = transpose(x, [0, *order, rank + 1, 2 * rank + 2])
    x = reshape(x, (shape[0], *(n * s for n, s in zip(space, strides, strict=True)), shape[-1]))
    return sliced(x, ranges=(range(shape[0]), *crop, range(shape[-1])))


@primitive(Kind.CONTRACTION)
def correlated(
    x: Value, y: Value, *, strides: Shape, dilations: Shape, padding: Widths, shape: Shape
) -> TensorType:
    """The gradient of `convolved` for its filter, which has `shape`, given `y` for its result."""
    w = Value(x.dtype, shape)
    if y.type != convolved.rule(x, w, strides=strides, dilations=dilations, padding=padding):
        raise ShapeError(f"{list(y.shape)} is not what {list(x.shape)} and {list(shape)} give")
    return w.type


@correlated.expansion
def _correlated(
    x: Value, y: Value, *, strides: Shape, dilations: Shape, padding: Widths, shape: Shape
) -> Value:
    patches = _patches(x, shape[:-2], strides, dilations, padding)
    places, window = _space_labels(len(strides))
    groups = x.shape[-1] // shape[-2]
    product = contract(
        _split_last(patches, groups),
        [*places, *window, *"gc"],
        _split_last(y, groups),
        [*places, *"gf"],
        [*window, *"cgf"],
    )
    return reshape(product, shape)


def convolve_filter_gradient(
    x: Value,
    y: Value,
    shape: Shape,
    strides: Sequence[int],
    dilations: Sequence[int],
    padding: Iterable[Sequence[int]],
) -> Value:
    params = _sliding(strides, dilations, padding)
    return convert(correlated(widened(x), widened(y), **params, shape=tuple(shape)), x.dtype)
