"""What the linear algebra ops share. They work on batches of matrices, in the last two axes."""

from functools import partial

import numpy as np

from tenfold.base import dtypes
from tenfold.core.attributes import COMPLEX, one_of
from tenfold.core.registry import host_op
from tenfold.prims import ShapeError

LAPACK_TYPES = one_of(dtypes.float32, dtypes.float64) | COMPLEX
lapack_op = partial(host_op, uses_blas=True)


def matrices(x: np.ndarray) -> np.ndarray:
    if x.ndim < 2:
        raise ShapeError(f"the input must have at least two axes, but has shape {list(x.shape)}")
    return x


def squares(x: np.ndarray) -> np.ndarray:
    if matrices(x).shape[-1] != x.shape[-2]:
        raise ShapeError(f"the matrices must be square, but have shape {list(x.shape)}")
    return x


def adjoint_of(x: np.ndarray) -> np.ndarray:
    return x.swapaxes(-1, -2).conj()
