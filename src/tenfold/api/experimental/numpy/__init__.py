"""`tf.experimental.numpy`: functions that promote dtypes as NumPy does."""

import importlib
from typing import Any

import numpy as np

from tenfold.core.tensor import Tensor

ndarray = Tensor
_FROM_NUMPY = """
    bool_ complex64 complex128 e float16 float32 float64 iinfo inf int8 int16 int32 int64 nan
    newaxis pi uint8 uint16 uint32 uint64
"""


def __getattr__(name: str) -> Any:
    if name in _FROM_NUMPY.split():
        return getattr(np, name)
    if name.startswith("_"):  # the import system asks for such names
        raise AttributeError(name)
    if name == "random":
        return importlib.import_module(f"{__name__}.random")
    functions = importlib.import_module(f"{__name__}.functions").FUNCTIONS
    if name not in functions:
        raise AttributeError(f"Tenfold does not have tf.experimental.numpy.{name}")
    return functions[name]
