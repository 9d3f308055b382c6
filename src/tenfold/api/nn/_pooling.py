"""Pooling and morphology."""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold.api._wrappers import named
from tenfold.api.nn._windows import (
    height_axis,
    layout,
    padding_attrs,
    per_axis,
    spatial,
    with_height,
    with_space_to_batch,
)
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.seeds import seed_attrs


def _pool(
    op: str,
    count: int | None,
    input: Any,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: Any,
    name: Any,
) -> Any:
    x = to_tensor(input)
    if count is None:
        rank = x.shape.rank or len(data_format or "")
        if rank not in (3, 4, 5):
            raise ValueError(f"the input must have a known rank of 3, 4 or 5, not {x.shape.rank}")
        count = rank - 2
    window, steps = per_axis(ksize, count, data_format), per_axis(strides, count, data_format)
    if count == 1 and not isinstance(padding, str):
        padding = with_height(padding, data_format, [0, 0])
    attrs = padding_attrs(padding) | {"data_format": layout(count, data_format)}
    if count > 1:
        run = getattr(ops, op + "3D" * (count == 3))
        return run(x, ksize=window, strides=steps, **attrs, name=name)
    axis = height_axis(data_format)
    window, steps = with_height(window, data_format), with_height(steps, data_format)
    y = getattr(ops, op)(ops.ExpandDims(x, axis), ksize=window, strides=steps, **attrs)
    return ops.Squeeze(y, axis=[axis], name=name)


def _pooling(function: str, op: str, count: int | None, default_format: str | None) -> Any:
    def call(
        input: Any,
        ksize: Any,
        strides: Any,
        padding: Any,
        data_format: Any = default_format,
        name: str | None = None,
    ) -> Any:
        return _pool(op, count, input, ksize, strides, padding, data_format, name)

    doc = f"The {'mean' if op == 'AvgPool' else 'maximum'} of each window of size `ksize`."
    return named(call, function, doc)


avg_pool = _pooling("avg_pool", "AvgPool", None, None)
avg_pool1d = _pooling("avg_pool1d", "AvgPool", 1, "NWC")
avg_pool2d = _pooling("avg_pool2d", "AvgPool", 2, "NHWC")
avg_pool3d = _pooling("avg_pool3d", "AvgPool", 3, "NDHWC")
max_pool = _pooling("max_pool", "MaxPool", None, None)
max_pool1d = _pooling("max_pool1d", "MaxPool", 1, "NWC")
max_pool2d = _pooling("max_pool2d", "MaxPool", 2, "NHWC")
max_pool3d = _pooling("max_pool3d", "MaxPool", 3, "NDHWC")


def pool(
    input: Any,
    window_shape: Any,
    pooling_type: Any,
    strides: Any = None,
    padding: Any = "VALID",
    data_format: Any = None,
    dilations: Any = None,
    name: str | None = None,
) -> Any:
    """The "AVG" or "MAX" of each window, which may be dilated."""
    if pooling_type not in ("AVG", "MAX"):
        raise ValueError(f"pooling_type must be 'AVG' or 'MAX', not {pooling_type!r}")
    rates = spatial(dilations, len(window_shape), data_format)
    if max(rates) > 1 and (padding == "SAME" or np.max(strides or 1) > 1):
        raise ValueError("dilated pooling needs 'VALID' padding and strides of 1")

    def run(x: Any, count: int, padding: Any) -> Any:
        op = f"{pooling_type.title()}Pool"
        return _pool(op, count, x, window_shape, strides, padding, data_format, name)

    return with_space_to_batch(input, rates, padding, run, window_shape, data_format=data_format)


def _channels_last(data_format: str) -> None:
    if data_format != "NHWC":
        raise ValueError(f"data_format must be 'NHWC', not {data_format!r}")


def max_pool_with_argmax(
    input: Any,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: Any = "NHWC",
    output_dtype: Any = dtypes.int64,
    include_batch_in_index: bool = False,
    name: str | None = None,
) -> Any:
    """The maximum of each window, and its flat position."""
    _channels_last(data_format)
    return ops.MaxPoolWithArgmax(
        input,
        ksize=per_axis(ksize, 2, None),
        strides=per_axis(strides, 2, None),
        padding=padding,
        Targmax=output_dtype,
        include_batch_in_index=include_batch_in_index,
        name=name,
    )


def dilation2d(
    input: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    data_format: Any,
    dilations: Any,
    name: str | None = None,
) -> Any:
    """The maximum of each window plus `filters`."""
    _channels_last(data_format)
    return ops.Dilation2D(
        input, filters, strides=strides, rates=dilations, padding=padding, name=name
    )


def erosion2d(
    value: Any,
    filters: Any,
    strides: Any,
    padding: Any,
    data_format: Any,
    dilations: Any,
    name: str | None = None,
) -> Any:
    """The minimum of each window less the mirrored `filters`."""
    mirrored = ops.ReverseV2(filters, [0, 1])
    return ops.Neg(
        dilation2d(ops.Neg(value), mirrored, strides, padding, data_format, dilations), name=name
    )


def _fractional(kind: str, result: str) -> Any:
    def call(
        value: Any,
        pooling_ratio: Any,
        pseudo_random: bool = False,
        overlapping: bool = False,
        seed: int = 0,
        name: str | None = None,
    ) -> Any:
        if len(ratios := np.ravel(pooling_ratio).tolist()) < 4:
            ratios = [1, *ratios * (2 // len(ratios)), 1]
        attrs = {"pseudo_random": pseudo_random, "overlapping": overlapping, "name": name}
        seeds = {"deterministic": True, **seed_attrs(seed)} if seed else {}
        return getattr(ops, f"Fractional{kind}Pool")(value, pooling_ratio=ratios, **attrs, **seeds)

    doc = f"The {result} of each cell of a random grid, and the grid's lines."
    return named(call, f"fractional_{kind.lower()}_pool", doc)


fractional_avg_pool = _fractional("Avg", "mean")
fractional_max_pool = _fractional("Max", "maximum")
