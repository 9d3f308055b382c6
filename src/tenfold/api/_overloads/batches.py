"""Overloads for batches of matrices or images that differ in size."""

from __future__ import annotations

import inspect
from typing import Any

import tenfold as tf
from tenfold.api._wrappers import Function, overload
from tenfold.frontend.composite import RaggedTensor, as_rows
from tenfold.frontend.composite import ragged_algorithms as ragged


@overload("matmul")
def _matmul(function: Function, a: Any, b: Any, *args: Any, **kwargs: Any) -> Any:
    a, b = as_rows(a), as_rows(b)
    if a.shape.rank != b.shape.rank or a.shape.rank not in (2, 3):
        raise ValueError(f"ragged factors must both have rank 2 or 3, not {a.shape} and {b.shape}")
    product = function(
        *(x.to_tensor() if isinstance(x, RaggedTensor) else x for x in (a, b)), *args, **kwargs
    )
    if a.shape.rank == 2:
        return product
    options = inspect.signature(function).bind(a, b, *args, **kwargs).arguments
    a_turned, b_turned = (
        options.get(f"transpose_{x}") or options.get(f"adjoint_{x}") for x in "ab"
    )
    rows = RaggedTensor.from_tensor(product, _matrix_sizes(a, 2 if a_turned else 1))
    if b.shape[axis := 1 if b_turned else 2] is not None:
        return rows
    widths = tf.gather(_matrix_sizes(b, axis), rows.value_rowids())
    return rows.with_values(RaggedTensor.from_tensor(rows.values, widths))


def _matrix_sizes(x: Any, axis: int) -> Any:
    """The size of each matrix in a batch along an axis."""
    sizes = ragged.as_ragged(x).row_lengths(axis)
    return sizes if axis == 1 else tf.maximum(tf.reduce_max(sizes, 1), 0)


@overload("resize")
def _resize(function: Function, images: Any, size: Any, *args: Any, **kwargs: Any) -> Any:
    def resized(image: Any) -> Any:
        dense = image.to_tensor() if isinstance(image, RaggedTensor) else image
        return function(dense, size, *args, **kwargs)

    images.shape.assert_has_rank(4)
    dtype = function(tf.zeros([1, 1, 1], images.dtype), [1, 1], *args, **kwargs).dtype
    return tf.map_fn(resized, images, fn_output_signature=dtype)
