"""Reductions and running totals."""

from typing import Any

from tenfold.api._static import (
    all_axes,
    as_tensor,
    index_vector,
    rank_of,
    scalar_like,
    shape_tensor,
)
from tenfold.api._wrappers import named, overloadable
from tenfold.api.creation import zeros_like
from tenfold.api.dtypes import cast
from tenfold.api.math.elements import conj, real
from tenfold.api.shaping import shape
from tenfold.base import dtypes
from tenfold.core.calling import ops


def _axes(x: Any, axis: Any) -> Any:
    if axis is None:
        return all_axes(x)
    return index_vector((axis,)) if type(axis) is int else shape_tensor(axis)


def _reduction(op: str, kind: str, result: str) -> Any:
    def reduce(
        input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
    ) -> Any:
        x = as_tensor(input_tensor)
        result = getattr(ops, op)(x, _axes(x, axis), keep_dims=bool(keepdims), name=name)
        if axis is None and not keepdims and rank_of(x) is None:
            result.set_shape(())
        return result

    return overloadable(
        named(reduce, f"reduce_{kind}", f"{result} over some axes, or over all of them.")
    )


reduce_sum = _reduction("Sum", "sum", "The sum")
reduce_prod = _reduction("Prod", "prod", "The product")
reduce_mean = _reduction("Mean", "mean", "The mean")
reduce_max = _reduction("Max", "max", "The greatest element")
reduce_min = _reduction("Min", "min", "The least element")
reduce_all = _reduction("All", "all", "Whether every element is true,")
reduce_any = _reduction("Any", "any", "Whether some element is true,")
reduce_euclidean_norm = _reduction("EuclideanNorm", "euclidean_norm", "The Euclidean length")


def _position(op: str, extreme: str) -> Any:
    def position(
        input: Any, axis: Any = None, output_type: Any = dtypes.int64, name: str | None = None
    ) -> Any:
        axis = 0 if axis is None else axis
        return getattr(ops, op)(input, axis, output_type=output_type, name=name)

    doc = f"The index of the first {extreme} element along an axis, by default the first."
    return overloadable(named(position, op.lower(), doc))


argmax = _position("ArgMax", "greatest")
argmin = _position("ArgMin", "least")


def _running(op: str, public_name: str, result: str) -> Any:
    def running(
        x: Any,
        axis: Any = 0,
        exclusive: bool = False,
        reverse: bool = False,
        name: str | None = None,
    ) -> Any:
        return getattr(ops, op)(x, axis, exclusive=exclusive, reverse=reverse, name=name)

    doc = f"The running {result} along an axis. If `exclusive`, each leaves its own element out."
    return overloadable(named(running, public_name, doc))


cumsum = _running("Cumsum", "cumsum", "sum")
cumprod = _running("Cumprod", "cumprod", "product")
cumulative_logsumexp = _running("CumulativeLogsumexp", "cumulative_logsumexp", "log(sum(exp(x)))")


@overloadable
def reduce_variance(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Any:
    """The mean squared distance from the mean, over some axes or all of them."""
    x = as_tensor(input_tensor)
    if x.dtype.is_integer:
        raise TypeError(f"the input must be real or complex, not {x.dtype.name}")
    distance = x - reduce_mean(x, axis, keepdims=True)
    squares = real(conj(distance) * distance) if x.dtype.is_complex else ops.Square(distance)
    return reduce_mean(squares, axis, keepdims, name)


@overloadable
def reduce_std(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Any:
    """The square root of `reduce_variance`."""
    return ops.Sqrt(reduce_variance(input_tensor, axis, keepdims), name=name)


@overloadable
def reduce_logsumexp(
    input_tensor: Any, axis: Any = None, keepdims: bool = False, name: str | None = None
) -> Any:
    """log(sum(exp(x))) over some axes or all of them, without overflow."""
    x = as_tensor(input_tensor)
    peak = reduce_max(x, axis, keepdims=True)
    peak = ops.StopGradient(ops.SelectV2(ops.IsFinite(peak), peak, scalar_like(0, x)))
    result = ops.Log(reduce_sum(ops.Exp(x - peak), axis, keepdims))
    return ops.AddV2(
        result,
        peak if keepdims else ops.Reshape(peak, shape(result)),
        name=name or "ReduceLogSumExp",
    )


def count_nonzero(
    input: Any,
    axis: Any = None,
    keepdims: bool | None = None,
    dtype: Any = dtypes.int64,
    name: str | None = None,
) -> Any:
    """How many elements are not zero, false or empty, over some axes or all of them."""
    x = as_tensor(input)
    found = cast(ops.NotEqual(x, zeros_like(x)), dtypes.int64)
    return cast(reduce_sum(found, axis, keepdims, name), dtype)


def zero_fraction(value: Any, name: str | None = None) -> Any:
    """The share of the elements that are zero."""
    x = as_tensor(value)
    return reduce_mean(cast(ops.Equal(x, zeros_like(x)), dtypes.float32), name=name)


@overloadable
def l2_normalize(
    x: Any, axis: Any = None, epsilon: float = 1e-12, name: str | None = None, dim: Any = None
) -> Any:
    """`x` divided by its Euclidean length over some axes, or by sqrt(epsilon) if that is more."""
    x = as_tensor(x)
    squares = real(x * conj(x)) if x.dtype.is_complex else ops.Square(x)
    total = reduce_sum(squares, dim if axis is None else axis, keepdims=True)
    return ops.Mul(
        x, cast(ops.Rsqrt(ops.Maximum(total, epsilon)), x.dtype), name=name or "l2_normalize"
    )


def lbeta(x: Any, name: str | None = None) -> Any:
    """The logarithm of the beta function's magnitude, over the last axis."""
    x = as_tensor(x)
    return ops.Sub(reduce_sum(ops.Lgamma(x), -1), ops.Lgamma(reduce_sum(x, -1)), name=name)


def is_non_decreasing(x: Any, name: str | None = None) -> Any:
    """Whether no element is less than the one before it, in row-major order."""
    flat = ops.Reshape(x, [-1])
    return reduce_all(flat[:-1] <= flat[1:], name=name)


def is_strictly_increasing(x: Any, name: str | None = None) -> Any:
    """Whether each element is greater than the one before it, in row-major order."""
    flat = ops.Reshape(x, [-1])
    return reduce_all(flat[:-1] < flat[1:], name=name)
