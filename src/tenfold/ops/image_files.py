"""Decoding and encoding JPEG, PNG, GIF and BMP.

A decoder goes by the file's first bytes, not by the op's name: DecodeJpeg reads a PNG too.
"""

from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.core.attributes import INDEX32, as_bytes, one_of
from tenfold.core.registry import host_op
from tenfold.ops import _bmp, _gif, _jpeg, _png
from tenfold.ops._operands import scalar

_MAGIC = {"JPEG": _jpeg.MAGIC, "PNG": _png.MAGIC, "GIF": _gif.MAGIC, "BMP": _bmp.MAGIC}
_CHANNELS = {"JPEG": (0, 1, 3), "PNG": (0, 1, 3, 4), "GIF": (0, 3), "BMP": (0, 3, 4)}
_INTERCHANGEABLE = ("JPEG", "PNG", "GIF")
_DEPTH = one_of(dtypes.uint8, dtypes.uint16).default(dtypes.uint8)
_DENSITY_UNITS = {"in": 1, "cm": 2}
_JPEG_ATTRS: dict[str, Any] = {
    "channels": 0,
    "ratio": 1,
    "fancy_upscaling": True,
    "try_recover_truncated": False,
    "acceptable_fraction": 1.0,
    "dct_method": "",
}


def _identify(contents: np.ndarray, accepted: tuple[str, ...], channels: int) -> tuple[str, bytes]:
    data = scalar(contents, "contents")
    kind = next((kind for kind, magic in _MAGIC.items() if data.startswith(magic)), None)
    if kind not in accepted:
        found = f"are {kind}, which DecodeImage reads" if kind else f"start with {data[:16]!r}"
        raise ValueError(f"expected a {' or '.join(accepted)} image, but the contents {found}")
    if channels not in _CHANNELS[kind]:
        raise ValueError(f"for {kind}, channels must be one of {_CHANNELS[kind]}, not {channels}")
    return kind, data


def _as_dtype(pixels: np.ndarray, dtype: DType) -> np.ndarray:
    if pixels.dtype == dtype.numpy:
        return pixels
    if dtype.is_floating:
        return pixels * np.float32(1 / np.iinfo(pixels.dtype).max)
    return pixels.astype(np.uint16) << 8


def _decode(
    kind: str, data: bytes, channels: int, dtype: DType = dtypes.uint8, animated: bool = True
) -> np.ndarray:
    """A GIF has a leading axis of frames if `animated`."""
    if kind == "PNG":
        pixels = _png.decode(data, channels, wide=dtype != dtypes.uint8)
    elif kind == "GIF":
        pixels = _gif.decode(data, animated)[slice(None) if animated else 0]
    else:
        pixels = (_jpeg.decode if kind == "JPEG" else _bmp.decode)(data, channels)
    return _as_dtype(pixels, dtype)


def _still(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 4 and len(pixels) > 1:
        raise ValueError(f"the GIF has {len(pixels)} frames, so it needs DecodeGif or DecodeImage")
    return pixels.reshape(pixels.shape[-3:])


def _cropped(image: np.ndarray, window: np.ndarray) -> np.ndarray:
    if window.shape != (4,):
        raise ValueError(f"crop_window must be [y, x, height, width], not {window.tolist()}")
    y, x, height, width = window.tolist()
    if not (0 <= y < y + height <= image.shape[0] and 0 <= x < x + width <= image.shape[1]):
        raise ValueError(f"crop_window {window.tolist()} is not inside {list(image.shape[:2])}")
    return image[y : y + height, x : x + width].copy()


@host_op("DecodeJpeg", "contents: string -> image: uint8", **_JPEG_ATTRS)
@host_op("DecodeAndCropJpeg", "contents: string, crop_window: int32 -> image: uint8", **_JPEG_ATTRS)
def decode_jpeg(
    contents: np.ndarray,
    window: np.ndarray | None = None,
    *,
    channels: int,
    ratio: int,
    fancy_upscaling: bool,
    try_recover_truncated: bool,
    acceptable_fraction: float,
    dct_method: str,
) -> np.ndarray:
    if ratio not in (1, 2, 4, 8):
        raise ValueError(f"ratio must be 1, 2, 4 or 8, not {ratio}")
    if dct_method not in ("", "INTEGER_FAST", "INTEGER_ACCURATE"):
        raise ValueError(f"dct_method must be INTEGER_FAST or INTEGER_ACCURATE, not {dct_method!r}")
    kind, data = _identify(contents, _INTERCHANGEABLE if window is None else ("JPEG",), channels)
    if kind != "JPEG":
        return _still(_decode(kind, data, channels))
    fast_dct = dct_method != "INTEGER_ACCURATE"
    image = _jpeg.decode(
        data, channels, ratio, fancy_upscaling, fast_dct, try_recover_truncated, acceptable_fraction
    )
    return image if window is None else _cropped(image, window)


@host_op(
    "ExtractJpegShape",
    "contents: string -> image_shape: output_type",
    shaped="- -> 3",
    output_type=INDEX32,
)
def extract_jpeg_shape(contents: np.ndarray) -> tuple[int, int, int]:
    _, data = _identify(contents, ("JPEG",), 0)
    return _jpeg.read_header(data).shape


@host_op("DecodePng", "contents: string -> image: dtype", channels=0, dtype=_DEPTH)
def decode_png(contents: np.ndarray, *, channels: int, dtype: DType) -> np.ndarray:
    return _still(_decode(*_identify(contents, _INTERCHANGEABLE, channels), channels, dtype))


@host_op("DecodeGif", "contents: string -> image: uint8", shaped="- -> ???3")
def decode_gif(contents: np.ndarray) -> np.ndarray:
    pixels = _decode(*_identify(contents, _INTERCHANGEABLE, 3), 3)
    return pixels.reshape(-1, *pixels.shape[-3:])


@host_op("DecodeBmp", "contents: string -> image: uint8", channels=0)
def decode_bmp(contents: np.ndarray, *, channels: int) -> np.ndarray:
    return _decode(*_identify(contents, ("BMP",), channels), channels)


@host_op(
    "DecodeImage",
    "contents: string -> image: dtype",
    channels=0,
    dtype=_DEPTH | one_of(dtypes.float32),
    expand_animations=True,
)
def decode_image(
    contents: np.ndarray, *, channels: int, dtype: DType, expand_animations: bool
) -> np.ndarray:
    kind, data = _identify(contents, tuple(_MAGIC), channels)
    return _decode(kind, data, channels, dtype, expand_animations)


def _check_jpeg(image: np.ndarray, channels: tuple[int, ...], quality: int) -> None:
    if image.ndim != 3 or image.shape[2] not in channels or not image.size:
        raise ValueError(
            f"the image must be [height, width, {' or '.join(map(str, channels))}] and not empty, "
            f"but has shape {list(image.shape)}"
        )
    if not 0 <= quality <= 100:
        raise ValueError(f"quality must be in [0, 100], not {quality}")


@host_op(
    "EncodeJpeg",
    "image: uint8 -> contents: string",
    shaped="-> -",
    format=one_of("", "grayscale", "rgb").default(""),
    quality=95,
    progressive=False,
    optimize_size=False,
    chroma_downsampling=True,
    density_unit=one_of(*_DENSITY_UNITS).default("in"),
    x_density=300,
    y_density=300,
    xmp_metadata="",
)
def encode_jpeg(
    image: np.ndarray,
    *,
    format: str = "",
    quality: int,
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: str = "in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: str = "",
) -> bytes:
    _check_jpeg(image, {"": (1, 3), "grayscale": (1,), "rgb": (3,)}[format], quality)
    return _jpeg.encode(
        image,
        (_DENSITY_UNITS[density_unit], x_density % 2**16, y_density % 2**16),
        quality=max(quality, 1),
        progressive=progressive,
        optimize=optimize_size,
        subsampling="4:2:0" if chroma_downsampling and image.shape[2] == 3 else "4:4:4",
        xmp=as_bytes(xmp_metadata),
    )


@host_op(
    "EncodeJpegVariableQuality", "images: uint8, quality: int32 -> contents: string", shaped="-> -"
)
def encode_jpeg_variable_quality(image: np.ndarray, quality: np.ndarray) -> bytes:
    return encode_jpeg(image, quality=int(scalar(quality, "quality")))


@host_op("EncodePng", "image: T -> contents: string", shaped="*??? -> *", compression=-1, T=_DEPTH)
def encode_png(images: np.ndarray, *, compression: int) -> np.ndarray:
    if images.ndim < 3 or not 1 <= images.shape[-1] <= 4 or not images.size:
        raise ValueError(
            "the image must be [..., height, width, 1 to 4] and not empty, "
            f"but has shape {list(images.shape)}"
        )
    if not -1 <= compression <= 9:
        raise ValueError(f"compression must be in [-1, 9], not {compression}")
    files = [_png.encode(image, compression) for image in images.reshape(-1, *images.shape[-3:])]
    return np.array(files, object).reshape(images.shape[:-3])
