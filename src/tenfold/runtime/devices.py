"""Devices, and which one ops run on. As in TensorFlow, that is the GPU if there is one."""

from __future__ import annotations

import importlib.util
import os
import warnings
from functools import cache, cached_property
from typing import Any

import numpy as np

from tenfold.base.forking import after_fork
from tenfold.core import calling
from tenfold.core.defaults import SCOPE
from tenfold.prims.ir import RemoteArray


class Device:
    """The processor. Other devices are subclasses."""

    always_compiles = False

    def __init__(self, allow_bfloat16: bool = False, threads: int = 0) -> None:
        self.allow_bfloat16, self.threads = allow_bfloat16, threads

    def backend(self) -> Any:
        from tenfold.compiler.cpu.backend import CpuBackend
        from tenfold.compiler.cpu.target import host_target

        return CpuBackend(host_target(self.allow_bfloat16, self.threads))

    def watch(self, site: Any, step: Any) -> Any:
        """What runs a plan from this step on. A profiler wraps it."""
        return site

    def holds(self, array: Any) -> bool:
        """Whether the array is in memory that only this device has."""
        return False

    def place(self, item: Any) -> Any:
        """The same value in this device's memory, if it can be there."""
        return np.asarray(item) if isinstance(item, RemoteArray) else item


class Gpu(Device):
    """The card, with one way to compute float32 products. Code is kept apart for each way."""

    always_compiles = True

    def __init__(self, card: Any, precision: str) -> None:
        self.card, self.precision = card, precision

    def backend(self) -> Any:
        from tenfold.compiler.cuda.backend import CudaBackend

        return CudaBackend(self.card, self.precision)

    def holds(self, array: Any) -> bool:
        return isinstance(array, RemoteArray)

    def place(self, item: Any) -> Any:
        from tenfold.compiler.cuda.arrays import DeviceArray

        if type(item) is not np.ndarray or item.dtype.kind == "O":
            return item
        self.card.activate()
        return DeviceArray.of(self.card, item)


@cache
def processor(allow_bfloat16: bool, threads: int, /) -> Device:
    """Programs are kept by device, so equal settings must give the same one."""
    return Device(allow_bfloat16, threads)


CPU = processor(False, 0)


class Placement:
    """The process's hardware, which every context shares."""

    def __init__(self) -> None:
        self.cpu = CPU
        self.gpu_visible = True
        self.precision = "float32"
        self.why_no_gpu = "the GPU needs `pip install 'tenfold[cuda]'`"
        self._gpus: dict[str, Gpu] = {}

    @cached_property
    def card(self) -> Any:
        """None if there is none to use."""
        if importlib.util.find_spec("cupy") is None or importlib.util.find_spec("llvmlite") is None:
            return None
        from tenfold.compiler.cuda.card import Card, NoCard

        try:
            return Card()
        except NoCard as problem:
            self.why_no_gpu = str(problem)
            if not problem.expected:
                warnings.warn(f"Tenfold is running on the CPU: {problem}", stacklevel=2)
            return None

    @property
    def gpu(self) -> Gpu | None:
        if not self.gpu_visible or self.card is None:
            return None
        return self._gpus.setdefault(self.precision, Gpu(self.card, self.precision))

    @cached_property
    def default(self) -> Device:
        """TENFOLD_COMPILE=never asks for the interpreter, which only the CPU has."""
        interpreted = os.environ.get("TENFOLD_COMPILE", "").strip().lower() == "never"
        return self.cpu if interpreted else self.gpu or self.cpu

    def change(self, **settings: Any) -> None:
        vars(self).update(settings)
        vars(self).pop("default", None)
        calling.forget()

    def _forked(self) -> None:
        if vars(self).get("card") is not None:
            self.change(
                card=None, why_no_gpu="CUDA cannot be used in a process forked after its start"
            )


PLACEMENT = Placement()
after_fork(PLACEMENT._forked)


def current_device() -> Device:
    return PLACEMENT.default if SCOPE.asked is None else SCOPE.asked.hardware()
