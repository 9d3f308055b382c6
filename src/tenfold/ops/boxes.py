"""Bounding boxes: non-max suppression, and drawing them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tenfold.base import dtypes
from tenfold.compiler.native import native
from tenfold.core.attributes import one_of
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.ops import _heaps as heaps
from tenfold.ops._operands import scalar

Array = np.ndarray
# From the boxes, a class, and the indices of a candidate and of a chosen box.
Overlap = Callable[[Any, int, int, int], Any]

_FLOAT = one_of(dtypes.float16, dtypes.float32).default(dtypes.float32)
_INPUTS = "boxes: T, scores: T, max_output_size: int32"
_THRESHOLDS = "iou_threshold: T_threshold, score_threshold: T_threshold"
_F = np.float32


def _sides(a: Any, b: Any, axis: int) -> tuple[Any, Any, Any]:
    """Of two boxes and of what they share. A box may be given by either pair of corners."""
    a_low, a_high = min(a[axis], a[axis + 2]), max(a[axis], a[axis + 2])
    b_low, b_high = min(b[axis], b[axis + 2]), max(b[axis], b[axis + 2])
    return a_high - a_low, b_high - b_low, max(min(a_high, b_high) - max(a_low, b_low), 0)


def _iou(boxes: Any, label: int, first: int, second: int) -> Any:
    """Intersection over union, for boxes as [n, classes or 1, 4]."""
    label = min(label, len(boxes[first]) - 1)
    a, b = boxes[first, label], boxes[second, label]
    (a_height, b_height, height), (a_width, b_width, width) = _sides(a, b, 0), _sides(a, b, 1)
    shared = height * width
    return shared / (a_height * a_width + b_height * b_width - shared) if shared > 0 else _F(0)


def _given(overlaps: Any, label: int, first: int, second: int) -> Any:
    return overlaps[first, second]


@native
def _choose(
    scores: Any,
    candidates: Any,
    overlap: Overlap,
    boxes: Any,
    most: float,
    least: float,
    decay: float,
    per_class: int,
    chosen: Any,
    final: Any,
    classes: Any,
    compared: Any,
) -> int:
    """Takes the best candidate that no chosen box of its class hides, until `chosen` is full.

    A row of `chosen` gets a candidate and a link to the one before it in its class, and a row of
    `classes` has a count and a link to the last. A link is a row's number plus one.
    """
    heap, size, count = (scores, candidates), len(scores), 0
    heaps.arrange(heap, size)
    while size and count < len(chosen):
        score, candidate = scores[0], candidates[0]
        label, box = candidate // len(boxes), candidate % len(boxes)
        link, is_hidden = classes[label, 1], classes[label, 0] == per_class
        while link > (compared[box] if decay else 0) and not is_hidden:
            share = overlap(boxes, label, box, chosen[link - 1, 0] - label * len(boxes))
            if decay and share:
                score *= _F(math.exp(decay * float(share * share)))
            is_hidden = not score > least if decay else share > most
            link = chosen[link - 1, 1]
        if score != scores[0] and not is_hidden:
            compared[box] = count
            heaps.sink(heap, size, score, candidate)
            continue
        if not is_hidden:
            chosen[count, 0], chosen[count, 1], final[count] = candidate, classes[label, 1], score
            count += 1
            classes[label, 0], classes[label, 1] = classes[label, 0] + 1, count
        size = heaps.pop(heap, size)
    return count


class _Rule(NamedTuple):
    most: Any  # overlap
    least: Any  # score
    total: int
    per_class: int = -1
    sigma: Any = 0  # if it is not 0, a box lowers the scores of others, and hides none


def _suppress(
    boxes: Array, scores: Array, rule: _Rule, overlap: Overlap = _iou
) -> tuple[Array, Array]:
    """The flat indices of the chosen among `scores` [classes, n], and their final scores."""
    flat = scores.ravel()
    (candidates,) = (flat > rule.least).nonzero()
    total = min(rule.total, len(candidates))
    chosen, final = np.empty((total, 2), np.int64), np.empty(total, _F)
    count = _choose(
        flat.take(candidates).astype(_F, copy=False),
        candidates,
        overlap,
        np.ascontiguousarray(boxes, _F),
        float(rule.most),
        float(rule.least),
        -0.5 / float(rule.sigma) if rule.sigma else 0.0,
        rule.per_class,
        chosen,
        final,
        np.zeros((len(scores), 2), np.int64),
        np.zeros(len(boxes), np.int64),
        steps=len(candidates) * (2 + total // max(len(scores), 1)),
    )
    return chosen[:count, 0], final[:count]


def _limit(size: Array) -> int:
    return scalar(size, "max_output_size", least=0)


def _iou_threshold(threshold: Array) -> Any:
    if not 0 <= (value := scalar(threshold, "iou_threshold")) <= 1:
        raise ValueError(f"iou_threshold must be in [0, 1], not {value}")
    return value


def _check_boxes(boxes: Array, scores: Array) -> None:
    if scores.ndim != 1 or boxes.shape != (len(scores), 4):
        raise ValueError(
            f"boxes and scores must be [n, 4] and [n], not {list(boxes.shape)} "
            f"and {list(scores.shape)}"
        )


def _padded(x: Array, size: int) -> Array:
    return np.concatenate([x, np.zeros(size - len(x), x.dtype)]) if size > len(x) else x


@host_op(
    "NonMaxSuppressionV2",
    f"{_INPUTS}, iou_threshold: T_threshold -> selected_indices: int32",
    shaped="-> ?",
    T=_FLOAT,
    T_threshold=_FLOAT,
)
@host_op(
    "NonMaxSuppressionV3",
    f"{_INPUTS}, {_THRESHOLDS} -> selected_indices: int32",
    shaped="-> ?",
    T=_FLOAT,
    T_threshold=_FLOAT,
)
def non_max_suppression(
    boxes: Array, scores: Array, size: Array, iou: Array, floor: Array | None = None
) -> Array:
    _check_boxes(boxes, scores)
    narrow = scores.dtype.type
    least = np.finfo(narrow).min if floor is None else narrow(scalar(floor, "score_threshold"))
    most = narrow(_iou_threshold(iou))
    if narrow is np.float16:  # the overlap counts as rounded to this
        most = _F(most) + _F(np.spacing(most)) / 2
    return _suppress(boxes[:, None], scores[None], _Rule(most, least, _limit(size)))[0]


@host_op(
    "NonMaxSuppression",
    "boxes: float32, scores: float32, max_output_size: int32 -> selected_indices: int32",
    shaped="-> ?",
    iou_threshold=0.5,
)
def non_max_suppression_v1(
    boxes: Array, scores: Array, size: Array, *, iou_threshold: float
) -> Array:
    return non_max_suppression(boxes, scores, size, np.array(iou_threshold))


@host_op(
    "NonMaxSuppressionV4",
    f"{_INPUTS}, {_THRESHOLDS} -> selected_indices: int32, valid_outputs: int32",
    shaped="-> ? -",
    T=_FLOAT,
    T_threshold=_FLOAT,
    pad_to_max_output_size=False,
)
def non_max_suppression_v4(
    boxes: Array,
    scores: Array,
    size: Array,
    iou: Array,
    floor: Array,
    *,
    pad_to_max_output_size: bool,
) -> tuple[Array, int]:
    chosen = non_max_suppression(boxes, scores, size, iou, floor)
    return _padded(chosen, int(size)) if pad_to_max_output_size else chosen, len(chosen)


@host_op(
    "NonMaxSuppressionV5",
    f"{_INPUTS}, iou_threshold: T, score_threshold: T, soft_nms_sigma: T"
    " -> selected_indices: int32, selected_scores: T, valid_outputs: int32",
    shaped="-> ? ? -",
    T=_FLOAT,
    pad_to_max_output_size=False,
)
def non_max_suppression_v5(
    boxes: Array,
    scores: Array,
    size: Array,
    iou: Array,
    floor: Array,
    softness: Array,
    *,
    pad_to_max_output_size: bool,
) -> tuple[Array, Array, int]:
    if not (sigma := scalar(softness, "soft_nms_sigma")) >= 0:
        raise ValueError(f"soft_nms_sigma must be at least 0, not {sigma}")
    if sigma:
        _check_boxes(boxes, scores)
        least = scalar(floor, "score_threshold")
        rule = _Rule(_iou_threshold(iou), least, _limit(size), sigma=sigma)
        chosen, final = _suppress(boxes[:, None], scores[None], rule)
    else:
        chosen = non_max_suppression(boxes, scores, size, iou, floor)
        final = scores[chosen]
    length = int(size) if pad_to_max_output_size else len(chosen)
    return _padded(chosen, length), _padded(final, length), len(chosen)


@host_op(
    "NonMaxSuppressionWithOverlaps",
    "overlaps: float32, scores: float32, max_output_size: int32, overlap_threshold: float32,"
    " score_threshold: float32 -> selected_indices: int32",
    shaped="-> ?",
)
def non_max_suppression_with_overlaps(
    overlaps: Array, scores: Array, size: Array, overlap: Array, floor: Array
) -> Array:
    if scores.ndim != 1 or overlaps.shape != 2 * scores.shape:
        raise ValueError(
            f"overlaps and scores must be [n, n] and [n], not {list(overlaps.shape)} "
            f"and {list(scores.shape)}"
        )
    most, least = scalar(overlap, "overlap_threshold"), scalar(floor, "score_threshold")
    return _suppress(overlaps, scores[None], _Rule(most, least, _limit(size)), _given)[0]


@host_op(
    "CombinedNonMaxSuppression",
    "boxes: float32, scores: float32, max_output_size_per_class: int32, max_total_size: int32,"
    " iou_threshold: float32, score_threshold: float32 -> nmsed_boxes: float32,"
    " nmsed_scores: float32, nmsed_classes: float32, valid_detections: int32",
    shaped="b??4 -> b?4 b? b? b",
    pad_per_class=False,
    clip_boxes=True,
)
def combined_non_max_suppression(
    boxes: Array,
    scores: Array,
    size_per_class: Array,
    total_size: Array,
    iou: Array,
    floor: Array,
    *,
    pad_per_class: bool,
    clip_boxes: bool,
) -> tuple[Array, Array, Array, Array]:
    if scores.ndim != 3 or boxes.shape not in ((*scores.shape, 4), (*scores.shape[:2], 1, 4)):
        raise ValueError(
            "boxes and scores must be [batch, n, classes or 1, 4] and [batch, n, classes], "
            f"not {list(boxes.shape)} and {list(scores.shape)}"
        )
    per_class = scalar(size_per_class, "max_output_size_per_class", 1)
    total = scalar(total_size, "max_total_size", 1)
    if pad_per_class:
        total = min(total, per_class * scores.shape[2])
    rule = _Rule(_iou_threshold(iou), scalar(floor, "score_threshold"), total, per_class)
    best_boxes = np.zeros((len(scores), total, 4), np.float32)
    best_scores, best_classes = np.zeros((2, len(scores), total), np.float32)
    counts = np.zeros(len(scores), np.int32)
    for image in range(len(scores)):
        chosen, final = _suppress(boxes[image], scores[image].T, rule)
        classes, indices = np.divmod(chosen, scores.shape[1])
        counts[image] = count = len(chosen)
        best_boxes[image, :count] = boxes[image, indices, np.minimum(classes, boxes.shape[2] - 1)]
        best_scores[image, :count] = final
        best_classes[image, :count] = classes
    return best_boxes.clip(0, 1) if clip_boxes else best_boxes, best_scores, best_classes, counts


_PALETTE = np.array(
    [
        (1, 1, 0, 1), (0, 0, 1, 1), (1, 0, 0, 1), (0, 1, 0, 1), (0.5, 0, 0.5, 1),
        (0.5, 0.5, 0, 1), (0.5, 0, 0, 1), (0, 0, 0.5, 1), (0, 1, 1, 1), (1, 0, 1, 1),
    ]
)  # fmt: skip


def _paint(images: Any, item: int, area: tuple[int, int, int, int], colors: Any, row: int) -> None:
    (_, height, width, channels), (top, left, bottom, right) = images.shape, area
    for y in range(max(top, 0), min(bottom, height - 1) + 1):
        for x in range(max(left, 0), min(right, width - 1) + 1):
            for channel in range(channels):
                images[item, y, x, channel] = colors[row, channel]


@native
def _outline(boxes: Any, images: Any, colors: Any) -> None:
    batch, count, _ = boxes.shape
    for item in range(batch):
        for i in range(count):
            top, left, row = boxes[item, i, 0], boxes[item, i, 1], i % len(colors)
            bottom, right = boxes[item, i, 2], boxes[item, i, 3]
            if top <= bottom and left <= right:
                _paint(images, item, (top, left, top, right), colors, row)
                _paint(images, item, (bottom, left, bottom, right), colors, row)
                _paint(images, item, (top, left, bottom, left), colors, row)
                _paint(images, item, (top, right, bottom, right), colors, row)


@host_op("DrawBoundingBoxes", "images: T, boxes: float32 -> output: T", T=_FLOAT)
@host_op("DrawBoundingBoxesV2", "images: T, boxes: float32, colors: float32 -> output: T", T=_FLOAT)
def draw_bounding_boxes(images: Array, boxes: Array, colors: Array = _PALETTE) -> Array:
    if images.ndim != 4 or images.shape[3] not in (1, 3, 4):
        raise ValueError(f"images must be [batch, y, x, 1, 3 or 4], not {list(images.shape)}")
    batch, height, width, channels = images.shape
    if boxes.ndim != 3 or boxes.shape[::2] != (batch, 4):
        raise ValueError(f"boxes must be [{batch}, n, 4], not {list(boxes.shape)}")
    if colors.ndim != 2 or colors.shape[1] < channels:
        raise ValueError(f"colors must be [n, {channels} or more], not {list(colors.shape)}")
    if colors is _PALETTE or not len(colors):
        colors = np.ones((1, 1)) if channels == 1 else _PALETTE
    pixels = (boxes * np.array([height - 1, width - 1] * 2, np.float32)).astype(np.int64)
    drawn, bits = images.copy(), f"u{images.itemsize}"  # native loops have no half precision
    palette = np.ascontiguousarray(colors[:, :channels], images.dtype).view(bits)
    work = pixels.size * (height + width) // 8
    _outline(np.ascontiguousarray(pixels), drawn.view(bits), palette, steps=work)
    return drawn


not_differentiable(
    "DrawBoundingBoxes NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionWithOverlaps"
)
