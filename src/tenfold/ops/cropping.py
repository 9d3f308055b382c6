"""Cutting boxes out of images."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from tenfold import prims as p
from tenfold.base import errors
from tenfold.base.dtypes import DType
from tenfold.core.attributes import FLOATS, REALS, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient, not_differentiable
from tenfold.core.registry import host_op, op
from tenfold.ops._elementwise import round_away
from tenfold.ops._gradients import Gradients, Tensor, each, shape_of
from tenfold.ops._images import image_size, lerp, target_size
from tenfold.prims import Value

_METHOD = one_of("bilinear", "nearest").default("bilinear")


class _Samples(NamedTuple):
    """Where each box is sampled along one axis. They broadcast to [boxes, height, width]."""

    positions: Value
    size: int  # of the image

    @property
    def inside(self) -> Value:
        return (self.positions >= 0) & (self.positions <= self.size - 1)

    @property
    def fraction(self) -> Value:
        return (self.positions - p.floor(self.positions))[..., None]

    def neighbors(self) -> list[Value]:
        return [p.convert(to_whole(self.positions), np.int32) for to_whole in (p.floor, p.ceil)]

    def nearest(self) -> Value:
        return p.convert(round_away(self.positions), np.int32)

    def taps(self, method: str) -> list[tuple[Value, Value | float]]:
        if method == "nearest":
            return [(self.nearest(), 1.0)]
        low, high = self.neighbors()
        return [(low, 1 - self.fraction), (high, self.fraction)]


def _spread(start: Value, stop: Value, size: int, count: int) -> Value:
    if count == 1:
        return 0.5 * (start + stop) * (size - 1)
    step = (stop - start) * (size - 1) / (count - 1)
    return start * (size - 1) + p.iota(count, np.float32) * step


def _locate(
    shape: p.Shape, boxes: Value, box_ind: Value, crop: p.Shape
) -> tuple[Value, _Samples, _Samples]:
    """The image, rows and columns that each box reads."""
    height, width = image_size(shape, "image")
    if not boxes.size and not box_ind.size:
        boxes, box_ind = p.reshape(boxes, (0, 4)), p.reshape(box_ind, (0,))
    if box_ind.rank != 1 or boxes.shape != (box_ind.size, 4):
        raise ValueError(
            f"boxes and box_ind must be [n, 4] and [n], not {list(boxes.shape)} "
            f"and {list(box_ind.shape)}"
        )
    try:
        p.require_in_range(box_ind, shape[0], "box_ind")
    except p.ShapeError as problem:
        raise errors.OutOfRangeError.of(str(problem)) from None
    top, left, bottom, right = (boxes[:, side, None] for side in range(4))
    rows = _Samples(_spread(top, bottom, height, crop[0])[:, :, None], height)
    columns = _Samples(_spread(left, right, width, crop[1])[:, None, :], width)
    return box_ind[:, None, None], rows, columns


def _corners(image: Value, batch: Value, rows: _Samples, columns: _Samples) -> list[Value]:
    pairs = itertools.product(rows.neighbors(), columns.neighbors())
    return [p.convert(p.gather(image, batch, y, x), np.float32) for y, x in pairs]


def _where_inside(rows: _Samples, columns: _Samples, crops: Value, otherwise: float = 0) -> Value:
    return p.select((rows.inside & columns.inside)[..., None], crops, otherwise)


@op(
    "CropAndResize",
    "image: T, boxes: float32, box_ind: int32, crop_size: int32 -> crops: float32",
    shaped="???c n4 n 2 -> n??c",
    T=REALS,
    method=_METHOD,
    extrapolation_value=0.0,
)
def crop_and_resize(
    image: Value,
    boxes: Value,
    box_ind: Value,
    crop_size: Value,
    *,
    method: str,
    extrapolation_value: float,
) -> Value:
    batch, rows, columns = _locate(image.shape, boxes, box_ind, target_size(crop_size, "crop_size"))
    p.require(abs(boxes) < np.inf, "boxes must be finite")
    if method == "nearest":
        crops = p.convert(p.gather(image, batch, rows.nearest(), columns.nearest()), np.float32)
    else:
        top_left, top_right, bottom_left, bottom_right = _corners(image, batch, rows, columns)
        top = lerp(top_left, top_right, columns.fraction)
        crops = lerp(top, lerp(bottom_left, bottom_right, columns.fraction), rows.fraction)
    return _where_inside(rows, columns, crops, extrapolation_value)


def _locate_gradient(
    grads: Value, shape: p.Shape, boxes: Value, box_ind: Value
) -> tuple[Value, _Samples, _Samples]:
    located = _locate(shape, boxes, box_ind, image_size(grads.shape, "grads"))
    if grads.shape[::3] != (box_ind.size, shape[3]):
        raise ValueError(
            f"grads {list(grads.shape)} must hold {box_ind.size} crops of {shape[3]} channels"
        )
    return located


@op(
    "CropAndResizeGradImage",
    "grads: float32, boxes: float32, box_ind: int32, image_size: int32 -> output: T",
    T=FLOATS,
    method=_METHOD,
)
def crop_and_resize_grad_image(
    grads: Value, boxes: Value, box_ind: Value, size: Value, *, T: DType, method: str
) -> Value:
    shape = tuple(p.ints(size))
    batch, rows, columns = _locate_gradient(grads, shape, boxes, box_ind)
    result = p.zeros(shape, np.promote_types(T.numpy, np.float32))
    for (y, down), (x, across) in itertools.product(rows.taps(method), columns.taps(method)):
        share = p.convert(_where_inside(rows, columns, grads * down * across), result.dtype)
        result = p.scatter(result, share, batch, y, x, combine=p.add)
    return p.convert(result, T.numpy)


def _side_gradients(slopes: Value, axis: int, size: int) -> list[Value]:
    """For a box's near and far side, from the gradients for its samples' positions."""
    count = slopes.shape[axis]
    along = p.total(slopes, [other for other in (1, 2, 3) if other != axis]) * (size - 1)
    far = p.constant(np.linspace(0, 1, count) if count > 1 else [0.5], np.float32)
    return [p.total(along * (1 - far), 1), p.total(along * far, 1)]


@op(
    "CropAndResizeGradBoxes",
    "grads: float32, image: T, boxes: float32, box_ind: int32 -> output: float32",
    T=REALS,
    method=one_of("bilinear").default("bilinear"),
)
def crop_and_resize_grad_boxes(grads: Value, image: Value, boxes: Value, box_ind: Value) -> Value:
    batch, rows, columns = _locate_gradient(grads, image.shape, boxes, box_ind)
    top_left, top_right, bottom_left, bottom_right = _corners(image, batch, rows, columns)
    down = lerp(bottom_left - top_left, bottom_right - top_right, columns.fraction)
    across = lerp(top_right - top_left, bottom_right - bottom_left, rows.fraction)
    top, bottom = _side_gradients(_where_inside(rows, columns, grads * down), 1, rows.size)
    left, right = _side_gradients(_where_inside(rows, columns, grads * across), 2, columns.size)
    return p.stack([top, left, bottom, right], 1)


def _noise(image: np.ndarray, shape: p.Shape, kind: str) -> np.ndarray | float:
    """Values like the image's, for the part of a glimpse that is outside it."""
    if kind == "zero":
        return 0.0
    random = np.random.default_rng()
    if kind == "uniform":
        return image.min() + random.random(shape) * np.ptp(image)
    drawn = random.normal(image.mean((0, 1)), image.std((0, 1)), shape)
    return drawn.clip(image.min((0, 1)), image.max((0, 1)))


def _noise_kind(uniform_noise: bool, noise: str) -> str:
    kind = noise or ("uniform" if uniform_noise else "gaussian")
    if kind not in ("uniform", "gaussian", "zero"):
        raise ValueError(f"noise is {noise!r}, but must be one of uniform, gaussian, zero")
    if uniform_noise and kind != "uniform":
        raise ValueError(f"noise is {noise!r}, so uniform_noise must be false")
    return kind


def _declare_glimpse(name: str, always_around_offset: bool) -> None:
    # A host op, because its noise belongs to no seeded stream.
    @host_op(
        name,
        "input: float32, size: int32, offsets: float32 -> glimpse: float32",
        stateful=True,
        centered=True,
        normalized=True,
        uniform_noise=True,
        noise="uniform",
    )
    def extract_glimpse(
        images: np.ndarray,
        size: np.ndarray,
        offsets: np.ndarray,
        *,
        centered: bool,
        normalized: bool,
        uniform_noise: bool,
        noise: str,
    ) -> np.ndarray:
        kind = _noise_kind(uniform_noise, noise)
        extent = np.array(image_size(images.shape, "input"), np.float32)
        if size.shape != (2,) or offsets.shape != (len(images), 2):
            raise ValueError(
                f"size and offsets must be [2] and [{len(images)}, 2], not {list(size.shape)} "
                f"and {list(offsets.shape)}"
            )
        around = always_around_offset or (centered and normalized)
        corners = offsets * extent if normalized else offsets
        if centered:
            corners = (corners / 2 if around else corners) + extent / 2
        if around:
            corners = corners - size.astype(np.float32) / 2
        return _glimpses(images, corners.astype(np.int32).tolist(), size.tolist(), kind)


def _glimpses(
    images: np.ndarray, corners: list[list[int]], size: list[int], noise: str
) -> np.ndarray:
    height, width = size
    glimpses = np.empty((len(images), height, width, images.shape[3]), np.float32)
    for glimpse, image, (top, left) in zip(glimpses, images, corners, strict=True):
        seen = image[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
        if seen.size != glimpse.size:
            glimpse[...] = _noise(image, glimpse.shape, noise)
        glimpse[max(-top, 0) :, max(-left, 0) :][: len(seen), : seen.shape[1]] = seen
    return glimpses


_declare_glimpse("ExtractGlimpse", always_around_offset=True)
_declare_glimpse("ExtractGlimpseV2", always_around_offset=False)


@gradient("CropAndResize")
def _crop_gradient(call: Call, g: Tensor) -> Gradients:
    image, boxes, owners, _ = call.inputs

    def to_image() -> Tensor:
        return ops.CropAndResizeGradImage(
            g, boxes, owners, shape_of(image), T=image.dtype, method=call.attrs["method"]
        )

    # Whatever the method, TensorFlow takes the boxes' gradient from bilinear sampling.
    return each(
        call,
        to_image if image.dtype.is_floating else None,
        lambda: ops.CropAndResizeGradBoxes(g, image, boxes, owners),
    )


not_differentiable("ExtractGlimpse")
