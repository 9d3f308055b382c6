"""Results as CSV, JSON Lines or arrays. Nothing reaches the output until all of them have come."""

import base64
import math
import re
import sys
from collections.abc import Callable
from itertools import chain
from typing import IO, Any

import numpy as np

from tenfold.cli import arrays
from tenfold.cli.arrays import Arrays
from tenfold.cli.batch.spools import Spool, write_spools
from tenfold.cli.output import replace_file
from tenfold.storage.filesystems.interface import pour

_CSV_WORDS = b"nan", b"inf", b"-inf"
_JSON_WORDS = b'"NaN"', b'"Infinity"', b'"-Infinity"'
_FORMULA = re.compile(r"[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")
_NUMBER = re.compile(r"-[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^\s|\s$')


class Uneven(ValueError):
    """The rows of an output differ in shape, which the format cannot hold."""


def _numbers(array: np.ndarray, words: tuple[bytes, ...]) -> list[bytes]:
    """Each row in JSON, with the fewest digits that read back the same."""
    import orjson

    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], -1)
    if array.dtype.kind not in "biu" and array.dtype != np.float64:
        array = arrays.plain(array).astype(np.float32, copy=False)
    if not array.size:
        return [orjson.dumps(array[0].tolist())] * len(array)
    text = orjson.dumps(np.ascontiguousarray(array), option=orjson.OPT_SERIALIZE_NUMPY)
    if array.dtype.kind == "f" and len(odd := array[~np.isfinite(array)]):
        spelled = [*np.array(words, object)[(odd > 0) + 2 * (odd < 0)], b""]
        text = b"".join(chain.from_iterable(zip(text.split(b"null"), spelled, strict=True)))
    opening, closing = b"[" * (array.ndim - 1), b"]" * (array.ndim - 1)
    return text[1:-1].replace(closing + b"," + opening, closing + b"\n" + opening).split(b"\n")


def _text(data: bytes) -> Any:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"b64": base64.b64encode(data).decode()}


def _cell(data: bytes) -> bytes:
    text = _text(data)
    if isinstance(text, dict):
        text = f"base64:{text['b64']}"
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return ('"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text).encode()


def _each_string(write: Callable[[bytes], Any], array: np.ndarray) -> list[Any]:
    written = {data: write(data) for data in set(array.ravel())}  # labels and files repeat
    return np.frompyfunc(written.get, 1, 1)(array).tolist()


class Writer:
    """`path` is None for the standard output."""

    def __init__(self, path: str | None) -> None:
        self.path = path
        self._shapes: dict[str, tuple[int, ...]] = {}

    def _require_even(self, columns: Arrays) -> None:
        for name, array in columns.items():
            if (first := self._shapes.setdefault(name, array.shape[1:])) != array.shape[1:]:
                raise Uneven(
                    f"the output {name!r} has shape {array.shape[1:]}, but in earlier rows "
                    f"{first}. Only a .jsonl output can hold both"
                )

    def add(self, columns: Arrays) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        raise NotImplementedError


class _Lines(Writer):
    def __init__(self, path: str | None, scratch: Callable[[], IO[bytes]]) -> None:
        super().__init__(path)
        self._spool: Any = scratch()

    def finish(self) -> None:
        self._spool.seek(0)
        if self.path is None:
            pour(self._spool, sys.stdout.buffer)
            sys.stdout.flush()
        else:
            replace_file(self.path, lambda stream: pour(self._spool, stream))  # type: ignore[arg-type]


class JsonLines(_Lines):
    def add(self, columns: Arrays) -> None:
        import orjson

        members = (orjson.dumps(name).replace(b"%", b"%%") + b":%b" for name in columns)
        line = b"{%b}\n" % b",".join(members)
        values = [
            map(orjson.dumps, _each_string(_text, array))
            if array.dtype == object
            else _numbers(array, _JSON_WORDS)
            for array in columns.values()
        ]
        self._spool.write(b"".join(map(line.__mod__, zip(*values, strict=True))))


class Csv(_Lines):
    def add(self, columns: Arrays) -> None:
        is_first = not self._shapes
        self._require_even(columns)
        titles, fields = [], list[Any]()
        for name, array in columns.items():
            if array.dtype.kind == "c":
                array = np.stack([array.real, array.imag], -1)
            width = math.prod(array.shape[1:])
            if is_first:
                titles += [name] if width == 1 else [f"{name}_{n}" for n in range(width)]
            if width and array.dtype == object:
                fields.append(map(b",".join, _each_string(_cell, array.reshape(-1, width))))
            elif width:
                rows = _numbers(array.reshape(-1, width), _CSV_WORDS)
                fields.append(b"".join(rows)[1:-1].split(b"]["))
        if is_first:
            self._spool.write(b",".join(_cell(title.encode()) for title in titles) + b"\n")
        self._spool.write(b"\n".join(map(b",".join, zip(*fields, strict=True))) + b"\n")


class Npz(Writer):
    def __init__(self, path: str | None, scratch: Callable[[], IO[bytes]]) -> None:
        super().__init__(path)
        self._scratch, self._spools = scratch, dict[str, Spool]()

    def add(self, columns: Arrays) -> None:
        self._require_even(columns)
        for name, array in columns.items():
            if name not in self._spools:
                self._spools[name] = Spool(self._scratch)
            self._spools[name].add(array)

    def finish(self) -> None:
        assert self.path is not None
        write_spools(self.path, self._spools)
        for name, spool in self._spools.items():
            print(arrays.summary(name, spool))


class Printed(Writer):
    def __init__(self, path: None, scratch: object) -> None:
        super().__init__(path)
        self._parts: list[Arrays] = []

    def add(self, columns: Arrays) -> None:
        self._require_even(columns)
        self._parts.append(columns)

    def finish(self) -> None:
        for name in self._shapes:
            first, *more = (part[name] for part in self._parts)
            array = np.concatenate([first, *more]) if more else first
            print(f"{arrays.summary(name, array)}\n{array}")
