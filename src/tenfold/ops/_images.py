"""Checks and interpolation that the image and audio families share."""

from tenfold import prims as p
from tenfold.ops._operands import require_shape
from tenfold.prims import Value


def image_size(shape: p.Shape, name: str = "images") -> p.Shape:
    """The height and width of a batch of images."""
    if len(shape) != 4:
        raise ValueError(f"{name} must be [batch, height, width, channels], not {list(shape)}")
    return _positive(shape[1:3], f"the height and width of {name}")


def target_size(size: Value, name: str = "size") -> p.Shape:
    """The height and width that an operand asks for."""
    require_shape(size, (2,), name)
    return _positive(tuple(p.ints(size)), name)


def _positive(sizes: p.Shape, name: str) -> p.Shape:
    if min(sizes) < 1:
        raise ValueError(f"{name} must be positive, not {list(sizes)}")
    return sizes


def lerp(low: Value, high: Value, fraction: Value) -> Value:
    return low + (high - low) * fraction
