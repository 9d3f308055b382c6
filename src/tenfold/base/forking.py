"""Lets a process fork at any moment, whatever its other threads are doing in Tenfold.

The child has only the thread that forked, so what the others held would stay held for ever. Our own
locks are freed in the child. Imports and calls into LLVM or BLAS cannot be abandoned halfway, so a
fork waits for them.
"""

import _imp
import functools
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from types import FrameType
from typing import Any, TypeVar

L = TypeVar("L")

_PATIENCE = 60  # seconds, for an import that may itself be waiting for the thread that forks
_PAUSE = 0.002
_locks: weakref.WeakSet[Any] = weakref.WeakSet()
_awaited: list[Any] = []
_gate = threading.RLock()
_past_gate: set[int] = set()  # threads


class _Fork(threading.local):
    held = ExitStack()
    has_company = False


_fork = _Fork()


def renewed(lock: L) -> L:
    """The same lock or condition, which no lost thread holds in the child of a fork."""
    _locks.add(lock)
    return lock


def held_over_fork(lock: L) -> L:
    """The same lock, for which a fork waits."""
    _awaited.append(lock)
    return lock


def after_fork(callback: Callable[[], object]) -> None:
    """Calls it in the child of every fork, on the systems that have them."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=callback)


def between_forks(function: Callable[..., L]) -> Callable[..., L]:
    """For calls of BLAS, whose own preparation for a fork hangs if it is at work."""

    def run(*arguments: Any, **keywords: Any) -> L:
        thread = threading.get_ident()
        try:
            with _gate:
                _past_gate.add(thread)
            return function(*arguments, **keywords)
        finally:
            _past_gate.discard(thread)

    return run


def _is_importing(frame: FrameType | None) -> bool:
    """Whether the thread at this frame is in an import that Tenfold's code led to."""
    is_below_import = False
    while frame is not None:
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package == "tenfold" and is_below_import:
            return True
        is_below_import |= package == "importlib"
        frame = frame.f_back
    return False


def _others() -> list[FrameType]:
    return [f for thread, f in sys._current_frames().items() if thread != threading.get_ident()]


def _before() -> None:
    _fork.held, _fork.has_company = ExitStack(), bool(_others())
    for lock in *_awaited, _gate:
        _fork.held.enter_context(lock)
    while _past_gate - {threading.get_ident()}:
        time.sleep(_PAUSE)
    deadline = time.monotonic() + _PATIENCE
    _imp.acquire_lock()  # no import starts without it
    _fork.held.callback(_imp.release_lock)
    while any(map(_is_importing, _others())) and time.monotonic() < deadline:
        _imp.release_lock()
        try:
            time.sleep(_PAUSE)
        finally:
            _imp.acquire_lock()
    if llvm := sys.modules.get("llvmlite.binding.ffi"):
        _fork.held.enter_context(llvm.lib._lock)


def _property_locks() -> list[Any]:
    """Python 3.11 computes a `cached_property` under a lock that all instances share."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("tenfold.")]
    classes = {x for module in modules for x in vars(module).values() if isinstance(x, type)}
    members = [member for each in classes for member in vars(each).values()]
    return [x.lock for x in members if type(x) is functools.cached_property and hasattr(x, "lock")]


def _in_child() -> None:
    _fork.held.close()
    for lock in [*_locks, *_property_locks()] if _fork.has_company else ():
        if lock.acquire(blocking=False):
            lock.release()
        else:
            lock._at_fork_reinit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before, after_in_parent=lambda: _fork.held.close(), after_in_child=_in_child
    )
