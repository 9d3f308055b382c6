"""Ops on strings, tables, records, sparse and ragged tensors, images and sounds."""

from __future__ import annotations

from typing import Any

from tenfold.base.shapes import TensorShape, unknown_shape
from tenfold.core.inference.facts import ANY_SHAPE, SCALAR, Facts, merged
from tenfold.core.inference.rules import otherwise


@otherwise("StringJoin")
def _joined_strings(inputs: list[Facts]) -> TensorShape:
    shapes = [x.shape for x in inputs if x.shape.rank != 0]
    return merged(shapes) if shapes else SCALAR


@otherwise("LookupTableFind LookupTableFindV2")
def _looked_up(_: Facts, keys: Facts, default: Facts) -> TensorShape:
    # A table's keys may be vectors, and then its default is the only clue.
    return keys.shape if default.shape.rank == 0 else ANY_SHAPE


@otherwise("ParseExample ParseExampleV2")
def _parsed(serialized: Facts, *_: Any, **attrs: Any) -> list[TensorShape]:
    batch, count = serialized.shape, len(attrs["sparse_types"])
    rank = len(batch) + 1 if batch else None
    sparse = [TensorShape(shape) for shape in ([None, rank], [None], [rank]) for _ in range(count)]
    ragged = [unknown_shape(1)] * 2 * len(attrs.get("ragged_value_types", ()))
    return sparse + [batch + shape for shape in attrs["dense_shapes"]] + ragged


@otherwise("DecodeJpeg DecodePng DecodeBmp DecodeAndCropJpeg")
def _image(*_: Facts, channels: int) -> TensorShape:
    return TensorShape([None, None, channels or None])


@otherwise("SparseFillEmptyRows")
def _filled_rows(_: Facts, values: Facts, dense_shape: Facts, default: Facts) -> list[TensorShape]:
    return [ANY_SHAPE, ANY_SHAPE, dense_shape.as_shape()[:1]]


@otherwise("RaggedTensorToTensor")
def _padded_rows(
    shape: Facts, values: Facts, _: Facts, rows: Any, *, row_partition_types: tuple[str, ...]
) -> TensorShape:
    ragged = sum(kind != "FIRST_DIM_SIZE" for kind in row_partition_types)
    own = unknown_shape(ragged + 1) + values.shape[1:]
    return own.merge_with(shape.as_shape())


@otherwise("DecodeWav")
def _samples_read(_: Facts, *, desired_samples: int, desired_channels: int) -> TensorShape:
    return TensorShape([n if n > 0 else None for n in (desired_samples, desired_channels)])


@otherwise("AudioSpectrogram")
def _spectrogram(audio: Facts, *, window_size: int, stride: int) -> TensorShape:
    length = audio.shape[0]
    frames = None if length is None or stride < 1 else max((length - window_size) // stride + 1, 0)
    return TensorShape([None, frames, (1 << (window_size - 1).bit_length()) // 2 + 1])


@otherwise("Mfcc")
def _cepstrum(*_: Facts, dct_coefficient_count: int) -> TensorShape:
    return TensorShape([None, None, dct_coefficient_count])
