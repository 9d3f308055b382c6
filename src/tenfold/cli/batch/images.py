"""Image files as a model's input. Whatever would change the answer, an option has to say."""

import io
import struct
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.cli.batch import PIXEL_CHOICES
from tenfold.cli.batch.rows import Input
from tenfold.core.calling import ops
from tenfold.ops import _jpeg, _png
from tenfold.ops._codecs import check_size, library

_CHANNELS = 1, 3, 4
_ORIENTATION = 0x0112
# For each of EXIF's orientations: whether to swap the axes, and then the step along each.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
# What is subtracted, and then the divisor.
_SCALES = {
    "raw": (0, 1),
    "unit": (0, 255),
    "signed": (127.5, 127.5),
    "torch": ([123.675, 116.28, 103.53], [58.395, 57.12, 57.375]),
    "caffe": ([103.939, 116.779, 123.68], 1),
}
_BACKGROUNDS = {"white": 255, "black": 0}
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def _opened(data: bytes) -> Any:
    pillow = library("PIL.Image")
    try:
        return pillow.open(io.BytesIO(data), formats=("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF"))
    except pillow.DecompressionBombError as problem:
        raise ValueError(str(problem)) from None
    except OSError:
        raise ValueError(f"it is not an image, or is damaged: it starts {data[:12]!r}") from None


def _turn(data: bytes) -> tuple[bool, int, int] | None:
    exif = library("PIL.Image").Exif()
    try:
        exif.load(_opened(data).info.get("exif", b""))
        return _TURNS.get(exif.get(_ORIENTATION))
    except (SyntaxError, struct.error):
        raise ValueError("its EXIF data is damaged: --ignore-exif takes it as stored") from None


def _decoded(data: bytes, channels: int) -> np.ndarray:
    """With alpha, unless it is a JPEG file. TensorFlow's decoders come first, for its results."""
    if data.startswith(_jpeg.MAGIC):
        return _jpeg.decode(data, 1 if channels == 1 else 3)
    if data.startswith(_png.MAGIC):
        pixels = _png.decode(data, 4, wide=False)
        return (
            _png.decode(data, 1, False) if channels == 1 and pixels[..., 3].min() == 255 else pixels
        )
    image = _opened(data)
    check_size(image.height, image.width, 4)
    try:
        if getattr(image, "n_frames", 1) > 1 or image.mode[0] in "IF":
            raise ValueError("it has several frames, or more than 8 bits: save it as a still PNG")
        return np.asarray(image.convert("RGBA"))
    except (OSError, EOFError) as problem:
        raise ValueError(f"the image is damaged: {problem}") from None


def _with_channels(pixels: np.ndarray, channels: int, background: str | None) -> np.ndarray:
    if pixels.shape[2] == channels:
        return pixels
    if channels == 4:
        return np.pad(pixels, [(0, 0), (0, 0), (0, 1)], constant_values=255)
    colors, alpha = pixels[..., :3], pixels[..., 3:]
    if background != "ignore" and alpha.min() < 255:
        if background is None:
            raise ValueError("it has transparent pixels: pass --background white, black or ignore")
        behind = np.float32(_BACKGROUNDS[background])
        colors = np.rint(behind + (colors - behind) * (alpha / np.float32(255))).astype(np.uint8)
    return colors if channels == 3 else np.rint(colors @ _LUMA).astype(np.uint8)[..., None]


def _resized(pixels: np.ndarray, size: tuple[int, int], how: str) -> np.ndarray:
    """As `tf.image.resize`, Keras's `smart_resize` and `tf.image.resize_with_pad`."""
    (height, width), (rows, columns) = pixels.shape[:2], size
    inner = size
    if how == "crop":
        tall = max(min(height, width * rows // columns), 1)
        wide = max(min(width, height * columns // rows), 1)
        pixels = pixels[(height - tall) // 2 :, (width - wide) // 2 :][:tall, :wide]
    elif how == "pad":
        ratio = np.float32(max(height / rows, width / columns))
        exact = np.array([height, width], np.float32) / ratio
        inner = tuple(np.maximum(exact, 1).astype(int))
    result = np.asarray(
        ops.ResizeBilinear(pixels[None], np.array(inner, np.int32), half_pixel_centers=True)
    )
    if inner == size:
        return result[0]
    before = np.maximum((size - exact) // 2, 0).astype(int)
    return np.pad(result[0], [*zip(before, size - before - inner, strict=True), (0, 0)])


def _axes(target: Input) -> str:
    """Batch, height, width and channels, in the input's order."""
    shape = target.declared
    if shape is None or (len(shape) == 4 and shape[3] in _CHANNELS):
        return "nhwc"
    if len(shape) == 4 and (shape[1] in _CHANNELS or shape[3] is None):
        return "nchw" if shape[1] in _CHANNELS else "nhwc"
    if len(shape) == 3:
        return "hwc" if shape[2] in _CHANNELS else "nhw"
    raise ValueError(f"{target} has no height, width and channels, so it cannot take images")


def encoded(target: Input, options: Namespace) -> Callable[[bytes], object]:
    """Checks a file that the model decodes itself."""
    if options.pixels or options.resize or options.size or options.background:
        raise ValueError(
            f"{target} takes encoded files, so --pixels, --resize, --size and --background "
            "do not apply"
        )

    def check(data: bytes) -> None:
        if not options.ignore_exif and _turn(data):
            raise ValueError(
                "its EXIF data turns it, which the model's decoder would not: "
                "save it upright, or pass --ignore-exif"
            )

    return check


def decoder(target: Input, options: Namespace) -> tuple[Input, Callable[[bytes], np.ndarray]]:
    axes, scale = _axes(target), options.pixels
    sizes = dict(zip(axes, target.declared or [None] * 4, strict=True))
    channels, fixed = sizes.get("c", 1) or 3, (sizes["h"], sizes["w"])
    wanted = options.size or fixed
    if any(size not in (None, asked) for size, asked in zip(fixed, wanted, strict=True)):
        raise ValueError(f"--size does not fit {target}")
    if options.resize and wanted == (None, None):
        raise ValueError(f"{target} leaves the size open, so --resize needs --size HEIGHTxWIDTH")
    if scale is None and target.dtype is not dtypes.uint8:
        raise ValueError(f"say how {target} expects its pixels, with --pixels: {PIXEL_CHOICES}")
    if scale not in (None, "raw") and not target.dtype.is_floating:
        raise ValueError(f"{target} cannot hold the fractions of --pixels {scale}")
    shift, divisor = (np.array(x, np.float32) for x in _SCALES[scale or "raw"])
    if shift.ndim and channels != 3:
        raise ValueError(f"--pixels {scale} is for three channels, and {target} has {channels}")

    def decode(data: bytes) -> np.ndarray:
        pixels = _with_channels(_decoded(data, channels), channels, options.background)
        if not options.ignore_exif and (turn := _turn(data)):
            pixels = (pixels.swapaxes(0, 1) if turn[0] else pixels)[:: turn[1], :: turn[2]]
        height, width = pixels.shape[:2]
        if (size := (wanted[0] or height, wanted[1] or width)) != (height, width):
            if not options.resize:
                raise ValueError(
                    f"it is {height} high and {width} wide, not {size[0]} and {size[1]}: "
                    "pass --resize stretch, crop or pad"
                )
            pixels = _resized(pixels, size, options.resize)
        if target.dtype.is_floating:
            pixels = ((pixels[..., ::-1] if scale == "caffe" else pixels) - shift) / divisor
            pixels = pixels.astype(target.dtype.numpy, copy=False)
        else:
            pixels = target.cast(np.rint(pixels) if pixels.dtype.kind == "f" else pixels)
        return (
            pixels.transpose(2, 0, 1)
            if axes == "nchw"
            else pixels
            if "c" in axes
            else pixels[..., 0]
        )

    return target._replace(has_batch_axis="n" in axes), decode
