"""Triangular systems that are stored as their bands."""

from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.compiler.native import native
from tenfold.core.attributes import one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import host_op
from tenfold.ops._elimination import batch_numbers, stacked
from tenfold.ops._gradients import Gradients, Tensor, unbroadcast
from tenfold.prims import broadcast_shapes


@native
def _substitute(x: Any, bands: Any, which: Any, transposed: bool) -> None:
    _, count, size = bands.shape
    for item in range(len(x)):
        own, solution = bands[which[item]], x[item]
        for step in range(size):
            i = size - 1 - step if transposed else step
            row = solution[i]
            for band in range(1, min(count, step + 1)):
                other = i + band if transposed else i - band
                row -= own[band, max(other, i)] * solution[other]
            row /= own[0, i]


@host_op(
    "BandedTriangularSolve",
    "matrix: T, rhs: T -> output: T",
    lower=True,
    adjoint=False,
    T=one_of(dtypes.float64, dtypes.float32, dtypes.float16, dtypes.complex64, dtypes.complex128),
)
def banded_solve(bands: np.ndarray, rhs: np.ndarray, *, lower: bool, adjoint: bool) -> np.ndarray:
    if min(bands.ndim, rhs.ndim) < 2 or not 0 < bands.shape[-2] <= bands.shape[-1] == rhs.shape[-2]:
        raise ValueError(f"bands {list(bands.shape)} do not fit the right side {list(rhs.shape)}")
    batch = broadcast_shapes(bands.shape[:-2], rhs.shape[:-2])
    # Reversing both axes turns an upper matrix into a lower one.
    order, wide = slice(None, None, 1 if lower else -1), np.promote_types(rhs.dtype, np.float32)
    x = np.empty(batch + rhs.shape[-2:], wide)
    x[...] = rhs[..., order, :]
    which = batch_numbers(bands, x)
    bands = stacked((bands.conj() if adjoint else bands)[..., order, order].astype(wide))
    _substitute(stacked(x), bands, which, adjoint, steps=x.size * bands.shape[1])
    return x[..., order, :]


@gradient("BandedTriangularSolve")
def banded_solve_gradient(call: Call, upstream: Tensor) -> Gradients:
    (bands, rhs), (x,) = call.inputs, call.outputs
    lower, adjoint = call.attrs["lower"], call.attrs["adjoint"]
    slope = ops.BandedTriangularSolve(bands, upstream, lower=lower, adjoint=not adjoint)
    outer = -ops.BatchMatMulV2(*((x, slope) if adjoint else (slope, x)), adj_y=True)
    reach = ops.Shape(bands)[-2] - 1
    span = ops.Pack([-reach, 0] if lower else [0, reach])
    found = ops.MatrixDiagPartV3(outer, span, ops.Cast(0, DstT=x.dtype), align="LEFT_RIGHT")
    shape = ops.ConcatV2([ops.Shape(x)[:-2], ops.Shape(bands)[-2:]], 0)
    return [unbroadcast(ops.Reshape(found, shape), bands), unbroadcast(slope, rhs)]
