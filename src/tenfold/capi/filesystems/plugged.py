"""A file system whose operations are a plugin's C functions. Null slots fall back on the others."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO, NamedTuple
from weakref import WeakKeyDictionary

from tenfold.base import errors
from tenfold.capi.filesystems.options import given_option, taken_options
from tenfold.capi.native import Pointer, encoded, ffi, read_items, read_text
from tenfold.capi.status import call, checked
from tenfold.storage.filesystems import FileSystem, Mode, Option, Stat, streams, uris
from tenfold.storage.filesystems.interface import ABSENT
from tenfold.storage.filesystems.staging import staging


class Tables(NamedTuple):
    main: Pointer
    readable: Pointer
    writable: Pointer
    region: Pointer
    transactions: Pointer


def _call(table: Pointer, slot: str, subject: str, *arguments: Any) -> Any:
    """Calls a slot with a status after its arguments. An error names `subject`."""
    if not (function := getattr(table, slot)):
        raise errors.UnimplementedError.of(f"{subject}: its file system's plugin has no {slot}")
    try:
        return call(function, *arguments)
    except errors.OpError as error:
        if subject not in error.message:
            error.message = f"{subject}: {error.message}"
        raise


class PluggedFileSystem(FileSystem):
    def __init__(self, tables: Tables, free: Pointer) -> None:
        self._tables, self._ops, self._free = tables, tables.main, free
        self._state = ffi.new("TF_Filesystem*")
        self._syncs: WeakKeyDictionary[BinaryIO, Callable[[], None]] = WeakKeyDictionary()
        _call(self._ops, "init", "starting a file system", self._state)

    def close(self) -> None:
        self._ops.cleanup(self._state)

    def _taken(self, text: Pointer) -> str:
        try:
            return read_text(text)
        finally:
            self._free(text)

    def _name(self, path: str) -> bytes:
        """What the plugin calls it."""
        if "\0" in path:
            raise errors.FailedPreconditionError.of(f"{path!r} is not a path: it has a zero byte")
        rest = uris.split(path)[2]
        if not self._ops.translate_name:
            return encoded(posixpath.normpath("/" + rest.lstrip("/")))
        # Published plugins know a bucket only with a slash after it.
        whole = encoded(path if rest else uris.join(path, ""))
        return encoded(self._taken(self._ops.translate_name(self._state, whole)))

    def _on(self, slot: str, path: str, *arguments: Any) -> Any:
        return _call(self._ops, slot, path, self._state, self._name(path), *arguments)

    def _change(self, slot: str, path: str, *arguments: Any) -> None:
        try:
            self._on(slot, path, *arguments)
        finally:
            self._forget()

    def _forget(self) -> None:
        """Published plugins go on answering from their caches after their own changes."""
        if self._ops.flush_caches:
            self._ops.flush_caches(self._state)

    def open(self, path: str, mode: Mode = "rb") -> BinaryIO:
        return self._reader(path) if mode == "rb" else self._writer(path, mode)

    def _reader(self, path: str) -> BinaryIO:
        table = self._tables.readable
        self._on("new_random_access_file", path, file := ffi.new("TF_RandomAccessFile*"))
        if not table.read:
            table.cleanup(file)
            raise errors.UnimplementedError.of(f"{path}: its file system's plugin has no read")

        def read_at(offset: int, count: int) -> bytes:
            buffer, got = ffi.new("char[]", count), 0
            # A read that meets the end of the file gives an error, and its bytes too.
            with suppress(errors.OutOfRangeError), checked() as status:
                got = table.read(file, offset, count, buffer, status)
            return ffi.buffer(buffer)[: max(got, 0)]

        return streams.reader(path, read_at, partial(self.size, path), partial(table.cleanup, file))

    def _writer(self, path: str, mode: Mode) -> BinaryIO:
        table, file = self._tables.writable, ffi.new("TF_WritableFile*")
        start = self.size(path) if mode == "ab" and self.exists(path) else 0
        self._change("new_writable_file" if mode == "wb" else "new_appendable_file", path, file)

        def append(block: memoryview) -> None:
            _call(table, "append", path, file, ffi.from_buffer(block), len(block))

        def optional(slot: str) -> None:
            if getattr(table, slot):
                _call(table, slot, path, file)
            self._forget()

        def close() -> None:
            try:
                optional("close")
            finally:
                table.cleanup(file)

        stream = streams.writer(path, append, start, partial(optional, "flush"), close)
        self._syncs[stream] = partial(optional, "sync")
        return stream

    def sync(self, stream: BinaryIO) -> None:
        stream.flush()
        self._syncs[stream]()

    def region(self, path: str) -> memoryview:
        table, region = self._tables.region, ffi.new("TF_ReadOnlyMemoryRegion*")
        if not self._ops.new_read_only_memory_region_from_file:
            return super().region(path)
        self._on("new_read_only_memory_region_from_file", path, region)
        data = ffi.gc(table.data(region), lambda _: table.cleanup(region))
        return memoryview(ffi.buffer(data, table.length(region))).toreadonly()

    def stat(self, path: str) -> Stat:
        self._on("stat", path, found := ffi.new("TF_FileStatistics*"))
        return Stat(found.length, found.mtime_nsec, found.is_directory)

    def exists(self, path: str) -> bool:
        if not self._ops.path_exists:
            return super().exists(path)
        with suppress(*ABSENT):
            self._on("path_exists", path)
            return True
        return False

    def is_dir(self, path: str) -> bool:
        if not self._ops.is_directory:
            return super().is_dir(path)
        with suppress(*ABSENT):
            return self._on("is_directory", path)
        return False

    def size(self, path: str) -> int:
        return self._on("get_file_size", path) if self._ops.get_file_size else super().size(path)

    def _listed(self, slot: str, path: str) -> list[str]:
        count = self._on(slot, path, entries := ffi.new("char***"))
        names = list(map(self._taken, read_items(entries[0], count)))
        self._free(entries[0])
        return names

    def children(self, path: str) -> list[str]:
        return list(dict.fromkeys(name.rstrip("/") for name in self._listed("get_children", path)))

    def glob(self, pattern: str) -> list[str]:
        if not self._ops.get_matching_paths:
            return super().glob(pattern)
        # The plugin answers in its own names, which lack the scheme unless it translates them.
        scheme, host, _ = uris.split(pattern)
        found = self._listed("get_matching_paths", pattern)
        start = f"{scheme}://{host}/"
        return sorted(each if uris.split(each)[0] else start + each.lstrip("/") for each in found)

    def create_dir(self, path: str) -> None:
        self._change("create_dir", path)

    def create_dirs(self, path: str) -> None:
        if not self._ops.recursively_create_dir:
            return super().create_dirs(path)
        self._change("recursively_create_dir", path)

    def delete_file(self, path: str) -> None:
        self._change("delete_file", path)

    def delete_dir(self, path: str) -> None:
        self._change("delete_dir", path)

    def delete_tree(self, path: str) -> None:
        if not (self._ops.delete_recursively and self.is_dir(path)):
            return super().delete_tree(path)
        self._change("delete_recursively", path, left := ffi.new("uint64_t[2]"), left + 1)
        if any(left):
            raise errors.PermissionDeniedError.of(f"{path}: {sum(left)} entries were not deleted")

    def copy(self, source: str, target: str) -> None:
        if not self._ops.copy_file or uris.are_same(source, target):
            return super().copy(source, target)
        self._change("copy_file", source, self._name(target))

    def _overwrite(self, source: str, target: str) -> None:
        (self.copy if self._ops.copy_file else super()._overwrite)(source, target)

    def rename(self, source: str, target: str) -> None:
        if not self._ops.rename_file:
            return super().rename(source, target)
        self._change("rename_file", source, self._name(target))

    def options(self) -> dict[str, Option]:
        if not self._ops.get_filesystem_configuration:
            return {}
        found, count = ffi.new("TF_Filesystem_Option**"), ffi.new("int*")
        _call(self._ops, "get_filesystem_configuration", "options", self._state, found, count)
        return taken_options(found[0], count[0], self._free)

    def set_option(self, name: str, values: Option) -> None:
        with given_option(name, values) as option:
            if self._ops.set_filesystem_configuration_option:
                _call(self._ops, "set_filesystem_configuration_option", name, self._state, option)
            elif self._ops.set_filesystem_configuration:
                _call(self._ops, "set_filesystem_configuration", name, self._state, option, 1)
            else:
                super().set_option(name, values)

    @contextmanager
    def transaction(self, folder: str) -> Iterator[FileSystem]:
        """A plugin cannot abandon a transaction, so changes join it only once all are made."""
        table, token = self._tables.transactions, ffi.new("void**")
        _call(table, "start_transaction", folder, self._state, token)
        with ExitStack() as ending:
            ending.callback(_call, table, "end_transaction", folder, self._state, token[0])
            with staging(self, folder) as view:
                yield view
                for name in {*view.written(), *view.deleted}:
                    own = self._name(path := uris.join(folder, name))
                    _call(table, "add_to_transaction", path, self._state, own, token[0])
                view.move_in()
                ending.close()
