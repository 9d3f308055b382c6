"""Boxes and patches."""

from __future__ import annotations

import math
from typing import Any

import tenfold as tf
from tenfold.api._wrappers import plain
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor

crop_and_resize = plain(
    "CropAndResize",
    "crop_and_resize(image, boxes, box_indices, crop_size, method='bilinear', "
    "extrapolation_value=0.0)",
    "Each box, in shares of its image's size, resampled to `crop_size`.",
)
extract_glimpse = plain(
    "ExtractGlimpseV2",
    "extract_glimpse(input, size, offsets, centered=True, normalized=True, noise='uniform')",
    "A window of each image, with noise where it reaches outside.",
)


extract_volume_patches = plain(
    "ExtractVolumePatches",
    "extract_volume_patches(input, ksizes, strides, padding)",
    "Each window of a batch of volumes, flattened into the last axis.",
    attrs="ksizes strides padding",
)


def extract_patches(
    images: Any, sizes: Any, strides: Any, rates: Any, padding: Any, name: str | None = None
) -> Any:
    """Each window, flattened into the channels."""
    return ops.ExtractImagePatches(
        images, ksizes=sizes, strides=strides, rates=rates, padding=padding, name=name
    )


def draw_bounding_boxes(images: Any, boxes: Any, colors: Any, name: str | None = None) -> Any:
    """The images with the outline of each box."""
    if colors is None:
        return ops.DrawBoundingBoxes(images, boxes, name=name)
    return ops.DrawBoundingBoxesV2(images, boxes, colors, name=name)


def non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    name: str | None = None,
) -> Any:
    """The indices of the best boxes, skipping each that overlaps a better one too much."""
    return ops.NonMaxSuppressionV3(
        boxes, scores, max_output_size, iou_threshold, score_threshold, name=name
    )


def non_max_suppression_with_scores(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    soft_nms_sigma: Any = 0.0,
    name: str | None = None,
) -> Any:
    """`non_max_suppression` and the scores, which overlaps lower if `soft_nms_sigma` is set."""
    return ops.NonMaxSuppressionV5(
        boxes, scores, max_output_size, iou_threshold, score_threshold, soft_nms_sigma, name=name
    )[:2]


def non_max_suppression_overlaps(
    overlaps: Any,
    scores: Any,
    max_output_size: Any,
    overlap_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    name: str | None = None,
) -> Any:
    """`non_max_suppression`, from a matrix of overlaps."""
    return ops.NonMaxSuppressionWithOverlaps(
        overlaps, scores, max_output_size, overlap_threshold, score_threshold, name=name
    )


def non_max_suppression_padded(
    boxes: Any,
    scores: Any,
    max_output_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    pad_to_max_output_size: bool = False,
    name: str | None = None,
    sorted_input: bool = False,
    canonicalized_coordinates: bool = False,
    tile_size: Any = 512,
) -> Any:
    """`non_max_suppression` for a list of boxes or a batch, and how many indices are valid."""

    def select(boxes: Any, scores: Any) -> Any:
        if (boxes.shape.rank or 2) > 2:
            if not pad_to_max_output_size:
                raise ValueError("a batch of boxes needs pad_to_max_output_size=True")
            return tf.map_fn(
                lambda pair: select(*pair), (boxes, scores), fn_output_signature=(dtypes.int32,) * 2
            )
        return tuple(
            ops.NonMaxSuppressionV4(
                boxes,
                scores,
                max_output_size,
                iou_threshold,
                score_threshold,
                pad_to_max_output_size=pad_to_max_output_size,
            )
        )

    return select(to_tensor(boxes), to_tensor(scores))


def combined_non_max_suppression(
    boxes: Any,
    scores: Any,
    max_output_size_per_class: Any,
    max_total_size: Any,
    iou_threshold: Any = 0.5,
    score_threshold: Any = -math.inf,
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> Any:
    """`non_max_suppression` for each image and class: boxes, scores, classes and counts."""
    return ops.CombinedNonMaxSuppression(
        boxes,
        scores,
        max_output_size_per_class,
        max_total_size,
        iou_threshold,
        score_threshold,
        pad_per_class=pad_per_class,
        clip_boxes=clip_boxes,
        name=name,
    )
