"""Limiting values and norms."""

from collections.abc import Sequence
from typing import Any

from tenfold.api._static import as_tensor
from tenfold.api._wrappers import elementwise
from tenfold.api.dtypes import cast
from tenfold.api.math.reductions import reduce_sum
from tenfold.core.calling import ops
from tenfold.core.gradients import IndexedSlices


def _values(t: Any) -> Any:
    return as_tensor(t.values if isinstance(t, IndexedSlices) else t)


def _with_values(t: Any, values: Any) -> Any:
    """`values` in the form of `t`."""
    if isinstance(t, IndexedSlices):
        return IndexedSlices(values, t.indices, t.dense_shape)
    return values


@elementwise
def clip_by_value(t: Any, clip_value_min: Any, clip_value_max: Any, name: str | None = None) -> Any:
    """Each element, moved to the nearest value between the two bounds."""
    values = _values(t)
    clipped = ops.Maximum(
        ops.Minimum(values, clip_value_max), clip_value_min, name=name or "clip_by_value"
    )
    values.shape.assert_is_compatible_with(clipped.shape)
    return _with_values(t, clipped)


def clip_by_norm(t: Any, clip_norm: Any, axes: Any = None, name: str | None = None) -> Any:
    """`t`, scaled down where its Euclidean length over `axes` is more than `clip_norm`."""
    values = _values(t)
    squares = reduce_sum(values * values, axes, keepdims=True)
    # The root's gradient at 0 would be NaN, even in the branch that is not taken.
    norm = ops.SelectV2(squares > 0, ops.Sqrt(ops.SelectV2(squares > 0, squares, 1)), squares)
    scaled = values * clip_norm
    values.shape.assert_is_compatible_with(scaled.shape)
    return _with_values(
        t, ops.RealDiv(scaled, ops.Maximum(norm, clip_norm), name=name or "clip_by_norm")
    )


def global_norm(t_list: Sequence[Any], name: str | None = None) -> Any:
    """The Euclidean length of all the tensors together. Items that are None are left out."""
    if isinstance(t_list, str) or not isinstance(t_list, Sequence):
        raise TypeError(f"t_list must be a sequence of tensors, not {type(t_list).__name__}")
    halves = [ops.L2Loss(_values(t)) for t in t_list if t is not None]
    return ops.Sqrt(reduce_sum(ops.Pack(halves) if halves else []) * 2.0, name=name)


def clip_by_global_norm(
    t_list: Sequence[Any], clip_norm: Any, use_norm: Any = None, name: str | None = None
) -> tuple[list[Any], Any]:
    """The tensors, scaled to a `global_norm` of at most `clip_norm`; and the norm they had."""
    norm = global_norm(t_list) if use_norm is None else as_tensor(use_norm)
    limit = as_tensor(clip_norm, norm.dtype)
    # Adding `norm - norm` makes everything NaN if the norm is not finite.
    scale = limit * ops.Minimum(1.0 / norm, 1.0 / limit) + (norm - norm)
    return [None if t is None else _with_values(t, _scaled(t, scale)) for t in t_list], norm


def _scaled(t: Any, scale: Any) -> Any:
    values = _values(t)
    return values * cast(scale, values.dtype)
