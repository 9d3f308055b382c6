"""Convolutions and their transposes."""

from __future__ import annotations

from typing import Any

from tenfold.api.nn._windows import (
    height_axis,
    layout,
    padding_attrs,
    per_axis,
    spatial,
    with_height,
    with_space_to_batch,
)
from tenfold.core.calling import ops
from tenfold.core.tensor import Tensor, to_tensor
from tenfold.frontend.dimensions import sizes_of


def _attrs(
    count: int, strides: Any, padding: Any, data_format: Any, dilations: Any
) -> dict[str, Any]:
    steps, rates = per_axis(strides, count, data_format), per_axis(dilations, count, data_format)
    if count == 1:
        steps, rates = with_height(steps, data_format), with_height(rates, data_format)
        if not isinstance(padding, str) and len(padding) == 3:
            padding = with_height(padding, data_format, [0, 0])
    chosen = {"strides": steps, "dilations": rates, "data_format": layout(count, data_format)}
    return chosen | padding_attrs(padding)


def _convolve(count: int, input: Any, filters: Any, attrs: dict[str, Any], name: Any) -> Any:
    x = to_tensor(
        input, hint=getattr(filters, "dtype", None) if isinstance(filters, Tensor) else None
    )
    if (x.shape.rank or 0) > count + 2:
        sizes = sizes_of(x)
        merged = ops.Reshape(x, [-1, *sizes[-count - 1 :]])
        y = _convolve(count, merged, filters, attrs, None)
        return ops.Reshape(y, sizes[: -count - 1] + sizes_of(y)[1:], name=name)
    if count > 1:
        return (ops.Conv2D if count == 2 else ops.Conv3D)(x, filters, **attrs, name=name)
    axis = height_axis(attrs["data_format"])
    y = ops.Conv2D(
        ops.ExpandDims(x, axis), ops.ExpandDims(to_tensor(filters, hint=x.dtype), 0), **attrs
    )
    return ops.Squeeze(y, axis=[axis], name=name)


def conv1d(
    input: Any,
    filters: Any,
    stride: Any,
    padding: Any,
    data_format: Any = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Any:
    """Correlates sequences with filters of shape `[width, in, out]`."""
    return _convolve(1, input, filters, _attrs(1, stride, padding, data_format, dilations), name)


def conv2d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    data_format: Any = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Any:
    """Correlates images with filters of shape `[height, width, in, out]`."""
    return _convolve(2, input, filters, _attrs(2, strides, padding, data_format, dilations), name)


def conv3d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    data_format: Any = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Any:
    """Correlates volumes with filters of shape `[depth, height, width, in, out]`."""
    return _convolve(3, input, filters, _attrs(3, strides, padding, data_format, dilations), name)


def convolution(
    input: Any,
    filters: Any,
    strides: Any = None,
    padding: Any = "VALID",
    data_format: Any = None,
    dilations: Any = None,
    name: str | None = None,
) -> Any:
    """`conv1d`, `conv2d` or `conv3d`, by the rank of `filters`."""
    rank = to_tensor(filters).shape.rank or to_tensor(input).shape.rank
    if rank not in (3, 4, 5):
        raise ValueError(f"filters must have a known rank of 3, 4 or 5, not {rank}")
    attrs = _attrs(rank - 2, strides, padding, data_format, dilations)
    return _convolve(rank - 2, input, filters, attrs, name or "convolution")


def atrous_conv2d(
    value: Any, filters: Any, rate: Any, padding: Any, name: str | None = None
) -> Any:
    """`conv2d` with filter taps `rate` apart."""
    return conv2d(value, filters, 1, padding, dilations=rate, name=name)


def conv1d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: Any = "NWC",
    dilations: Any = None,
    name: str | None = None,
) -> Any:
    """The transpose of `conv1d`, with filters of shape `[width, out, in]`."""
    axis = height_axis(data_format)
    sizes = with_height([output_shape[index] for index in range(3)], data_format)
    attrs = _attrs(1, strides, padding, data_format, dilations)
    y = ops.Conv2DBackpropInput(
        sizes, ops.ExpandDims(filters, 0), ops.ExpandDims(input, axis), **attrs
    )
    return ops.Squeeze(y, axis=[axis], name=name)


def conv2d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: Any = "NHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Any:
    """The transpose of `conv2d`, with filters of shape `[height, width, out, in]`."""
    attrs = _attrs(2, strides, padding, data_format, dilations)
    return ops.Conv2DBackpropInput(output_shape, filters, input, **attrs, name=name)


def conv3d_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: Any = "NDHWC",
    dilations: Any = None,
    name: str | None = None,
) -> Any:
    """The transpose of `conv3d`, with filters of shape `[depth, height, width, out, in]`."""
    attrs = _attrs(3, strides, padding, data_format, dilations)
    return ops.Conv3DBackpropInputV2(output_shape, filters, input, **attrs, name=name)


def conv_transpose(
    input: Any,
    filters: Any,
    output_shape: Any,
    strides: Any,
    padding: Any = "SAME",
    data_format: Any = None,
    dilations: Any = None,
    name: str | None = None,
) -> Any:
    """The transpose of `convolution`."""
    rank = to_tensor(output_shape).shape[0]
    if rank not in (3, 4, 5):
        raise ValueError(f"output_shape must have 3, 4 or 5 elements, not {rank}")
    transpose = (conv1d_transpose, conv2d_transpose, conv3d_transpose)[rank - 3]
    return transpose(input, filters, output_shape, strides, padding, data_format, dilations, name)


def atrous_conv2d_transpose(
    value: Any, filters: Any, output_shape: Any, rate: Any, padding: Any, name: str | None = None
) -> Any:
    """The transpose of `atrous_conv2d`."""
    return conv2d_transpose(value, filters, output_shape, 1, padding, dilations=rate, name=name)


def depthwise_conv2d(
    input: Any,
    filter: Any,
    strides: Any,
    padding: Any,
    data_format: Any = None,
    dilations: Any = None,
    name: str | None = None,
) -> Any:
    """Correlates each channel with filters of its own, of shape `[height, width, in, copies]`."""

    def convolve(x: Any, count: int, padding: Any) -> Any:
        attrs = _attrs(count, strides, padding, data_format, None)
        return ops.DepthwiseConv2dNative(x, filter, **attrs, name=name or "depthwise")

    rates = spatial(dilations, 2, data_format)
    if rates == [1, 1]:
        return convolve(input, 2, padding)
    window = sizes_of(to_tensor(filter))
    return with_space_to_batch(input, rates, padding, convolve, window, data_format=data_format)


def separable_conv2d(
    input: Any,
    depthwise_filter: Any,
    pointwise_filter: Any,
    strides: Any,
    padding: Any,
    data_format: Any = None,
    dilations: Any = None,
    name: str | None = None,
) -> Any:
    """`depthwise_conv2d`, then a 1 by 1 convolution that mixes the channels."""
    x = depthwise_conv2d(input, depthwise_filter, strides, padding, data_format, dilations)
    return conv2d(x, pointwise_filter, 1, "VALID", data_format, name=name)


def depthwise_conv2d_backprop_input(
    input_sizes: Any,
    filter: Any,
    out_backprop: Any,
    strides: Any,
    padding: Any,
    data_format: Any = "NHWC",
    dilations: Any = (1, 1, 1, 1),
    name: str | None = None,
) -> Any:
    """The gradient of `depthwise_conv2d` for its input."""
    attrs = _attrs(2, strides, padding, data_format, dilations)
    return ops.DepthwiseConv2dNativeBackpropInput(
        input_sizes, filter, out_backprop, **attrs, name=name
    )


def depthwise_conv2d_backprop_filter(
    input: Any,
    filter_sizes: Any,
    out_backprop: Any,
    strides: Any,
    padding: Any,
    data_format: Any = "NHWC",
    dilations: Any = (1, 1, 1, 1),
    name: str | None = None,
) -> Any:
    """The gradient of `depthwise_conv2d` for its filter."""
    attrs = _attrs(2, strides, padding, data_format, dilations)
    return ops.DepthwiseConv2dNativeBackpropFilter(
        input, filter_sizes, out_backprop, **attrs, name=name
    )
