"""Functions that only TensorFlow 1 has, or that mean something else there."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import tenfold as tf
from tenfold.api._static import needed_rank
from tenfold.core.calling import ops
from tenfold.frontend.control_flow import unwrapped


def _caster(dtype: Any, default_name: str) -> Callable[..., Any]:
    def cast(x: Any, name: str = default_name) -> Any:
        """Casts to the type in this function's name."""
        return tf.cast(x, dtype, name)

    return cast


to_float, to_double = _caster(tf.float32, "ToFloat"), _caster(tf.float64, "ToDouble")
to_int32, to_int64 = _caster(tf.int32, "ToInt32"), _caster(tf.int64, "ToInt64")
to_complex64 = _caster(tf.complex64, "ToComplex64")
to_complex128 = _caster(tf.complex128, "ToComplex128")
to_bfloat16 = _caster(tf.bfloat16, "ToBFloat16")


def setdiff1d(x: Any, y: Any, index_dtype: Any = tf.int32, name: str | None = None) -> Any:
    """The values of `x` that `y` lacks, and their places."""
    return ops.ListDiff(x, y, out_idx=index_dtype, name=name)


def Print(
    input_: Any,
    data: Any,
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Any:
    """The same tensor. Computing it writes `data` to the standard error."""
    return ops.Print(input_, data, message=message, first_n=first_n, summarize=summarize, name=name)


def convert_to_tensor_or_sparse_tensor(value: Any, dtype: Any = None, name: Any = None) -> Any:
    """`convert_to_tensor`, except that what is sparse stays so."""
    if isinstance(value, tf.compat.v1.SparseTensorValue):
        value = tf.SparseTensor(*value)
    if not isinstance(value, tf.SparseTensor):
        return tf.convert_to_tensor(value, dtype, name=name)
    if dtype is not None and tf.as_dtype(dtype) != value.dtype:
        raise RuntimeError(
            f"the sparse tensor is {value.dtype.name}, not {tf.as_dtype(dtype).name}"
        )
    return value


def batch_gather(params: Any, indices: Any, name: str | None = None) -> Any:
    """`tf.gather`, in which all but the last axis of `indices` are batch axes."""
    count = needed_rank(indices := tf.convert_to_tensor(indices), "batch_gather") - 1
    return tf.gather(params, indices, batch_dims=count, name=name)


def colocate_with(op: Any, ignore_existing: bool = False) -> Any:
    """A scope with no effect, since a graph runs on one device."""
    return nullcontext()


def no_regularizer(_: Any) -> None:
    """Stands in for a scope's regularizer, and adds no loss."""


def div(x: Any, y: Any, name: str | None = None) -> Any:
    """Division, which for integers rounds down."""
    x = tf.convert_to_tensor(x, dtype_hint=getattr(y, "dtype", None))
    return (ops.FloorDiv if x.dtype.is_integer else ops.RealDiv)(x, y, name=name or "div")


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    """As `tf.where`, but a vector of conditions chooses rows, and nothing is broadcast."""
    if x is None or y is None:
        return tf.where(condition, x, y, name)
    return ops.Select(condition, x, y, name=name)


def sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Any:
    """A tensor of `default_value`, with `sparse_values` at `sparse_indices`."""
    inputs = sparse_indices, output_shape, sparse_values, default_value
    return ops.SparseToDense(*inputs, validate_indices=validate_indices, name=name)


def cond(
    pred: Any,
    true_fn: Any = None,
    false_fn: Any = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Any = None,
    fn2: Any = None,
) -> Any:
    """`tf.cond`. Unless it is `strict`, a list of one may come back as its item."""
    result = tf.cond(pred, true_fn or fn1, false_fn or fn2, name)
    return result if strict else unwrapped(result)


def while_loop(
    cond: Any,
    body: Any,
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:
    """`tf.while_loop`. A lone result comes bare: always in a graph, else if the body's does."""
    is_listed = True

    def step(*state: Any) -> Any:
        nonlocal is_listed
        is_listed = isinstance(after := body(*state), list | tuple)
        return after

    options = shape_invariants, parallel_iterations, back_prop, swap_memory, maximum_iterations
    result = tf.while_loop(cond, step, loop_vars, *options, name)
    if return_same_structure or (is_listed and tf.executing_eagerly()):
        return result
    return leaves[0] if len(leaves := tf.nest.flatten(result)) == 1 else result
