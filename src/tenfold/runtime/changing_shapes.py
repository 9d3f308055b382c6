"""Generated kernels for ops that run one by one because their shapes keep changing.

NumPy does the work until that has cost enough. Another thread then compiles, so no call waits.
"""

from __future__ import annotations

import math
import threading
import time
import weakref
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from tenfold.base.forking import renewed
from tenfold.compiler.backend import InPlace
from tenfold.compiler.executable import Executable, load_or_compile
from tenfold.compiler.fingerprint import fingerprint
from tenfold.compiler.llvm.arithmetic import DTYPES
from tenfold.compiler.patches import FILLS_IN_PLACE, Patches
from tenfold.prims import Shape, Value, constant
from tenfold.prims.contraction import Widths, contracted, convolved
from tenfold.runtime.devices import CPU

_PATIENCE = 0.02  # seconds of NumPy's
_CALL_BYTES = 1 << 19  # of patches and their results, which should stay in the threads' caches
_FEW_PRODUCTS = 1 << 18
_compiling = renewed(threading.Lock())


class _Kernel:
    """The code for one layer's shapes, and its functions for the weights that are still alive."""

    def __init__(self, patches: Patches, work: Callable[..., Value], x: Value, w: Value) -> None:
        self._describe = partial(patches.program, work, x.shape[-1], constant(0, x.dtype), [w])
        self._executable: Executable | None = None
        self._constants: list[Any] = []
        self._bound: dict[Hashable, InPlace | None] = {}
        self._spent = 0.0

    def _compile(self) -> None:
        try:
            digest, constants = fingerprint(program := self._describe(), 1)
            self._constants = [x.array for x in constants]
            backend = CPU.backend()
            self._executable = load_or_compile(
                program, 1, digest, constants, backend, FILLS_IN_PLACE
            )
        finally:
            _compiling.release()

    def charge(self, seconds: float) -> None:
        self._spent += seconds
        if self._spent > _PATIENCE and _compiling.acquire(blocking=False):
            self._spent = -np.inf
            threading.Thread(target=self._compile, name="tenfold-compiler").start()

    def code_for(self, w: np.ndarray) -> InPlace | None:
        """Weights are laid out once they come a second time, so never while they are trained."""
        owner = w.base if isinstance(w.base, np.ndarray) else w
        # Memory that is neither NumPy's nor constant is a caller's, who may change it in place.
        if self._executable is None or not isinstance(owner.base, bytes | None):
            return None
        key = w.__array_interface__["data"][0], w.strides
        if key not in self._bound:
            self._bound[key] = None
            weakref.finalize(owner, self._bound.pop, key, None).atexit = False
        elif self._bound[key] is None:
            run: Any = self._executable.bind([np.array(w), *self._constants], _never)
            self._bound[key] = run.in_place
        return self._bound[key]


def _never(*inputs: Any) -> Any:
    raise AssertionError("these programs only run in place")


_kernels: dict[Hashable, _Kernel] = {}


def _convolve(
    x: np.ndarray,
    w: np.ndarray,
    shape: Shape,
    plain: Callable[[], np.ndarray],
    strides: Shape,
    dilations: Shape,
    padding: Widths,
) -> np.ndarray:
    if x.dtype not in DTYPES or math.prod(shape[:-1]) * w.size < _FEW_PRODUCTS:
        return plain()
    spans = tuple((n - 1) * d + 1 for n, d in zip(w.shape, dilations, strict=False))
    most = max(_CALL_BYTES, 2 * w.nbytes) // ((x.shape[-1] + shape[-1]) * x.itemsize)
    if (patches := Patches.suiting(spans, strides, shape, most)) is None:
        return plain()
    key = patches, dilations, x.shape[-1], w.shape, w.dtype
    if (kernel := _kernels.get(key)) is None:
        work = partial(
            convolved, strides=strides, dilations=dilations, padding=((0, 0),) * len(spans)
        )
        kernel = _kernels[key] = _Kernel(
            patches, work, Value(x.dtype, x.shape), Value(w.dtype, w.shape)
        )
    if (code := kernel.code_for(w)) is not None:
        result = patches.run(code, x, tuple(low for low, _ in padding), shape)
        return plain() if result is None else result
    began = time.perf_counter()
    result = plain()
    kernel.charge(time.perf_counter() - began)
    return result


def _by_rows(x: np.ndarray, w: np.ndarray, plain: Callable[[], np.ndarray]) -> np.ndarray:
    """A product of the last axis with a matrix is a convolution with a window of one."""
    rows, (depth, columns) = x.size // x.shape[-1], w.shape[-2:]
    line, matrix = x.reshape(1, rows, -1), w.reshape(1, depth, columns)
    result = _convolve(line, matrix, (1, rows, columns), plain, (1,), (1,), ((0, 0),))
    return result.reshape(*x.shape[:-1], columns)


def _convolution(shape: Shape, x: np.ndarray, w: np.ndarray, **params: Any) -> np.ndarray:
    plain = partial(convolved.reference, x, w, **params)
    is_pointwise = max(*w.shape[:-2], *params["strides"], 1) == 1 and x.shape[:-1] == shape[:-1]
    if x.size and is_pointwise:
        return _by_rows(x, w, plain)
    return _convolve(x, w, shape, plain, **params)


def _product(shape: Shape, a: np.ndarray, b: np.ndarray, **params: Shape) -> np.ndarray:
    plain, (left, right, out) = partial(contracted.reference, a, b, **params), params.values()
    if a.size and len(right) == 2 and left[-1:] == right[:1] and out == left[:-1] + right[1:]:
        return _by_rows(a, b, plain)
    return plain()


SUBSTITUTES: dict[Any, Any] = {convolved: _convolution, contracted: _product}
