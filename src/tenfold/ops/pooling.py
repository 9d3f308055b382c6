"""Max and average pooling, morphological dilation, and their gradients."""

import math
from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.core.attributes import FLOATS, INDEX, INDEX64, REALS, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import op
from tenfold.ops._gradients import Gradients, Tensor, each, gradient_of_input, settings, shape_of
from tenfold.ops._operands import require_shape
from tenfold.ops._sliding import EXPLICIT, IMPLICIT, LAYOUT_2D, LAYOUT_3D, Sliding, sliding_op
from tenfold.prims import Shape, ShapeError, Value

_SINGLE = REALS.default(dtypes.float32)
_MAX_LAYOUT = LAYOUT_2D | one_of("NCHW_VECT_C")
_2D: dict[str, Any] = {"rank": 2, "ksize": list[int], "data_format": LAYOUT_2D, **IMPLICIT}
_3D: dict[str, Any] = {"rank": 3, "ksize": list[int], "data_format": LAYOUT_3D, **IMPLICIT}
_WINDOW: dict[str, Any] = {"ksize": list[int], "strides": list[int]}
_ARGMAX: dict[str, Any] = {"T": REALS, "include_batch_in_index": False, **_WINDOW, **IMPLICIT}
_DILATION: dict[str, Any] = {"T": REALS, "strides": list[int], "rates": list[int], **IMPLICIT}

_MAX_GRAD = "orig_input: T, orig_output: T, grad: T -> output: T"
_MAX_GRAD_V2 = "orig_input: T, orig_output: T, grad: T, ksize: int32, strides: int32 -> output: T"
_ARGMAX_GRAD = "input: T, grad: T, argmax: Targmax -> output: T"
_AVG_GRAD = "orig_input_shape: int32, grad: T -> output: T"


def _maxima(sliding: Sliding, x: Value) -> Value:
    patches = sliding.patches(x, sliding.sizes, p.lowest(x.dtype))
    return p.reduce(p.maximum, patches, sliding.window_axes)


def _across_channels(x: Value, ksize: Shape, strides: Shape) -> Value:
    size = ksize[3]
    if ksize != strides or max(ksize[:3]) > 1 or x.shape[3] % size:
        raise errors.UnimplementedError.of(
            f"a window across channels must equal its stride, divide the {x.shape[3]} channels and "
            f"be 1 on the other axes, but ksize is {list(ksize)} and strides is {list(strides)}"
        )
    return p.reduce(p.maximum, p.reshape(x, (*x.shape[:3], x.shape[3] // size, size)), -1)


@op(
    "MaxPool",
    "input: T -> output: T",
    shaped="???? -> ????",
    T=_SINGLE,
    data_format=_MAX_LAYOUT,
    **_WINDOW,
    **EXPLICIT,
)
def max_pool_2d(
    x: Value,
    *,
    ksize: Shape,
    strides: Shape,
    padding: str,
    data_format: str,
    explicit_paddings: Shape = (),
) -> Value:
    if data_format == "NHWC" and len(ksize) == x.rank == 4 and ksize[3] > 1:
        return _across_channels(x, ksize, strides)
    return max_pool(Sliding(2, strides, padding, data_format, (), explicit_paddings, ksize), x)


@op(
    "MaxPoolV2",
    "input: T, ksize: int32, strides: int32 -> output: T",
    shaped="???? -> ????",
    T=_SINGLE,
    data_format=_MAX_LAYOUT,
    **IMPLICIT,
)
def max_pool_v2(x: Value, ksize: Value, strides: Value, *, padding: str, data_format: str) -> Value:
    sizes, steps = tuple(p.ints(ksize)), tuple(p.ints(strides))
    return max_pool_2d(x, ksize=sizes, strides=steps, padding=padding, data_format=data_format)


@sliding_op("MaxPool3D", "input: T -> output: T", shaped="????? -> ?????", T=FLOATS, **_3D)
def max_pool(sliding: Sliding, x: Value) -> Value:
    return sliding.leave(_maxima(sliding, sliding.enter(x)))


def _coverage(sliding: Sliding, shape: Shape, dtype: np.dtype) -> Value:
    """How many elements each window holds: padding does not count toward an average."""
    if not any(map(any, sliding.widths(shape, sliding.sizes))):
        return p.constant(math.prod(sliding.sizes), dtype)
    ones = p.full((1, *shape[1:-1], 1), 1, dtype)
    return p.total(sliding.patches(ones, sliding.sizes), sliding.window_axes)


@sliding_op("AvgPool", "value: T -> output: T", shaped="???? -> ????", T=FLOATS, **_2D)
@sliding_op("AvgPool3D", "input: T -> output: T", shaped="????? -> ?????", T=FLOATS, **_3D)
def average_pool(sliding: Sliding, x: Value) -> Value:
    wide = p.widened(sliding.enter(x))
    sums = p.total(sliding.patches(wide, sliding.sizes), sliding.window_axes)
    return sliding.leave(p.convert(sums / _coverage(sliding, wide.shape, wide.dtype), x.dtype))


@sliding_op("AvgPoolGrad", _AVG_GRAD, T=FLOATS, **_2D)
@sliding_op("AvgPool3DGrad", _AVG_GRAD, T=FLOATS, **_3D)
def average_pool_grad(sliding: Sliding, sizes: Value, upstream: Value) -> Value:
    shape, window = sliding.ordered("orig_input_shape", p.ints(sizes)), sliding.sizes
    wide = p.widened(sliding.upstream(upstream, shape, window, shape[-1]))
    spread = p.convolve_transposed(
        wide / _coverage(sliding, shape, wide.dtype),
        p.full((*window, 1, shape[-1]), 1, wide.dtype),
        shape,
        sliding.strides,
        sliding.dilations,
        sliding.widths(shape, window),
    )
    return sliding.leave(p.convert(spread, upstream.dtype))


def _numbered(x: Value) -> Value:
    """Each element's position in the flattened tensor."""
    return p.reshape(p.iota(x.size, np.int32 if x.size < 2**31 else np.int64), x.shape)


def _first_peak(sliding: Sliding, patches: Value, places: Value, nowhere: int) -> Value:
    """The least of `places` at which each window has its maximum."""
    peak = p.reduce(p.maximum, patches, sliding.window_axes, keep=True)
    return p.reduce(p.minimum, p.select(patches < peak, nowhere, places), sliding.window_axes)


def _argmax(sliding: Sliding, x: Value) -> Value:
    patches = sliding.patches(x, sliding.sizes, p.lowest(x.dtype))
    places = sliding.patches(_numbered(x), sliding.sizes, x.size)
    return _first_peak(sliding, patches, places, x.size)


def _summed_at(places: Value, amounts: Value, shape: Shape) -> Value:
    """A tensor of `shape` that holds the sums of `amounts` at these flat positions."""
    require_shape(amounts, places.shape, "the gradient")
    flat = p.zeros([math.prod(shape)], amounts.dtype)
    return p.reshape(p.scatter(flat, amounts, places, combine=p.add), shape)


def _to_peaks(sliding: Sliding, x: Value, amounts: Value) -> Value:
    """Each amount at its window's first peak. Windows that lie side by side need no scatter."""
    window, widths, count = sliding.sizes, sliding.widths(x.shape, sliding.sizes), sliding.rank
    places = p.reshape(p.iota(math.prod(window)), (*window, 1))
    inside = sliding.patches(p.full((1, *x.shape[1:-1], 1), True, bool), window, False)
    patches = sliding.patches(x, window, p.lowest(x.dtype))
    chosen = p.select(inside, places, places.size) if any(map(any, widths)) else places
    peaks = _first_peak(sliding, patches, chosen, places.size)
    # Each axis of positions is followed by that of the window, so that the two can merge.
    pairs = list(zip(amounts.shape[1:-1], window, strict=True))
    outer = x.shape[0], *(n for positions, _ in pairs for n in (positions, 1)), x.shape[-1]
    places = p.reshape(places, (*(n for size in window for n in (1, size)), 1))
    spread = p.select(p.equal(p.reshape(peaks, outer), places), p.reshape(amounts, outer), 0)
    spread = p.reshape(spread, (x.shape[0], *map(math.prod, pairs), x.shape[-1]))
    for axis in range(1, count + 1):
        low, covered = widths[axis - 1][0], spread.shape[axis]
        spread = p.pad_axis(spread, axis, 0, max(low + x.shape[axis] - covered, 0))
        spread = p.slice_axis(spread, axis, low, low + x.shape[axis])
    return spread


@sliding_op("MaxPoolGrad", _MAX_GRAD, T=_SINGLE, **_2D | EXPLICIT)
@sliding_op(
    "MaxPool3DGrad",
    "orig_input: TInput, orig_output: TInput, grad: T -> output: T",
    T=_SINGLE,
    TInput=_SINGLE,
    **_3D,
)
def max_pool_grad(sliding: Sliding, x: Value, y: Value, upstream: Value) -> Value:
    require_shape(upstream, y.shape, "grad")
    x = sliding.enter(x)
    upstream = sliding.upstream(upstream, x.shape, sliding.sizes, x.shape[-1])
    if sliding.sizes == sliding.strides:
        return sliding.leave(_to_peaks(sliding, x, upstream))
    return sliding.leave(_summed_at(_argmax(sliding, x), upstream, x.shape))


@sliding_op("MaxPoolGradGrad", _MAX_GRAD, T=REALS, **_2D)
@sliding_op("MaxPool3DGradGrad", _MAX_GRAD, T=REALS, **_3D)
def max_pool_grad_grad(sliding: Sliding, x: Value, y: Value, upstream: Value) -> Value:
    require_shape(upstream, x.shape, "grad")
    flat = p.reshape(sliding.enter(upstream), [x.size])
    picked = sliding.leave(p.gather(flat, _argmax(sliding, sliding.enter(x))))
    require_shape(y, picked.shape, "orig_output")
    return picked


def _from_operands(ksize: Value, strides: Value, padding: str, data_format: str) -> Sliding:
    return Sliding(2, p.ints(strides), padding, data_format, ksize=p.ints(ksize))


@op("MaxPoolGradV2", _MAX_GRAD_V2, T=_SINGLE, data_format=LAYOUT_2D, **IMPLICIT)
def max_pool_grad_v2(*inputs: Value, padding: str, data_format: str) -> Value:
    return max_pool_grad(_from_operands(inputs[3], inputs[4], padding, data_format), *inputs[:3])


@op("MaxPoolGradGradV2", _MAX_GRAD_V2, T=REALS, data_format=LAYOUT_2D, **IMPLICIT)
def max_pool_grad_grad_v2(*inputs: Value, padding: str, data_format: str) -> Value:
    sliding = _from_operands(inputs[3], inputs[4], padding, data_format)
    return max_pool_grad_grad(sliding, *inputs[:3])


def _batch_offsets(x: Value, dtype: Any, include_batch_in_index: bool) -> Value:
    """What an op's argmax lacks of being a flat position in `x`."""
    return p.iota(x.shape[0], dtype, 3) * (0 if include_batch_in_index else math.prod(x.shape[1:]))


@op("MaxPoolWithArgmax", "input: T -> output: T, argmax: Targmax", Targmax=INDEX64, **_ARGMAX)
def max_pool_with_argmax(
    x: Value,
    *,
    ksize: Shape,
    strides: Shape,
    padding: str,
    include_batch_in_index: bool,
    Targmax: DType,
) -> tuple[Value, Value]:
    sliding = Sliding(2, strides, padding, ksize=ksize)
    places = p.convert(_argmax(sliding, sliding.enter(x)), Targmax.numpy)
    return _maxima(sliding, x), places - _batch_offsets(x, places.dtype, include_batch_in_index)


def _flat_places(sliding: Sliding, x: Value, argmax: Value, include_batch: bool) -> Value:
    sliding.upstream(argmax, sliding.enter(x).shape, sliding.sizes, x.shape[-1])
    places = argmax + _batch_offsets(x, argmax.dtype, include_batch)
    p.require_in_range(places, x.size, "argmax")
    return places


@op("MaxPoolGradWithArgmax", _ARGMAX_GRAD, Targmax=INDEX, **_ARGMAX)
def max_pool_grad_with_argmax(
    x: Value,
    upstream: Value,
    argmax: Value,
    *,
    ksize: Shape,
    strides: Shape,
    padding: str,
    include_batch_in_index: bool,
) -> Value:
    sliding = Sliding(2, strides, padding, ksize=ksize)
    return _summed_at(_flat_places(sliding, x, argmax, include_batch_in_index), upstream, x.shape)


@op("MaxPoolGradGradWithArgmax", _ARGMAX_GRAD, Targmax=INDEX, **_ARGMAX)
def max_pool_grad_grad_with_argmax(
    x: Value,
    upstream: Value,
    argmax: Value,
    *,
    ksize: Shape,
    strides: Shape,
    padding: str,
    include_batch_in_index: bool,
) -> Value:
    require_shape(upstream, x.shape, "grad")
    sliding = Sliding(2, strides, padding, ksize=ksize)
    places = _flat_places(sliding, x, argmax, include_batch_in_index)
    return p.gather(p.reshape(upstream, [x.size]), places)


def _raised_patches(sliding: Sliding, x: Value, w: Value) -> Value:
    """Each window plus the filter, and the lowest value outside of `x`."""
    if w.rank != 3 or w.shape[-1] != sliding.enter(x).shape[-1]:
        raise ShapeError(
            f"the filter {list(w.shape)} must be [height, width, {x.shape[-1]} channels]"
        )
    inside = sliding.patches(p.full((1, *x.shape[1:3], 1), True, bool), w.shape[:2], False)
    return p.select(inside, sliding.patches(x, w.shape[:2]) + w, p.lowest(x.dtype))


@op("Dilation2D", "input: T, filter: T -> output: T", **_DILATION)
def dilation(x: Value, w: Value, *, strides: Shape, rates: Shape, padding: str) -> Value:
    sliding = Sliding(2, strides, padding, dilations=rates)
    return p.reduce(p.maximum, _raised_patches(sliding, x, w), sliding.window_axes)


@op(
    "Dilation2DBackpropInput", "input: T, filter: T, out_backprop: T -> in_backprop: T", **_DILATION
)
def dilation_backprop_input(
    x: Value, w: Value, upstream: Value, *, strides: Shape, rates: Shape, padding: str
) -> Value:
    sliding = Sliding(2, strides, padding, dilations=rates)
    patches = _raised_patches(sliding, x, w)
    places = sliding.patches(_numbered(x), w.shape[:2], x.size)
    return _summed_at(_first_peak(sliding, patches, places, x.size), upstream, x.shape)


@op(
    "Dilation2DBackpropFilter",
    "input: T, filter: T, out_backprop: T -> filter_backprop: T",
    **_DILATION,
)
def dilation_backprop_filter(
    x: Value, w: Value, upstream: Value, *, strides: Shape, rates: Shape, padding: str
) -> Value:
    sliding = Sliding(2, strides, padding, dilations=rates)
    places = _first_peak(sliding, _raised_patches(sliding, x, w), _numbered(w), w.size)
    return _summed_at(places, upstream, w.shape)


def _average_gradients(forward: str, backward: str) -> None:
    @gradient(forward)
    def first_order(call: Call, g: Tensor) -> Tensor:
        return getattr(ops, backward)(shape_of(call.inputs[0]), g, **settings(call))

    gradient_of_input(backward, 1)(lambda call, g: getattr(ops, forward)(g, **settings(call)))


def _maximum_gradient(forward: str, backward: str) -> None:
    @gradient_of_input(forward)
    def first_order(call: Call, g: Tensor) -> Tensor:
        x, *window = call.inputs
        return getattr(ops, backward)(x, call.outputs[0], g, *window, **settings(call))


def _routing_gradient(name: str, transpose: str) -> None:
    """These ops move a gradient to or from the maxima, which small changes leave in place."""

    @gradient(name)
    def higher_order(call: Call, g: Tensor) -> Gradients:
        x, y, _, *window = call.inputs
        attrs = settings(call, "explicit_paddings")
        return each(
            call,
            lambda: ops.ZerosLike(x),
            lambda: ops.ZerosLike(y),
            lambda: getattr(ops, transpose)(x, y, g, *window, **attrs),
        )


_average_gradients("AvgPool", "AvgPoolGrad")
_average_gradients("AvgPool3D", "AvgPool3DGrad")
_maximum_gradient("MaxPool", "MaxPoolGrad")
_maximum_gradient("MaxPoolV2", "MaxPoolGradV2")
_maximum_gradient("MaxPool3D", "MaxPool3DGrad")
_routing_gradient("MaxPoolGrad", "MaxPoolGradGrad")
_routing_gradient("MaxPoolGradGrad", "MaxPoolGrad")
_routing_gradient("MaxPoolGradV2", "MaxPoolGradGradV2")
_routing_gradient("MaxPool3DGrad", "MaxPool3DGradGrad")
_routing_gradient("MaxPool3DGradGrad", "MaxPool3DGrad")


@gradient("MaxPoolWithArgmax")
def _argmax_pool_gradient(call: Call, g: Tensor, _: Tensor) -> Tensor:
    return ops.MaxPoolGradWithArgmax(call.inputs[0], g, call.outputs[1], **settings(call))


@gradient("Dilation2D")
def _dilation_gradient(call: Call, g: Tensor) -> Gradients:
    return each(
        call,
        lambda: ops.Dilation2DBackpropInput(*call.inputs, g, **settings(call)),
        lambda: ops.Dilation2DBackpropFilter(*call.inputs, g, **settings(call)),
    )
