"""Named arrays in .npy and .npz files, which are never pickled or unpickled.

Strings are NumPy's fixed-width bytes. That type drops trailing zero bytes, so strings that end in
one are stored as three arrays: all their bytes in KEY, their boundaries in KEY.offsets, and
KEY.shape. Both forms are read, and so is Unicode.
"""

import math
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from typing import IO, Any

import numpy as np

from tenfold.base import dtypes, errors
from tenfold.saving import formats
from tenfold.storage.filesystems import file_system

Arrays = dict[str, np.ndarray]
_PIECE = 1 << 20
_ADVICE = "Write one with numpy.savez(PATH, NAME=ARRAY, ...)"


def is_npy(path: str) -> bool:
    return path.lower().endswith(".npy")


class Stored:
    """An array in a stream, of which only the header has been read."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self._name, self._stream, npy = name, stream, np.lib.format
        try:
            is_first = npy.read_magic(stream) == (1, 0)
            header = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(stream)
        except ValueError as error:
            raise ValueError(f"{name} is not a whole array: {error}") from None
        self.shape, self._is_by_columns, self.dtype = header
        if self.dtype.hasobject:
            raise ValueError(
                f"{name} holds pickled objects, which could run code when read. "
                "Save strings with dtype=bytes or dtype=str"
            )
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize

    def _take(self, shape: tuple[int, ...]) -> np.ndarray:
        array = np.empty(shape, self.dtype)
        space = array.reshape(-1).view(np.uint8)
        for start in range(0, len(space), _PIECE):
            piece = space[start : start + _PIECE]
            if self._stream.readinto(piece) < len(piece):  # type: ignore[attr-defined]
                raise ValueError(f"{self._name} is not a whole array: it is cut short")
        return array

    def whole(self) -> np.ndarray:
        return self._take(self.shape[::-1]).T if self._is_by_columns else self._take(self.shape)

    def blocks(self, step: int) -> Iterator[np.ndarray]:
        """So many rows at a time."""
        count, *rest = self.shape
        if not self._is_by_columns:
            yield from (self._take((min(step, count - at), *rest)) for at in range(0, count, step))
            return
        with tempfile.TemporaryFile() as copy:  # a member of an archive cannot be read in strides
            shutil.copyfileobj(self._stream, copy)
            copy.flush()
            for at in range(0, count, step):
                # Each block has its own mapping, since pages stay resident while theirs lasts.
                mapped = np.memmap(copy, self.dtype, "r", shape=self.shape, order="F")
                yield np.array(mapped[at : at + step], order="C")


class _Strings:
    """Those that are stored end to end."""

    def __init__(self, data: Stored, offsets: Stored, shape: Stored) -> None:
        self._array = _split(data.whole().tobytes(), offsets.whole()).reshape(shape.whole())
        self.shape, self.nbytes = self._array.shape, data.nbytes

    def whole(self) -> np.ndarray:
        return self._array

    def blocks(self, step: int) -> Iterator[np.ndarray]:
        return (self._array[at : at + step] for at in range(0, len(self._array), step))


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except errors.OpError as error:
        raise OSError(f"cannot read {error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
        pointer = formats.is_pointer(path) and formats.diagnose_file(path)
        message = f"{path} is not an .npz file, or is damaged ({error}). {_ADVICE}."
        raise ValueError(pointer or message) from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


@contextmanager
def opened(path: str) -> Iterator[dict[str, Any]]:
    """A file's arrays by name, yet to be read. That of an .npy file has the name ""."""
    with _reading(path), ExitStack() as stack:
        stream = stack.enter_context(file_system(path).open(path))
        if is_npy(path):
            yield {"": Stored("it", stream)}
            return
        archive = stack.enter_context(zipfile.ZipFile(stream))
        found: dict[str, Any] = {
            name.removesuffix(".npy"): Stored(f"{name} in it", archive.open(name))
            for name in archive.namelist()
        }
        for key in [key for key in found if {f"{key}.offsets", f"{key}.shape"} <= found.keys()]:
            found[key] = _Strings(
                found[key], found.pop(f"{key}.offsets"), found.pop(f"{key}.shape")
            )
        yield found


def read(path: str) -> Arrays:
    with opened(path) as found:
        return {name: stored.whole() for name, stored in found.items()}


def _split(data: bytes, offsets: np.ndarray) -> np.ndarray:
    if offsets.ndim != 1 or (np.diff(offsets, prepend=0, append=len(data)) < 0).any():
        raise ValueError(f"the offsets of strings must rise from 0 to at most {len(data)}")
    return np.array([data[start:end] for start, end in pairwise(offsets)], object)


def summary(name: str, array: Any) -> str:
    return f"{name}: {dtypes.from_numpy(array.dtype).name} {array.shape}"


def plain(array: np.ndarray) -> np.ndarray:
    """In one of NumPy's own types, which files have names for. Widening is exact."""
    if array.dtype.type.__module__ != "ml_dtypes":
        return array
    return array.astype(np.int8 if "int" in array.dtype.name else np.float32)
