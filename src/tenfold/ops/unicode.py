"""Between encoded strings and code points."""

import codecs
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from tenfold.core.attributes import INDEX64, one_of
from tenfold.core.registry import host_op
from tenfold.ops import _sparse
from tenfold.ops._operands import require_rank
from tenfold.ops._strings import each, each_point, shown, vector
from tenfold.ops._texts import unpacked

_ERRORS = {
    "errors": one_of("strict", "replace", "ignore").default("replace"),
    "replacement_char": 65533,
}
_DECODING = {"input_encoding": str, "replace_control_characters": False, **_ERRORS}
_OUTPUT_ENCODING = one_of("UTF-8", "UTF-16-BE", "UTF-32-BE")
_DECODE = "input: string -> row_splits: Tsplits, char_values: int32"

# Valid text has no surrogates, so one can stand for a run of bad bytes and tell its length.
_SURROGATE = 0xD800
_MANY = 1024  # strings
_MARK = "tenfold.mark"


def _mark(error: Any) -> tuple[str, int]:
    return chr(_SURROGATE + error.end - error.start), error.end


codecs.register_error(_MARK, _mark)


def _is_surrogate(points: Any) -> Any:
    return points >> 11 == _SURROGATE >> 11


def _order(data: bytes, name: str) -> tuple[str, int]:
    """The codec for a byte order mark, and its size. With none, the order is big-endian."""
    for codec in (f"{name}-le", f"{name}-be"):
        if data.startswith(mark := "\ufeff".encode(codec)):
            return codec, len(mark)
    return f"{name}-be", 0


def _texts(strings: list[bytes], encoding: str) -> tuple[list[str], str, Any]:
    """The decoded strings, a codec that gives their characters' sizes, and the bytes skipped."""
    try:
        name = codecs.lookup(encoding).name
        if name not in ("utf-16", "utf-32"):
            return list(map(bytes.decode, strings, repeat(name), repeat(_MARK))), name, 0
    except LookupError:
        raise ValueError(f"the encoding {encoding!r} is unknown") from None
    orders = [_order(data, name) for data in strings]
    texts = [x[at:].decode(codec, _MARK) for x, (codec, at) in zip(strings, orders, strict=True)]
    return texts, f"{name}-be", np.array([at for _, at in orders], np.int64)


def _byte_splits(points: np.ndarray, codec: str) -> np.ndarray:
    """Where the bytes of each code point start, and where the last ones end."""

    def size(point: int) -> int:
        return point - _SURROGATE if _is_surrogate(point) else len(chr(point).encode(codec))

    return _sparse.splits_of(each_point(size, points))


def _offsets(
    x: np.ndarray, points: np.ndarray, splits: np.ndarray, codec: str, skipped: Any
) -> Any:
    starts, lengths = _byte_splits(points, codec), splits[1:] - splits[:-1]
    edges = starts[splits]
    if np.count_nonzero(edges[1:] - edges[:-1] + skipped != each(len, x.ravel(), np.int64)):
        raise ValueError(f"offsets are not supported for {codec}, which has shift states")
    offsets = starts[:-1] - (edges[:-1] - skipped).repeat(lengths)
    offsets[splits[:-1][lengths > 0]] = 0
    return offsets


def _require_code_point(replacement_char: int) -> None:
    if not 0 <= replacement_char <= 0x10FFFF:
        raise ValueError(f"replacement_char {replacement_char} is not a code point")


def _kept_splits(splits: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return _sparse.splits_of(kept)[splits]


def _decode(
    with_offsets: bool,
    x: np.ndarray,
    *,
    input_encoding: str,
    errors: str,
    replacement_char: int,
    replace_control_characters: bool,
) -> tuple[np.ndarray, ...]:
    _require_code_point(replacement_char)
    strings = x.ravel().tolist()
    texts, codec, skipped = _texts(strings, input_encoding)
    splits = _sparse.splits_of(np.fromiter(map(len, texts), np.int64, len(texts)))
    points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<i4")
    bad = _is_surrogate(points)
    if errors == "strict" and bad.any():
        row = splits.searchsorted(bad.argmax(), "right") - 1
        raise ValueError(f"{shown(strings[row])} is not valid {input_encoding}")
    if replace_control_characters:
        bad |= points < 0x20
    columns = [np.where(bad, replacement_char, points)]
    if with_offsets:
        columns.append(_offsets(x, points, splits, codec, skipped))
    if errors == "ignore":
        return _kept_splits(splits, ~bad), *[column[~bad] for column in columns]
    return splits, *columns


host_op("UnicodeDecode", _DECODE, shaped="-> ? ? ?", Tsplits=INDEX64, **_DECODING)(
    partial(_decode, False)
)
host_op(
    "UnicodeDecodeWithOffsets",
    f"{_DECODE}, char_to_byte_starts: int64",
    shaped="-> ? ? ?",
    Tsplits=INDEX64,
    **_DECODING,
)(partial(_decode, True))


def _encoded(points: np.ndarray, splits: np.ndarray, encoding: str) -> np.ndarray:
    text = points.astype("<i4").tobytes().decode("utf-32-le", "replace")
    if len(splits) < _MANY:
        return vector(row.encode(encoding) for row in _sparse.runs(text, splits))
    points = np.frombuffer(text.encode("utf-32-le"), "<i4")
    data = np.frombuffer(text.encode(encoding), np.uint8)
    return unpacked(data, _byte_splits(points, encoding)[splits])


@host_op(
    "UnicodeEncode",
    "input_values: int32, input_splits: Tsplits -> output: string",
    shaped="-> ?",
    output_encoding=_OUTPUT_ENCODING,
    Tsplits=INDEX64,
    **_ERRORS,
)
def encode(
    points: np.ndarray,
    splits: np.ndarray,
    *,
    errors: str,
    output_encoding: str,
    replacement_char: int,
) -> np.ndarray:
    _require_code_point(replacement_char)
    require_rank(points, 1, "input_values")
    _sparse.check_splits(splits, len(points), "input_splits")
    bad = (points < 0) | (points > 0x10FFFF) | _is_surrogate(points)
    if errors == "strict" and bad.any():
        raise ValueError(f"{points[bad][0]} is not a valid code point")
    if errors == "ignore":
        return _encoded(points[~bad], _kept_splits(splits, ~bad), output_encoding)
    return _encoded(np.where(bad, replacement_char, points), splits, output_encoding)


@host_op(
    "UnicodeTranscode",
    "input: string -> output: string",
    output_encoding=_OUTPUT_ENCODING,
    **_DECODING,
)
def transcode(
    x: np.ndarray,
    *,
    input_encoding: str,
    output_encoding: str,
    errors: str,
    replacement_char: int,
    replace_control_characters: bool,
) -> np.ndarray:
    splits, points = _decode(
        False,
        x,
        input_encoding=input_encoding,
        errors=errors,
        replacement_char=replacement_char,
        replace_control_characters=replace_control_characters,
    )
    return _encoded(points, splits, output_encoding).reshape(x.shape)
