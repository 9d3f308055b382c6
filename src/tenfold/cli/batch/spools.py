"""Writes an .npz file of arrays that come a few rows at a time, as `cli.arrays` reads it."""

import math
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate
from typing import IO, Any

import numpy as np

from tenfold.cli.arrays import plain
from tenfold.cli.batch import note
from tenfold.cli.output import replace_file

_PIECE = 1 << 20


class Spool:
    """An array that grows on disk along its first axis."""

    def __init__(self, scratch: Callable[[], IO[bytes]]) -> None:
        self._scratch, self._data = scratch, scratch()
        self._sizes: IO[bytes] | None = None  # of strings
        self._width, self._ends_in_zero = 1, False
        self.shape: tuple[int, ...] = ()

    def add(self, array: np.ndarray) -> None:
        self.shape = (self.shape[0] + len(array), *array.shape[1:]) if self.shape else array.shape
        self.dtype = array.dtype
        if array.dtype != object:
            if array.dtype.hasobject:
                raise ValueError(f"an array of {array.dtype} could only be stored as a pickle")
            self._data.write(np.ascontiguousarray(plain(array)).data)
            return
        texts, self._sizes = array.ravel().tolist(), self._sizes or self._scratch()
        sizes = np.fromiter(map(len, texts), np.int64)
        self._data.write(data := b"".join(texts))
        self._sizes.write(sizes.data)
        self._width = max(self._width, int(sizes.max(initial=0)))
        self._ends_in_zero |= not np.frombuffer(data, np.uint8)[sizes.cumsum()[sizes > 0] - 1].all()

    def members(self, key: str) -> Iterator[tuple[str, Any, tuple[int, ...], Iterable[Any]]]:
        """The name, dtype, shape and bytes of each array that stands for it."""
        total, data = self._data.tell(), _pieces(self._data, _PIECE)
        if self._sizes is None:
            yield key, plain(np.empty(0, self.dtype)).dtype, self.shape, data
            return
        step = 8 * max(_PIECE // 8 // self._width, 1)
        sizes = (np.frombuffer(piece, np.int64) for piece in _pieces(self._sizes, step))
        if not self._ends_in_zero:
            self._data.seek(0)
            dtype, take = np.dtype(f"S{self._width}"), self._data.read
            yield key, dtype, self.shape, (np.array([*map(take, x.tolist())], dtype) for x in sizes)
            return
        note(
            f"strings in {key} end in zero bytes, so they are stored end to end, "
            f"with {key}.offsets and {key}.shape"
        )
        start = np.zeros(1, np.int64)
        offsets = accumulate(sizes, lambda before, more: before[-1] + more.cumsum(), initial=start)
        yield key, np.uint8, (total,), data
        yield f"{key}.offsets", np.int64, (math.prod(self.shape) + 1,), offsets
        yield f"{key}.shape", np.int64, (len(self.shape),), [np.array(self.shape, np.int64)]


def _pieces(stream: IO[bytes], size: int) -> Iterator[bytes]:
    stream.seek(0)
    yield from iter(lambda: stream.read(size), b"")


def _write_archive(stream: IO[bytes], spools: Mapping[str, Spool]) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        for key, spool in spools.items():
            for name, dtype, shape, pieces in spool.members(key):
                header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, header)
                    member.writelines(memoryview(piece).tobytes() for piece in pieces)


def write_spools(path: str, spools: Mapping[str, Spool]) -> None:
    replace_file(path, lambda stream: _write_archive(stream, spools))
