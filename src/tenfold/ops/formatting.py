"""Numbers and tensors as text, text as numbers, and printing."""

import array
import itertools
import math
import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tenfold.base import dtypes, errors, limits
from tenfold.base.dtypes import DType
from tenfold.core.attributes import BOOL, NUMBERS, STRING, as_bytes, one_of
from tenfold.core.gradients import not_differentiable
from tenfold.core.registry import host_op
from tenfold.core.resources import Context
from tenfold.ops._gradients import gradient_of_input
from tenfold.ops._numbers_in import numbers
from tenfold.ops._numbers_out import Format, written
from tenfold.ops._operands import scalar
from tenfold.ops._strings import each, vector
from tenfold.ops._texts import joined_columns

_ESCAPED = re.compile(rb"""[\x00-\x1f\x7f"'\\]""")
_ESCAPES = {b"\n": rb"\n", b"\r": rb"\r", b"\t": rb"\t", b'"': rb"\"", b"'": rb"\'", b"\\": rb"\\"}
PRINT_LISTENERS: list[Callable[[bytes], object]] = []  # they get what would be printed
_LOG_STREAMS = ("log(info)", "log(warning)", "log(error)")
_TRUTHS = vector([b"false", b"true"])


@host_op(
    "AsString",
    "input: T -> output: string",
    T=NUMBERS | BOOL | STRING,
    precision=-1,
    scientific=False,
    shortest=False,
    width=-1,
    fill="",
)
def as_string(
    x: np.ndarray,
    *,
    T: DType,
    precision: int,
    scientific: bool,
    shortest: bool,
    width: int,
    fill: str,
) -> np.ndarray:
    inexact = T.is_floating or T.is_complex
    if not inexact and (precision >= 0 or scientific or shortest):
        raise ValueError(f"precision, scientific and shortest do not apply to {T.name}")
    if scientific and shortest:
        raise ValueError("scientific and shortest exclude each other")
    if fill not in ("", " ", "+", "-", "0", "#"):
        raise ValueError(f"fill is {fill!r}, but must be empty or one of ' +-0#'")
    limits.NUMBER_WIDTH.check(max(width, precision), "the format")
    if T.is_bool:
        return _TRUTHS.take(x.ravel()).reshape(x.shape)
    if T is dtypes.string:
        return each(Format("s", -1, fill, width).pattern().__mod__, x) if width > 0 else x
    conversion = "g" if shortest else "e" if scientific else "f" if inexact else "d"
    form = Format(conversion, precision, fill.strip(" +") if T.is_unsigned else fill, width)
    if T.is_complex:
        parts = [written(part.ravel(), form) for part in (x.real, x.imag)]
        return each(b"(%s)".__mod__, joined_columns(parts, (x.size,), b",")).reshape(x.shape)
    return written(x.ravel(), form).reshape(x.shape)


@host_op(
    "StringToNumber",
    "string_tensor: string -> output: out_type",
    out_type=one_of(
        dtypes.float32, dtypes.float64, dtypes.int32, dtypes.int64, dtypes.uint32, dtypes.uint64
    ).default(dtypes.float32),
)
def string_to_number(x: np.ndarray, *, out_type: DType) -> np.ndarray:
    return numbers(x.ravel(), out_type).reshape(x.shape)


def _escaped(match: re.Match[bytes]) -> bytes:
    return _ESCAPES.get(match[0]) or rb"\%03o" % ord(match[0])


def _elements(x: np.ndarray, quote: bytes) -> list[bytes]:
    """Of a vector."""
    if x.dtype == object:
        return [
            quote + _ESCAPED.sub(_escaped, item) + quote if isinstance(item, bytes) else b"?"
            for item in x.tolist()
        ]
    if x.dtype.kind == "c":
        return [b"?"] * len(x)
    if x.dtype.kind in "biu":
        return written(x.view(np.uint8) if x.dtype == bool else x, Format("d")).tolist()
    # The short form if it reads back as the same number, and otherwise one that always does.
    kind, short, full = ("d", 15, 17) if x.itemsize == 8 else ("f", 6, 9)
    texts = written(x := x.astype(kind), Format("g", short)).tolist()
    read = zip(texts, array.array(kind, map(float, texts)), x.tolist(), strict=True)
    return [b"%.*g" % (full, own) if back < own or back > own else text for text, back, own in read]


def _edges(x: Any, count: int, depth: int = 1) -> bytes:
    """Nested brackets with the first and last `count` entries of each axis."""
    if not isinstance(x, np.ndarray):
        return b"?"
    if not x.ndim:
        return _elements(x.ravel(), b'"')[0] if count else b"..."
    gap = b"\n" * (x.ndim - 1) + b" " * (depth if x.ndim > 1 else 1)
    is_cut = 0 <= 2 * count < len(x)
    x = np.concatenate([x[:count], x[len(x) - count :]]) if is_cut else x
    entries = [_edges(row, count, depth + 1) for row in x] if x.ndim > 1 else _elements(x, b'"')
    if is_cut:
        entries[count:count] = [b"..."] if count else [b"", b"..."]
    return b"[%s]" % gap.join(entries)


@host_op(
    "StringFormat",
    "inputs: *T -> output: string",
    shaped="-> -",
    template="%s",
    placeholder="%s",
    summarize=3,
)
def string_format(
    inputs: list[np.ndarray], *, template: str, placeholder: str, summarize: int
) -> bytes:
    first, *pieces = as_bytes(template).split(as_bytes(placeholder))
    if len(pieces) != len(inputs):
        raise ValueError(f"the template has {len(pieces)} placeholders for {len(inputs)} inputs")
    texts = [_edges(x, summarize if np.size(x) else 0) for x in inputs]
    return first + b"".join(text + piece for text, piece in zip(texts, pieces, strict=True))


def _write(stream: Any, text: bytes) -> None:
    stream.write(text.decode(errors="backslashreplace"))
    stream.flush()


@host_op("PrintV2", "input: string ->", output_stream="stderr", end="\n", stateful=True)
def print_string(x: np.ndarray, *, output_stream: str, end: str) -> None:
    if output_stream.startswith("file://"):
        raise errors.PermissionDeniedError.of(f"a graph may not print to {output_stream}")
    if output_stream not in ("stdout", "stderr", *_LOG_STREAMS):
        raise ValueError(f"output_stream is {output_stream!r}, but must be stdout, stderr or a log")
    text = scalar(x, "input") + as_bytes(end)
    for listener in PRINT_LISTENERS:
        listener(text)
    if not PRINT_LISTENERS:
        _write(sys.stdout if output_stream == "stdout" else sys.stderr, text)


def _beginning(x: np.ndarray, count: int) -> bytes:
    """The first `count` elements, with a bracket around each row."""
    if x.ndim < 2:
        text = b" ".join(_elements(x.ravel()[:count], b""))
        return text + b"..." * (count < x.size)
    width = math.prod(x.shape[1:]) or 1
    rows = zip(x, range(count, 0, -width), strict=False)
    return b"".join(b"[%s]" % _beginning(row, left) for row, left in rows) + b"..." * (
        count < x.size
    )


@host_op(
    "Print", "input: T, data: *U -> output: T", message="", first_n=-1, summarize=3, stateful=True
)
def print_tensors(
    x: Any, data: list[np.ndarray], *, message: str, first_n: int, summarize: int, context: Context
) -> Any:
    if first_n < 0 or next(context.own(itertools.count)) < first_n:
        parts = [_beginning(item, item.size if summarize < 0 else summarize) for item in data]
        _write(sys.stderr, as_bytes(message) + b"".join(b"[%s]" % part for part in parts) + b"\n")
    return x


gradient_of_input("Print")(lambda call, g: g)

not_differentiable("AsString StringToNumber")
