"""Between JSON text, which here may hold NaN and Infinity, and Python values with arrays."""

import json
import sys
from functools import partial
from typing import Any

import orjson
import simdjson

from tenfold.base import errors, limits
from tenfold.serving import json_numbers

_SMALL = 4096  # bytes, below which Python's lists cost less than checking for arrays
LARGE = 1 << 18  # bytes, above which a text is parsed on a worker
_parser = simdjson.Parser()  # for the event loop's thread


def parse(body: bytes | bytearray, *, arrays: bool = False) -> Any:
    """With `arrays`, a large rectangular list of numbers may come as an int64 or float64 array."""
    parser = _parser if len(body) <= LARGE else simdjson.Parser()
    if arrays and len(body) >= _SMALL and (document := _with_arrays(body)) is not None:
        return document
    try:
        return parser.parse(body, True)
    except (ValueError, RuntimeError):
        pass  # Python's parser takes non-finite numbers, and says where a mistake is
    try:
        return json.loads(body)
    except RecursionError:
        limits.REQUEST_DEPTH.check(sys.getrecursionlimit(), "the request")
        raise
    except ValueError as problem:
        raise errors.InvalidArgumentError.of(f"the request is not JSON: {problem}") from None


def _with_arrays(body: bytes | bytearray) -> Any:
    """None if there are none, or if there is a mistake, which is then found in the whole text."""
    if not (found := json_numbers.find(body)):
        return None
    starts, ends, arrays = zip(*found, strict=True)
    pieces = [body[end:start] for end, start in zip((0, *ends), (*starts, None), strict=True)]
    try:
        return json.loads(b" NaN".join(pieces).decode(), parse_constant=partial(next, iter(arrays)))
    except (ValueError, RecursionError):
        return None


def dump(document: Any) -> bytes:
    """Its arrays and their elements are contiguous, and of NumPy's own real types."""
    text = orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)
    if b"null" in text:  # which is how that writer spells every non-finite number
        return json.dumps(document, separators=(",", ":"), default=lambda x: x.tolist()).encode()
    return text
