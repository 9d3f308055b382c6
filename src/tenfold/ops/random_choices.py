"""Random choices that take a word of the stream at a time: candidate classes, and crops."""

import math
from functools import partial
from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.compiler.native import native
from tenfold.core.attributes import INDEX, one_of
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.core.resources import Context
from tenfold.ops import _draws as draws
from tenfold.ops._draws import SEEDS, Cursor, bits
from tenfold.ops._operands import scalar

_F = np.float32


def _is_new(seen: Any, item: int) -> bool:
    """Adds to a hash set, whose free places hold -1."""
    place = (((item * 0x9E3779B97F4A7C15) >> 32) & 0xFFFFFFFF) % len(seen)
    while seen[place] >= 0 and seen[place] != item:
        place = (place + 1) % len(seen)
    old, seen[place] = seen[place], item
    return old < 0


@native
def _draw_classes(sampled: Any, cursor: Cursor, classes: int, logarithmic: bool, seen: Any) -> int:
    """Returns the number of tries. The classes all differ, unless `seen` is empty."""
    count = tries = 0
    while count < len(sampled):
        first, second = bits(cursor), bits(cursor)
        drawn = first | second << 32
        if logarithmic:
            drawn = int(math.exp(draws.fraction(first, second) * math.log1p(classes))) - 1
        sampled[count], tries = drawn % classes, tries + 1
        count += not len(seen) or _is_new(seen, sampled[count])
    return tries


def sample_candidates(
    true_classes: np.ndarray,
    *,
    logarithmic: bool,
    num_true: int,
    num_sampled: int,
    unique: bool,
    range_max: int,
    seed: int,
    seed2: int,
    context: Context,
) -> list[np.ndarray]:
    if true_classes.shape[1:] != (num_true,):
        raise ValueError(f"true_classes must have {num_true} columns: {list(true_classes.shape)}")
    if min(num_sampled, range_max) < 1 or (unique and num_sampled > range_max):
        raise ValueError(f"cannot sample {num_sampled} of {range_max} classes")
    if ((true_classes < 0) | (true_classes >= range_max)).any():
        raise ValueError(f"true_classes must lie in [0, {range_max})")
    cursor = draws.reserve(context, seed, seed2, 512 * num_sampled)
    sampled, seen = np.empty(num_sampled, np.int64), np.full(3 * num_sampled * unique, -1)
    tries = _draw_classes(sampled, cursor, range_max, logarithmic, seen, steps=5 * num_sampled)
    classes = np.concatenate([sampled, true_classes.ravel()])
    if logarithmic:
        odds = np.log1p(1 / (classes + 1)) / math.log1p(range_max)
    else:
        odds = np.full(classes.shape, 1 / range_max)
    expected = odds * tries if tries == num_sampled else 1 - (1 - odds) ** tries
    return [sampled, expected[num_sampled:].reshape(true_classes.shape), expected[:num_sampled]]


for _name in ("Uniform", "LogUniform"):
    host_op(
        f"{_name}CandidateSampler",
        "true_classes: int64 -> sampled_candidates: int64, true_expected_count: float32, "
        "sampled_expected_count: float32",
        num_true=int,
        num_sampled=int,
        unique=bool,
        range_max=int,
        **SEEDS,
    )(partial(sample_candidates, logarithmic=_name == "LogUniform"))


def _rounded(x: float) -> int:
    return int(np.rint(x))


def _try_crop(crop: Any, cursor: Cursor, rows: int, columns: int, ranges: Any) -> bool:
    """Top, left, bottom and right. The arithmetic is float32, so that it rounds as TensorFlow's."""
    ratios, shares = ranges[0], ranges[1]
    ratio = _F(draws.fraction(0, bits(cursor), 23)) * (ratios[1] - ratios[0]) + ratios[0]
    least, most = shares[0] * columns * rows, shares[1] * columns * rows
    height, tallest = _rounded(np.sqrt(least / ratio)), _rounded(np.sqrt(most / ratio))
    if _rounded(tallest * ratio) > columns:
        tallest = int((columns + 0.5 - 1e-7) / float(ratio))
        tallest -= _rounded(tallest * ratio) > columns
    tallest = min(tallest, rows)
    height = height + bits(cursor) % (tallest - height + 1) if height < tallest else tallest
    if height * _rounded(height * ratio) < least:
        height += 1
    if height * _rounded(height * ratio) > most:
        height -= 1
    width = _rounded(height * ratio)
    if not (least <= height * width <= most and 0 < width <= columns and 0 < height <= rows):
        return False
    top = bits(cursor) % (rows - height) if height < rows else 0
    left = bits(cursor) % (columns - width) if width < columns else 0
    crop[0], crop[1], crop[2], crop[3] = top, left, top + height, left + width
    return True


def _covers(crop: Any, box: Any, rows: int, columns: int, share: float) -> Any:
    top, bottom = int(box[0] * rows), int(box[2] * rows)
    left, right = int(box[1] * columns), int(box[3] * columns)
    area = (bottom - top) * (right - left)
    height = max(min(bottom, crop[2]) - max(top, crop[0]), 0)
    width = max(min(right, crop[3]) - max(left, crop[1]), 0)
    return area > 0 and _F(height * width / area) >= share


@native
def _find_crop(
    crop: Any, cursor: Cursor, size: Any, boxes: Any, share: float, ranges: Any, attempts: int
) -> None:
    rows, columns = size[0], size[1]
    for _ in range(attempts):
        if _try_crop(crop, cursor, rows, columns, ranges):
            for i in range(len(boxes)):
                if _covers(crop, boxes[i], rows, columns, share):
                    return
    crop[0], crop[1], crop[2], crop[3] = 0, 0, rows, columns


def _distorted_box(
    cursor: Cursor,
    inputs: tuple[np.ndarray, ...],
    aspect_ratio_range: tuple[float, ...],
    area_range: tuple[float, ...],
    max_attempts: int,
    use_image_if_no_bounding_boxes: bool,
) -> list[np.ndarray]:
    image_size, boxes, share = inputs
    if (
        image_size.shape != (3,)
        or min(image_size.tolist()) < 1
        or boxes.ndim != 3
        or boxes.shape[2] != 4
    ):
        raise ValueError(
            "image_size must be 3 positive sizes, and the boxes of shape [batch, n, 4]"
        )
    ranges = aspect_ratio_range, area_range
    if any(len(each) != 2 or min(each) <= 0 for each in ranges) or max(area_range) > 1:
        raise ValueError("each range must be 2 positive numbers, and the areas at most 1")
    if not ((boxes >= 0) & (boxes <= 1)).all():
        raise ValueError("the coordinates of the boxes must lie from 0 to 1")
    if not boxes.size:
        if not use_image_if_no_bounding_boxes:
            raise ValueError("there are no boxes, and use_image_if_no_bounding_boxes is not set")
        boxes = np.array([0, 0, 1, 1], _F)
    crop, size = np.empty(4, np.int64), image_size.astype(np.int64)
    least, limits = float(scalar(share, "min_object_covered")), np.array(ranges, _F)
    _find_crop(crop, cursor, size, boxes.ravel().reshape(-1, 4), least, limits, max_attempts)
    (top, left, bottom, right), (rows, columns, _) = crop.tolist(), size.tolist()
    parts = np.array([[top, left, 0], [bottom - top, right - left, -1]]).astype(image_size.dtype)
    return [*parts, np.array([[crop]], _F) / np.array([rows, columns] * 2, _F)]


_CROP_INPUTS = "image_size: T, bounding_boxes: float32, min_object_covered: float32"
_CROP_OUTPUTS = "begin: T, size: T, bboxes: float32"
_CROP_ATTRS: dict[str, Any] = {
    "T": INDEX | one_of(dtypes.uint8, dtypes.int8, dtypes.int16),
    "aspect_ratio_range": [0.75, 1.33],
    "area_range": [0.05, 1.0],
    "max_attempts": 100,
    "use_image_if_no_bounding_boxes": False,
}


@host_op(
    "SampleDistortedBoundingBoxV2", f"{_CROP_INPUTS} -> {_CROP_OUTPUTS}", **_CROP_ATTRS, **SEEDS
)
def distorted_box(
    *inputs: np.ndarray,
    seed: int,
    seed2: int,
    context: Context,
    aspect_ratio_range: Any,
    area_range: Any,
    max_attempts: int,
    use_image_if_no_bounding_boxes: bool,
) -> list[np.ndarray]:
    cursor = draws.reserve(context, seed, seed2, max_attempts)
    return _distorted_box(
        cursor, inputs, aspect_ratio_range, area_range, max_attempts, use_image_if_no_bounding_boxes
    )


@host_op(
    "StatelessSampleDistortedBoundingBox",
    f"{_CROP_INPUTS}, seed: Tseed -> {_CROP_OUTPUTS}",
    Tseed=INDEX,
    **_CROP_ATTRS,
)
def stateless_distorted_box(
    *inputs: np.ndarray,
    aspect_ratio_range: Any,
    area_range: Any,
    max_attempts: int,
    use_image_if_no_bounding_boxes: bool,
) -> list[np.ndarray]:
    return _distorted_box(
        draws.seeded(inputs[3]),
        inputs[:3],
        aspect_ratio_range,
        area_range,
        max_attempts,
        use_image_if_no_bounding_boxes,
    )


not_differentiable("SampleDistortedBoundingBoxV2")
