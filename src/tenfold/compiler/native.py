"""Loops that primitives cannot say, such as parsers and hash tables, written once in plain Python.

A `native` function runs as it is until that has cost enough, and from then on as machine code.
`llvm/translator.py` says what it may contain. It takes numbers, strings, arrays and functions,
fills some of the arrays, and may return a count. If the machine code meets an error, Python runs it
again to raise.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from functools import cache, update_wrapper
from typing import Any

import numpy as np
from numpy import ndarray

from tenfold.base.forking import renewed
from tenfold.compiler.mode import asked_mode

_PATIENCE = 0.02  # seconds
_AN_ITEM = 3e-7  # seconds, at the least
_A_CALL = 12  # steps, that it takes to prepare and make one
_FIRST_CALL = 4  # times the patience, for which one call is still quicker than the compiler
_all: list[Native] = []
_compiling = renewed(threading.RLock())  # threads that share a batch all come due at once


def word(text: Any, start: int, size: int = 8) -> int:
    """The little-endian number in up to eight bytes."""
    if not 0 <= start <= len(text) - size:
        raise IndexError(f"there are no {size} bytes at {start}")
    return int.from_bytes(text[start : start + size], "little")


@cache
def _compiled(function: Callable[..., Any], kinds: tuple[Any, ...]) -> list[Callable[..., Any]]:
    import hashlib

    from tenfold.compiler import cache as disk
    from tenfold.compiler.cpu.target import host_target
    from tenfold.compiler.llvm import engine, objects
    from tenfold.compiler.llvm.translator import IMPORTS, Translator

    text, addresses = objects.relocatable(Translator().entry_point(function, kinds))
    target, names = host_target(), ["run", "checked"]
    key = hashlib.sha256(text.encode()).hexdigest(), f"{target.cpu} {target.features}"
    machine = target.triple, target.cpu, target.features
    code = disk.kept(*key, lambda: engine.generate(text, *machine, optimize=True))
    library = engine.load(code, names, engine.python_symbols(IMPORTS) | addresses)
    return [engine.builtin(library, name) for name in names]


def _for_python(argument: Any) -> Any:
    """A memoryview gives Python's integers, which do not overflow."""
    is_whole = type(argument) is ndarray and argument.dtype.kind in "iu"
    return memoryview(argument) if is_whole else argument


class Native:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._spent = 0.0
        self.forget()
        update_wrapper(self, function)
        _all.append(self)

    def forget(self) -> None:
        self._ready: dict[tuple[Any, ...], list[Callable[..., Any]]] = {}
        self._latest: Callable[..., Any] | None = None  # gives None for other kinds of arguments
        self._mode = ""

    def __call__(self, *arguments: Any, steps: int | None = None) -> int:
        """`steps` says about how many lines will run, if not one for each item of the first."""
        result: Any = None if self._latest is None else self._latest(*arguments)
        if result is not None and result >= 0:
            return result
        began = time.perf_counter()
        if result is None and (count := self._by_kinds(arguments, steps)) >= 0:
            return count
        result = self.function(*map(_for_python, arguments))
        self._spent += time.perf_counter() - began
        return result or 0

    def _by_kinds(self, arguments: tuple[Any, ...], steps: int | None) -> int:
        """The result of the machine code, or -1 if that is not due."""
        kinds = list[Any]()
        for x in arguments:
            if type(x) is not ndarray:
                kind = bytes if isinstance(x, bytes) else float if isinstance(x, float) else int
                kinds.append(x if callable(x) else kind)
            elif x.ndim and x.flags.c_contiguous:
                kinds.append((x.dtype, x.ndim))
            else:
                raise TypeError(f"{self.function.__name__} takes only dense arrays")
        if (key := tuple(kinds)) not in self._ready:
            if not self._is_due(np.size(arguments[0]) if steps is None else steps):
                return -1
            with _compiling:
                self._ready[key] = _compiled(self.function, key)
        run, self._latest = self._ready[key]
        return run(*arguments)

    def pays(self, steps: float) -> bool:
        """For a caller that has a library's way too: whether to call this, as machine code.

        If not, the `steps` that the other way takes count as spent here.
        """
        self._mode = self._mode or asked_mode()
        if self._mode != "auto" or steps < _A_CALL:
            return self._mode == "always"
        is_due = self._latest is not None or self._is_due(steps / _FIRST_CALL)
        self._spent += math.inf if is_due else _AN_ITEM * steps
        return is_due

    def _is_due(self, steps: float) -> bool:
        if (mode := asked_mode()) != "auto":
            return mode == "always"
        return self._spent + _AN_ITEM * steps > _PATIENCE


native = Native


def forget() -> None:
    """Has each function choose again between Python and machine code."""
    for each in _all:
        each.forget()
