"""A context's functions, by name."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from tenfold.base import errors, protos
from tenfold.base.forking import renewed
from tenfold.core import registry
from tenfold.core.file_policy import Confinement
from tenfold.core.function_defs import LibraryWriter
from tenfold.core.functions import Function
from tenfold.core.graph import Library
from tenfold.runtime.driver import Runner

if TYPE_CHECKING:
    from tenfold.runtime.contexts.context import Context


@dataclass(eq=False)  # its identity is that of its nodes' state
class _Entry:
    library: Any  # a FunctionDefLibrary, whose last function it is
    traced: Function | None
    confinement: Confinement | None
    count: int = field(default=0, init=False)

    @property
    def definition(self) -> Any:
        return self.library.function[-1]


class FunctionLibrary:
    """Registrations are counted: a function that was added twice must be removed twice."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._entries: dict[str, _Entry] = {}
        self._runners: dict[str | bytes, Runner] = {}
        self._notifiers: dict[str, list[Callable[[], object]]] = {}
        self._lock = renewed(threading.RLock())

    def add(self, function: Any, confinement: Confinement | None = None) -> str:
        """Adds a `FunctionDef` or a concrete function, whose captures become its last inputs.

        A definition is held to `confinement`, or else to the policy for graphs from files.
        """
        library, traced = protos.FunctionDefLibrary(), getattr(function, "function", function)
        if isinstance(traced, Function):
            LibraryWriter(library).add(traced)
        else:
            traced = None
            library.function.add().CopyFrom(function)
        new = _Entry(library, traced, confinement)
        if not (name := new.definition.signature.name):
            raise errors.InvalidArgumentError.of("A function needs a name")
        if name not in self and registry.find(name) is not None:
            raise errors.InvalidArgumentError.of(f"The function {name} has the name of an op")
        with self._lock:
            entry = self._entries.setdefault(name, new)
            if entry.definition != new.definition:
                raise errors.InvalidArgumentError.of(f"A different function is named {name}")
            entry.count += 1
            # A function that was called before its callee was added must look again.
            if entry is new:
                self._runners = {k: x for k, x in self._runners.items() if "plan" in vars(x)}
        return name

    def remove(self, name: str) -> None:
        with self._lock:
            if (entry := self._entries.get(name)) is None:
                raise errors.InvalidArgumentError.of(f"There is no function {name} to remove")
            entry.count -= 1
            if entry.count:
                return
            del self._entries[name]
            self._runners.clear()  # any of them may have inlined it
            notifiers = self._notifiers.pop(name, [])
        for notify in notifiers:
            notify()

    def on_removal(self, name: str, notify: Callable[[], object]) -> None:
        """Calls `notify` once, when the last registration goes. The name need not exist yet."""
        with self._lock:
            self._notifiers.setdefault(name, []).append(notify)

    def clear(self) -> None:
        for name in self.names():
            while name in self:
                self.remove(name)

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def names(self) -> list[str]:
        return list(self._entries)

    def find(self, name: str) -> Any:
        """The function's `FunctionDef`, or None."""
        return entry.definition if (entry := self._entries.get(name)) else None

    def runner(self, called: Any) -> Runner:
        """What calls a function, given its name or a `NameAttrList`.

        Those that it calls by name are looked up in this library.
        """
        name, given = getattr(called, "name", called), getattr(called, "attr", {})
        with self._lock:
            if (entry := self._entries.get(name)) is None:
                raise errors.NotFoundError.of(f"There is no function {name}")
            is_generic = bool(entry.definition.signature.attr)
            key = called.SerializeToString(deterministic=True) if is_generic and given else name
            if key not in self._runners:
                function = entry.traced or self._decoded(name, given if is_generic else None)
                runner = Runner(function, self._context.resources, identity=entry)
                attrs = entry.definition.attr
                is_marked = "_XlaMustCompile" in attrs and attrs["_XlaMustCompile"].b
                if is_marked and self._context.jit_compile_rewrite:
                    runner.plan.compiles_at_once = True
                self._runners[key] = runner
            return self._runners[key]

    def _decoded(self, name: str, attrs: Any) -> Function:
        library = Library()
        for entry in self._entries.values():
            library.add(entry.library, entry.confinement)
        return library[name] if attrs is None else library.instance(name, attrs)
