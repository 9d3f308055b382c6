"""The serialized `Summary` messages that TensorFlow 1 training graphs make for TensorBoard."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from tenfold.base import dtypes, protos, tensor_protos
from tenfold.core.attributes import REALS, one_of
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.ops._operands import scalar


@host_op("ScalarSummary", "tags: string, values: T -> summary: string", shaped="-> -", T=REALS)
def scalar_summary(tags: np.ndarray, values: np.ndarray) -> bytes:
    if tags.shape != values.shape:
        raise ValueError(f"tags {list(tags.shape)} and values {list(values.shape)} must match")
    summary = protos.Summary()
    for tag, value in zip(tags.flat, values.astype(np.float32).flat, strict=True):
        summary.value.add(tag=tag, simple_value=value)
    return summary.SerializeToString()


@cache
def _bucket_limits() -> np.ndarray:
    limits = [1e-12]
    while limits[-1] < 1e20:
        limits.append(limits[-1] * 1.1)
    limits[-1] = sys.float_info.max
    return np.array([*(-limit for limit in reversed(limits)), 0, *limits])


@host_op(
    "HistogramSummary",
    "tag: string, values: T -> summary: string",
    shaped="-> -",
    T=REALS.default(dtypes.float32),
)
def histogram_summary(tag: np.ndarray, values: np.ndarray) -> bytes:
    name, x, limits = scalar(tag, "tag"), values.astype(float).ravel(), _bucket_limits()
    if not np.isfinite(x).all():
        raise ValueError(f"the histogram {name!r} was given a NaN or an infinity")
    counts = np.diff(np.sort(x).searchsorted(limits[:-1]), prepend=0, append=x.size)
    # A run of empty buckets is stored as its last.
    kept = (counts > 0) | np.append(counts[1:] > 0, True)
    histogram = protos.HistogramProto(
        min=x.min(initial=limits[-1]),
        max=x.max(initial=limits[0]),
        num=x.size,
        sum=x.sum(),
        sum_squares=np.square(x).sum(),
        bucket_limit=limits[kept].tolist(),
        bucket=counts[kept].tolist(),
    )
    return protos.Summary(value=[{"tag": name, "histo": histogram}]).SerializeToString()


def tensor_summary(tag: np.ndarray, tensor: np.ndarray, metadata: np.ndarray) -> Any:
    value = {"tag": scalar(tag, "tag"), "tensor": tensor_protos.from_array(tensor)}
    if data := scalar(metadata, "the metadata"):
        value["metadata"] = protos.parse(data, protos.SummaryMetadata, source="the metadata")
    return protos.Summary(value=[value])


@host_op(
    "TensorSummaryV2",
    "tag: string, tensor: T, serialized_summary_metadata: string -> summary: string",
    shaped="-> -",
)
def serialized_tensor_summary(*inputs: np.ndarray) -> bytes:
    return tensor_summary(*inputs).SerializeToString()


def _of_first(
    tag: np.ndarray, kind: str, batch: np.ndarray, limit: int, describe: Callable[..., Any]
) -> bytes:
    """A summary with a value of this kind for each of the first items."""
    summary, prefix = protos.Summary(), b"%s/%s" % (scalar(tag, "tag"), kind.encode())
    for number, item in enumerate(batch[:limit]):
        name = b"%s/%d" % (prefix, number) if limit > 1 else prefix
        summary.value.add(tag=name, **{kind: describe(item)})
    return summary.SerializeToString()


def _stretched(image: np.ndarray, bad_color: np.ndarray) -> np.ndarray:
    """The largest magnitude fills the range, in which 0 is gray if any value is negative."""
    image = image.astype(np.float32)
    is_finite = np.isfinite(image).all(-1, keepdims=True)
    top = np.abs(image).max(initial=0, where=is_finite)
    reach, zero = (127, 128) if (is_finite & (image < 0)).any() else (255, 0)
    scaled = image * (np.float32(reach) / top if top >= 1e-6 else 0) + zero
    return np.where(is_finite, scaled, bad_color[: image.shape[-1]]).astype(np.uint8)


@host_op(
    "ImageSummary",
    "tag: string, tensor: T -> summary: string",
    shaped="-> -",
    max_images=3,
    T=one_of(dtypes.uint8, dtypes.float32, dtypes.float16, dtypes.float64).default(dtypes.float32),
    bad_color=np.array([255, 0, 0, 255], np.uint8),
)
def image_summary(
    tag: np.ndarray, images: np.ndarray, *, max_images: int, bad_color: np.ndarray
) -> bytes:
    from tenfold.ops import _png

    if images.ndim != 4 or images.shape[3] not in (1, 3, 4) or 0 in images.shape[1:]:
        raise ValueError(f"expected [images, height, width, 1, 3 or 4], not {list(images.shape)}")

    def describe(image: np.ndarray) -> Any:
        height, width, depth = image.shape
        file = _png.encode(image if image.dtype == np.uint8 else _stretched(image, bad_color), -1)
        return {"height": height, "width": width, "colorspace": depth, "encoded_image_string": file}

    return _of_first(tag, "image", images, max_images, describe)


@host_op(
    "AudioSummaryV2",
    "tag: string, tensor: float32, sample_rate: float32 -> summary: string",
    shaped="-> -",
    max_outputs=3,
)
def audio_summary(
    tag: np.ndarray, clips: np.ndarray, sample_rate: np.ndarray, *, max_outputs: int
) -> bytes:
    from tenfold.ops.audio import encode_wav

    if clips.ndim not in (2, 3):
        raise ValueError(f"expected [clips, samples] or with channels, not {list(clips.shape)}")

    def describe(clip: np.ndarray) -> Any:
        return {
            "sample_rate": scalar(sample_rate, "sample_rate"),
            "length_frames": clip.shape[0],
            "num_channels": clip.shape[1],
            "encoded_audio_string": encode_wav(clip, np.rint(sample_rate)),
            "content_type": "audio/wav",
        }

    return _of_first(tag, "audio", np.atleast_3d(clips), max_outputs, describe)


def merged_summaries(inputs: list[np.ndarray]) -> Any:
    from google.protobuf.message import DecodeError

    merged = protos.Summary()
    for position, summaries in enumerate(inputs):
        try:
            for summary in summaries.flat:
                merged.MergeFromString(summary)
        except DecodeError:
            raise ValueError(f"input {position} does not hold serialized summaries") from None
    return merged


@host_op("MergeSummary", "inputs: N*string -> summary: string", shaped="-> -")
def merge_summary(inputs: list[np.ndarray]) -> bytes:
    merged, tags = merged_summaries(inputs), set()
    for value in merged.value:
        if value.tag and value.tag in tags:
            raise ValueError(f"the tag {value.tag!r} is in more than one summary")
        tags.add(value.tag)
    return merged.SerializeToString()


not_differentiable(
    "AudioSummaryV2 HistogramSummary ImageSummary MergeSummary ScalarSummary TensorSummaryV2"
)
