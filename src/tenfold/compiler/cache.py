"""Compiled programs on disk. One that is missing, damaged or not ours is compiled again.

Entries are machine code, so only a folder that nobody but its user can write to is used.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

MAX_BYTES = 1 << 30
_DIGEST = hashlib.sha256().digest_size
_TRIM_EVERY = 64  # about this many stores


@cache
def _default_folder() -> str:
    import platformdirs

    return platformdirs.user_cache_dir("tenfold", appauthor=False)


def _folder(name: str = "code") -> str:
    return os.path.join(os.environ.get("TENFOLD_CACHE_DIR") or _default_folder(), name)


def _is_private(status: os.stat_result) -> bool:
    return not hasattr(os, "getuid") or (
        status.st_uid == os.getuid() and not status.st_mode & 0o022
    )


def private_folder(name: str = "code") -> str | None:
    """A folder of the cache, or None if it cannot be made or others can write to it."""
    with contextlib.suppress(OSError):
        os.makedirs(folder := _folder(name), 0o700, exist_ok=True)
        if _is_private(os.stat(folder)):
            return folder
    return None


@cache
def _versions() -> str:
    """Everything that decides the code, besides the program and the device."""
    import llvmlite

    package = Path(__file__).parent.parent
    sources = sorted(
        path for part in ("compiler", "prims") for path in (package / part).rglob("*.py")
    )
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return repr((digest, llvmlite.__version__, np.__version__, sys.version, object.__basicsize__))


def _path(program: str, device: str) -> str:
    return os.path.join(
        _folder(), program, hashlib.sha256((_versions() + device).encode()).hexdigest()
    )


def may_hold(program: str) -> bool:
    """Whether the program was compiled for some device. This is quick, and needs no compiler."""
    return os.path.isdir(os.path.join(_folder(), program))


def _seal(path: str, content: bytes) -> bytes:
    return hashlib.sha256("/".join(Path(path).parts[-2:]).encode() + content).digest()


def fetch(program: str, device: str) -> Any:
    path = _path(program, device)
    try:
        with open(path, "rb") as file:
            if not _is_private(os.fstat(file.fileno())) or not _is_private(os.stat(_folder())):
                return None
            seal, content = file.read(_DIGEST), file.read()
    except OSError:
        return None
    return pickle.loads(content) if seal == _seal(path, content) else None


def store(program: str, device: str, entry: Any) -> None:
    """Readers see the whole entry or none. A folder that cannot be written is no error."""
    path, content = _path(program, device), pickle.dumps(entry, pickle.HIGHEST_PROTOCOL)
    if private_folder() is None:
        return
    with contextlib.suppress(OSError):
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        handle, partial = tempfile.mkstemp(dir=os.path.dirname(path))
        try:
            with open(handle, "wb") as file:
                file.write((seal := _seal(path, content)) + content)
            os.replace(partial, path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(partial)
        if seal[0] % _TRIM_EVERY == 0:
            trim()


def kept(name: str, key: str, make: Callable[[], Any]) -> Any:
    """The entry, which is made and stored if there is none."""
    if (entry := fetch(name, key)) is None:
        store(name, key, entry := make())
    return entry


def trim() -> None:
    """Removes the oldest entries until the rest fit `MAX_BYTES`."""
    entries = sorted(
        ((path.stat(), path) for path in Path(_folder()).glob("*/*")), key=lambda e: -e[0].st_mtime
    )
    total = 0
    for status, path in entries:
        if (total := total + status.st_size) > MAX_BYTES:
            path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                path.parent.rmdir()
