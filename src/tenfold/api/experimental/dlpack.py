"""`tf.experimental.dlpack`: exchanging tensors with other libraries."""

import ctypes
from typing import Any

import numpy as np

from tenfold.base import dtypes, errors
from tenfold.core.tensor import EagerTensor
from tenfold.runtime.devices import PLACEMENT

_CUDA = 2  # in DLPack's numbering of devices


class _Capsule:
    """A bare capsule, as the object that NumPy and CuPy ask for."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        kind = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        try:
            tensor = kind(("PyCapsule_GetPointer", ctypes.pythonapi))(self._capsule, b"dltensor")
        except ValueError:
            raise errors.InvalidArgumentError.of(
                "expected a DLPack capsule that has not been used"
            ) from None
        device = (ctypes.c_int32 * 2).from_address(tensor + ctypes.sizeof(ctypes.c_void_p))
        return device[0], device[1]


def from_dlpack(dlcapsule: Any) -> EagerTensor:
    """A tensor over the memory of a capsule, or of an object that has `__dlpack__`.

    The memory must not change while the tensor is in use.
    """
    source = dlcapsule if hasattr(dlcapsule, "__dlpack__") else _Capsule(dlcapsule)
    array: Any
    if source.__dlpack_device__()[0] != _CUDA:
        array = np.from_dlpack(source)
    elif PLACEMENT.gpu is None:
        raise errors.InvalidArgumentError.of(f"cannot take a GPU tensor: {PLACEMENT.why_no_gpu}")
    else:
        from tenfold.compiler.cuda.arrays import DeviceArray

        array = DeviceArray.from_dlpack(PLACEMENT.card, source)
    return EagerTensor(array, dtypes.from_numpy(array.dtype))


def to_dlpack(tf_tensor: EagerTensor) -> Any:
    """A capsule over the tensor's memory, which its consumer must not change."""
    return tf_tensor.__dlpack__()
