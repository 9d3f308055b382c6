"""Fourier transforms over the last one, two or three axes, or over axes given as an input."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.compiler.sharing import in_parts
from tenfold.core.attributes import COMPLEX, one_of
from tenfold.core.calling import ops
from tenfold.core.gradients import Call, gradient
from tenfold.core.registry import host_op
from tenfold.ops._gradients import (
    Rule,
    Sizes,
    Tensor,
    cast,
    concatenated,
    count_to,
    gradient_of_input,
    known,
    product,
    shape_of,
    size_along,
)

_COMPLEX = COMPLEX.default(dtypes.complex64)
_SHARED = 1 << 17  # elements
_REAL = one_of(dtypes.float32, dtypes.float64).default(dtypes.float32)


def _last_axes(x: np.ndarray, rank: int) -> range:
    if x.ndim < rank:
        raise ValueError(f"the input needs at least {rank} axes, but has shape {list(x.shape)}")
    return range(x.ndim - rank, x.ndim)


def _chosen_axes(x: np.ndarray, axes: np.ndarray) -> list[int]:
    if axes.ndim != 1 or not axes.size:
        raise ValueError(f"axes must be a vector of one or more axes, not {axes.tolist()}")
    return list(np.lib.array_utils.normalize_axis_tuple(axes.tolist(), x.ndim))


def _lengths(fft_length: np.ndarray, rank: int) -> list[int]:
    lengths = fft_length.tolist()
    if fft_length.shape != (rank,) or min(lengths) < 0:
        raise ValueError(f"fft_length must be a vector of {rank} sizes, not {lengths}")
    return lengths


def _halved(lengths: list[int]) -> list[int]:
    """The sizes of a real signal's spectrum, which omits the mirrored half of its last axis."""
    return [*lengths[:-1], lengths[-1] and lengths[-1] // 2 + 1]


def _transform(
    x: np.ndarray, axes: Sequence[int], lengths: list[int], inverse: bool, real: bool
) -> np.ndarray:
    sizes = dict(zip(axes, _halved(lengths) if real and not inverse else lengths, strict=True))
    shape = [sizes.get(axis, size) for axis, size in enumerate(x.shape)]
    if not x.size or 0 in lengths:
        return np.zeros(shape)
    if 0 in axes and len(axes) > 1 and not real and x.size >= _SHARED:
        # With no batch to share among threads, each of two passes has the other's axis for one.
        rest = [axis for axis in axes if axis]
        x = _transform(x, rest, [sizes[axis] for axis in rest], inverse, real).swapaxes(0, 1)
        return _transform(x, [1], [sizes[0]], inverse, real).swapaxes(0, 1)
    name, count = f"{'i' * inverse}{'r' * real}fft", math.prod(lengths)
    # NumPy is several times slower if it has single precision and no factor of that to apply.
    is_single = not inverse and x.real.itemsize == 4
    is_scaled = is_single and count.bit_count() == 1  # so that scaling back is exact
    norm = "forward" if is_scaled else None

    def fill(out: np.ndarray, part: np.ndarray) -> None:
        if is_single and not is_scaled:
            part = part.astype(float if real else complex)
        if len(axes) > 1:
            out[...] = getattr(np.fft, f"{name}n")(part, lengths, axes, norm)
        elif is_single and not is_scaled:
            out[...] = getattr(np.fft, name)(part, lengths[0], axes[0])
        else:
            getattr(np.fft, name)(part, lengths[0], axes[0], norm, out)
        if is_scaled:
            out.view(np.float32)[...] *= count

    result = np.empty(shape, x.real.dtype if real and inverse else np.promote_types(x.dtype, "F"))
    if 0 in axes:
        fill(result, x)
    else:
        in_parts(fill, result, x, weight=2)
    return result


def _check_precision(real: DType, complex_: DType) -> None:
    if 2 * real.numpy.itemsize != complex_.numpy.itemsize:
        raise ValueError(f"{real.name} and {complex_.name} must have the same precision")


def complex_fft(x: np.ndarray, *, rank: int, inverse: bool) -> np.ndarray:
    return _transform(x, _last_axes(x, rank), list(x.shape[-rank:]), inverse, real=False)


def real_fft(
    x: np.ndarray, length: np.ndarray, *, rank: int, inverse: bool, Treal: DType, Tcomplex: DType
) -> np.ndarray:
    _check_precision(Treal, Tcomplex)
    axes, lengths = _last_axes(x, rank), _lengths(length, rank)
    # These ops crop but never pad: `tf.signal` pads before it calls them.
    needed = _halved(lengths) if inverse else lengths
    if any(0 < size < least for size, least in zip(x.shape[-rank:], needed, strict=True)):
        raise ValueError(
            f"for fft_length {lengths} the last axes must be at least {needed}, "
            f"but the input has shape {list(x.shape)}"
        )
    return _transform(x, axes, lengths, inverse, real=True)


def complex_fft_along(
    x: np.ndarray, length: np.ndarray, axes: np.ndarray, *, inverse: bool
) -> np.ndarray:
    return _transform(x, _chosen_axes(x, axes), _lengths(length, axes.size), inverse, real=False)


def real_fft_along(
    x: np.ndarray,
    length: np.ndarray,
    axes: np.ndarray,
    *,
    inverse: bool,
    Treal: DType,
    Tcomplex: DType,
) -> np.ndarray:
    _check_precision(Treal, Tcomplex)
    return _transform(x, _chosen_axes(x, axes), _lengths(length, axes.size), inverse, real=True)


def _declare(prefix: str, inverse: bool) -> None:
    complex_op = partial(host_op, Tcomplex=_COMPLEX)
    real_op = partial(complex_op, Treal=_REAL)
    source, target = ("Tcomplex", "Treal") if inverse else ("Treal", "Tcomplex")
    for rank, suffix in enumerate(["", "2D", "3D"], 1):
        plain = partial(complex_fft, rank=rank, inverse=inverse)
        complex_op(f"{prefix}FFT{suffix}", "input: Tcomplex -> output: Tcomplex")(plain)
        host_op(f"Batch{prefix}FFT{suffix}", "input: complex64 -> output: complex64")(plain)
        real_op(f"{prefix}RFFT{suffix}", f"input: {source}, fft_length: int32 -> output: {target}")(
            partial(real_fft, rank=rank, inverse=inverse)
        )
    along = "fft_length: int32, axes: int32"
    complex_op(f"{prefix}FFTND", f"input: Tcomplex, {along} -> output: Tcomplex")(
        partial(complex_fft_along, inverse=inverse)
    )
    real_op(f"{prefix}RFFTND", f"input: {source}, {along} -> output: {target}")(
        partial(real_fft_along, inverse=inverse)
    )


_declare("", inverse=False)
_declare("I", inverse=True)


def _named(name: str, rank: int) -> Rule:
    return getattr(ops, name if rank == 1 else f"{name}{rank}D")


def _fitted_to(x: Tensor, sizes: Sizes, rank: int) -> Tensor:
    """`x` with its last axes cut, or padded with zeros, to these sizes."""
    shape = shape_of(x)
    wanted = concatenated(shape[:-rank], sizes)
    none = wanted * 0
    padded = ops.Pad(x, ops.Pack([none, ops.Maximum(wanted - shape, 0)], axis=1))
    return ops.Slice(padded, none, wanted)


def _forward_gradient(rank: int, call: Call, g: Tensor) -> Tensor:
    return _named("IFFT", rank)(g) * cast(product(shape_of(g)[-rank:]), g.dtype)


def _inverse_gradient(rank: int, call: Call, g: Tensor) -> Tensor:
    return _named("FFT", rank)(g) / cast(product(shape_of(g)[-rank:]), g.dtype)


def _real_forward_gradient(rank: int, call: Call, g: Tensor) -> Tensor:
    x, lengths = call.inputs
    whole = _forward_gradient(rank, call, _fitted_to(g, known(lengths), rank))
    return _fitted_to(ops.Real(whole, Tout=x.dtype), shape_of(x)[-rank:], rank)


def _real_inverse_gradient(rank: int, call: Call, g: Tensor) -> Tensor:
    x, lengths = call.inputs[0], known(call.inputs[1])
    spectrum = _named("RFFT", rank)(g, lengths, Tcomplex=x.dtype)
    # Each frequency stands for its mirror image too, unless it is its own.
    doubled = count_to(size_along(spectrum, -1)) * 2
    counts = cast(ops.NotEqual(doubled % product(lengths[-1:]), 0), x.dtype) + 1
    return _fitted_to(
        spectrum * (counts / cast(product(lengths), x.dtype)), shape_of(x)[-rank:], rank
    )


for _axes, _ending in (1, ""), (2, "2D"), (3, "3D"):
    gradient(f"FFT{_ending}")(partial(_forward_gradient, _axes))
    gradient(f"IFFT{_ending}")(partial(_inverse_gradient, _axes))
for _axes, _ending in (1, ""), (2, "2D"):
    gradient_of_input(f"RFFT{_ending}")(partial(_real_forward_gradient, _axes))
    gradient_of_input(f"IRFFT{_ending}")(partial(_real_inverse_gradient, _axes))
