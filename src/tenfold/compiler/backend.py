"""What the compiler asks of a device, and what it hands over."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tenfold.compiler.passes.rewriting import Pass
from tenfold.prims.interpreter import Interpreter
from tenfold.prims.ir import Value
from tenfold.prims.program import (
    NO_UPDATES,
    Program,
    Updates,
    walk,
)

Run = Callable[..., list[Any]]
# Takes the inputs, and for each output None, or the input that it replaces if that may be written
# over. Gives arrays to which nothing else refers, or None if the call must be done another way.
InPlace = Callable[[Sequence[Any], Sequence[Any]], list[Any] | None]

_LARGE_WEIGHT = 1 << 18


class Prepared:
    """The results of a prepare program. Large ones are made only as they are iterated over, so
    that a device can take each away before the next exists.
    """

    def __init__(self, program: Program, weights: Sequence[np.ndarray]) -> None:
        self.values = program.outputs
        self._weights = dict(zip(program.params, weights, strict=True))

    def _run(self, outputs: Sequence[Value]) -> list[np.ndarray]:
        params = [value for value in walk(outputs) if value in self._weights]
        return Interpreter(Program(params, outputs))(*[self._weights[param] for param in params])

    def __iter__(self) -> Iterator[np.ndarray]:
        small = iter(self._run([value for value in self.values if value.nbytes < _LARGE_WEIGHT]))
        for value in self.values:
            yield next(small) if value.nbytes < _LARGE_WEIGHT else self._run([value])[0]


class Body(NamedTuple):
    """A region's program, with this many inputs before its weights."""

    program: Program
    inputs: int
    updates: Updates = NO_UPDATES


class Backend:
    """A device's part in compiling: its passes, a code generator, and launchers for the code."""

    key: str  # all that the code depends on, besides the program and our own source
    passes: Sequence[Pass]

    def is_worth_compiling(self, nodes: Sequence[Value], alone: bool) -> bool:
        """Unless the nodes are `alone` in their program, NumPy runs others around them."""
        return True

    def on_host(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A NumPy function, as one that takes what regions give."""
        return function

    def build(self, regions: Sequence[Body]) -> Any:
        """Code that can be pickled."""
        raise NotImplementedError

    def load(self, code: Any) -> Sequence[Any]:
        """For each region, an object whose `bind(weights, otherwise)` gives its function.

        That leaves the call to `otherwise` if the code met a number that it cannot handle. If the
        region has updates, the function may have an `in_place` version.
        """
        raise NotImplementedError
