"""What convolution and pooling share: layouts, strides, paddings and dilation by batching."""

from __future__ import annotations

from typing import Any

import numpy as np

from tenfold.api._wrappers import plain
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.dimensions import known_value, size_of


def is_channels_first(data_format: str | None) -> bool:
    return data_format is not None and data_format.startswith("NC")


def layout(count: int, data_format: str | None) -> str:
    """The layout of the op that serves `count` spatial axes. One axis is served as two."""
    if data_format not in (None, "NWC", "NCW", "NHWC", "NCHW", "NDHWC", "NCDHW"):
        raise ValueError(f"{data_format!r} is not a data format, such as 'NHWC' or 'NCHW'")
    spatial = "DHW" if count == 3 else "HW"
    return f"NC{spatial}" if is_channels_first(data_format) else f"N{spatial}C"


def per_axis(value: Any, count: int, data_format: str | None) -> list[int]:
    """A stride or a size for each axis, from one number, one a spatial axis, or one an axis."""
    values = [1] if value is None else [int(v) for v in value] if np.ndim(value) else [int(value)]
    if len(values) == count + 2:
        return values
    if len(values) not in (1, count):
        raise ValueError(f"{values} must have 1, {count} or {count + 2} elements")
    values *= count // len(values)
    return [1, 1, *values] if is_channels_first(data_format) else [1, *values, 1]


def spatial(value: Any, count: int, data_format: str | None) -> list[int]:
    values = per_axis(value, count, data_format)
    return values[2:] if is_channels_first(data_format) else values[1:-1]


def height_axis(data_format: str | None) -> int:
    """Where an input of one spatial axis gets a second, counted from the end."""
    return -2 if is_channels_first(data_format) else -3


def with_height(values: list[Any], data_format: str | None, height: Any = 1) -> list[Any]:
    place = height_axis(data_format) + 1
    return [*values[:place], height, *values[place:]]


def padding_attrs(padding: Any) -> dict[str, Any]:
    if isinstance(padding, str | bytes) and padding not in ("EXPLICIT", b"EXPLICIT"):
        return {"padding": padding}
    if np.ndim(padding) != 2 or np.shape(padding)[1] != 2:
        raise ValueError(f"padding is 'SAME', 'VALID' or a pair for each axis, not {padding!r}")
    return {"padding": "EXPLICIT", "explicit_paddings": np.ravel(padding).tolist()}


def with_space_to_batch(
    input: Any,
    dilation_rate: Any,
    padding: Any,
    op: Any,
    filter_shape: Any = None,
    spatial_dims: Any = None,
    data_format: Any = None,
) -> Any:
    """`op(input, num_spatial_dims, padding)` with dilated windows, as a batch of plain ones."""
    rates = np.asarray(known_value(dilation_rate)).tolist()
    if min(rates) < 1:
        raise ValueError(f"dilation rates must be positive, not {rates}")
    x = to_tensor(input)
    if max(rates) == 1:
        return op(x, len(rates), padding)
    first = 2 if is_channels_first(data_format) else 1
    axes = sorted(spatial_dims or range(first, first + len(rates)))
    if padding == "SAME" and filter_shape is None:
        raise ValueError("'SAME' padding needs filter_shape")
    blocks, pads, crops = [1] * axes[-1], [[0, 0]] * axes[-1], [[0, 0]] * axes[-1]
    for index, (axis, rate) in enumerate(zip(axes, rates, strict=True)):
        before, after = (0, 0) if isinstance(padding, str) else padding[axis]
        if padding == "SAME":
            reach = (filter_shape[index] - 1) * rate
            before, after = reach // 2, reach - reach // 2
        spare = -(size_of(x, axis) + before + after) % rate
        blocks[axis - 1], pads[axis - 1], crops[axis - 1] = (
            rate,
            [before, after + spare],
            [0, spare],
        )
    batched = op(ops.SpaceToBatchND(x, blocks, pads), len(rates), "VALID")
    return ops.BatchToSpaceND(batched, blocks, crops)


depth_to_space = plain(
    "DepthToSpace",
    "depth_to_space(input, block_size, data_format='NHWC')",
    "Spreads channels over square blocks of pixels.",
    attrs="block_size",
)
space_to_depth = plain(
    "SpaceToDepth",
    "space_to_depth(input, block_size, data_format='NHWC')",
    "Gathers square blocks of pixels into channels.",
    attrs="block_size",
)
