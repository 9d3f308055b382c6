"""A card behind the compiler's `Backend` interface."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from tenfold.compiler.backend import Backend, Body, Prepared, Run
from tenfold.compiler.cuda import product
from tenfold.compiler.cuda.arrays import DeviceArray, read, write
from tenfold.compiler.cuda.card import Card
from tenfold.compiler.cuda.kernel import MULTIPROCESSORS
from tenfold.compiler.cuda.module import Choose, Entry, Launch, Module, Multiply, Repeat
from tenfold.compiler.passes.convolutions import EXPAND_CONVOLUTIONS
from tenfold.compiler.passes.reductions import in_two_steps
from tenfold.compiler.passes.rewriting import Facts, Pass
from tenfold.compiler.passes.simplify import SIMPLIFY
from tenfold.prims import Value
from tenfold.prims.reduction import reduced

_MIN_GRAPH, _MAX_GRAPH = 3, 50_000  # launches: fewer are quicker without a graph's fixed buffers
_LONG_REDUCTION = 1 << 14


def _launches(commands: Sequence[Any]) -> float:
    """How many there are: infinitely many if data decides."""
    total = 0.0
    for command in commands:
        if isinstance(command, Launch | Multiply):
            total += 1
        elif isinstance(command, Choose) or command.trips is None:
            return np.inf
        elif command.trips:
            total += command.trips * _launches(command.body)
    return total


class Launcher:
    """Runs one region: command by command at first, and from its second call as a CUDA graph.

    A region whose loops or branches depend on data always goes command by command.
    """

    def __init__(
        self, card: Card, kernels: Callable[[str], Any], entry: Entry, precision: str
    ) -> None:
        self.card, self.kernels, self.entry, self.precision = card, kernels, entry, precision
        self.fixed = [DeviceArray.of(card, counts).memory for counts in entry.counts]
        self.fixed.append(card.allocate(entry.arena_bytes))
        self.replays = _MIN_GRAPH <= _launches(entry.commands) <= _MAX_GRAPH

    def _issue(self, commands: Sequence[Any], addresses: list[int]) -> None:
        card = self.card
        for command in commands:
            if isinstance(command, Launch | Multiply):
                places = [addresses[slot] + offset for slot, offset in command.places]
                if isinstance(command, Launch):
                    card.launch(
                        self.kernels(command.kernel), command.blocks, command.threads, places
                    )
                else:
                    card.multiply(
                        command.dtype, self.precision, command.sizes, command.flips, places
                    )
            elif isinstance(command, Choose):
                index = read(card, addresses[command.choice[0]] + command.choice[1], np.uint32)
                self._issue(command.branches[min(int(index), len(command.branches) - 1)], addresses)
            else:
                self._repeat(command, list(addresses))

    def _repeat(self, loop: Repeat, addresses: list[int]) -> None:
        def going_on() -> bool:
            self._issue(loop.test, addresses)
            return bool(read(self.card, addresses[loop.going_on[0]] + loop.going_on[1], np.bool_))

        for _ in iter(going_on, False) if loop.trips is None else range(loop.trips):
            self._issue(loop.body, addresses)
            for slot, size in loop.counters:
                addresses[slot] += size

    def _run(self, arrays: Sequence[DeviceArray]) -> None:
        self._issue(
            self.entry.commands, [x.memory.ptr for x in arrays] + [x.ptr for x in self.fixed]
        )

    def bind(self, weights: Prepared, otherwise: Run) -> Run:
        card, entry = self.card, self.entry
        card.activate()
        held = [DeviceArray.of(card, weight) for weight in weights]
        calls = 0

        @cache
        def graph() -> tuple[list[DeviceArray], list[DeviceArray], Callable[[], None]]:
            """A graph's addresses are fixed, so it has inputs and outputs of its own."""
            inputs, outputs = (
                [DeviceArray(card, *t) for t in types] for types in (entry.inputs, entry.outputs)
            )
            return inputs, outputs, card.capture(partial(self._run, [*inputs, *held, *outputs]))

        def run(*inputs: Any) -> list[Any]:
            nonlocal calls
            with card.lock:
                card.activate()
                outputs = [DeviceArray(card, *each) for each in entry.outputs]
                calls += 1
                if calls == 1 or not self.replays:
                    self._run([*(DeviceArray.of(card, x) for x in inputs), *held, *outputs])
                    return outputs
                own_inputs, own_outputs, replay = graph()
                for target, source in zip(own_inputs, inputs, strict=True):
                    write(card, target.memory.ptr, source)
                replay()
                for target, source in zip(outputs, own_outputs, strict=True):
                    write(card, target.memory.ptr, source)
                return outputs

        return run


def _split_reduction(node: Value, facts: Facts) -> Value | None:
    """A few long reductions would keep only as many blocks busy."""
    if node.primitive is not reduced or node in facts.frozen:
        return None
    length = node.inputs[0].size // node.size
    parts = min(length // (_LONG_REDUCTION // 4), 4 * MULTIPROCESSORS * 32 // node.size)
    return (
        in_two_steps(node, min(parts, 4 * MULTIPROCESSORS))
        if length >= _LONG_REDUCTION and parts > 1
        else None
    )


class CudaBackend(Backend):
    """`precision` is how float32 products are computed: float32, tensorfloat32 or bfloat16."""

    def __init__(self, card: Card, precision: str = "float32") -> None:
        self.card, self.precision = card, precision
        self.key = repr((type(card).__name__, precision))
        self.passes = [
            EXPAND_CONVOLUTIONS,
            Pass("products", [partial(product.choose_product, precision)], required=True),
            SIMPLIFY,
            Pass("split-reductions", [_split_reduction]),
        ]

    def on_host(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *operands: function(*map(np.asarray, operands))

    def build(self, regions: Sequence[Body]) -> tuple[bytes, list[Entry]]:
        module = Module()
        for program, inputs, _ in regions:
            module.add_region(program, inputs)
        return self.card.assemble(module.text()), module.entries

    def load(self, code: tuple[bytes, list[Entry]]) -> list[Launcher]:
        image, entries = code
        self.card.activate()
        kernels = cache(self.card.load(image))
        return [Launcher(self.card, kernels, entry, self.precision) for entry in entries]
