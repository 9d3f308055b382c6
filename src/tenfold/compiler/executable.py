"""A compiled program, from the cache or the compiler, as a function of its inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tenfold.compiler import cache
from tenfold.compiler.backend import Backend, Prepared, Run
from tenfold.compiler.passes.rewriting import disabled_passes
from tenfold.compiler.regions import Compiled, compile_program, region
from tenfold.compiler.sharing import shared_function
from tenfold.prims import control
from tenfold.prims.interpreter import QUIET, Interpreter
from tenfold.prims.ir import Value
from tenfold.prims.program import (
    Program,
    Updates,
)


class NotFinite(Exception):
    """Compiled code took a shortcut that needs finite numbers, and met another."""


def _raise_not_finite(*_: Any) -> list[Any]:
    raise NotFinite


class Executable:
    def __init__(self, compiled: Compiled, backend: Backend) -> None:
        self.compiled, self._on_host = compiled, backend.on_host
        self.launchers = backend.load(compiled.code) if compiled.regions else []

    def bind(self, weights: Sequence[Any], interpret: Run) -> Run:
        """The program as a function of its inputs, for these weights and constants."""
        prepare, outer, regions, _ = self.compiled
        weights = [np.asarray(weight) for weight in weights]
        alone = len(regions) == 1 and _only_calls(outer, *regions)
        functions: dict[Value, Callable[..., Any]] = {}
        for (node, each), launcher in zip(regions.items(), self.launchers, strict=True):
            prepared = Prepared(each.prepare, [weights[number] for number in each.weights])
            functions[node] = launcher.bind(prepared, interpret if alone else _raise_not_finite)
            if alone:
                return functions[node]
        for node in outer.nodes:
            if node.primitive not in (None, region, control.result):
                functions[node] = self._on_host(shared_function(node))
        interpreter, fixed = Interpreter(outer, functions=functions), Interpreter(prepare)(*weights)

        def run(*inputs: Any) -> list[Any]:
            try:
                return QUIET.copy().run(interpreter, *inputs, *fixed)
            except NotFinite:
                return interpret(*inputs)

        return run


def load_or_compile(
    program: Program,
    weights: int,
    digest: str,
    constants: Sequence[Value],
    backend: Backend,
    updates: Updates,
) -> Executable:
    """`digest` and `constants` are the program's `fingerprint`."""

    def entry() -> tuple[list[Value], Compiled]:
        compiled = compile_program(program, weights, constants, backend, updates)
        # Operands come before their users, so that pickle never has to recurse far.
        return compiled.values(), compiled

    key = repr((backend.key, disabled_passes(), updates))
    return Executable(cache.kept(digest, key, entry)[1], backend)


def _only_calls(outer: Program, call: Value) -> bool:
    returned = [(x.inputs, x.params) for x in outer.outputs]
    count = len(call.params["programs"][0].outputs)
    return call.inputs == outer.params and returned == [
        ((call,), {"position": i}) for i in range(count)
    ]
