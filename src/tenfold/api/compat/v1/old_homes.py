"""TensorFlow 1's namespaces whose functions have all moved."""

from types import SimpleNamespace
from typing import Any

import tenfold as tf


def _view(home: Any, names: str) -> SimpleNamespace:
    return SimpleNamespace(**{name: getattr(home, name) for name in names.split()})


manip = _view(tf.compat.v1, "gather_nd reshape reverse roll scatter_nd space_to_batch_nd tile")
spectral = _view(
    tf.signal,
    "dct fft fft2d fft3d idct ifft ifft2d ifft3d irfft irfft2d irfft3d rfft rfft2d rfft3d",
)
