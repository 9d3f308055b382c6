"""What a graph that came from a file may do outside its own tensors.

An op declares its `effects`. A node that is decoded from a file gets a copy of its op that asks a
`Confinement` first, so copies of the node stay confined, and other ops pay nothing.
"""

from __future__ import annotations

import itertools
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from tenfold.base import errors

ALLOW_READ = "TENFOLD_ALLOW_READ"
ALLOW_WRITE = "TENFOLD_ALLOW_WRITE"
ALLOW_CONNECT = "TENFOLD_ALLOW_CONNECT"
# What TensorFlow's savers add to the prefix that they are given.
_PART = r"(_temp(_[0-9a-f]{32})?/part|\.part)?(-(\d{5}|\?{5})-of-\d{5})?\Z"
_HASH = r"[0-9a-f]{32,}"


class Reads(NamedTuple):
    """The input that names what an op reads. The op's first output is what a pattern matched."""

    input: str
    kind: Literal["file", "folder", "pattern", "checkpoint"] = "file"


class Writes(NamedTuple):
    """The input that names what an op creates, changes or deletes. A folder counts as a file."""

    input: str
    kind: Literal["file", "checkpoint"] = "file"


class Connects(NamedTuple):
    """The op may talk to other processes."""


Effect = Reads | Writes | Connects


class _Passed:
    """A call's arguments. Their strings are gathered once, however many files the call reads."""

    def __init__(self, arguments: Iterable[Any]) -> None:
        self.arguments = list(arguments)

    @cached_property
    def paths(self) -> set[str]:
        return set(_paths(self.arguments))


_NOTHING = _Passed(())


class _Call(threading.local):
    passed = _NOTHING
    is_sealed = False  # whether the calls made now are the model's, and so pass nothing new


_call = _Call()


@contextmanager
def _calling(passed: _Passed, is_sealed: bool) -> Iterator[None]:
    before = _call.passed, _call.is_sealed
    _call.passed, _call.is_sealed = passed, is_sealed
    try:
        yield
    finally:
        _call.passed, _call.is_sealed = before


def passing(arguments: Sequence[Any]) -> AbstractContextManager[None]:
    """The strings among these arrays come from the caller, so they may be used as paths."""
    return _calling(_call.passed if _call.is_sealed else _Passed(arguments), _call.is_sealed)


def passing_nothing() -> Any:
    """For calls that we make with values from the model, such as the names of its assets."""
    return _calling(_NOTHING, is_sealed=True)


def carried(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` with the rights of the present call, whenever and on whichever thread it runs."""
    rights = _call.passed, _call.is_sealed

    def run(*arguments: Any) -> Any:
        if (_call.passed, _call.is_sealed) == rights:
            return function(*arguments)
        with _calling(*rights):
            return function(*arguments)

    return run


def _paths(arrays: Iterable[Any]) -> Iterator[str]:
    for array in arrays:
        if isinstance(array, np.ndarray) and array.dtype == object:
            yield from (os.fsdecode(item) for item in array.flat if isinstance(item, bytes))


def _checkpoint_files(prefix: str) -> list[str]:
    """Its index and, where any of them could be a link, the other files that it may stand for."""
    from tenfold.storage.filesystems import file_system, patterns, uris

    if uris.local_path(prefix) is None:
        return [f"{prefix}.index"]
    glob = file_system(prefix).glob
    return [f"{prefix}.index", *glob(prefix), *glob(f"{patterns.escape(prefix)}.data-*")]


def _contents(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(_real(folder)):
        yield from (os.path.join(parent, name) for name in folders + files)


def _real(path: str) -> str:
    """Where a path leads. Other file systems have no links."""
    from tenfold.storage.filesystems.uris import local_path

    return path if (local := local_path(path)) is None else os.path.realpath(local)


def _is_within(real: str, root: str) -> bool:
    start = os.path.join(root, "")
    # A client may resolve dots, escapes and chained URIs in its own way, so none is trusted.
    is_plain = "://" not in real or not re.search(r"(^|/)\.\.|%2[eEfF]|::|\\", real[len(start) :])
    return is_plain and os.path.join(real, "").startswith(start)


def _listed(setting: str) -> list[str]:
    roots = re.split(f"{os.pathsep}(?!//)", os.environ.get(setting, ""))
    return [_real(root) for root in roots if root]


def _refusal(deed: str, rule: str, remedy: str) -> errors.OpError:
    return errors.PermissionDeniedError.of(
        f"the model may not {deed}. A graph from a file {rule}. To allow it, {remedy}"
    )


def refuse_python(op: str, node: str) -> None:
    """Ops that call Python hold their callable and are in no registry, so a file's never run."""
    if op in ("PyFunc", "PyFuncStateless", "EagerPyFunc", "PythonDataset"):
        remedy = "feed that node's outputs, or call the Python code from your own program"
        raise _refusal(f"call Python with {op} '{node}'", "calls none", remedy)


class Confinement:
    """What one graph may reach: its `folder`, its own `checkpoint`, and what it is passed."""

    def __init__(self, folder: str | None = None, checkpoint: str | None = None) -> None:
        self._folder = folder if folder is None or "://" in folder else os.path.abspath(folder)
        self._checkpoint = checkpoint
        self._constants: set[str] = set()
        self._captured: set[str] = set()

    def allow(self, arrays: Iterable[Any]) -> None:
        """For constants that the caller passes once, as it builds a graph around this one."""
        self._constants.update(_paths(arrays))

    def distrust(self, arrays: Iterable[Any]) -> None:
        """For what the model's functions capture, which ops around them hand on as arguments."""
        self._captured.update(_paths(arrays))

    def guarded(
        self, function: Callable[..., Any], effects: Sequence[Effect], places: dict[str, Any]
    ) -> Callable[..., Any]:
        """`function`, from flat inputs to flat outputs. `places` says where each input is."""

        def run(*inputs: Any) -> Any:
            patterns = [
                pattern for effect in effects for pattern in self._judge(effect, inputs, places)
            ]
            with _calling(_call.passed, is_sealed=True):
                results = function(*inputs)
            if patterns and not all(map(self._is_passed, patterns)):
                self._require_readable(_paths(results[:1]), ", ".join(patterns))
            elif patterns and _call.passed.arguments:
                _call.passed.paths.update(_paths(results[:1]))
            return results

        return run

    def _judge(self, effect: Effect, inputs: Sequence[Any], places: dict[str, Any]) -> list[str]:
        """Raises unless the effect is allowed. Returns the patterns whose matches need judging."""
        if isinstance(effect, Connects):
            if os.environ.get(ALLOW_CONNECT) != "1":
                raise _refusal("open a connection", "opens none", f"set {ALLOW_CONNECT}=1")
            return []
        given = inputs[places[effect.input]]
        paths = list(_paths(given if isinstance(given, tuple) else [given]))
        for path in paths:
            # A folder does not cover its files: any text, such as "/" or ".", may be an input.
            if effect.kind == "checkpoint":
                prefixes = {path, re.sub(_PART, "", path)}
                if any(map(self._is_passed, prefixes)):
                    continue
                if isinstance(effect, Writes):
                    self._require_writable(_checkpoint_files(path), path)
                elif self._checkpoint not in prefixes:
                    self._require_readable(_checkpoint_files(path), path)
            elif path and isinstance(effect, Writes):
                self._require_writable([path], path)
            elif path and not self._is_passed(path):
                inside = _contents(path) if effect.kind == "folder" else ()
                self._require_readable(itertools.chain([path], inside), path)
        return paths if effect.kind == "pattern" else []

    def _is_passed(self, path: str) -> bool:
        is_given = path in self._constants or path in _call.passed.paths
        return is_given and path not in self._captured

    def _require_writable(self, paths: Iterable[str], named: str) -> None:
        roots = _listed(ALLOW_WRITE)
        if not all(any(_is_within(_real(path), root) for root in roots) for path in paths):
            rule = "writes only checkpoints, to a path that it is passed"
            raise _refusal(f"write {named!r}", rule, f"list files or folders in {ALLOW_WRITE}")

    def _require_readable(self, paths: Iterable[str], named: str) -> None:
        roots = _listed(ALLOW_READ) + ([_real(self._folder)] if self._folder else [])
        for path in paths:
            real = _real(path)
            if any(_is_within(real, root) for root in roots) or self._is_cached(path, real):
                continue
            own = f"its own folder, {self._folder}, and " if self._folder else ""
            rule = f"reads only {own}the paths that it is passed"
            raise _refusal(f"read {named!r}", rule, f"list files or folders in {ALLOW_READ}")

    def _is_cached(self, path: str, real: str) -> bool:
        """Whether it is a link into the store of a download cache, as the graph's file is."""
        if self._folder is None or not re.fullmatch(_HASH, os.path.basename(real)):
            return False
        graph = os.path.join(self._folder, "saved_model.pb")
        is_inside = _is_within(_real(os.path.dirname(path)), _real(self._folder))
        return is_inside and os.path.dirname(_real(graph)) == os.path.dirname(real)
