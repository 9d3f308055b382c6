"""Overloads that treat each element alone."""

from __future__ import annotations

from typing import Any

import numpy as np

import tenfold as tf
from tenfold.api._overloads.shared import on_flat_values, refuse_sparse
from tenfold.api._wrappers import Function, overload
from tenfold.frontend.composite import RaggedTensor, SparseTensor
from tenfold.frontend.composite import ragged_algorithms as ragged

# As in TensorFlow. Most other functions would be wrong for the zeros that are not stored.
_ON_SPARSE_VALUES = """
    abs asin asinh atan atanh bessel_i0e bessel_i1e cast erf negative sign sin sqrt square tan tanh
"""


def _is_operand(value: Any) -> bool:
    return isinstance(value, RaggedTensor | list | tuple | np.ndarray) or tf.is_tensor(value)


@overload("elementwise")
def _elementwise(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    given: dict[Any, Any] = dict(enumerate(args)) | kwargs

    def call(changed: dict[Any, Any]) -> Any:
        merged = given | changed
        return function(
            *(merged[key] for key in range(len(args))), **{key: merged[key] for key in kwargs}
        )

    for key, value in given.items():
        if isinstance(value, SparseTensor):
            if function.__name__ not in _ON_SPARSE_VALUES.split():
                refuse_sparse(function, value)
            return value.with_values(call({key: value.values}))
    keys = [key for key, value in given.items() if _is_operand(value)]
    return ragged.apply_flat(
        lambda *flat: call(dict(zip(keys, flat, strict=True))), *(given[key] for key in keys)
    )


@overload("add_n join")
def _elementwise_in_list(function: Function, inputs: Any, *args: Any, **kwargs: Any) -> Any:
    return ragged.apply_flat(lambda *flat: function(list(flat), *args, **kwargs), *inputs)


overload("to_hash_bucket_strong bitcast")(on_flat_values)


@overload("stateless_dropout")
def _dropout(function: Function, x: Any, *args: Any, **kwargs: Any) -> Any:
    if kwargs.get("noise_shape") is not None:
        raise ValueError("a ragged tensor takes no noise_shape")
    return on_flat_values(function, x, *args, **kwargs)


@overload("one_hot")
def _one_hot(
    function: Function,
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: Any = None,
    dtype: Any = None,
    name: str | None = None,
) -> Any:
    if axis is not None and axis >= 0:
        if axis <= indices.ragged_rank:
            raise ValueError(f"axis {axis} must come after the ragged axes")
        axis -= indices.ragged_rank
    return on_flat_values(function, indices, depth, on_value, off_value, axis, dtype)


@overload("scalar_mul")
def _scalar_mul(function: Function, scalar: Any, x: Any, name: str | None = None) -> Any:
    return x.with_values(function(scalar, x.values))


@overload("identity stop_gradient")
def _identity(function: Function, input: Any, name: str | None = None) -> Any:
    return input.with_values(function(input.values))


@overload("assert_equal assert_none_equal assert_less assert_less_equal")
@overload("assert_greater assert_greater_equal assert_near")
def _assert(function: Function, x: Any, y: Any, *args: Any, **kwargs: Any) -> Any:
    sides = tf.where(True, x, y), tf.where(False, x, y)
    return function(*(side.flat_values for side in sides), *args, **kwargs)
