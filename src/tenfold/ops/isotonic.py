"""The decreasing sequence that is nearest to a given one."""

from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.compiler.native import native
from tenfold.core.attributes import FLOATS, REALS
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import host_op
from tenfold.ops._gradients import Tensor


@native
def _fit(rows: Any, segments: Any, sums: Any, counts: Any) -> None:
    """Pools each value with those before it while their mean is below its own."""
    for item in range(len(rows)):
        row, pools, at = rows[item], 0, 0
        for i in range(len(row)):
            total, count = row[i], 1
            while pools and sums[pools - 1] / counts[pools - 1] < total / count:
                pools -= 1
                total, count = total + sums[pools], count + counts[pools]
            sums[pools], counts[pools], pools = total, count, pools + 1
        for pool in range(pools):
            for _ in range(counts[pool]):
                row[at], segments[item, at], at = sums[pool] / counts[pool], pool, at + 1


@host_op(
    "IsotonicRegression",
    "input: T -> output: output_dtype, segments: int32",
    T=REALS,
    output_dtype=FLOATS.default(dtypes.float32),
)
def isotonic_regression(x: np.ndarray) -> list[np.ndarray]:
    if not x.ndim:
        raise ValueError("the input must have an axis, but is a scalar")
    fitted, segments = x.astype(float, order="C"), np.empty(x.shape, np.int32)
    if x.size:
        size = x.shape[-1]
        work = np.empty(size), np.empty(size, np.int64)
        _fit(fitted.reshape(-1, size), segments.reshape(-1, size), *work)
    return [fitted, segments]


@gradient("IsotonicRegression")
def isotonic_regression_gradient(call: Call, upstream: Tensor, _: Tensor) -> Tensor:
    segments = call.outputs[1]
    shape, size = ops.Shape(segments), ops.Size(segments)
    places = ops.Reshape(ops.Range(0, size, 1), shape)
    pools = segments + places[..., :1]
    sums = [ops.UnsortedSegmentSum(x, pools, size) for x in (upstream, ops.OnesLike(upstream))]
    return ops.GatherV2(sums[0], pools, 0) / ops.GatherV2(sums[1], pools, 0)
