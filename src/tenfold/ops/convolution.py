"""Convolutions, and their gradients for the input and the filter."""

import math
from typing import Any

from tenfold import prims as p
from tenfold.base import dtypes
from tenfold.core.attributes import FLOATS, INDEX32, empty_list, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import op
from tenfold.ops._gradients import Gradients, Tensor, each, settings, shape_of
from tenfold.ops._sliding import EXPLICIT, IMPLICIT, LAYOUT_2D, LAYOUT_3D, Sliding, sliding_op
from tenfold.prims import Shape, ShapeError, Value

_TYPES = FLOATS | one_of(dtypes.int32)
_PLANE: dict[str, Any] = {"rank": 2, "data_format": LAYOUT_2D, "dilations": [1] * 4, **EXPLICIT}
_2D: dict[str, Any] = {"T": _TYPES, "use_cudnn_on_gpu": True, **_PLANE}
_DEPTHWISE: dict[str, Any] = {"T": FLOATS, **_PLANE}
_OLD_3D: dict[str, Any] = {"rank": 3, "T": FLOATS, "dilations": [1] * 5, **IMPLICIT}
_3D: dict[str, Any] = {"data_format": LAYOUT_3D, **_OLD_3D}

_FORWARD = "input: T, filter: T -> output: T"
_BACKWARD = "input: T, filter: T, out_backprop: T -> output: T"
_TO_INPUT = "input_sizes: int32, filter: T, out_backprop: T -> output: T"
_TO_FILTER = "input: T, filter_sizes: int32, out_backprop: T -> output: T"


def _window(sliding: Sliding, shape: Shape) -> Shape:
    if len(shape) != sliding.rank + 2 or min(shape) < 0:
        raise ShapeError(f"the filter must have {sliding.rank + 2} axes, but is {list(shape)}")
    return shape[:-2]


@sliding_op("Conv2D", _FORWARD, shaped="???? ???? -> ????", **_2D)
@sliding_op("Conv3D", _FORWARD, shaped="????? ????? -> ?????", **_3D)
def convolve(sliding: Sliding, x: Value, w: Value) -> Value:
    x = sliding.enter(x)
    widths = sliding.widths(x.shape, _window(sliding, w.shape))
    if 0 in w.shape[:-1]:
        raise ShapeError(f"the filter {list(w.shape)} has an empty window or no channels")
    return sliding.leave(p.convolve(x, w, sliding.strides, sliding.dilations, widths))


def convolve_centred(sliding: Sliding, x: Value, w: Value) -> Value:
    """As TensorFlow's ops for phones do it: a long stride leaves pixels over on both sides."""
    x, window = sliding.enter(x), _window(sliding, w.shape)
    for axis, (span, stride) in enumerate(zip(window, sliding.strides, strict=True), 1):
        size = x.shape[axis]
        same = sliding.padding == "SAME"
        spare = (size - 1) % stride + 1 - span if same else (size - span) % stride - 1
        x = p.slice_axis(x, axis, max(spare, 0) // 2, size)
    return convolve(sliding, sliding.leave(x), w)


@op(
    "Conv",
    _FORWARD,
    T=_TYPES,
    strides=list[int],
    data_format=one_of("CHANNELS_FIRST", "CHANNELS_LAST").default("CHANNELS_LAST"),
    dilations=empty_list(int),
    batch_dims=1,
    groups=1,
    **EXPLICIT,
)
def convolve_any_rank(
    x: Value,
    w: Value,
    *,
    strides: Shape,
    padding: str,
    explicit_paddings: Shape,
    data_format: str,
    dilations: Shape,
    batch_dims: int,
    groups: int,
) -> Value:
    rank = x.rank - batch_dims - 1
    if batch_dims < 0 or rank not in (2, 3):
        raise ShapeError(
            f"after {batch_dims} batch axes, the input {list(x.shape)} needs 2 or 3 spatial axes"
        )
    sliding = Sliding(rank, strides, padding, data_format, dilations, explicit_paddings)
    batch = x.shape[:batch_dims]
    x = p.reshape(x, (math.prod(batch), *x.shape[batch_dims:]))
    y = convolve(sliding, x, w)
    if groups not in (1, sliding.enter(x).shape[-1] // w.shape[-2]):
        raise ShapeError(f"the filter {list(w.shape)} does not make {groups} groups of the input")
    return p.reshape(y, batch + y.shape[1:])


def _to_input(sliding: Sliding, shape: Shape, w: Value, y: Value) -> Value:
    """`shape` has the channels last."""
    window = _window(sliding, w.shape)
    y = sliding.upstream(y, shape, window, w.shape[-1])
    widths = sliding.widths(shape, window)
    x = p.convolve_transposed(y, w, shape, sliding.strides, sliding.dilations, widths)
    return sliding.leave(x)


def _to_filter(sliding: Sliding, x: Value, shape: Shape, y: Value) -> Value:
    x, window = sliding.enter(x), _window(sliding, shape)
    y = sliding.upstream(y, x.shape, window, shape[-1])
    widths = sliding.widths(x.shape, window)
    return p.convolve_filter_gradient(x, y, shape, sliding.strides, sliding.dilations, widths)


@sliding_op("Conv2DBackpropInput", _TO_INPUT, **_2D)
@sliding_op("Conv3DBackpropInputV2", _TO_INPUT.replace("int32", "Tshape"), Tshape=INDEX32, **_3D)
def backprop_input(sliding: Sliding, sizes: Value, w: Value, y: Value) -> Value:
    if sliding.rank == sizes.size == 2:  # only the height and the width
        _window(sliding, w.shape)
        return _to_input(sliding, (sliding.enter(y).shape[0], *p.ints(sizes), w.shape[-2]), w, y)
    return _to_input(sliding, sliding.ordered("input_sizes", p.ints(sizes)), w, y)


@sliding_op("Conv2DBackpropInputV2", _BACKWARD, **_2D)
@sliding_op("Conv3DBackpropInput", _BACKWARD, **_OLD_3D)
def backprop_input_like(sliding: Sliding, x: Value, w: Value, y: Value) -> Value:
    return _to_input(sliding, sliding.enter(x).shape, w, y)


@sliding_op("Conv2DBackpropFilter", _TO_FILTER, shaped="-> ????", **_2D)
@sliding_op("Conv3DBackpropFilterV2", _TO_FILTER, **_3D)
def backprop_filter(sliding: Sliding, x: Value, sizes: Value, y: Value) -> Value:
    return _to_filter(sliding, x, tuple(p.ints(sizes)), y)


@sliding_op("Conv2DBackpropFilterV2", _BACKWARD, **_2D)
@sliding_op("Conv3DBackpropFilter", _BACKWARD, **_OLD_3D)
def backprop_filter_like(sliding: Sliding, x: Value, w: Value, y: Value) -> Value:
    return _to_filter(sliding, x, w.shape, y)


def _one_group_a_channel(sliding: Sliding, channels: int, shape: Shape) -> Shape:
    """The shape of a depthwise filter as that of a grouped one."""
    window = _window(sliding, shape)
    if shape[-2] != channels:
        raise ShapeError(f"the input has {channels} channels, but the filter is {list(shape)}")
    return (*window, 1, channels * shape[-1])


@sliding_op("DepthwiseConv2dNative", _FORWARD, shaped="???? ???? -> ????", **_DEPTHWISE)
def depthwise(sliding: Sliding, x: Value, w: Value) -> Value:
    grouped = _one_group_a_channel(sliding, sliding.enter(x).shape[-1], w.shape)
    return convolve(sliding, x, p.reshape(w, grouped))


@sliding_op("DepthwiseConv2dNativeBackpropInput", _TO_INPUT, shaped="-> ????", **_DEPTHWISE)
def depthwise_backprop_input(sliding: Sliding, sizes: Value, w: Value, y: Value) -> Value:
    shape = sliding.ordered("input_sizes", p.ints(sizes))
    grouped = _one_group_a_channel(sliding, shape[-1], w.shape)
    return _to_input(sliding, shape, p.reshape(w, grouped), y)


@sliding_op("DepthwiseConv2dNativeBackpropFilter", _TO_FILTER, **_DEPTHWISE)
def depthwise_backprop_filter(sliding: Sliding, x: Value, sizes: Value, y: Value) -> Value:
    shape = tuple(p.ints(sizes))
    grouped = _one_group_a_channel(sliding, sliding.enter(x).shape[-1], shape)
    return p.reshape(_to_filter(sliding, x, grouped, y), shape)


def _declare_gradients(forward: str, to_input: str, to_filter: str) -> None:
    """A convolution and its two transposes are each other's gradients."""

    def convolved(call: Call, x: Tensor, weights: Tensor) -> Tensor:
        return getattr(ops, forward)(x, weights, **settings(call))

    def for_input(call: Call, like: Tensor, weights: Tensor, g: Tensor) -> Tensor:
        return getattr(ops, to_input)(shape_of(like), weights, g, **settings(call))

    def for_filter(call: Call, x: Tensor, like: Tensor, g: Tensor) -> Tensor:
        return getattr(ops, to_filter)(x, shape_of(like), g, **settings(call))

    @gradient(forward)
    def of_forward(call: Call, g: Tensor) -> Gradients:
        x, weights = call.inputs
        return each(
            call, lambda: for_input(call, x, weights, g), lambda: for_filter(call, x, weights, g)
        )

    @gradient(to_input)
    def of_input_transpose(call: Call, g: Tensor) -> Gradients:
        _, weights, first = call.inputs
        return each(
            call,
            None,
            lambda: for_filter(call, g, weights, first),
            lambda: convolved(call, g, weights),
        )

    @gradient(to_filter)
    def of_filter_transpose(call: Call, g: Tensor) -> Gradients:
        x, _, first = call.inputs
        return each(call, lambda: for_input(call, x, g, first), None, lambda: convolved(call, x, g))


_declare_gradients("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter")
_declare_gradients("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2")
_declare_gradients(
    "DepthwiseConv2dNative",
    "DepthwiseConv2dNativeBackpropInput",
    "DepthwiseConv2dNativeBackpropFilter",
)
