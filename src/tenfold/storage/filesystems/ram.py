"""`ram://`: files in the memory of this process."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from tenfold.base.forking import renewed
from tenfold.storage.filesystems import streams, uris
from tenfold.storage.filesystems.checked import CheckedFileSystem
from tenfold.storage.filesystems.interface import FileSystem, Mode, Stat
from tenfold.storage.filesystems.staging import staging


class _File:
    def __init__(self) -> None:
        self.data, self.modified = bytearray(), time.time_ns()

    def append(self, block: memoryview) -> None:
        self.data += block
        self.modified = time.time_ns()

    def read_at(self, offset: int, count: int) -> bytes:
        return bytes(self.data[offset : offset + count])


class RamFileSystem(CheckedFileSystem):
    """A folder is a dict. A stream keeps its file through renaming and deletion, as on a disk."""

    implies_folders = True  # as in TensorFlow

    def __init__(self) -> None:
        self._root: dict[str, Any] = {}
        self._lock = renewed(threading.RLock())

    def _node(self, path: str) -> Any:
        node: Any = self._root
        with self._lock:
            for name in filter(None, uris.key(path).split("/")):
                node = node.get(name) if isinstance(node, dict) else None
        return node

    def _place(self, path: str) -> tuple[dict[str, Any], str]:
        """Its folder, which is made if need be, and its name there."""
        *above, name = uris.key(path).split("/")
        folder = self._root
        for each in above:
            folder = folder.setdefault(each, {})
        return folder, name

    def lookup(self, path: str) -> Stat | None:
        if isinstance(node := self._node(path), _File):
            return Stat(len(node.data), node.modified)
        return None if node is None else Stat(0, is_directory=True)

    def open(self, path: str, mode: Mode = "rb") -> BinaryIO:
        with self._lock:
            return super().open(path, mode)

    def _reader(self, path: str) -> BinaryIO:
        file = self._node(path)
        return streams.reader(path, file.read_at, file.data.__len__)

    def _writer(self, path: str, mode: Mode) -> BinaryIO:
        folder, name = self._place(path)
        if mode == "wb" or name not in folder:
            folder[name] = _File()
        return streams.writer(path, folder[name].append, len(folder[name].data))

    def _children(self, path: str) -> list[str]:
        return list(self._node(path) or ())

    def _create_dir(self, path: str) -> None:
        self._place(uris.join(path, "inner"))

    def _delete_file(self, path: str) -> None:
        folder, name = self._place(path)
        folder.pop(name, None)

    _delete_dir = _delete_file

    def link(self, source: str, target: str) -> None:
        with self._lock:
            self._require_movable(source, target)
            folder, name = self._place(target)
            folder[name] = self._node(source)

    _overwrite = link

    def rename(self, source: str, target: str) -> None:
        with self._lock:
            super().rename(source, target)

    @contextmanager
    def transaction(self, folder: str) -> Iterator[FileSystem]:
        with staging(self, folder) as view:
            yield view
            with self._lock:
                view.move_in()
