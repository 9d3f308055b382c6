"""Fourier and cosine transforms."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import tenfold as tf
from tenfold.api._wrappers import named, plain
from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import to_tensor
from tenfold.frontend.dimensions import known_value, size_of

fft = plain("FFT", "fft(input)", "The Fourier transform along the last axis.")
fft2d = plain("FFT2D", "fft2d(input)", "The Fourier transform along the last two axes.")
fft3d = plain("FFT3D", "fft3d(input)", "The Fourier transform along the last three axes.")
ifft = plain("IFFT", "ifft(input)", "The inverse of `fft`.")
ifft2d = plain("IFFT2D", "ifft2d(input)", "The inverse of `fft2d`.")
ifft3d = plain("IFFT3D", "ifft3d(input)", "The inverse of `fft3d`.")

_COMPLEX_OF = {dtypes.float32: dtypes.complex64, dtypes.float64: dtypes.complex128}


def pad_end(x: Any, extra: Sequence[Any], value: Any = 0) -> Any:
    """Adds `extra` places to the ends of the last axes."""
    if all(isinstance(count, int) and count == 0 for count in extra):
        return x
    pads = [[0, count] for count in extra]
    if x.shape.rank is None:
        return tf.pad(
            x,
            tf.concat([tf.zeros([tf.rank(x) - len(pads), 2], dtypes.int32), pads], 0),
            constant_values=value,
        )
    return tf.pad(x, [[0, 0]] * (x.shape.rank - len(pads)) + pads, constant_values=value)


def positive_part(count: Any) -> Any:
    return tf.maximum(count, 0) if tf.is_tensor(count) else max(int(count), 0)


def _real_transform(rank: int, inverse: bool) -> Any:
    op = f"{'I' * inverse}RFFT{f'{rank}D' * (rank > 1)}"

    def call(input_tensor: Any, fft_length: Any = None, name: str | None = None) -> Any:
        x = to_tensor(input_tensor, hint=dtypes.complex64 if inverse else dtypes.float32)
        if x.dtype not in (_COMPLEX_OF.values() if inverse else _COMPLEX_OF):
            raise ValueError(f"{op.lower()} does not take {x.dtype.name}")
        sizes = [size_of(x, axis) for axis in range(-rank, 0)]
        if fft_length is None:
            lengths = [*sizes[:-1], positive_part(2 * (sizes[-1] - 1))] if inverse else sizes
        elif (known := known_value(fft_length)) is not None:
            lengths = known.tolist()
        else:
            lengths = tf.unstack(to_tensor(fft_length, dtypes.int32), rank)
        needed = [*lengths[:-1], lengths[-1] // 2 + 1] if inverse else lengths
        x = pad_end(x, [positive_part(n - size) for n, size in zip(needed, sizes, strict=True)])
        result = {"Treal": x.dtype.real_dtype} if inverse else {"Tcomplex": _COMPLEX_OF[x.dtype]}
        return getattr(ops, op)(x, lengths, **result, name=name)

    doc = f"The {'inverse ' * inverse}Fourier transform of real signals of rank {rank}."
    return named(call, op.lower(), doc)


rfft, rfft2d, rfft3d = (_real_transform(rank, False) for rank in (1, 2, 3))
irfft, irfft2d, irfft3d = (_real_transform(rank, True) for rank in (1, 2, 3))


def _shift(x: Any, axes: Any, sign: int, name: Any) -> Any:
    x = to_tensor(x)
    axes = list(range(len(x.shape))) if axes is None else np.ravel(axes).tolist()
    return ops.Roll(x, [sign * (size_of(x, axis) // 2) for axis in axes], axes, name=name)


def fftshift(x: Any, axes: Any = None, name: str | None = None) -> Any:
    """Moves the zero frequency to the middle."""
    return _shift(x, axes, 1, name)


def ifftshift(x: Any, axes: Any = None, name: str | None = None) -> Any:
    """The inverse of `fftshift`."""
    return _shift(x, axes, -1, name)


def dct(
    input: Any,
    type: Any = 2,
    n: Any = None,
    axis: Any = -1,
    norm: Any = None,
    name: str | None = None,
) -> Any:
    """The discrete cosine transform of type 1, 2, 3 or 4 along the last axis."""
    if axis != -1:
        raise NotImplementedError("the axis must be -1")
    if type not in (1, 2, 3, 4) or norm not in (None, "ortho") or (type == 1 and norm):
        raise ValueError(f"there is no transform of type {type!r} with the norm {norm!r}")
    x = to_tensor(input)
    if n is not None:
        if n < 1:
            raise ValueError(f"n must be positive, not {n}")
        x = pad_end(x[..., :n], [positive_part(n - size_of(x, -1))])
    size = size_of(x, -1)
    count = tf.cast(size, x.dtype)
    if type == 1:
        return ops.Real(rfft(tf.concat([x, x[..., -2:0:-1]], -1)), Tout=x.dtype)
    if type == 4:
        y = dct(pad_end(x, [size]))[..., 1::2]
        return y * ops.Rsqrt(2 * count) if norm else y
    places = tf.cast(tf.range(size), x.dtype)
    angles = places * (math.pi / 2) / count
    unit = ops.Rsqrt(tf.where(places > 0, 2 * count, 4 * count))
    cos, sin = ops.Cos(angles), ops.Sin(angles)
    if type == 2:
        y = 2 * tf.math.real(rfft(x, [2 * size])[..., :size] * tf.complex(cos, -sin))
        return y * unit if norm else y
    x = 2 * count * (x * unit * tf.where(places > 0, tf.ones_like(count), 2) if norm else x)
    return irfft(tf.complex(x * cos, x * sin), [2 * size])[..., :size]


def idct(
    input: Any,
    type: Any = 2,
    n: Any = None,
    axis: Any = -1,
    norm: Any = None,
    name: str | None = None,
) -> Any:
    """The inverse of `dct`, up to a factor unless `norm` is "ortho"."""
    return dct(input, {2: 3, 3: 2}.get(type, type), n, axis, norm)
